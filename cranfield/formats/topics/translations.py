"""Conversion of a raw record to one `Topic` per language."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from cranfield import languages
from cranfield.diagnostics import Report
from cranfield.formats.delimited import normalize_column_name
from cranfield.formats.ids import validate_id
from cranfield.formats.json_records import parse_json_value, report_deep_nesting
from cranfield.formats.topics.topic import (
    FIELD_ALIASES,
    KNOWN_FIELD_NAMES,
    TEXT_FIELDS,
    RawTopicField,
    RawTopicRecord,
    Topic,
)
from cranfield.limits import Limits

TEXT_NAMES = {name for role in TEXT_FIELDS for name in FIELD_ALIASES[role]}
SUPPORTED_FORMATS_REMEDY = (
    "Give TREC or CLEF topics, JSON Lines, or a table with the columns id and title."
)


def _group_values_by_name(fields: Iterable[RawTopicField]) -> dict[str, Any]:
    """Return the values of `fields` by name. A repeated name maps to a list."""
    lists: dict[str, list[Any]] = {}
    for field in fields:
        lists.setdefault(field.name, []).append(field.value)
    return {name: values[0] if len(values) == 1 else values for name, values in lists.items()}


def _find_role_key(values: dict[str, Any], role: str) -> str | None:
    keys = {
        normalize_column_name(key): key
        for key in reversed(values)
        if values[key] not in (None, "", [])
    }
    return next((keys[name] for name in FIELD_ALIASES[role] if name in keys), None)


def _pop_text(values: dict[str, Any], role: str) -> str:
    if (key := _find_role_key(values, role)) is None:
        return ""
    paragraphs = values[key] if isinstance(values[key], list) else [values[key]]
    paragraphs = [paragraph for paragraph in paragraphs if paragraph is not None]
    if not all(isinstance(paragraph, str | int | float) for paragraph in paragraphs):
        return ""
    del values[key]
    return "\n\n".join(map(str, paragraphs)).strip()


def _pop_id(values: dict[str, Any]) -> Any:
    key = _find_role_key(values, "id")
    # "topic" and "query" name an id in some files and a text in others.
    if key is None or (
        normalize_column_name(key) in FIELD_ALIASES["title"]
        and not re.search(r"\d", str(values[key]))
    ):
        return None
    value = values.pop(key)
    return value[0] if isinstance(value, list) and len(set(map(str, value))) == 1 else value


def _convert_language_tags_to_titles(fields: list[RawTopicField]) -> list[RawTopicField]:
    """Convert fields such as `<de>` to titles if there is no other text (CLEF eHealth 2018)."""
    if any(normalize_column_name(field.name) in TEXT_NAMES for field in fields):
        return fields
    return [
        RawTopicField("title", field.value, code)
        if len(name := field.name.lower()) == 2
        and name not in KNOWN_FIELD_NAMES
        and (code := languages.parse_language_label(name))
        else field
        for field in fields
    ]


def build_topic_translations(
    record: RawTopicRecord, report: Report, limits: Limits
) -> Iterator[Topic]:
    """Yield a topic for each language in which `record` has text. Problems go to `report`."""
    fields = _convert_language_tags_to_titles(record.fields)
    fields_by_language: dict[str | None, list[RawTopicField]] = {}
    for field in fields:
        fields_by_language.setdefault(field.language, []).append(field)
    shared_values = _group_values_by_name(fields_by_language.pop(None, []))
    if (
        topic_id := validate_id(_pop_id(shared_values), "topic", record.line, report, limits)
    ) is None:
        return
    if topic_id.startswith("#"):
        reason = f"the topic id {topic_id} starts with #, which marks a comment in runs and qrels"
        remedy = "Only runs in JSON or Parquet can name it. Use an id that does not start with #."
        report.warn("id like a comment", reason, remedy, record.line)
    record_language = None
    if (key := _find_role_key(shared_values, "language")) and (
        record_language := languages.parse_language_label(str(shared_values[key]))
    ):
        del shared_values[key]
    topic_languages: dict[str | None, None] = dict.fromkeys(fields_by_language)
    untagged_texts = [_pop_text(shared_values, role) for role in TEXT_FIELDS]
    tagged_title = _find_role_key(
        _group_values_by_name(field for field in fields if field.language), "title"
    )
    # Text without a language tag is a separate version, or else the fallback for every version.
    if not topic_languages or (untagged_texts[0] and (record_language or tagged_title)):
        topic_languages = {record_language: None} | topic_languages
    for language in topic_languages:
        values = _group_values_by_name(fields_by_language.get(language, []))
        fallbacks = (
            untagged_texts
            if language == record_language or record_language not in topic_languages
            else ["", "", ""]
        )
        title, description, narrative = (
            _pop_text(values, role) or fallback
            for role, fallback in zip(TEXT_FIELDS, fallbacks, strict=True)
        )
        extra = _collect_extra_fields(shared_values | values, record.line, report)
        topic = Topic(topic_id, title, description, narrative, language, extra, record.line)
        _check_text(topic, report)
        yield topic


def _collect_extra_fields(values: dict[str, Any], line: int, report: Report) -> dict[str, Any]:
    """Return the remaining `values`, merged with the JSON object in the field `extra`, if any."""
    nested_extra = values.get("extra")
    try:
        nested_extra = (
            parse_json_value(nested_extra) if isinstance(nested_extra, str) else nested_extra
        )
    except RecursionError:
        report_deep_nesting(report, line)
    except ValueError:
        pass  # an ordinary text field that is named extra
    remaining = {key: value for key, value in values.items() if key not in FIELD_ALIASES or value}
    if not isinstance(nested_extra, dict):
        return remaining
    del remaining["extra"]
    return remaining | nested_extra


def _check_text(topic: Topic, report: Report) -> None:
    if not (topic.title or topic.description or topic.narrative or topic.extra):
        report.error(
            "empty topic", f"topic {topic.id} has no text", SUPPORTED_FORMATS_REMEDY, topic.line
        )
    elif not topic.title:
        remedy = "If one of its fields is the title, name that field title."
        report.warn("no title", f"topic {topic.id} has no title", remedy, topic.line)
