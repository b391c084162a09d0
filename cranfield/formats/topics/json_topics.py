"""Topics in JSON: BEIR's flat records, and HC4's and NeuCLIR's lists of translations."""

from collections.abc import Iterator
from typing import Any

from cranfield import languages
from cranfield.diagnostics import Report
from cranfield.formats.delimited import normalize_column_name
from cranfield.formats.json_records import read_json_records
from cranfield.formats.record_headers import build_ambiguous_id_error, find_ambiguous_id_column
from cranfield.formats.topics.conversations import expand_conversations, find_turn_list
from cranfield.formats.topics.queries import (
    OPENSEARCH_LIST_KEYS,
    build_query_records,
    find_query_column,
)
from cranfield.formats.topics.topic import (
    FIELD_ALIASES,
    KNOWN_FIELD_NAMES,
    SPECIFIC_ID_NAMES,
    RawTopicField,
    RawTopicRecord,
    build_topic_field,
)
from cranfield.limits import Limits


def read_json_topic_records(text: str, report: Report, limits: Limits) -> Iterator[RawTopicRecord]:
    values = list(read_json_records([text], report))
    if len(values) == 1 and isinstance(root := values[0][1], dict):
        values = [(values[0][0], value) for value in _extract_topic_objects(root)]
    objects = []
    for line, value in values:
        if isinstance(value, dict):
            objects.append((line, value))
        else:
            report.error("bad JSON", "is not a JSON object", "Write each topic as one.", line)
    if objects and (query_field := _find_query_field(objects)):
        yield from build_query_records(objects, query_field)
        return
    objects = expand_conversations(objects, report, limits)
    records = [record for _line, record in objects]
    if other_name := find_ambiguous_id_column(records, SPECIFIC_ID_NAMES, is_unique=False):
        raise build_ambiguous_id_error(other_name, report.file, objects[0][0])
    for line, value in objects:
        yield RawTopicRecord(line, list(_extract_fields(value)))


def _find_query_field(objects: list[tuple[int, dict[str, Any]]]) -> str | None:
    return find_query_column(dict.fromkeys(name for _line, record in objects for name in record))


def _extract_topic_objects(root: dict[str, Any]) -> list[Any]:
    """Return the topics of a file that is one object: `root`, a list in it, or its values."""
    for key in OPENSEARCH_LIST_KEYS:
        if isinstance(root.get(key), list):
            return root[key]
    if any(normalize_column_name(key) in KNOWN_FIELD_NAMES for key in root) or find_turn_list(root):
        return [root]
    for key in ("topics", "queries", "questions", "conversations"):
        if isinstance(root.get(key), list):
            return root[key]
    return [
        {"id": key, **(value if isinstance(value, dict) else {"title": value})}
        for key, value in root.items()
    ]


def _get_translation_language(version: Any) -> str | None:
    if not isinstance(version, dict):
        return None
    label = next((version[key] for key in FIELD_ALIASES["language"] if key in version), "")
    return languages.parse_language_label(str(label))


def _is_machine_translation(version: dict[str, Any]) -> bool:
    source = str(version.get("source", "original")).lower()
    return "original" not in source and "human" not in source


def _extract_fields(record: dict[str, Any]) -> Iterator[RawTopicField]:
    for name, value in record.items():
        is_nested = name in ("topics", "translations") and isinstance(value, list) and value
        if not (is_nested and all(map(_get_translation_language, value))):
            yield build_topic_field(name, value)
            continue
        version_by_language: dict[str | None, dict[str, Any]] = {}
        for version in sorted(
            value,
            key=lambda candidate: (
                _is_machine_translation(candidate),
                candidate.get("source") != "original",
            ),
        ):
            version_by_language.setdefault(_get_translation_language(version), version)
        for language, version in version_by_language.items():
            for key in version:
                if key not in FIELD_ALIASES["language"]:
                    yield RawTopicField(key, version[key], language)
