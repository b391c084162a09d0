"""Reading and writing of questions: QA@CLEF's lines, its 2008 XML, and every topic format."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from io import BytesIO
from typing import Any

from cranfield import languages
from cranfield.diagnostics import Report
from cranfield.formats import markup
from cranfield.formats.delimited import normalize_column_name
from cranfield.formats.files import Source, Upload, get_source_name
from cranfield.formats.ids import strip_leading_zeros, validate_id
from cranfield.formats.plain_text import format_value
from cranfield.formats.tables import read_text_or_sheets
from cranfield.formats.topics import Topic, Topics, read_topics
from cranfield.formats.topics.reader import select_topics_by_language
from cranfield.limits import Limits
from cranfield.qa.answer_keys import (
    TARGET_LANGUAGE_FIELDS,
    ParsedAnswerKey,
    extract_answer_keys,
    merge_answer_keys,
    parse_key_field_name,
    parse_language_field,
)
from cranfield.qa.answers import QUESTION_TYPES, parse_question_type
from cranfield.qa.record_readers import (
    FileContent,
    NumberedRecords,
    get_first_value,
    is_heading,
    split_lines,
)

TYPE_FIELDS = ["type", "q_type", "question_type"]
SOURCE_LANGUAGE_FIELDS = ["source_lang", "source_language"]
GROUP_FIELDS = ["group", "q_group_id"]
RECOGNIZED_FIELDS = {
    *TYPE_FIELDS,
    *SOURCE_LANGUAGE_FIELDS,
    *TARGET_LANGUAGE_FIELDS,
    *GROUP_FIELDS,
    "example_images",
}
TRANSLATION_FIELD = re.compile(r"question_([a-z]{2,3})")
QUESTION_TAG = re.compile(r"<q\s", re.IGNORECASE)
DELIMITED_QUESTION_START = re.compile(r"\s*[FDT]([\t,;])\w\w\1\w\w\1")
QUESTION_LINE_REMEDY = "Write a line as: F, D or T, source language, target language, id, question."


@dataclass
class Questions(Topics):
    """Parsed questions. Topics keep only the text and group: other fields may reveal the answer."""

    # The type of each question whose file states one.
    types: dict[str, str] = field(default_factory=dict)
    keys: list[ParsedAnswerKey] = field(default_factory=list)


def read_questions(
    source: Source,
    *,
    language: str | None = None,
    encoding: str | None = None,
    strip_zeros: bool = False,
    limits: Limits | None = None,
) -> Questions:
    """Read like `read_topics`. An answer key's language defaults to its question's language."""
    report, limits = Report(get_source_name(source)), limits or Limits.from_environment()
    language = language and languages.normalize_language(language)
    content = read_text_or_sheets(source, report, language, encoding, limits)
    records = _parse_xml_questions(content, report.file) or _parse_question_lines(content, report)
    # If the encoding was guessed, decode again with the language that the file states.
    source_languages = {
        languages.parse_language_label(record.get("source_lang", "")) for _line, record in records
    }
    is_guessed = any(problem.kind == "encoding" for problem in report.problems)
    if (
        is_guessed
        and not language
        and len(source_languages) == 1
        and (source_language := source_languages.pop())
    ):
        return read_questions(
            source, language=source_language, strip_zeros=strip_zeros, limits=limits
        )
    if records:
        raw_topics = [
            Topic(name, record.pop("text"), extra=record, line=line)
            for line, record in records
            if (name := validate_id(record.pop("q_id", None), "question", line, report, limits))
        ]
    else:
        if isinstance(content, str):
            source, encoding = Upload(report.file, BytesIO(content.encode())), None
        topic_file = read_topics(source, encoding=encoding, limits=limits)
        report.problems += [
            problem for problem in topic_file.report.problems if problem.kind != "no title"
        ]
        raw_topics = topic_file.topics + topic_file.translations
    questions = Questions([], [], report)
    keys: list[ParsedAnswerKey] = []
    ignored_fields: set[str] = set()
    versions: dict[str, dict[str | None, Topic]] = {}
    for topic in raw_topics:
        if strip_zeros:
            topic.id = strip_leading_zeros(topic.id)
        fields = {normalize_column_name(name): value for name, value in topic.extra.items()}
        line = topic.line or 1
        topic.language = (
            parse_language_field(fields, SOURCE_LANGUAGE_FIELDS, line, report) or topic.language
        )
        texts = list(_extract_question_texts(topic, fields, ignored_fields))
        target = (
            parse_language_field(fields, TARGET_LANGUAGE_FIELDS, line, report)
            or topic.language
            or language
        )
        keys += extract_answer_keys(fields, topic.id, target, line, report)
        _record_question_type(questions, topic, get_first_value(fields, TYPE_FIELDS))
        _record_question_texts(versions.setdefault(topic.id, {}), topic, texts, report)
    if ignored_fields:
        reason = f"has fields that were left out: {', '.join(sorted(ignored_fields))[:200]}"
        remedy = "Teams get only the question. Known answers go in a field named answer."
        report.warn("other fields", reason, remedy)
    questions.keys = merge_answer_keys(keys, report)
    report.raise_errors()
    selection = select_topics_by_language(
        [list(by_language.values()) for by_language in versions.values()], language, report
    )
    questions.topics, questions.translations = selection.topics, selection.translations
    return questions


def _parse_xml_questions(content: FileContent, file: str) -> NumberedRecords:
    if not (isinstance(content, str) and content.lstrip().startswith("<")):
        return []
    markup.check_nesting(content, file)
    text, records, line, line_offset = markup.strip_comments(content), [], 1, 0
    starts = [match.start() for match in QUESTION_TAG.finditer(text)]
    for start, end in zip(starts, [*starts[1:], len(text)], strict=False):
        line, line_offset = line + text.count("\n", line_offset, start), start
        tag = markup.TAG.match(text, start)
        attributes = markup.parse_attributes(tag[3]) if tag else {}
        body = re.split(r"(?i)</q\s*>|</input", text[tag.end() if tag else end : end])[0]
        # Nested elements, such as an answer, are not part of the question's text.
        nested = markup.TAG.search(body)
        question_text = markup.unescape_entities(body[: nested.start() if nested else None])
        records.append((line, attributes | {"text": question_text}))
    return records if any("q_id" in record for _line, record in records) else []


def _parse_question_lines(content: FileContent, report: Report) -> NumberedRecords:
    probe_report = Report(report.file)
    rows = list(split_lines(content, lambda _first: 5, probe_report))
    is_valid_line = {
        line: len(cells) > 3
        and cells[0].upper() in QUESTION_TYPES
        and all(map(_is_language_code, cells[1:3]))
        for line, cells in rows
    }
    if sum(is_valid_line.values()) * 2 < len(rows) or not any(is_valid_line.values()):
        if isinstance(content, str) and DELIMITED_QUESTION_START.match(content):
            report.problems += probe_report.problems
            report.raise_errors()
        return []
    report.problems += probe_report.problems
    records: NumberedRecords = []
    names = ["type", "source_lang", "target_lang", "q_id", "text"]
    for line, cells in rows:
        if is_valid_line[line] and "\t" in cells[-1]:
            remedy = "Remove it: teams would get it. Known answers go in a table with a header."
            report.error("further column", "has a column after the question", remedy, line)
        elif is_valid_line[line]:
            records.append((line, dict(zip(names, [*cells, ""], strict=False))))
        elif records or not is_heading(cells):
            report.error("bad line", "is not a question line", QUESTION_LINE_REMEDY, line)
        else:
            report.warn("heading", "was taken for a heading", QUESTION_LINE_REMEDY, line)
    report.raise_errors()
    return records


def _is_language_code(word: str) -> bool:
    return len(word) > 1 and languages.parse_language_label(word) is not None


def _extract_question_texts(
    topic: Topic, fields: dict[str, Any], ignored_fields: set[str]
) -> Iterator[Topic]:
    group = get_first_value(fields, GROUP_FIELDS)
    texts = {topic.language: topic.title or topic.description}
    for name, value in fields.items():
        if (match := TRANSLATION_FIELD.fullmatch(name)) and (
            code := languages.parse_language_label(match[1])
        ):
            texts[code] = format_value(value)
        elif name not in RECOGNIZED_FIELDS and parse_key_field_name(name) is None:
            ignored_fields.add(name)
    ignored_fields.update(["description"] if topic.title and topic.description else [])
    ignored_fields.update(["narrative"] if topic.narrative else [])
    for code, text in texts.items():
        if text := " ".join(text.split()):
            extra = {} if group is None else {"group": str(group)}
            yield Topic(topic.id, text, language=code, extra=extra, line=topic.line)


def _record_question_type(questions: Questions, topic: Topic, type_label: Any) -> None:
    if type_label is None:
        return
    if (code := parse_question_type(str(type_label))) is None:
        reason = f"question {topic.id} has the type {str(type_label)[:60]}"
        remedy = "Give F, D or T: factoid, definition or temporally restricted."
        questions.report.error("unknown type", reason, remedy, topic.line)
    elif questions.types.setdefault(topic.id, code) != code:
        reason = f"question {topic.id} already has another type"
        questions.report.error("conflicting type", reason, "Give it one type.", topic.line)


def _record_question_texts(
    texts_by_language: dict[str | None, Topic], topic: Topic, texts: list[Topic], report: Report
) -> None:
    if not texts:
        reason = f"question {topic.id} has no text"
        report.error("empty question", reason, "Put it in a field named question.", topic.line)
    for text in texts:
        # A question is listed again for each of its target languages.
        if (first := texts_by_language.setdefault(text.language, text)) != text:
            reason = f"question {topic.id} is already at line {first.line}, with other text"
            report.error("conflicting question", reason, "Give each an id of its own.", topic.line)


def write_question_lines(questions: Iterable[Topic], targets: list[str]) -> bytes:
    """Write a QA@CLEF line per question and target language. The type is `extra["type"]`."""
    question_list = list(questions)
    return "".join(
        f"{question.extra['type']} {str(question.language).upper()} {target.upper()} {question.id} "
        f"{' '.join((question.title or question.description).split())}\n"
        for target in targets
        for question in question_list
    ).encode()
