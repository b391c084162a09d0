import json
import subprocess
import sys

import pytest

from tests.cli.test_eval import invoke_cli
from tests.support.requirements import build_environment

RUNS = ("one", "two", "--depth", "3")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {
        "one": "1 Q0 a 1 3 s\n1 Q0 b 2 2 s\n1 Q0 c 3 1 s\n",
        "two": "1 Q0 d 1 3 s\n1 Q0 a 2 2 s\n",
        "partial": "1 0 a 1\n",
        "complete": "1 0 a 1\n1 0 b 0\n1 0 c 1\n1 0 d 0\n",
        "padded": "001 0 a 1\n",
        "other": "1 0 A 1\n",
        "documents.jsonl": '{"id": "a", "text": "red"}\n{"id": "b", "text": "green"}\n',
        "unrelated.jsonl": '{"id": "z", "text": "red"}\n',
    }.items():
        (tmp_path / name).write_text(text)


@pytest.mark.parametrize("content", [b"", b"\n", b"\xef\xbb\xbf", b"topic,document,grade\r\n"])
def test_select_starts_from_empty_qrels(content, tmp_path):
    (tmp_path / "empty").write_bytes(content)
    result = invoke_cli("select", "empty", *RUNS, "--count", "9")
    assert sorted(result.stdout.splitlines()) == ["1\ta", "1\tb", "1\tc", "1\td"]
    assert "only 4 items" in result.stderr


def test_select_takes_labels_and_texts():
    options = "--model-labels", "complete", "--documents", "documents.jsonl"
    result = invoke_cli("select", "partial", *RUNS, "--count", "3", *options)
    assert sorted(result.stdout.splitlines()) == ["1\tb", "1\tc", "1\td"]


def test_estimate_prints_tsv():
    result = invoke_cli("estimate", "complete", *RUNS, "-q", "--format", "tsv")
    assert result.stdout.splitlines() == [
        "run\tmeasure\ttopic\testimate\tlow\thigh",
        "one\tAP\t1\t0.8333\t0.8333\t0.8333",
        "one\tAP\tall\t0.8333\t0.8333\t0.8333",
        "two\tAP\t1\t0.2500\t0.2500\t0.2500",
        "two\tAP\tall\t0.2500\t0.2500\t0.2500",
    ]
    assert result.stderr == "Estimated from 4 judgments of a pool of 4.\n"


def test_estimate_prints_win_probabilities():
    result = invoke_cli("estimate", "complete", *RUNS, "--pairs", "--format", "json")
    assert json.loads(result.stdout) == [
        {"measure": "AP", "run": "one", "other": "two", "probability": 1},
        {"measure": "AP", "run": "two", "other": "one", "probability": 0},
    ]


def test_estimate_warns_of_qrels_with_other_ids():
    assert "other: warning: none of its documents" in invoke_cli("estimate", "other", *RUNS).stderr


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["estimate", "padded", *RUNS], "one:1: the run has topic"),
        (["estimate", "partial", *RUNS, "-m", "RR"], "RR cannot be estimated"),
        (["estimate", "partial", *RUNS, "--documents", "unrelated.jsonl"], "lacks every pooled"),
        (["select", "missing", *RUNS, "--count", "1"], "missing"),
        (["simulate", "other", *RUNS], "No pooled document has a grade of at least 1"),
        (["simulate", "complete", "one", "--depth", "3"], "needs two runs, got 1"),
        (["simulate", "complete", *RUNS, "--plot", "plot.gif"], "must end in .svg"),
    ],
)
def test_bad_input_is_refused(arguments, expected_message):
    result = invoke_cli(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert expected_message in result.stderr


def test_simulate_plots_without_django(tmp_path):
    script = "import sys; from poolhouse.cli import main; main(standalone_mode=False); "
    script += "sys.exit('django' in sys.modules)"
    arguments = ["simulate", "complete", *RUNS, "--budget", "4", "--plot", "plot.svg"]
    output = subprocess.check_output(
        [sys.executable, "-c", script, *arguments], env=build_environment(), text=True
    )
    assert output.splitlines()[1].split() == ["tau", "at", "4", *["1.000"] * 7]
    assert "MoveToFront" in (tmp_path / "plot.svg").read_text()
