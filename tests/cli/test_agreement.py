import subprocess
import sys

import pytest
from click.testing import CliRunner

from poolhouse.cli import main
from tests.support.requirements import build_environment

FIRST = "1 0 a 2\n1 0 b 1\n1 0 c 0\n2 0 a 0\n2 0 only-here 1\n2 0 unjudged 1\n"
SECOND = "2 0 a 0\n1 0 c 1\n1 0 b 1\n1 0 a 2\n2 0 unjudged -1\n"


@pytest.fixture
def run_agreement(tmp_path):
    def run(*texts, options=()):
        paths = [tmp_path / f"{number}.txt" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text)
        return CliRunner().invoke(main, ["agreement", *options, *map(str, paths)])

    return run


def parse_statistics(result):
    assert result.exit_code == 0, result.output
    return dict(line.split("\t") for line in result.stdout.splitlines())


def test_two_files_are_compared_on_what_both_judged(run_agreement):
    # Agreed on 3 of 4. By chance: 5/16 from each one's shares, 22/64 from the joint shares.
    expected = {
        "judged_by_all": "4",
        "raw_agreement": "0.7500",
        "cohen_kappa": f"{7 / 11:.4f}",
        "fleiss_kappa": f"{26 / 42:.4f}",
        "krippendorff_alpha": f"{1 - 7 * 2 / 42:.4f}",
        "overlap": "0.6667",
        "confusion_0_1": "1",
        "confusion_1_0": "0",
    }
    result = run_agreement(FIRST, SECOND)
    assert expected.items() <= parse_statistics(result).items()
    assert "only one file judges them: 2." in result.stderr


def test_relevance_level_decides_overlap_and_binary_kappa(run_agreement):
    statistics = parse_statistics(run_agreement(FIRST, SECOND, options=["-l", "2"]))
    assert (statistics["overlap"], statistics["cohen_kappa_binary"]) == ("1.0000", "1.0000")


def test_third_file_may_judge_only_a_part(run_agreement):
    statistics = parse_statistics(
        run_agreement(FIRST, SECOND, "1 0 a 2\n1 0 c 0\n2 0 only-here 1\n")
    )
    assert (statistics["judged_by_all"], statistics["judged_by_several"]) == ("2", "5")


def test_undefined_statistic_prints_nan_with_warning(run_agreement):
    result = run_agreement("1 0 a 1\n", "1 0 a 1\n")
    assert parse_statistics(result)["cohen_kappa"] == "nan"
    assert "undefined on these judgments: cohen_kappa" in result.stderr


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ([FIRST], "at least two"),
        ([FIRST, "01 0 a 1\n"], "it has 1 a, the next 01 a"),
        ([FIRST, "1 0 a 1\n1 0 b maybe\n"], "1.txt:2: "),
        ([FIRST, "".join(f"1 0 d{n} {n}\n" for n in range(200))], "200 different grades"),
    ],
)
def test_files_that_cannot_be_compared_are_refused(run_agreement, texts, message):
    result = run_agreement(*texts)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_command_does_not_import_django():
    code = "import sys, poolhouse.cli.agreement; sys.exit('django' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], env=build_environment()).returncode == 0
