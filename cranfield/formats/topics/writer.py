"""Serialization of topics in formats that `read_topics` can read."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable
from html.entities import html5
from typing import Any

from cranfield.formats.delimited import normalize_column_name
from cranfield.formats.markup import ENTITY, FORMATTING_TAGS, collapse_whitespace
from cranfield.formats.plain_text import format_value
from cranfield.formats.tables import escape_formula
from cranfield.formats.topics.conversations import TURN_LIST_NAMES
from cranfield.formats.topics.sgml import (
    LABEL_PATTERNS,
    PRESERVE_WHITESPACE,
    RECORD_NAMES,
    TITLE_LINES,
    join_lines,
)
from cranfield.formats.topics.topic import (
    FIELD_ALIASES,
    KNOWN_FIELD_NAMES,
    SPECIFIC_ID_NAMES,
    TEXT_FIELDS,
    Topic,
    split_language,
)

PLAIN_NAME = re.compile(r"[a-z][a-z\d]*(_[a-z\d]+)*")
# Whitespace that the reader would collapse.
SIGNIFICANT_WHITESPACE = re.compile(r"(?<=\S)(?: |\n\n)(?=\S)|(\s)")
INVALID_XML_CHARACTER = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# PyTerrier reads TREC topics with an HTML parser, which takes these for markup.
HTML_REFERENCE = re.compile(r"&(?:#|([A-Za-z][-.A-Za-z\d]*+)(;?))")
HTML_TAG_START = re.compile(r"<(?=[^\W\d]|[/!?]|\w+>)")
# Field names that `read_topics` interprets.
RESERVED_NAMES = {
    *FIELD_ALIASES,
    *SPECIFIC_ID_NAMES,
    *TURN_LIST_NAMES,
    "extra",
    "translations",
    "topics",
}


class UnwritableTopicError(ValueError):
    """The format cannot represent a topic's id."""


def _get_standard_fields(topic: Topic) -> dict[str, Any]:
    optional = {role: getattr(topic, role) for role in ("description", "narrative", "language")}
    return {"id": topic.id, "title": topic.title} | {
        role: value for role, value in optional.items() if value
    }


def _build_record(topic: Topic, is_representable: Callable[[str, Any], bool]) -> dict[str, Any]:
    """Return the topic's fields. Ambiguous or unrepresentable ones are nested under `extra`."""
    record = _get_standard_fields(topic)
    nested_extra: dict[str, Any] = {}
    for name, value in topic.extra.items():
        roles = [
            role for role, names in FIELD_ALIASES.items() if normalize_column_name(name) in names
        ]
        is_ambiguous = normalize_column_name(name) in RESERVED_NAMES or (
            split_language(name)[1] or not all(record.get(role) for role in roles)
        )
        (nested_extra if is_ambiguous or not is_representable(name, value) else record)[name] = (
            value
        )
    return record | ({"extra": nested_extra} if nested_extra else {})


def serialize_topic(topic: Topic, translations: Iterable[Topic] = ()) -> dict[str, Any]:
    """Return `topic` and its `translations` as one JSON Lines record."""
    record = _build_record(topic, lambda name, value: True)
    others = [
        {key: value for key, value in serialize_topic(other).items() if key != "id"}
        for other in translations
    ]
    for other in others:
        for key in other.keys() & record.keys() - {*TEXT_FIELDS, "language"}:
            if other[key] == record[key]:
                del other[key]
    return record | ({"translations": others} if others else {})


def _is_plain_field(name: str, value: Any) -> bool:
    is_text = isinstance(value, str) and value != "" and value == value.strip()
    return is_text and bool(PLAIN_NAME.fullmatch(name))


def _is_element(name: str, value: Any) -> bool:
    values = value if isinstance(value, list) and len(value) > 1 else [value]
    is_unreserved = (
        name not in KNOWN_FIELD_NAMES
        and name not in ("whitespace", TITLE_LINES)
        and name not in FORMATTING_TAGS
        and name not in RECORD_NAMES
    )
    return is_unreserved and all(_is_plain_field(name, item) for item in values)


