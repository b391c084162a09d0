"""Files in an unsupported format, passed as topics, documents or qrels."""

import pytest

from cranfield.diagnostics import InputError
from cranfield.formats.documents import read_documents_or_ids
from cranfield.formats.qrels import read_qrels
from cranfield.formats.topics import read_topics
from cranfield.qa.questions import read_questions
from tests.cranfield.helpers import make_upload

WRONG_FORMAT_CASES = [
    ("301 Q0 FT-1 1 12.5 bm25\n302\tQ0\tFT-2\t1\t-1e-3\tbm25\n", "looks like a run, not"),
    ("301 0 FT-1 1\n302 0 FT-1 0\n", "looks like qrels, not"),
    ("".join(f"{n} 4.5 005b2j4b 2\n" for n in range(999)), "looks like qrels, not"),
    ("0001 web-1 L2\n0001 web-2 L0\n", "looks like a run or qrels, not"),
    ("query-id\tcorpus-id\tscore\n1\td1\t1\n", "BEIR's qrels"),
    ("WARC/1.0\r\nWARC-Type: response\r\n\r\n<p>a, b</p>", "is a WARC file"),
    (".I 001\n.W\nwhat similarity laws\n", "SMART's format"),
]


@pytest.mark.parametrize("read", [read_topics, read_questions, read_documents_or_ids])
@pytest.mark.parametrize(
    ("content", "cause"), WRONG_FORMAT_CASES, ids=range(len(WRONG_FORMAT_CASES))
)
def test_error_names_the_detected_format(read, content, cause):
    with pytest.raises(InputError, match=f"{cause}.*Give TREC"):
        list(read(make_upload(content)))


def test_run_passed_as_qrels_is_identified():
    with pytest.raises(InputError, match=":1: looks like a run, not qrels"):
        read_qrels(make_upload(WRONG_FORMAT_CASES[0][0]))


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_without_bom_requires_an_encoding(encoding):
    file = make_upload("d1\tOil and water".encode(encoding))
    with pytest.raises(InputError, match="null bytes.*name its encoding"):
        list(read_documents_or_ids(file))
    (document,) = read_documents_or_ids(file, encoding=encoding)
    assert (document.id, document.text) == ("d1", "Oil and water")


def test_queries_that_end_in_numbers_are_not_taken_for_qrels():
    result = read_topics(make_upload("1 windows 10\n2 catch 22\n2 catch 22\n"))
    assert [topic.title for topic in result.topics] == ["windows 10", "catch 22"]
