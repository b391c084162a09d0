"""Reading and writing runs."""

import bz2
import contextlib
import gzip
import io
import lzma
import zipfile

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cranfield import InputError, read_qrels, read_run, write_run
from cranfield import rankings as ranking_module
from cranfield.formats import blocks
from cranfield.limits import Limits
from tests.cranfield.helpers import get_problem_lines, make_upload, quick_settings

TREC_RUN = "07 Q0 a 1 3.5 sys\n07 Q0 NA 2 2.5 sys\n07 Q0 é#1 3 -1.5 sys\n8 Q0 007 1 9.25 sys\n"
EXPECTED_RANKING = [("07", "a", 1), ("07", "NA", 2), ("07", "é#1", 3), ("8", "007", 1)]
ROWS = [line.split() for line in TREC_RUN.splitlines()]


def format_rows(template, header=""):
    return header + "".join(template.format(*row) + "\n" for row in ROWS)


def make_zip(text):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("run.txt", text)
    return buffer.getvalue()


def get_ranking(run):
    return run.ranking.select("topic", "document", "rank").rows()


def get_error_lines(content, **options):
    with pytest.raises(InputError) as exception_info:
        read_run(make_upload(content), **options)
    return get_problem_lines(exception_info.value.report, "error")


FORMATS = {
    "clean": TREC_RUN,
    "tabs": TREC_RUN.replace(" ", "\t"),
    "padded": format_rows("  {} \t{}   {}\t{} {} {} \n"),
    "crlf": TREC_RUN.replace("\n", "\r\n"),
    "cr": TREC_RUN.replace("\n", "\r"),
    "no last line end": TREC_RUN.rstrip(),
    "byte order marks": format_rows("\ufeff{} {} {} {} {} {}"),
    "powershell": TREC_RUN.replace("\n", "\r\n").encode("utf-16"),
    "comments": format_rows("{} {} {} {} {} {}\n# 9 Q0 x 1 99 sys", "# by us, today\n"),
    "reversed": "\n".join(reversed(TREC_RUN.splitlines())),
    "interleaved": "\n".join(TREC_RUN.splitlines()[index] for index in (0, 3, 2, 1)),
    "decimal commas": TREC_RUN.replace(".", ","),
    "csv": TREC_RUN.replace(" ", ","),
    "csv with blanks": TREC_RUN.replace(" ", ", "),
    "csv quoted": format_rows('"{}","{}","{}",{},{},"my, ""{}"""'),
    "csv with empty cells": format_rows("{},{},{},{},{},{},,\n,,,,,,,"),
    "semicolons": "sep=;\n" + TREC_RUN.replace(" ", ";").replace(".", ","),
    "title": "Our run, 2024\n\n" + TREC_RUN,
    "header": "qid Q0 docno rank score tag\n" + TREC_RUN,
    "foreign header": format_rows("{};{};{};{};{};{}", "Thema;Q0;Dokument;Rang;Wert;Lauf\n"),
    "title and header": format_rows("{4},{2},{0}", "Our run of 2024,,\n\nScore,Doc ID,Topic\n"),
    "title like a row": format_rows("{0} {2} {4}", "Our best run\nRun of 2024\nqid docno score\n"),
    "pandas": format_rows("0,{0},5,{2},{3},{4},some words", ",qid,docid,docno,rank,score,query\n"),
    "tsv with a query": format_rows("{0}\tsome words\t{2}\t{4}", "qid\tquery\tdocno\tscore\n"),
    "r": format_rows('"{}" "{}" "{}" {} {} "{}"'),
    "marco ranks": format_rows("{0}\t{2}\t{3}"),
    "marco scores": format_rows("{0}\t{2}\t{4}"),
    "ranx": '{"07": {"NA": 2.5, "a": 3, "\\u00e9#1": -1.5},\n "8": {"007": 9.25}, "9": {}}',
    "gzip": gzip.compress(TREC_RUN.encode()),
    "bzip2": bz2.compress(TREC_RUN.encode()),
    "xz": lzma.compress(TREC_RUN.encode()),
    "zip": make_zip(TREC_RUN),
}


@pytest.mark.parametrize("format_name", FORMATS)
def test_each_run_format_gives_the_same_ranking(format_name):
    assert get_ranking(read_run(make_upload(FORMATS[format_name]))) == EXPECTED_RANKING


