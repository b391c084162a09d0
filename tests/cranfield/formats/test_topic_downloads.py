"""Written topics, as PyTerrier's own readers read them."""

import csv
import io
import random
from functools import partial

import pytest

from cranfield.formats.topics import (
    LOSSLESS_TOPIC_WRITERS,
    Topic,
    UnwritableTopicError,
    read_topics,
    write_topics,
)
from tests.cranfield.helpers import make_upload

TITLES = [
    "-40 degrees",
    "=SUM(A1:A2)",
    "@home +1",
    "'-quoted",
    '"barn owls" of "Kent',
    "AT&T and R&D; &copy=1 &amp; &#38; this&notice",
    "x < 5 <b>bold</b> <3 <3> <desc> </top> <!-- c",
    "Topic: owls: barn",
    "Number: 5",
    "two  spaces",
    "#metoo",
    "Überschwemmung 洪水 سيل",
]
EXTRA = {"type": "faceted", "head": "Tipster", "subtopic": [{"number": "1", "text": "Where?"}]}


@pytest.fixture
def read_with_pyterrier(tmp_path, monkeypatch):
    monkeypatch.setenv("IR_DATASETS_HOME", str(tmp_path))
    pyterrier = pytest.importorskip("pyterrier", reason="needs the extra reference")

    def read_queries(content, format, **kwargs):
        path = tmp_path / "topics.txt"
        path.write_bytes(content)
        frame = pyterrier.io.read_topics(str(path), format=format, **kwargs)
        return list(zip(frame["qid"], frame["query"], strict=True))

    return read_queries


@pytest.mark.parametrize(("format", "reader"), [("trec", "trec"), ("queries", "singleline")])
def test_pyterrier_reads_ids_and_titles_exactly(read_with_pyterrier, format, reader):
    topics = [
        Topic(str(915593 + index), title, language="en", extra=EXTRA if index % 2 else {})
        for index, title in enumerate(TITLES)
    ]
    expected = [
        (topic.id, topic.title if format == "trec" else " ".join(topic.title.split()))
        for topic in topics
    ]
    assert read_with_pyterrier(write_topics(topics, format), reader) == expected


def test_pyterrier_reads_random_titles_of_trec_topics_exactly(read_with_pyterrier):
    pieces = [*"a1 &;#<>/!?=-.:\"'é", "amp", "lt", "not", "top", "title", "Topic:", "--", "x"]
    generator = random.Random(7)
    titles = ["".join(generator.choices(pieces, k=6)).strip() for _ in range(500)]
    topics = [Topic(f"q{index}", title, language="de") for index, title in enumerate(titles)]
    expected = [(topic.id, topic.title) for topic in topics]
    assert read_with_pyterrier(write_topics(topics, "trec"), "trec") == expected


def test_other_fields_do_not_leak_into_description_or_narrative(read_with_pyterrier):
    topic = Topic("7", "Owls\nat night", "One.\nTwo.", "Any  owl.", "en", EXTRA)
    content = write_topics([topic], "trec")
    read_field = partial(read_with_pyterrier, content, "trec")
    assert read_field(whitelist=["title"]) == [("7", "Owls at night")]
    assert read_field(whitelist=["desc"]) == [("7", "One. Two.")]
    assert read_field(whitelist=["narr"]) == [("7", "Any  owl.")]
    assert b"&#" not in content
    assert read_topics(make_upload(content)).topics == [topic]


def test_queries_keep_ids_that_trec_readers_change(read_with_pyterrier):
    topics = [Topic("051", "a\tb\nc"), Topic("0", "", "Why?"), Topic("31_1", "Is it?")]
    content = write_topics(topics, "queries")
    assert content == b"051\ta b c\n0\tWhy?\n31_1\tIs it?\n"
    expected = [("051", "a b c"), ("0", "Why?"), ("31_1", "Is it?")]
    assert read_with_pyterrier(content, "singleline") == expected


@pytest.mark.parametrize("topic_id", ["#metoo", "wiki:7"])
def test_queries_refuse_an_id_that_pyterrier_would_misread(topic_id):
    with pytest.raises(UnwritableTopicError, match=f"{topic_id}.*Use jsonl"):
        write_topics([Topic(topic_id, "owls")], "queries")


def test_trec_topics_have_the_lines_that_anserini_requires():
    """Its reader skips to the next <desc> and <narr>, and cuts the title at the first colon."""
    assert write_topics([Topic("7", "Owls: barn", language="en")], "trec").decode() == (
        "<top>\n\n<lang>en</lang>\n\n<num> Number: 7\n\n<title> Topic: Owls: barn\n\n"
        "<desc> Description:\n\n<narr> Narrative:\n\n</top>\n"
    )


def test_edited_trec_title_overrides_title_lines():
    content = write_topics([Topic("7", "Barn\nowls")], "trec")
    edited = content.replace(b"<title> Barn owls", b"<title> Snowy owls")
    assert read_topics(make_upload(edited)).topics == [Topic("7", "Snowy owls")]


def test_no_cell_of_the_spreadsheet_format_starts_like_a_formula():
    topics = [Topic(f"-{index}", title, "a\nb") for index, title in enumerate(TITLES)]
    rows = list(csv.reader(io.StringIO(write_topics(topics, "tsv").decode()), delimiter="\t"))
    assert rows[0] == ["id", "title", "description"]
    assert not [cell for row in rows for cell in row if cell.startswith(tuple("=+-@"))]


@pytest.mark.parametrize("format", LOSSLESS_TOPIC_WRITERS)
def test_fields_with_reserved_names_round_trip(format):
    extra = {"query_id": "77", "turns": ["a", "b"], "whitespace": "preserve", "title_lines": "x"}
    topics = [Topic("1", "Owls", "a\nb", language="en", extra=extra | {"time": "Time: 3"})]
    assert read_topics(make_upload(write_topics(topics, format))).topics == topics
