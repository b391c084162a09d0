"""A file that is certain to be refused is not read to its end."""

import re
import subprocess
import sys
from compression import zstd

import pytest

from cranfield import InputError, check_run, read_qrels
from cranfield.formats import blocks, early_refusal, json_rows, parquet, ranx_json
from cranfield.qa import runs as answer_runs
from cranfield.qa.validation import check_answers
from tests.cranfield.formats.test_structured_formats import WRITERS
from tests.cranfield.helpers import make_upload
from tests.support.requirements import build_environment

ROW_COUNT = 2000
PEAK_MEMORY_SCRIPT = """
import pathlib, sys, cranfield
report = cranfield.check_run(sys.argv[1]).report
print(report.lines(), pathlib.Path("/proc/self/status").read_text())
"""


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "MAX_BLOCK_LINES", 100)
    monkeypatch.setattr(ranx_json, "ENTRIES_PER_BLOCK", 100)
    for module in (json_rows, parquet, answer_runs):
        monkeypatch.setattr(module, "ROWS_PER_BLOCK", 100)
    monkeypatch.setattr(early_refusal, "MAX_REPEAT_COUNT", 200)
    monkeypatch.setattr(early_refusal, "MAX_ERROR_COUNT", 200)


def write_rows(format_name, documents):
    if format_name == "text":
        return make_upload("".join(f"1 {document} -1\n" for document in documents))
    if format_name == "ranx":
        return make_upload(
            "{" + ",".join(f'"1": {{"{document}": 1}}' for document in documents) + "}"
        )
    count = len(documents)
    return make_upload(
        WRITERS[format_name]({"qid": [1] * count, "docno": documents, "score": [1] * count})
    )


def assert_stopped_early(report, expected_reason):
    (problem,) = (problem for problem in report.errors if problem.kind == "reading stopped")
    assert expected_reason in problem.examples[0].reason
    assert (problem.examples[0].line or 0) < ROW_COUNT / 2
    assert all(problem.count < ROW_COUNT / 2 for problem in report.problems)


FORMATS = ["text", "ranx", "JSON Lines", "JSON array", "Parquet", "workbook"]


@pytest.mark.parametrize("format_name", FORMATS)
def test_reading_stops_past_topics_times_depth(format_name):
    source = write_rows(format_name, [f"d{index}" for index in range(ROW_COUNT)])
    report = check_run(source, topics=["1", "2"], depth=75).report
    assert_stopped_early(report, "topics (2) times depth (75)")
    assert {problem.kind for problem in report.errors} == {"reading stopped", "too many documents"}
    assert "missing topic" not in {problem.kind for problem in report.warnings}
    assert_stopped_early(check_run(source, depth=75).report, "topics (1) times depth (75)")
    assert len(check_run(source, topics=["1"], depth=ROW_COUNT).run.lists) == ROW_COUNT


@pytest.mark.parametrize("format_name", FORMATS)
def test_equal_rows_stop_reading_without_topics_or_depth(format_name):
    source = write_rows(format_name, ["a"] * ROW_COUNT)
    assert_stopped_early(check_run(source).report, "repeats documents")
    with pytest.raises(InputError) as exception_info:
        read_qrels(source)
    assert_stopped_early(exception_info.value.report, "repeats in its first")


def test_repeats_that_span_blocks_stop_reading():
    source = write_rows("text", [f"d{index % 300}" for index in range(ROW_COUNT)])
    assert_stopped_early(check_run(source).report, "repeats documents")


def test_qrels_concatenated_twice_are_read():
    source = write_rows("text", [f"d{index}" for index in range(ROW_COUNT)] * 2)
    assert len(read_qrels(source).judgments) == ROW_COUNT


def test_invalid_lines_stop_reading():
    assert_stopped_early(check_run(make_upload("1\n" * ROW_COUNT)).report, "more than 200 errors")


@pytest.mark.parametrize(
    ("header", "line"),
    [
        ("", "F 1 t 0.5 d owl\n"),
        ("question,document,answer\n", "1,d,owl\n"),
        ("", '{"question": 1, "document": "NIL"}\n'),
    ],
)
def test_reading_of_answers_stops(header, line):
    source = make_upload(header + line * ROW_COUNT)
    assert_stopped_early(check_answers(source).report, "repeats in its first")
    assert_stopped_early(check_answers(source, topics=["1"], depth=3).report, "times depth (3)")


@pytest.mark.parametrize(
    ("start", "row", "end"), [(b"", b"1 Q0 d1 1 2.5 t\n", b""), (b'{"1":{', b'"a":1,', b'"a":1}}')]
)
def test_compressed_run_of_equal_rows_is_refused_in_under_500_mb(tmp_path, start, row, end):
    with zstd.open(tmp_path / "run.zst", "wb") as file:
        file.writelines([start, *[row * 100_000] * 196, end])
    command = [sys.executable, "-c", PEAK_MEMORY_SCRIPT, tmp_path / "run.zst"]
    output = subprocess.check_output(command, env=build_environment(), text=True)
    assert "is already" in output
    assert int(re.search(r"VmHWM:\s*(\d+) kB", output)[1]) < 500_000


def test_line_with_thousands_of_fields_is_refused_before_it_is_split():
    report = check_run(make_upload("1,a,1\n1,b,2\n1,c,3" + ",x" * 5000)).report
    assert report.lines()[0].startswith("run.txt:3: expected 3 columns but found more than 1,003")
