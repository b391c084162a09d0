"""`read_topics`: format detection, duplicate checks and language selection."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from cranfield import languages
from cranfield.diagnostics import Report
from cranfield.formats.delimited import Row
from cranfield.formats.files import Source, get_source_name
from cranfield.formats.ids import strip_leading_zeros
from cranfield.formats.json_records import STARTS_AS_JSON
from cranfield.formats.tables import read_text_or_sheets
from cranfield.formats.topics.json_topics import read_json_topic_records
from cranfield.formats.topics.sgml import read_sgml_topic_records
from cranfield.formats.topics.tabular import read_tabular_topic_records
from cranfield.formats.topics.topic import RawTopicRecord, Topic
from cranfield.formats.topics.translations import SUPPORTED_FORMATS_REMEDY, build_topic_translations
from cranfield.formats.unsupported import reject_unsupported_format
from cranfield.limits import Limits

# Markup may follow a few lines of notes, but not a row of a table, whose cells may quote tags.
SGML_START = re.compile(r"(?i)\s*<(?!\d)|(?:[^\n\t]*\n){1,60}?[ \t]*<(top|topics?|num)[\s>]")


@dataclass
class Topics:
    """The result of `read_topics`: each topic once, and its versions in other languages."""

    topics: list[Topic]
    translations: list[Topic]
    report: Report


def read_topics(
    source: Source,
    *,
    language: str | None = None,
    encoding: str | None = None,
    strip_zeros: bool = False,
    limits: Limits | None = None,
) -> Topics:
    """Return the topics of `source` in `language`, or by default in their original language.

    `strip_zeros` changes the id 051 to 51, as in early TREC qrels. Raises InputError if the file is
    invalid or has no topic in `language`.
    """
    report = Report(get_source_name(source))
    limits = limits or Limits.from_environment()
    language = language and languages.normalize_language(language)
    versions: dict[str, dict[str | None, Topic]] = {}
    content = read_text_or_sheets(source, report, language, encoding, limits)
    for record in _read_records(content, report, limits):
        for topic in build_topic_translations(record, report, limits):
            if strip_zeros:
                topic.id = strip_leading_zeros(topic.id)
            first = versions.setdefault(topic.id, {}).setdefault(topic.language, topic)
            if first is not topic:
                _report_duplicate(topic, first, report)
    if not versions and not report.errors:
        report.error("no topics", "holds no topics", SUPPORTED_FORMATS_REMEDY)
    report.raise_errors()
    return select_topics_by_language(
        [list(by_language.values()) for by_language in versions.values()], language, report
    )


def _read_records(
    content: str | list[list[Row]], report: Report, limits: Limits
) -> Iterator[RawTopicRecord]:
    if isinstance(content, str) and STARTS_AS_JSON.match(content):
        return read_json_topic_records(content, report, limits)
    if isinstance(content, str) and SGML_START.match(content):
        return read_sgml_topic_records(content, report)
    if isinstance(content, str):
        reject_unsupported_format(content, report.file, "topics", SUPPORTED_FORMATS_REMEDY)
    return read_tabular_topic_records(content, report)


def _report_duplicate(topic: Topic, first: Topic, report: Report) -> None:
    reason = f"topic {topic.id} is already at line {first.line}"
    if topic == first:
        report.warn("repeated topic", reason, "It was read once.", topic.line)
    else:
        remedy = "Give each topic a unique id."
        report.error("conflicting topic", f"{reason}, with other text", remedy, topic.line)


def select_topics_by_language(
    versions_by_topic: list[list[Topic]], language: str | None, report: Report
) -> Topics:
    """Return each topic's version in `language`, with its other versions as translations.

    Raises InputError if no topic has a version in `language`.
    """
    result = Topics([], [], report)
    for versions in versions_by_topic:
        selected = (
            versions[0] if language is None else _find_closest_translation(versions, language)
        )
        result.translations += [topic for topic in versions if topic is not selected]
        if selected:
            result.topics.append(replace(selected, language=language) if language else selected)
        else:
            language_name = languages.get_language_name(str(language))
            reason = f"topic {versions[0].id} has no text in {language_name}"
            report.warn("untranslated", reason, "It was left out.", versions[0].line)
    if not result.topics:
        codes = {str(topic.language) for topic in result.translations}
        available_names = ", ".join(sorted(set(map(languages.get_language_name, codes))))
        language_name = languages.get_language_name(str(language))
        reason = f"has topics in {available_names}, and none in {language_name}"
        report.problems.clear()
        report.error(
            "other language", reason, "Choose a language that it has, or correct its tags."
        )
        report.raise_errors()
    return result


def _find_closest_translation(versions: list[Topic], language: str) -> Topic | None:
    by_language = {topic.language: topic for topic in versions}
    by_base = {
        languages.get_base_language(code): topic for code, topic in by_language.items() if code
    }
    return (
        by_language.get(language)
        or by_base.get(languages.get_base_language(language))
        or by_language.get(None)
    )
