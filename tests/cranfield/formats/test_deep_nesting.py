"""Deeply nested JSON and XML in topics, questions and documents."""

import json

import pytest

from cranfield.diagnostics import InputError
from cranfield.formats.documents import read_documents_or_ids
from cranfield.formats.topics import LOSSLESS_TOPIC_WRITERS, read_topics, write_topics
from cranfield.qa.questions import read_questions
from tests.cranfield.helpers import make_upload

READERS = {
    "topics": read_topics,
    "questions": read_questions,
    "documents": lambda source: list(read_documents_or_ids(source)),
}
BRACKETS = {"array": ("[", "]"), "object": ('{"a":', "}")}
JSON_FILES = {
    "lines": '{"id": 1, "text": "a"}\n{"id": 2, "text": "b", "more": VALUE}\n',
    "array": '[{"id": 1, "text": "a"},\n{"id": 2, "text": VALUE}]',
}


def nest_value(depth, opening, closing):
    return f"{opening * depth}1{closing * depth}"


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("file", JSON_FILES)
@pytest.mark.parametrize("brackets", BRACKETS)
@pytest.mark.parametrize("depth", [100, 3000, 200_000])
def test_deep_json_is_refused_with_its_line(reader, file, brackets, depth):
    content = JSON_FILES[file].replace("VALUE", nest_value(depth, *BRACKETS[brackets]))
    with pytest.raises(InputError, match=":2: has JSON nested more than 100 levels deep"):
        READERS[reader](make_upload(content))


@pytest.mark.parametrize("reader", READERS)
def test_file_that_is_one_deep_array_is_refused(reader):
    with pytest.raises(InputError, match=":2: has JSON nested"):
        READERS[reader](make_upload("\n" + nest_value(3000, "[", "]")))


def test_deep_json_in_the_field_extra_is_refused():
    extra = json.dumps(nest_value(3000, '{"a":', "}"))
    with pytest.raises(InputError, match=":1: has JSON nested"):
        read_topics(make_upload(f'{{"id": 1, "title": "a", "extra": {extra}}}'))


@pytest.mark.parametrize("format", LOSSLESS_TOPIC_WRITERS)
def test_json_at_the_depth_limit_is_read_and_written(format):
    content = JSON_FILES["lines"].replace("VALUE", nest_value(99, "[", "]"))
    topics = read_topics(make_upload(content)).topics
    assert read_topics(make_upload(write_topics(topics, format))).topics == topics


@pytest.mark.parametrize(
    ("reader", "template"),
    [
        ("topics", "<top><num>1</num>\n<title>VALUE</title></top>"),
        ("questions", "<top><num>1</num>\n<title>VALUE</title></top>"),
        ("documents", "<DOC><DOCNO>1</DOCNO>\n<TEXT>VALUE</TEXT></DOC>"),
    ],
)
@pytest.mark.parametrize("tag", ["part", "b"])
def test_deep_xml_is_refused_with_its_line(reader, template, tag):
    content = template.replace("VALUE", nest_value(3000, f"<{tag}>", f"</{tag}>"))
    with pytest.raises(InputError, match=":2: has elements nested more than 100 levels deep"):
        READERS[reader](make_upload(content))


def test_many_shallow_elements_and_deep_web_pages_are_read():
    sections = "<sec><p>owl</p></sec>" * 300
    page = "<html>" + nest_value(300, "<div>", "</div>")
    content = (
        f"<DOC><DOCNO>1</DOCNO><TEXT>{sections}</TEXT></DOC><DOC><DOCNO>2</DOCNO>\n{page}</DOC>"
    )
    first, second = read_documents_or_ids(make_upload(content))
    assert (first.text.split(), second.text) == (["owl"] * 300, "1")
