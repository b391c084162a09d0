"""Reading of answer keys: each question's known answers and patterns, per target language."""

import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from cranfield import languages
from cranfield.diagnostics import Report
from cranfield.formats.files import Source, get_source_name
from cranfield.formats.ids import SPREADSHEET_ERRORS, validate_id
from cranfield.formats.layouts import COMMENTED_DATA
from cranfield.formats.row_diagnostics import format_excerpt
from cranfield.formats.tables import read_text_or_sheets
from cranfield.limits import Limits
from cranfield.qa import patterns
from cranfield.qa.answers import NIL, normalize_answer
from cranfield.qa.record_readers import (
    FileContent,
    NumberedRecords,
    get_first_value,
    read_keyed_records,
)

ID_FIELDS = ["id", "question_id", "q_id", "qid", "topic", "number", "question"]
TARGET_LANGUAGE_FIELDS = ["target", "target_lang", "target_language", "answer_language"]
LANGUAGE_FIELDS = [*TARGET_LANGUAGE_FIELDS, "language", "lang"]
KEY_FIELD = re.compile(
    r"(?:known_)?(?P<role>answers?|(?:answer_)?patterns?|no_answer|nil)(?:_(?P<language>[a-z]+))?"
)
COMMENTED_ID = re.compile(r"#[^\s\d]*\d\S*")
KNOWN_COLUMNS = {
    *ID_FIELDS,
    *LANGUAGE_FIELDS,
    "answer",
    "answers",
    "pattern",
    "patterns",
    "no_answer",
    "nil",
}
BOOLEAN_VALUES = dict.fromkeys(["yes", "y", "true", "1", "x", "nil"], True)
BOOLEAN_VALUES |= dict.fromkeys(["no", "n", "false", "0"], False)
PATTERN_TIMEOUT_SECONDS = 20
SUPPORTED_FORMATS_REMEDY = (
    "Give a table with the columns question, language and answer, or lines of a question's id "
    "and a pattern."
)


@dataclass
class ParsedAnswerKey:
    """The answer key of one question. `language` is None if the file does not state it."""

    question: str
    language: str | None
    answers: list[str] = field(default_factory=list)
    patterns: list[str] = field(default_factory=list)
    has_none: bool = False
    line: int | None = field(default=None, compare=False)


def read_answer_keys(
    source: Source,
    *,
    language: str | None = None,
    encoding: str | None = None,
    limits: Limits | None = None,
) -> tuple[list[ParsedAnswerKey], Report]:
    """Read answer keys from a table, JSON Lines or a TREC pattern file. Raises InputError."""
    report, limits = Report(get_source_name(source)), limits or Limits.from_environment()
    content = read_text_or_sheets(source, report, language, encoding, limits)
    records = read_keyed_records(content, KNOWN_COLUMNS, report)
    parsed_keys: list[ParsedAnswerKey] = []
    for line, record in _parse_pattern_lines(content, report) if records is None else records:
        if question := validate_id(
            get_first_value(record, ID_FIELDS), "question", line, report, limits
        ):
            record_language = parse_language_field(record, LANGUAGE_FIELDS, line, report)
            parsed_keys += extract_answer_keys(
                record, question, record_language or language, line, report
            )
    if not parsed_keys and not report.errors:
        report.error("no answers", "holds no known answers or patterns", SUPPORTED_FORMATS_REMEDY)
    keys = merge_answer_keys(parsed_keys, report)
    report.raise_errors()
    return keys, report


