import csv
import subprocess
import sys
from itertools import combinations

import pytest
from click.testing import CliRunner
from scipy import stats
from statsmodels.stats.multitest import multipletests

from poolhouse.cli import main

# The rank of each topic's only relevant document in each run. AP is its reciprocal.
RANKS = {"a": [1, 1, 2, 1, 3, 1], "b": [2, 4, 3, 1, 7, 5], "c": [6, 3, 9, 4, 2, 8]}
AP = {name: [1 / rank for rank in ranks] for name, ranks in RANKS.items()}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "qrels").write_text("".join(f"{topic} 0 hit 1\n" for topic in range(6)))
    for name, ranks in RANKS.items():
        lines = (
            f"{topic} Q0 {'hit' if rank == last else rank} {rank} {-rank} tag\n"
            for topic, last in enumerate(ranks)
            for rank in range(1, last + 1)
        )
        (tmp_path / name).write_text("".join(lines))


def invoke_compare(*args):
    return CliRunner().invoke(main, ["compare", "qrels", *args])


def get_comparison_rows(*args):
    lines = invoke_compare(*args, "--format", "tsv").stdout.splitlines()
    assert lines[0] == "run_a\trun_b\tmean_a\tmean_b\tp"
    return list(csv.DictReader(lines, delimiter="\t"))


def test_all_pairs_get_holm_correction_by_default():
    raw_p_values = [stats.ttest_rel(a, b).pvalue for a, b in combinations(AP.values(), 2)]
    rows = get_comparison_rows("a", "b", "c", "-m", "map", "--test", "t")
    assert [row["run_a"] + row["run_b"] for row in rows] == ["ab", "ac", "bc"]
    assert rows[0]["mean_a"] == "0.8056"
    holm = multipletests(raw_p_values, method="holm")[1]
    assert [float(row["p"]) for row in rows] == pytest.approx(holm)
    uncorrected = get_comparison_rows("a", "b", "c", "--correction", "none", "--against-first")
    assert [float(row["p"]) for row in uncorrected] == pytest.approx(raw_p_values[:2])


@pytest.mark.parametrize("test", ["wilcoxon", "sign", "randomization"])
def test_five_wins_and_one_tie_give_p_of_2_in_32(test):
    assert get_comparison_rows("a", "b", "--test", test)[0]["p"] == "0.0625"


def test_gmap_is_tested_on_logarithms():
    (row,) = get_comparison_rows("a", "b", "-m", "gm_map")
    logs = [stats.boxcox(AP[name], 0) for name in "ab"]
    assert float(row["p"]) == pytest.approx(stats.ttest_rel(*logs).pvalue)
    assert row["mean_a"] == f"{stats.gmean(AP['a']):.4f}"


def test_table_counts_wins_and_names_its_method():
    text = invoke_compare("a", "b", "--test", "tukey").stdout
    assert text.splitlines()[1].split()[:7] == ["a", "b", "0.8056", "0.4044", "5", "1", "0"]
    assert "AP on 6 topics, two-sided tukey test" in text


@pytest.mark.parametrize(
    ("args", "reason"),
    [
        (["a"], "at least two"),
        (["a", "a"], "at least two"),
        (["a", "b", "-m", "P"], "one measure"),
        (["a", "b", "-m", "mapp"], "mapp"),
        (["a", "absent"], "absent"),
    ],
)
def test_invalid_comparison_exits_2(args, reason):
    result = invoke_compare(*args)
    assert (result.exit_code, result.stdout) == (2, "")
    assert reason in result.stderr


def test_command_needs_neither_django_nor_scipys_statistics(request, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "poolhouse", "compare"]
    files = [tmp_path / name for name in ("qrels", "a", "b")]
    result = subprocess.run(
        [*command, *files], cwd=request.config.rootpath, capture_output=True, text=True, check=True
    )
    assert "scipy.special" in result.stderr
    assert "django" not in result.stderr and "scipy.stats" not in result.stderr
