"""The `Document` class, the aliases of its fields, and the extraction of its text."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import filterfalse
from typing import Any

from cranfield import languages
from cranfield.formats.delimited import normalize_column_name
from cranfield.formats.documents.html import parse_html_page

# Each field's aliases, by priority.
FIELD_NAMES = {
    "id": "id docno pid passage_id docid doc_id document_id documentid doc_no identifier cord_uid "
    "article_id image_id pmid accn clueweb22_id",
    "text": "text contents content body segment passage doc_text document_text passage_text "
    "document doc abstract caption transcript clean_text full_text fulltext body_text",
    "title": "title headline",
    "language": "language lang",
    "html": "html",
    "url": "url",
    "image": "image",
    "audio": "audio",
}
FIELD_ALIASES = {role: names.split() for role, names in FIELD_NAMES.items()}
KNOWN_FIELD_NAMES = {name for names in FIELD_ALIASES.values() for name in names}
# Names that can only mean the id that runs use, whereas a field `id` may number the rows.
SPECIFIC_ID_NAMES = {"docno", "docid", "doc_id", "document_id", "pid", "passage_id", "product_id"}
NON_TEXT_FIELD_NAMES = FIELD_ALIASES.keys() - {"text"} | {*FIELD_ALIASES["id"], "thumbnail"}
# Fields that describe a record, by the last word of their name or by their value.
METADATA_NAME = re.compile(
    r"(?:^|[\W_]|(?<=[a-z])(?=[A-Z]))(?i:ids?|doi|is[bs]n|ur[il]s?|links?|dates?|time(?:stamp)?"
    r"|(?:created|updated|modified|published)(?:_?(?:at|on))?|year|type|mime|licen[cs]e"
    r"|hash|md5|sha\d*|version|label)$"
)
METADATA_VALUE = re.compile(
    r"[\d\s.,:/+TZ-]*+|(?:\w++://|10\.\d{4,9}/|doi:|urn:|oai:)\S++|[\da-fA-F-]{24,}+"
)
HEADING_NAMES = ("title", "heading", "section", "section_title")
SUBSECTION_NAME = re.compile(r"(?i)(?:sections|paragraphs|children)$")
TEXT_NAME = re.compile(r"(?i)(?:text|body|description|contents?|abstract|summary)$")
SHORT_TEXT_NAME = re.compile(r"(?i)(?:title|heading|question|answer|^name|(?:product|item).?name)$")
ATTRIBUTION_NAME = re.compile(r"(?i)author|affiliation|journal|publisher|venue")
MIN_PROSE_WORDS = 8
MISSING = object()
SUPPORTED_FORMATS_REMEDY = "Give TREC SGML, JSON Lines, or a table with the columns id and text."


@dataclass(slots=True)
class Document:
    """A document. `fields` has its other fields, such as title, url and image, as JSON values.

    The title is not repeated in `text`. `file` and `line` locate the start of the document.
    """

    id: str
    text: str
    language: str | None = None
    fields: dict[str, Any] = field(default_factory=dict)
    line: int | None = None
    file: str = ""


@lru_cache(maxsize=256)
def _get_canonical_keys(keys: tuple[str, ...]) -> list[str] | None:
    """Return `keys` with each alias replaced by its canonical name, or None if none changes."""
    by_name = {normalize_column_name(key): key for key in reversed(keys)} | {
        key: key for key in keys
    }
    roles = {}
    for role, names in FIELD_ALIASES.items():
        if key := next((by_name[name] for name in names if name in by_name), None):
            roles[key] = role
    renamed = [roles.get(key, key) for key in keys]
    return None if renamed == list(keys) else renamed


def normalize_field_names(record: dict[str, Any]) -> dict[str, Any]:
    names = _get_canonical_keys(tuple(record))
    return record if names is None else dict(zip(names, record.values(), strict=True))


def extract_text(value: Any) -> str:
    """Return the text of a string, or of nested lists and objects of paragraphs and sections."""
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        return _join_paragraphs(map(extract_text, value))
    if not isinstance(value, dict):
        return "" if value is None or isinstance(value, bool) else str(value)
    if value.get("type") == "date":  # a part of a Washington Post article
        return ""
    if text_names := [name for name in value if name in FIELD_ALIASES["text"]]:
        names = [name for name in HEADING_NAMES if name in value] + text_names
        names += filter(SUBSECTION_NAME.search, value)
        return _join_paragraphs(extract_text(value[name]) for name in names)
    return _extract_descriptive_text(value)


def _join_paragraphs(paragraphs: Iterable[str]) -> str:
    return "\n\n".join(filter(None, paragraphs))


@lru_cache(maxsize=256)
def _get_descriptive_names(names: tuple[str, ...], is_record: bool) -> list[str]:
    excluded = NON_TEXT_FIELD_NAMES if is_record else ()
    return [name for name in names if name not in excluded and not METADATA_NAME.search(name)]


def _extract_descriptive_text(fields: dict[str, Any], *, is_record: bool = False) -> str:
    """Return the text of the fields that are not dates, numbers, identifiers or URLs.

    If `fields` is a whole record, its title, media and objects such as `metadata` are omitted too.
    """
    texts = []
    for name in _get_descriptive_names(tuple(fields), is_record):
        if isinstance(value := fields[name], str):
            texts.append(value)
        elif isinstance(value, list):
            texts += map(extract_text, value)
        elif isinstance(value, dict) and not is_record:
            texts.append(extract_text(value))
    return "\n\n".join(filterfalse(METADATA_VALUE.fullmatch, texts))


def pop_text(fields: dict[str, Any]) -> str:
    """Remove and return the text of a record with canonical field names.

    A record with no text field gets a text from its other fields. An empty text stays empty.
    """
    text = fields.pop("text", MISSING)
    if text is None or text == "":
        names = {normalize_column_name(name): name for name in fields if fields[name]}
        text = next(
            (fields.pop(names[alias]) for alias in FIELD_ALIASES["text"] if alias in names), ""
        )
    if isinstance(text, str):
        if text or "html" not in fields:
            return text
    elif text is not MISSING:
        if isinstance(text, list) and not all(isinstance(item, str) for item in text):
            fields["parts"] = text
        # The members of a text that is an object are its sections, whatever their names.
        return extract_text(list(text.values()) if isinstance(text, dict) else text)
    if isinstance(fields.get("html"), str):
        title, text = parse_html_page(fields["html"])
        if title:
            fields.setdefault("title", title)
        return text
    if text is not MISSING:
        return ""
    if any(value is None and TEXT_NAME.search(name) for name, value in fields.items()):
        fields = {name: value for name, value in fields.items() if _is_content(name, value)}
    return _extract_descriptive_text(fields, is_record=True)


def _is_content(name: str, value: Any) -> bool:
    """Return whether a field may replace a null text field: it is named like text, or is prose."""
    if ATTRIBUTION_NAME.search(name):
        return False
    if TEXT_NAME.search(name) or SHORT_TEXT_NAME.search(name) or SUBSECTION_NAME.search(name):
        return True
    return len(extract_text(value).split()) >= MIN_PROSE_WORDS


def pop_language(fields: dict[str, Any]) -> str | None:
    """Remove and return the record's language. An unknown label moves to `language_label`."""
    if (label := fields.pop("language", None)) in (None, ""):
        return None
    language = languages.parse_language_label(str(label))
    if language is None:
        fields["language_label"] = label
    return language
