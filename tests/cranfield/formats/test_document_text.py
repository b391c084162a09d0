"""Which fields become a document's text: in JSON, and in every document type of ir_datasets."""

import datetime
import enum
import importlib
import json
import pkgutil
import re
import typing
import warnings

import pytest

from cranfield.diagnostics import Report
from cranfield.formats.documents import read_documents
from cranfield.formats.documents.document import normalize_field_names, pop_text
from cranfield.formats.documents.named_tuples import convert_named_tuple
from tests.cranfield.helpers import make_upload

METADATA = {
    "createdDate": "2020-04-30T19:20:55",
    "doi": "10.6075/j0j1",
    "updated_at": "May 5",
    "links": [{"type": "display", "url": "https://example.org/1"}],
    "oaiIds": ["core-17"],
    "seen": "2015-01-01",
}


@pytest.mark.parametrize(
    ("fields", "expected_text"),
    [
        ({"abstract": None, "publisher": "Owl Press"}, ""),
        ({"text": None, "title": "Owls"}, ""),
        ({"contents": float("nan")}, ""),
        ({"text": []}, ""),
        ({"text": None, "abstract": "They hunt."}, "They hunt."),
        ({"body": "", "abstract": "They hunt."}, "They hunt."),
        ({"text": None, "html": "<p>They hunt."}, "They hunt."),
        ({"title": "Owls"}, ""),
        ({"maker": "Ada", "summary": "They hunt."}, "Ada\n\nThey hunt."),
        (
            {"body": [{"title": "Diet", "text": "Mice."}, None, ["Voles."]]},
            "Diet\n\nMice.\n\nVoles.",
        ),
        ({"contents": [{"type": "date", "content": 13253795}, {"content": "Mice."}]}, "Mice."),
        ({"text": {"diet": ["Mice."], "range": {"north": "Kent."}}}, "Mice.\n\nKent."),
        ({"sections": [{"heading": "Diet", "paragraphs": ["Mice."]}]}, "Diet\n\nMice."),
    ],
)
def test_metadata_never_becomes_text(fields, expected_text):
    (document,) = read_documents(make_upload(json.dumps({"id": 1, **fields, **METADATA})))
    assert document.text == expected_text
    assert METADATA.items() <= document.fields.items()


def test_empty_text_element_is_not_filled_from_other_elements():
    (document,) = read_documents(
        make_upload("<DOC><DOCNO>1</DOCNO><SOURCE>AP</SOURCE><TEXT></TEXT></DOC>")
    )
    assert (document.text, document.fields) == ("", {"source": "AP"})


def test_document_with_only_metadata_gets_a_warning():
    report = Report("documents")
    list(
        read_documents(make_upload(json.dumps({"id": 1, "text": None, **METADATA})), report=report)
    )
    assert "document 1 is empty" in report.lines()[0]


NOT_DOCUMENTS = {"LogItem", "JsonlDocumentOffset"}


@pytest.fixture
def document_types(tmp_path, monkeypatch):
    """The named tuples of ir_datasets that start with `doc_id`, by name."""
    monkeypatch.setenv("IR_DATASETS_HOME", str(tmp_path))
    library = pytest.importorskip("ir_datasets", reason="needs the extra datasets")
    with warnings.catch_warnings(action="ignore"):
        modules = [
            importlib.import_module(module.name)
            for package in (library.datasets, library.formats)
            for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}.")
        ]
    return {
        member.__name__: member
        for module in modules
        for member in vars(module).values()
        if isinstance(member, type)
        and getattr(member, "_fields", ())[:1] == ("doc_id",)
        and member.__name__ not in NOT_DOCUMENTS
    }


def build_value(annotation, name):
    """Return a value of the type, in which each string is one word made of its fields' names."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if hasattr(annotation, "_fields"):
        hints = typing.get_type_hints(annotation)
        return annotation(*(build_value(hint, f"{name}.{field}") for field, hint in hints.items()))
    if origin is dict:
        return {"key": build_value(arguments[1], name)}
    if origin in (list, tuple):
        return origin(build_value(argument, name) for argument in arguments if argument is not ...)
    if arguments:  # an optional value
        return build_value(arguments[0], name)
    if issubclass(annotation, enum.Enum):
        return next(iter(annotation))
    if annotation is bytes:
        return f"<html><body><p>{name}</p></body></html>".encode()
    special = {str: name, datetime.datetime: datetime.datetime(2020, 1, 2)}
    return special.get(annotation, annotation(1) if annotation in (int, float, bool) else None)


def read_named_tuple(record):
    fields = normalize_field_names({"id": record.doc_id, **convert_named_tuple(record)})
    return pop_text(fields), fields


# Types that have no `default_text`, or whose `default_text` repeats the text from another field.
EXPECTED_WORDS = {
    "ArgsMeProcessedDoc": "conclusion premises_texts",
    "ClinicalTrialsDoc": "title condition summary detailed_description eligibility",
    "CodeSearchNetDoc": "code",
    "MsMarcoAnchorTextDocument": "text",
    "MsMarcoV2AnchorTextDocument": "text",
    "MsMarcoV2Document": "title body",
    "ToucheImageDoc": "pages.text",
}


def test_every_type_of_ir_datasets_has_the_words_of_its_default_text(document_types):
    assert len(document_types) > 50
    actual, expected = {}, {}
    for name, document_type in document_types.items():
        record = build_value(document_type, "")
        text, fields = read_named_tuple(record)
        json.dumps(fields)
        assert not re.search(r"\bb'|\w+\(\w+=", str(fields) + text), name
        actual[name] = f"{fields.get('title', '')} {text}".split()
        if name in EXPECTED_WORDS:
            expected[name] = [f".{word}" for word in EXPECTED_WORDS[name].split()]
        else:
            expected[name] = record.default_text().split()
    assert {name: sorted(words) for name, words in actual.items()} == {
        name: sorted(words) for name, words in expected.items()
    }


def test_passages_of_cast_may_be_strings_or_named_tuples(document_types):
    from ir_datasets.datasets.trec_cast import CastPassage

    passage = CastPassage("0", "They hunt.", "<p>They hunt.</p>")
    document = document_types["CastDoc"]("d", "Owls", "", ["They fly.", "They hunt."])
    assert read_named_tuple(document)[0] == "They fly.\n\nThey hunt."
    passage_document = document_types["CastPassageDoc"]("d-1", "Owls", "", passage)
    assert read_named_tuple(passage_document)[0] == "They hunt."


def test_programming_language_is_not_the_language_of_the_text(document_types):
    record = document_types["CodeSearchNetDoc"]("d", "repo", "a.go", "Add", "func Add()", "go")
    text, fields = read_named_tuple(record)
    assert (text, fields["programming_language"]) == ("func Add()", "go")
    assert "language" not in fields
