import csv
import gzip
import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from poolhouse.cli import main
from tests.support.requirements import ROOT, build_environment, require_shared_path

SUITE = {
    "out.test": "qrels.test.with-comments results.test",
    "out.comment.test": "qrels.comment.test results.comment.test",
    "out.test.a": "-m all_trec qrels.test results.test",
    "out.test.aq": "-m all_trec -q qrels.test results.test",
    "out.test.aqc": "-m all_trec -q -c qrels.test results.trunc",
    "out.test.aqcM": "-m all_trec -q -c -M100 qrels.test results.trunc",
    "out.test.aql": "-m all_trec -q -l2 qrels.rel_level results.test",
}
INTENTIONAL_DIFFERENCES = {
    "G",
    "binG",
    "ndcg_rel",
    "Rndcg",
    "relstring",
    "relstring_20",
    "rbp",
    "rbp_resid",
}


def invoke_cli(*args, **kwargs):
    return CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False, **kwargs)


def parse_trec_output(text):
    return {tuple(line.split()[:2]): line.split()[2] for line in text.splitlines()}


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "qrels").write_text("1 0 a 1\n2 0 b 1\n")
    (tmp_path / "one.txt").write_text("1 Q0 a 1 2 sys\n2 Q0 a 1 2 sys\n2 Q0 b 2 1 sys\n")
    (tmp_path / "two.txt").write_text("1 Q0 a 1 2 sys\n")
    (tmp_path / "languages").write_text("a\tde\nb\ten\n")
    return tmp_path


def test_shared_cases_are_scored_or_refused(files):
    cases = json.loads(require_shared_path("cases/evaluation.json").read_text())
    assert cases
    for case in cases:
        for name in ("qrels", "run"):
            (files / name).write_bytes(case[name].encode())
        result = invoke_cli("eval", *case["args"], "qrels", "run")
        if refused := case.get("refuse"):
            assert (result.exit_code, result.stdout) == (2, ""), case["name"]
            assert result.stderr.startswith(f"{refused['file']}:{refused['line']}: "), case["name"]
        else:
            printed = [
                (name, value) for (name, _), value in parse_trec_output(result.stdout).items()
            ]
            assert printed == list(case["expect"].items()), case["name"]


@pytest.mark.parametrize("expected", SUITE)
def test_output_is_that_of_trec_evals_own_tests(expected, monkeypatch):
    def get_comparable_lines(text):
        return [
            line for line in text.splitlines() if line.split()[0] not in INTENTIONAL_DIFFERENCES
        ]

    monkeypatch.chdir(directory := require_shared_path("data/trec-eval-suite"))
    result = invoke_cli("eval", "--recall-cutoffs", "round", *SUITE[expected].split())
    assert get_comparable_lines(result.stdout) == get_comparable_lines(
        (directory / expected).read_text()
    )


@pytest.mark.parametrize(
    ("qrels", "measure", "suffix"),
    [("qrels-binary.txt", "official", ".txt.gz"), ("qrels.txt", "ndcg_cut", ".ndcg.txt.gz")],
)
def test_ehealths_published_values_are_reproduced(qrels, measure, suffix):
    directory = require_shared_path("data/ehealth2015")
    names = [
        path.name.removesuffix(".ndcg.txt.gz") for path in directory.glob("published/*.ndcg.*")
    ]
    runs = [directory / "runs" / f"{name}.gz" for name in names]
    result = invoke_cli(
        "eval", "-qc", "-M1000", "-m", measure, "--format=tsv", directory / qrels, *runs
    )
    actual = {tuple(row[:3]): row[3] for row in map(str.split, result.stdout.splitlines())}
    differing = set()
    for name in names:
        published = gzip.decompress((directory / "published" / f"{name}{suffix}").read_bytes())
        for (printed, topic), value in parse_trec_output(published.decode()).items():
            if printed != "runid" and actual[f"{name}.gz", printed, topic] != value:
                assert abs(float(actual[f"{name}.gz", printed, topic]) - float(value)) < 0.00051
                differing.add((name, topic))
    assert len(names) == 22
    # trec_eval 9 tied some of this run's scores in single precision.
    assert differing <= {("KISTI_EN_RUN.6", f"qtest.{n}") for n in (23, 37, 44, 46)}