def test_run_has_file_name_and_tag_of_last_line():
    run = read_run(make_upload("1 Q0 a 1 2 first\n1 Q0 b 2 1 last\n", "directory/ours.txt"))
    assert (run.name, run.tag) == ("ours.txt", "last")
    assert read_run(make_upload("1 a 1\n", "ours.tsv.gz")).tag == "ours"


@pytest.mark.parametrize("document", ["a,b,c", '"Heroes"', "a;b;c|d|e", "x\u00a0y", "null"])
def test_ids_are_preserved(document):
    assert get_ranking(read_run(make_upload(f"1 Q0 {document} 1 2 sys\n"))) == [("1", document, 1)]


def test_integers_under_score_header_are_scores():
    run = read_run(make_upload("qid,docid,score\n1,a,1\n1,b,2\n"))
    assert run.ranking["document"].to_list() == ["b", "a"]


def test_text_after_the_tag_is_ignored_with_a_warning():
    run = read_run(make_upload("1 Q0 a 1 2 my best run\n"))
    assert get_ranking(run) == [("1", "a", 1)]
    assert get_problem_lines(run.report, "warning") == {"text after the last column": [1]}


@pytest.mark.parametrize(
    ("line", "expected_kind"),
    [
        ("1 Q0 b 2 sys", "missing column"),
        ("1 Q0  2 1.5 sys", "missing column"),
        ("1 Q0 my doc 2 1.5 sys", "extra column"),
        ("1 Q0 doc 7 2 1.5 sys", "extra column"),
        ("1 Q0 b 2 NaN sys", "bad score"),
        ("1 Q0 b 2 1.5x sys", "bad score"),
        ("1 Q0 b 2 0x10 sys", "bad score"),
        ("1 Q0 b 2 1,234 sys", "bad score"),
        ("1 Q0 a 2 1.5 sys", "repeated document"),
        (f"1 Q0 {'é' * 257} 2 1.5 sys", "long id"),
    ],
)
def test_invalid_line_is_refused_with_its_number(line, expected_kind):
    assert get_error_lines(f"# note\n1 Q0 a 1 2.5 sys\n{line}\n1 Q0 z 3 1 sys\n") == {
        expected_kind: [3]
    }


@pytest.mark.parametrize(
    ("content", "expected_errors"),
    [
        ("", {"empty": [None]}),
        ("# only\n\n", {"empty": [None]}),
        ("qid,docno,score", {"empty": [None]}),
        ("1 Q0 a\n\n1 Q0 b 2 1 s\n", {"missing column": [1]}),
        ("garbage\n1 Q0 b 2 1 s\n", {"missing column": [1]}),
        ("q Q0 a one two s\nq Q0 b 2 1 s\n", {"bad score": [1]}),
        ("1 0 a 1\n", {"missing column": [1]}),
        ("1,Q0,a,1,2,s\n1,Q0,b c,2,1,s\n1,Q0,,3,0,s\n", {"blank in an id": [2], "empty id": [3]}),
        ("1,Q0,a,1,3,5,sys\n", {"extra column": [1]}),
        ('{"1": {"a": 1, "a": 2}}', {"repeated document": [None]}),
        ('{"1": {"a": null, "b": true, "c": NaN}}', {"bad score": [None] * 3}),
        ('{"1": {"a": 1,\n"b"}}', {"bad JSON": [2]}),
        ('{"1": 1}', {"missing column": [1]}),
    ],
)
def test_invalid_run_is_refused(content, expected_errors):
    assert get_error_lines(content) == expected_errors


def test_duplicate_in_unsorted_run_reports_both_lines():
    with pytest.raises(InputError, match="run.txt:3: document a is already at line 1 for topic 1"):
        read_run(make_upload("1 Q0 a 1 1 sys\n2 Q0 a 1 1 sys\n1 Q0 a 2 5 sys\n"))


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_limits_are_exact_and_errors_name_the_variable(compress):
    content = compress(TREC_RUN.encode())
    size = len(TREC_RUN.encode())
    assert (
        len(read_run(make_upload(content), limits=Limits(run_bytes=size, run_lines=4)).ranking) == 4
    )
    with pytest.raises(InputError, match="POOLHOUSE_MAX_RUN_BYTES"):
        read_run(make_upload(content), limits=Limits(run_bytes=size - 1))
    with pytest.raises(InputError, match="POOLHOUSE_MAX_RUN_LINES"):
        read_run(make_upload(content), limits=Limits(run_lines=3))


