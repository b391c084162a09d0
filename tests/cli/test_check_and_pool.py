import json

import pytest

from tests.cli.test_eval import invoke_cli
from tests.support.requirements import require_shared_path


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {
        "one": "1 Q0 c 1 3 s\n1 Q0 b 2 2 s\n1 Q0 a 3 1 s\n",
        "two": "1 Q0 d 1 3 s\n1 Q0 b 2 2 s\n",
        "topics.tsv": "1\tfirst topic\n2\tsecond topic\n",
        "documents.jsonl": "".join(f'{{"id": "{name}", "text": "words"}}\n' for name in "abc"),
        "languages": "a\tde\nb\ten\nc\ten\nd\ten\n",
    }.items():
        (tmp_path / name).write_text(text)


def test_run_with_only_warnings_is_accepted():
    result = invoke_cli("check", "one", "--topics", "topics.tsv", "--documents", "documents.jsonl")
    assert result.exit_code == 0
    assert result.stdout.startswith("one: accepted, with 3 documents for 1 topic.")
    assert result.stderr.startswith("one: warning: topic 2 is missing")


def test_run_of_answers_is_checked_against_its_questions(tmp_path):
    (tmp_path / "questions").write_text("F EN EN 1 Who?\nD EN EN 2 What?\nF EN EN 3 When?\n")
    (tmp_path / "answers").write_text("F 1 s 0.9 a Ada\nF 1 s 0.2 d Bo\nD 2 s 0.5 NIL\n")
    result = invoke_cli("check", "answers", "--questions", "questions")
    assert result.stdout.startswith("answers: accepted, with 3 answers for 2 questions.")
    assert "question 3 is missing" in result.stdout
    strict_options = ["--documents", "documents.jsonl", "--depth", "1"]
    result = invoke_cli("check", "answers", "--questions", "questions", *strict_options)
    assert result.exit_code == 2
    assert "answers:2: document d is not in the collection" in result.stdout
    assert "answers:2: question 1 has more answers than the 1 allowed" in result.stdout


def test_refused_run_exits_2_with_file_and_line():
    result = invoke_cli("check", "two", "--documents", "documents.jsonl")
    assert result.exit_code == 2
    assert result.stderr.startswith("two:1: document d is not in the collection")
    assert result.stdout.startswith("two: refused.\n\nError: unknown document (1)\ntwo:1: ")
    report = json.loads(invoke_cli("check", "two", "--depth=1", "--format=json").stdout)
    assert [problem["kind"] for problem in report["problems"]] == ["too many documents"]


@pytest.mark.parametrize(
    ("options", "documents"),
    [
        ("--depth 2", "bcd"),
        ("--depth 1 --depth DE=3 --languages languages", "acd"),
        ("--budget 2", "cd"),
        ("--budget 2 --by rrf", "bd"),
        ("--depth 3 --by rank", "dcba"),
    ],
)
def test_pool_prints_topic_tab_document(options, documents):
    result = invoke_cli("pool", "one", "two", *options.split())
    assert result.stdout == "".join(f"1\t{document}\n" for document in documents)


@pytest.mark.parametrize(
    "options", ["", "--depth 0", "--depth de=5", "--depth fr=5 --languages languages", "-k1 absent"]
)
def test_pool_with_invalid_options_exits_2(options):
    result = invoke_cli("pool", "one", *options.split())
    assert (result.exit_code, result.stdout) == (2, "")


def test_xquads_runs_pool_to_2950_items_at_depth_5():
    lines = invoke_cli(
        "pool", *require_shared_path("data/xquad/runs").iterdir(), "--depth", 5
    ).stdout.splitlines()
    assert len(lines) == len(set(lines)) == 2950
