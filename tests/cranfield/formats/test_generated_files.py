"""For arbitrary bytes, the topic, document and table readers return or raise InputError."""

import io
import json
from contextlib import suppress
from dataclasses import asdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cranfield.diagnostics import InputError
from cranfield.formats.documents import read_documents
from cranfield.formats.files import Upload
from cranfield.formats.tables import read_table
from cranfield.formats.topics import read_topics
from tests.cranfield.formats import test_documents, test_files, test_tables, test_topics

SAMPLES = [
    sample[0].encode()
    for sample in (test_topics.FORMAT_CASES | test_documents.FORMAT_CASES).values()
]
SAMPLES += [compress(b"1\towls\n") for compress in test_files.PACKERS.values()] + [
    test_tables.make_workbook()
]
SYNTAX_TOKENS = [
    b"<",
    b">",
    b"</",
    b"<top>",
    b"<DOC>",
    b"</DOC>",
    b"<num>",
    b"<!--",
    b"]]>",
    b"&#xd800;",
]
SYNTAX_TOKENS += [b'"', b"{", b"}", b"[", b"]", b":", b",", b";", b"\\ud800", b"null", b"1e999"]
TOKEN = st.binary(max_size=4) | st.sampled_from(
    [*SYNTAX_TOKENS, b"\n", b"\r", b"\t", b"\0\0", b"\xff\xfe"]
)
KEYS = st.sampled_from(
    ["id", "text", "title", "topics", "lang", "html", "extra", "translations", "source", "content"]
)
VALUE = st.recursive(
    st.none() | st.booleans() | st.floats() | st.sampled_from(["1", "de", "", "\ud800", "<p>"]),
    lambda children: st.lists(children, max_size=3) | st.dictionaries(KEYS, children, max_size=4),
    max_leaves=8,
)


@st.composite
def generate_damaged_file(draw):
    content = bytearray(draw(st.sampled_from(SAMPLES)))
    for token in draw(st.lists(TOKEN, min_size=1, max_size=4)):
        start = draw(st.integers(0, len(content)))
        content[start : start + draw(st.sampled_from([0, 1, 5, 1000]))] = token
    return bytes(content)


READERS = {
    "topics": lambda source: read_topics(source).topics,
    "documents": lambda source: list(read_documents(source)),
    "table": lambda source: [read_table(source, {"id", "title"})],
}
RECORD = st.dictionaries(KEYS, VALUE).map(lambda fields: json.dumps({"id": 1} | fields).encode())


@pytest.mark.parametrize("reader", READERS)
@settings(derandomize=True, max_examples=300, deadline=None)
@given(generate_damaged_file() | RECORD | st.lists(TOKEN).map(b"".join))
def test_arbitrary_bytes_give_serializable_records_or_input_error(reader, content):
    with suppress(InputError):
        records = READERS[reader](Upload("file", io.BytesIO(content)))
        assert json.dumps(list(map(asdict, records)), ensure_ascii=False, allow_nan=False).encode()