def test_highly_compressed_run_is_read_completely(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 1024)
    text = "".join(f"1 Q0 d{index} 1 {index} sys{' ' * 900}\n" for index in range(40))
    run = read_run(make_upload(lzma.compress(text.encode())))
    assert run.ranking["document"].to_list() == [f"d{index}" for index in reversed(range(40))]


IDS = st.text("ab1é", min_size=1, max_size=3)
SCORES = st.sampled_from([0.0, -0.0, 1.0, 1 + 1e-12, -2.5, 1e300, 1e-300, float("-inf")])
ENTRIES = st.dictionaries(st.tuples(st.sampled_from(["1", "2", "10"]), IDS), SCORES, min_size=1)


def sort_by_score_and_id(entries, precision=float):
    pairs = sorted(entries, key=lambda pair: (precision(entries[pair]), pair[1].encode()))
    pairs.reverse()
    return sorted(pairs, key=lambda pair: pair[0])


@quick_settings
@given(ENTRIES, st.sampled_from([" ", "\t", " \t", ","]), st.sampled_from(["\n", "\r\n", "\r"]))
def test_order_is_score_then_id_at_any_block_boundary(entries, separator, line_end):
    text = "".join(
        separator.join([topic, "Q0", document, "1", repr(score), "t"]) + line_end
        for (topic, document), score in entries.items()
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blocks, "BLOCK_BYTES", 61)
        patch.setattr(ranking_module, "ROWS_PER_PARTITION", 3)
        ranking = read_run(make_upload(text)).ranking
        duplicate_errors = get_error_lines(text + text.partition(line_end)[0])
    assert ranking.select("topic", "document").rows() == sort_by_score_and_id(entries)
    assert duplicate_errors == {"repeated document": [len(entries) + 1]}


@quick_settings
@given(ENTRIES)
def test_written_run_keeps_its_order_in_float32(entries):
    ranking = pl.DataFrame(
        [(*pair, entries[pair]) for pair in sort_by_score_and_id(entries)],
        schema=["topic", "document", "score"],
        orient="row",
    ).with_columns(rank=pl.int_range(1, pl.len() + 1).over("topic"))
    rows = [line.split(" ") for line in write_run(ranking, "my run").decode().splitlines()]
    written_scores = {(topic, document): float(score) for topic, _, document, _, score, _ in rows}
    assert sort_by_score_and_id(written_scores, np.float32) == sort_by_score_and_id(entries)


def test_order_preserving_scores_are_written_unchanged():
    assert write_run(read_run(make_upload(TREC_RUN)).ranking, "sys").decode() == TREC_RUN


TOKENS = [*' \t\n\r,;|"#{}:[]\0\ufeffé-', "1", "2.5", "nan", "Q0", "qid", "docno", "score", "L1"]
TOKENS += ["rank", "rel", "1 Q0 a 1 2 s\n", "1,a,2\n", "1 0 a 1\n", '{"1":{"a":', "1e999", "x^"]


@quick_settings
@given(st.binary(max_size=40) | st.lists(st.sampled_from(TOKENS), max_size=25).map("".join))
def test_arbitrary_bytes_are_read_or_raise_input_error(content):
    with contextlib.suppress(InputError):
        assert read_run(make_upload(content)).ranking["rank"].min() == 1
    with contextlib.suppress(InputError):
        assert not read_qrels(make_upload(content)).judgments["grade"].has_nulls()


@pytest.mark.parametrize(
    "content",
    [
        "<SYSDESC>BM25 with 2 fields</SYSDESC>\n" + TREC_RUN,
        TREC_RUN + "\x1a",
        "0 1 2 3 4 5\n" + TREC_RUN,
    ],
    ids=["NTCIR's description", "DOS's end of file", "pandas' numbered header"],
)
def test_tool_metadata_lines_are_skipped(content):
    assert get_ranking(read_run(make_upload(content))) == EXPECTED_RANKING


def test_json_list_is_refused_before_parsing():
    with pytest.raises(InputError, match="run.txt:2: has a list"):
        read_run(make_upload('{"1": {"a[": 1,\n"b": [[], [] never closed'))
