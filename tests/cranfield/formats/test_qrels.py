"""Reading and writing qrels, and reading language lists."""

import gzip

import pytest

from cranfield import InputError, read_qrels, write_qrels
from cranfield.formats.document_languages import read_languages
from tests.cranfield.helpers import get_problem_lines, make_upload
from tests.support.requirements import require_shared_path

FORMATS = {
    "trec": "01 0 a 2\n01 0 b 0\n2 0 007 1\n",
    "beir": "query-id\tcorpus-id\tscore\n01\ta\t2\n01\tb\t0\n2\t007\t1\n",
    "ntcir": "01 a L2\n01 b L0\n2 007 L1\n",
    "prels": "01 a 2 0 1\n01 b 0 1 0.25\n2 007 1 1 1e-3\n",
    "pandas": ",label,qid,docno\n0,2.0,01,a\n1,0.0,01,b\n2,1.0,2,007\n",
    "ranx": '{"01": {"a": 2, "b": 0}, "2": {"007": 1}}',
}


@pytest.mark.parametrize("format_name", FORMATS)
def test_each_qrels_format_gives_the_same_judgments(format_name):
    assert (
        write_qrels(read_qrels(make_upload(FORMATS[format_name])).judgments).decode()
        == FORMATS["trec"]
    )


def test_duplicate_judgment_counts_once_with_a_warning():
    qrels = read_qrels(make_upload("1 0 a -2\n\n1 0 b 1\n1 0 a -2\n"))
    assert qrels.judgments.rows() == [("1", "a", -2, 1), ("1", "b", 1, 3)]
    assert get_problem_lines(qrels.report, "warning") == {"repeated judgment": [4]}


@pytest.mark.parametrize(
    ("content", "expected_errors"),
    [
        ("1 0 a 1\n1 0 b 0.5\n1 0 c yes\n1 0 d 1e30\n", {"bad grade": [2, 3, 4]}),
        ("1 0 a 1\n1 0 b 0\n1 0 a 0\n", {"conflicting grades": [3]}),
        ("1 0 a 1\n1 0 b\n1 0 c 1\n1 0 d e 1\n", {"missing column": [2], "extra column": [4]}),
        ("1 0 my doc 1\n", {"bad stratum": [1]}),
        ("1 my doc 1 0.5\n", {"bad grade": [1]}),
        ("\n", {"empty": [None]}),
    ],
)
def test_invalid_judgments_are_refused_with_their_lines(content, expected_errors):
    with pytest.raises(InputError) as exception_info:
        read_qrels(make_upload(content))
    assert get_problem_lines(exception_info.value.report, "error") == expected_errors


def test_real_qrels_are_read_completely():
    paths = sorted(require_shared_path("data/forms/qrels").iterdir())
    assert paths
    for path in paths:
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        rows = [line.split() for line in data.decode().splitlines() if "corpus-id" not in line]
        if "ndeval" in path.name:
            with pytest.raises(InputError, match="Grades per subtopic"):
                read_qrels(path)
            continue
        document, grade = (1, 2) if len(rows[0]) == 3 or "prels" in path.name else (2, -1)
        expected = {(row[0], row[document], int(row[grade].lstrip("L"))) for row in rows if row}
        assert set(read_qrels(path).judgments.drop("line").rows()) == expected, path.name


@pytest.mark.parametrize("content", ["a\ten\nb\tde\n", "docno,lang\na,EN\nb,de\n"])
def test_languages_are_read_with_or_without_a_header(content):
    assert read_languages(make_upload(content)).rows() == [("a", "en"), ("b", "de")]


@pytest.mark.parametrize("other_code", ["eng", "english", "en."])
def test_two_codes_for_one_language_are_refused(other_code):
    with pytest.raises(InputError, match=f":3: the language {other_code} is at line 1 as en"):
        read_languages(make_upload(f"a\ten\nb\tdeu\nc\t{other_code}\n"))


def test_two_languages_for_one_document_are_refused():
    with pytest.raises(InputError, match=":2: document a has the language de, but is at line 1"):
        read_languages(make_upload("a\ten\na\tde\n"))


@pytest.mark.parametrize("content", ["01 14 0 0\n01 15 0 0\n", "01 1410 0 0\n01 1572 0 0\n"])
def test_smart_column_order_is_refused(content):
    with pytest.raises(InputError, match="the (document|third) has 0"):
        read_qrels(make_upload(content))


def test_document_0_may_be_judged():
    assert read_qrels(make_upload("1 0 0 1\n2 0 0 0\n")).judgments["document"].to_list() == [
        "0",
        "0",
    ]


def test_pandas_numeric_header_is_skipped():
    assert read_qrels(make_upload("0,1,2,3\n7,0,a,1\n")).judgments["topic"].to_list() == ["7"]