def _parse_pattern_lines(content: FileContent, report: Report) -> NumberedRecords:
    records: NumberedRecords = []
    for number, line in enumerate(content.split("\n") if isinstance(content, str) else [], 1):
        words = line.split(None, 1)
        if len(words) == 2 and (COMMENTED_ID.fullmatch(words[0]) or words[0] in SPREADSHEET_ERRORS):
            reason = COMMENTED_DATA.reason.format(first_field=format_excerpt(words[0]))
            report.error(COMMENTED_DATA.kind, reason, COMMENTED_DATA.remedy, number)
        if not words or words[0].startswith("#"):
            continue
        if len(words) == 1 or "\t" in words[1].strip():
            report.error(
                "no pattern",
                "is not a question's id and one pattern",
                SUPPORTED_FORMATS_REMEDY,
                number,
            )
        else:
            role = "answer" if words[1].strip() == NIL else "pattern"
            records.append((number, {"id": words[0], role: words[1]}))
    return records


def parse_language_field(
    record: dict[str, Any], names: list[str], line: int, report: Report
) -> str | None:
    if (label := get_first_value(record, names)) is None:
        return None
    if (code := languages.parse_language_label(str(label))) is None:
        reason = f"{str(label)[:60]} is not a known language"
        report.error("unknown language", reason, "Give a code such as en or de.", line)
    return code


def parse_key_field_name(name: str) -> tuple[str, str | None] | None:
    """Parse a field name such as `answers_de` into (role, language), or return None."""
    if not (match := KEY_FIELD.fullmatch(name)) or match["language"] == "id":
        return None
    language = match["language"] and languages.parse_language_label(match["language"])
    return None if match["language"] and not language else (match["role"], language)


def extract_answer_keys(
    record: dict[str, Any], question: str, language: str | None, line: int | None, report: Report
) -> Iterator[ParsedAnswerKey]:
    for name, value in record.items():
        if value in (None, "", []) or (parsed_name := parse_key_field_name(name)) is None:
            continue
        key = ParsedAnswerKey(question, parsed_name[1] or language, line=line)
        items = value if isinstance(value, list) else [value]
        if not all(isinstance(item, str | int | float) and "\0" not in str(item) for item in items):
            report.error(
                "bad answer", f"{name} is not text", "Give text, or a list of texts.", line
            )
            continue
        texts = [text.strip() for item in items for text in str(item).split("\n") if text.strip()]
        if "pattern" in parsed_name[0]:
            # Normalize patterns in the same way as the answers that they must match.
            key.patterns = list(map(normalize_answer, texts))
        elif parsed_name[0].startswith("answer"):
            answers = [normalize_answer(answer) for text in texts for answer in text.split(" | ")]
            key.answers, key.has_none = [a for a in answers if a and a != NIL], NIL in answers
        elif (flag := BOOLEAN_VALUES.get(str(value).strip().lower())) is None:
            report.error("bad flag", f"{name} is {str(value)[:60]}", "Write yes or no.", line)
        else:
            key.has_none = flag
        yield key


def merge_answer_keys(keys: Iterable[ParsedAnswerKey], report: Report) -> list[ParsedAnswerKey]:
    """Merge `keys` into one per (question, language), and report conflicts and invalid patterns."""
    merged_keys: dict[tuple[str, str | None], ParsedAnswerKey] = {}
    for key in keys:
        if (first := merged_keys.setdefault((key.question, key.language), key)) is not key:
            first.answers += key.answers
            first.patterns += key.patterns
            first.has_none |= key.has_none
    deadline = time.monotonic() + PATTERN_TIMEOUT_SECONDS
    for key in merged_keys.values():
        key.answers, key.patterns = (
            [*dict.fromkeys(values)] for values in (key.answers, key.patterns)
        )
        if key.has_none and (key.answers or key.patterns):
            reason = f"question {key.question} has an answer, and is also said to have none"
            report.error("answer and none", reason, "Keep one of the two.", key.line)
        if key.patterns and (pattern_error := patterns.find_pattern_error(key.patterns)):
            report.error("bad pattern", pattern_error, patterns.PATTERN_REMEDY, key.line)
        if time.monotonic() > deadline:
            reason = f"its patterns take more than {PATTERN_TIMEOUT_SECONDS} seconds to prepare"
            report.error("slow patterns", reason, "Simplify them, or split the file.", key.line)
            break
    return list(merged_keys.values())