def _serialize_value(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _escape_xml(name: str, text: str) -> str:
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    text = INVALID_XML_CHARACTER.sub(" ", text)
    text = SIGNIFICANT_WHITESPACE.sub(
        lambda match: f"&#{ord(match[1])};" if match[1] else match[0], text
    )
    if name in LABEL_PATTERNS and LABEL_PATTERNS[name].match(text):
        text = f"&#{ord(text[0])};{text[1:]}"
    return text


def _escape_trec(text: str) -> str:
    """Escape only what would be parsed as markup, because Anserini decodes no entities."""

    def escape_reference(match: re.Match[str]) -> str:
        is_reference = not match[1] or match[2] or f"{match[1]};" in html5
        is_reference = is_reference or ENTITY.match(text, match.start())
        return f"&amp;{match[0][1:]}" if is_reference else match[0]

    escaped = HTML_TAG_START.sub("&lt;", HTML_REFERENCE.sub(escape_reference, text))
    return INVALID_XML_CHARACTER.sub(" ", escaped)


def _iterate_elements(record: dict[str, Any], tags: dict[str, str]) -> Iterable[tuple[str, str]]:
    for name, value in record.items():
        for item in value if isinstance(value, list) else [value]:
            yield tags.get(name, name), _serialize_value(item)


def _is_trec_element(name: str, value: Any) -> bool:
    """Return whether a field can be written as its own element in the `trec` format.

    An HTML parser never closes <plaintext>, and `read_topics` drops a label such as "Time:".
    """
    has_label = name in LABEL_PATTERNS and LABEL_PATTERNS[name].search(_serialize_value(value))
    return _is_element(name, value) and name != "plaintext" and not has_label


def _format_trec_topic(topic: Topic) -> str:
    """Return one <top> element.

    PyTerrier and Anserini append an unknown element to the field before it, so all others precede
    <num>. Anserini requires <desc> and <narr>, reads one line of the title, and discards that line
    up to its first colon.
    """
    record = _build_record(topic, _is_trec_element)
    others = {name: value for name, value in record.items() if name not in ("id", *TEXT_FIELDS)}
    elements = list(_iterate_elements(others, {"language": "lang"}))
    if (title := join_lines(topic.title)) != topic.title:
        elements.append((TITLE_LINES, topic.title))
    texts = [title, topic.description, topic.narrative, *(text for _tag, text in elements)]
    fields = [f"<{tag}>{_escape_trec(text)}</{tag}>" for tag, text in elements]
    if title != topic.title or any(text != collapse_whitespace(text) for text in texts):
        fields.append(PRESERVE_WHITESPACE)
    title_label = "Topic: " if ":" in title else ""
    fields += [
        f"<num> Number: {_escape_trec(topic.id)}",
        f"<title> {title_label}{_escape_trec(title)}",
        f"<desc> Description:\n{_escape_trec(topic.description)}",
        f"<narr> Narrative:\n{_escape_trec(topic.narrative)}",
    ]
    return "\n\n".join(["<top>", *map(str.rstrip, fields), "</top>\n"])


def _format_trec(topics: list[Topic]) -> str:
    return "\n".join(map(_format_trec_topic, topics))


def _format_queries(topics: list[Topic]) -> str:
    """Return a line of id, tab and query for each topic, with no header, quoting or escaping."""
    lines = []
    for topic in topics:
        # PyTerrier skips a line that starts with #, and ends the id at the first colon.
        if topic.id.startswith("#") or ":" in topic.id:
            raise UnwritableTopicError(
                f"The format queries cannot hold the topic id {topic.id}, because PyTerrier "
                "misreads an id that starts with # or contains a colon. Use jsonl or trec."
            )
        query = topic.title or topic.description or topic.narrative or format_value(topic.extra)
        lines.append(f"{topic.id}\t{' '.join(query.split())}\n")
    return "".join(lines)


def _format_xml(topics: list[Topic]) -> str:
    lines = ['<?xml version="1.0" encoding="UTF-8"?>', "<topics>"]
    for topic in topics:
        record = _build_record(topic, _is_element)
        language = record.pop("language", None)
        lines.append(f'  <topic lang="{language}">' if language else "  <topic>")
        for tag, text in _iterate_elements(record, {"id": "identifier"}):
            lines.append(f"    <{tag}>{_escape_xml(tag, text)}</{tag}>")
        lines.append("  </topic>")
    return "\n".join([*lines, "</topics>\n"])


def _format_tsv(topics: list[Topic]) -> str:
    records = [_build_record(topic, _is_plain_field) for topic in topics]
    field_names = dict.fromkeys(name for record in records for name in record)
    columns = ["id", "title", *(name for name in TEXT_FIELDS[1:] if name in field_names)]
    columns += [name for name in field_names if name not in columns]
    table = io.StringIO()
    writer = csv.writer(table, delimiter="\t", lineterminator="\n")
    # A quoted header cell tells `read_topics` that cells of several lines are quoted on purpose.
    texts = (_serialize_value(value) for record in records for value in record.values())
    if any("\n" in text or "\r" in text for text in texts):
        table.write('"id"\t')
        writer.writerow(columns[1:])
    else:
        writer.writerow(columns)
    for record in records:
        cells = (_serialize_value(record.get(name, "")).replace("\r\n", "\n") for name in columns)
        writer.writerow(escape_formula(cell.replace("\r", "\n")) for cell in cells)
    return table.getvalue()


def _format_jsonl(topics: list[Topic]) -> str:
    return "".join(_serialize_value(serialize_topic(topic)) + "\n" for topic in topics)


# These keep every field, so they read back to the same topics.
LOSSLESS_TOPIC_WRITERS = {
    "trec": _format_trec,
    "xml": _format_xml,
    "tsv": _format_tsv,
    "jsonl": _format_jsonl,
}
TOPIC_WRITERS = LOSSLESS_TOPIC_WRITERS | {"queries": _format_queries}


def write_topics(topics: Iterable[Topic], format: str) -> bytes:
    """Return `topics` as UTF-8 in `format`, a key of TOPIC_WRITERS.

    Raises ValueError for an unknown format, and UnwritableTopicError for an id that it cannot hold.
    """
    if format not in TOPIC_WRITERS:
        raise ValueError(f"{format} is not a topic format. Choose from {', '.join(TOPIC_WRITERS)}.")
    return TOPIC_WRITERS[format](list(topics)).encode()