def test_xquads_multilingual_runs_have_their_known_p_ld():
    directory = require_shared_path("data/xquad")
    runs = [directory / f"runs/multi-{name}.txt.gz" for name in ("raw", "max", "untranslated")]
    options = "-m", "P_LD@10", "--languages", directory / "languages.tsv", "--format", "tsv"
    result = invoke_cli("eval", *options, directory / "qrels.txt", *runs)
    rows = csv.DictReader(result.stdout.splitlines(), delimiter="\t")
    assert [row["value"] for row in rows] == ["0.4811", "0.5366", "0.1188"]


def test_tsv_names_each_run_by_its_file_and_warnings_go_to_standard_error(files):
    result = invoke_cli("eval", "-mAP", "--format=tsv", "qrels", files / "one.txt", "two.txt")
    assert result.stdout.splitlines() == [
        "run\tmeasure\ttopic\tvalue",
        "one.txt\tAP\tall\t0.7500",
        "two.txt\tAP\tall\t0.5000",
    ]
    assert result.stderr.startswith("two.txt: warning: topic 2 is missing")


def test_trec_format_labels_each_of_several_runs(files):
    lines = invoke_cli("eval", "-mAP", "qrels", "one.txt", "two.txt").stdout.splitlines()
    assert [line.split()[2] for line in lines] == ["one.txt", "0.7500", "two.txt", "0.5000"]


def test_json_and_the_table_hold_topics_and_means(files):
    arguments = "eval", "-q", "-mAP", "-mnum_q", "qrels", "one.txt", "--format"
    topics = {"1": {"AP": 1}, "2": {"AP": 0.5}}
    assert json.loads(invoke_cli(*arguments, "json").stdout) == [
        {"run": "one.txt", "means": {"AP": 0.75, "num_q": 2}, "topics": topics}
    ]
    assert invoke_cli(*arguments, "table").stdout.splitlines() == [
        "run      topic      AP  num_q",
        "one.txt  1      1.0000",
        "one.txt  2      0.5000",
        "one.txt  all    0.7500      2",
    ]


def test_each_language_is_listed_on_request(files):
    options = "-mP@2", "--languages=languages", "--per-language=2"
    printed = parse_trec_output(invoke_cli("eval", *options, "qrels", "one.txt").stdout)
    assert len(printed) == 11
    assert printed["Share(lang=de)@2", "all"] == "0.7500"


def test_gzipped_run_is_read_from_stdin(files):
    compressed = gzip.compress((files / "one.txt").read_bytes())
    result = invoke_cli("eval", "-mmap", "qrels", "-", input=compressed)
    assert result.stdout == "map                   \tall\t0.7500\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("qrels one.txt absent", "absent: cannot be opened"),
        ("one.txt qrels", "one.txt:1: looks like a run, not qrels"),
        ("-m mapp qrels one.txt", "Did you mean map?"),
        ("-m P_LD@5 qrels one.txt", "--languages"),
        ("-m Share(lang=fr)@5 --languages languages qrels one.txt", "Choose from de, en"),
        ("-M 0 qrels one.txt", "-M"),
    ],
)
def test_invalid_input_exits_2_without_scores(files, arguments, message):
    result = invoke_cli("eval", *arguments.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_scoring_imports_neither_django_nor_pandas(files):
    command = [sys.executable, "-X", "importtime", "-m", "poolhouse", "eval", "qrels", "one.txt"]
    result = subprocess.run(
        command, env=build_environment(), capture_output=True, text=True, check=True
    )
    imported = {line.split()[-1] for line in result.stderr.splitlines()}
    assert "polars" in imported
    assert not imported & {"django", "pandas", "pyarrow", "scipy"}


def test_manual_lists_the_measures_as_the_registry_has_them():
    listing = invoke_cli("measures", "--format", "markdown").stdout
    assert "| `AP[@k]` | `map`, `map_cut` |" in listing
    assert listing in (ROOT / "docs/measures.md").read_text(encoding="utf-8")


def test_one_measure_can_be_looked_up_by_either_name():
    assert "Reciprocal rank: one over" in invoke_cli("measures", "recip_rank").stdout
    (entry,) = json.loads(invoke_cli("measures", "E", "--format=json").stdout)
    assert entry["higher_is_better"] is False


def test_measure_is_explained_without_its_cutoff():
    assert "\nP_LD@k" in invoke_cli("measures", "P_LD").stdout
