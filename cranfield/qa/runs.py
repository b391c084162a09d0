"""Runs of answers, judged or not: QA@CLEF's lines, JSON Lines, or a table with a header."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import batched
from typing import Any

import polars as pl

from cranfield.diagnostics import Report
from cranfield.formats.early_refusal import limit_errors, limit_repeats, limit_rows
from cranfield.formats.files import Source, get_source_name
from cranfield.formats.ids import validate_id
from cranfield.formats.row_diagnostics import (
    DiagnosticTemplate,
    find_duplicate_rows,
    format_excerpt,
)
from cranfield.formats.tables import read_text_or_sheets
from cranfield.limits import MAX_ID_AND_ANSWER_BYTES, Limits
from cranfield.qa.answers import (
    ANSWER_ITEM_COLUMNS,
    GRADE_BY_VERDICT,
    MAX_ANSWER_CHARACTERS,
    NIL,
    QUESTION_TYPES,
    UNJUDGED_VERDICT,
    VERDICT_LABELS,
    normalize_answer,
    parse_question_type,
)
from cranfield.qa.record_readers import (
    EMPTY_FIELD,
    FileContent,
    get_first_value,
    is_heading,
    read_keyed_records,
    split_lines,
)

# The columns of a run that a site stores.
STORED_ANSWER_SCHEMA = pl.Schema(
    dict.fromkeys(ANSWER_ITEM_COLUMNS, pl.String) | {"confidence": pl.Float64, "rank": pl.Int32}
)
PARSED_ANSWER_SCHEMA = pl.Schema(
    dict.fromkeys([*ANSWER_ITEM_COLUMNS, "type", "tag", "verdict"], pl.String)
    | {"confidence": pl.Float64, "line": pl.Int64}
)
ROWS_PER_BLOCK = 10_000
LINE_FIELDS = ["type", "question", "tag", "confidence", "document", "answer"]
QUESTION_ID_FIELDS = ["question_id", "q_id", "qid", "id", "topic", "question"]
DOCUMENT_ID_FIELDS = ["document", "doc", "docid", "doc_id", "document_id", "docno"]
KNOWN_COLUMNS = {*LINE_FIELDS, *QUESTION_ID_FIELDS, *DOCUMENT_ID_FIELDS, "verdict"}
VERDICT_ALIASES = {verdict: verdict for verdict in [*GRADE_BY_VERDICT, UNJUDGED_VERDICT]}
VERDICT_ALIASES |= {label.upper(): verdict for verdict, label in VERDICT_LABELS.items()}
NUMBER = re.compile(r"[+-]?(?:[0-9]++[.,]?[0-9]*|[.,][0-9]+)(?:[eE][+-]?[0-9]+)?")
ANSWER_LINE_REMEDY = (
    "Write a line as: F, D or T, question, tag, confidence or -, document, answer. "
    "NIL takes the place of both document and answer."
)
MISSING_CONFIDENCE = DiagnosticTemplate(
    "some confidences",
    "error",
    "this answer to question {topic} has no confidence, though others have",
    "Give a confidence on every line, or on none.",
)
MISSING_VERDICT = DiagnosticTemplate(
    "no verdict",
    "error",
    "this answer to question {topic} has no verdict",
    "Start each line with R, W, X or U, or with ? for an answer that nobody judged.",
)
DUPLICATE_ANSWER = DiagnosticTemplate(
    "repeated answer",
    "warning",
    "question {topic} has the same answer and document {first_location}",
    "The repeat takes up a rank, and can add nothing.",
)
NIL_WITH_DOCUMENT = DiagnosticTemplate(
    "NIL with a document",
    "warning",
    "the answer to question {topic} is the word NIL in document {document}",
    "To claim that there is no answer, write NIL in place of the document.",
)


@dataclass(frozen=True)
class RankedAnswers:
    """A `table` with PARSED_ANSWER_SCHEMA and a rank column, sorted by topic and rank."""

    table: pl.DataFrame

    def __len__(self) -> int:
        return self.table.height

    @property
    def topics(self) -> pl.Series:
        return self.table["topic"].unique(maintain_order=True)

    @property
    def documents(self) -> pl.Series:
        return self.table["document"].filter(self.table["document"] != NIL)


@dataclass(frozen=True)
class AnswerRun:
    lists: RankedAnswers
    report: Report

    @property
    def tag(self) -> str:
        return self.lists.table.sort("line")["tag"].drop_nulls().first() or ""  # type: ignore[return-value]


def read_answers(
    source: Source, *, encoding: str | None = None, limits: Limits | None = None
) -> AnswerRun:
    """Read one run, ranking each question's answers in line order. Raises InputError."""
    run = parse_answers(source, Report(get_source_name(source)), limits, encoding)
    check_run_consistency(run)
    run.report.raise_errors()
    return run


def parse_answers(
    source: Source,
    report: Report,
    limits: Limits | None,
    encoding: str | None,
    language: str | None = None,
    *,
    topic_count: int | None = None,
    depth: int | None = None,
) -> AnswerRun:
    """Return the valid lines of `source` as a run, and add any problems to `report`."""
    limits = limits or Limits.from_environment()
    content = read_text_or_sheets(source, report, language, encoding, limits)
    records = read_keyed_records(content, KNOWN_COLUMNS, report)
    numbered_records = _parse_answer_lines(content, report) if records is None else records
    rows = (_parse_answer_row(record, line, report, limits) for line, record in numbered_records)
    blocks = (
        pl.DataFrame(list(filter(None, batch)), PARSED_ANSWER_SCHEMA, orient="row")
        for batch in batched(rows, ROWS_PER_BLOCK, strict=False)
    )
    limited_blocks = limit_rows(limit_errors(blocks, report), report, topic_count, depth)
    table = pl.concat(
        [
            PARSED_ANSWER_SCHEMA.to_frame(),
            *limit_repeats(limited_blocks, report, ANSWER_ITEM_COLUMNS),
        ]
    )
    if table.is_empty() and not report.errors:
        report.error("no answers", "holds no answers", ANSWER_LINE_REMEDY)
    table = table.sort("topic", "line", maintain_order=True)
    rank = pl.int_range(1, pl.len() + 1, dtype=pl.Int32).over("topic")
    NIL_WITH_DOCUMENT.report(report, table.filter(answer=NIL))
    return AnswerRun(RankedAnswers(table.with_columns(rank=rank)), report)


def check_run_consistency(run: AnswerRun) -> None:
    table = run.lists.table
    if table["confidence"].null_count() < table.height:
        MISSING_CONFIDENCE.report(run.report, table.filter(pl.col("confidence").is_null()))
    DUPLICATE_ANSWER.report(run.report, find_duplicate_rows(table, *ANSWER_ITEM_COLUMNS))
    tags = table.sort("line").drop_nulls("tag").unique("tag", keep="first", maintain_order=True)
    if len(tags) > 1:
        reason = (
            f"the tag changes from {format_excerpt(tags['tag'][0])} to "
            f"{format_excerpt(tags['tag'][1])}"
        )
        remedy = "All lines are read as one run. Put each run in a file of its own."
        run.report.warn("several tags", reason, remedy, tags["line"][1])


def require_verdicts(run: AnswerRun) -> None:
    MISSING_VERDICT.report(run.report, run.lists.table.filter(pl.col("verdict").is_null()))


def _get_field_count(first_field: str) -> int:
    return len(LINE_FIELDS) + (first_field.upper() in VERDICT_ALIASES)


def _parse_answer_lines(
    content: FileContent, report: Report
) -> Iterator[tuple[int, dict[str, Any]]]:
    has_seen_data = False
    for line, cells in split_lines(content, _get_field_count, report):
        names = ["verdict", *LINE_FIELDS][-_get_field_count(cells[0]) :]
        record = dict(zip(names, cells, strict=False))
        if "document" in record and record["type"].upper() in QUESTION_TYPES:
            has_seen_data = True
            yield line, record
        elif has_seen_data or not is_heading(cells) or any(map(str.isdigit, cells[0])):
            reason = (
                f'"{format_excerpt(" ".join(cells))}" is not a line of a question answering run'
            )
            report.error("bad line", reason, ANSWER_LINE_REMEDY, line)
        else:
            report.warn(
                "heading",
                f'"{format_excerpt(" ".join(cells))}" was taken for a heading',
                ANSWER_LINE_REMEDY,
                line,
            )


def _parse_answer_row(
    record: dict[str, Any], line: int, report: Report, limits: Limits
) -> tuple | None:
    if nested_field := next(
        (key for key in KNOWN_COLUMNS if isinstance(record.get(key), dict | list)), None
    ):
        reason = f"{nested_field} holds a nested value"
        report.error("bad JSON", reason, "Give a text or a number in each field.", line)
        return None
    question = validate_id(
        get_first_value(record, QUESTION_ID_FIELDS), "question", line, report, limits
    )
    document_and_answer = _parse_document_and_answer(
        get_first_value(record, DOCUMENT_ID_FIELDS), record.get("answer"), line, report, limits
    )
    confidence = get_first_value(record, ["confidence"])
    verdict = get_first_value(record, ["verdict"])
    if confidence == EMPTY_FIELD:
        confidence = None
    if confidence is not None:
        confidence_text = str(confidence).strip()
        confidence = (
            float(confidence_text.replace(",", ".")) if NUMBER.fullmatch(confidence_text) else -1
        )
        if not 0 <= confidence <= 1:
            reason = f"the confidence is {format_excerpt(confidence_text)}"
            remedy = "Give a number from 0 to 1, or - on every line."
            report.error("bad confidence", reason, remedy, line)
            return None
    if verdict is not None and (verdict := VERDICT_ALIASES.get(str(verdict).upper())) is None:
        reason = f"the verdict is {format_excerpt(record['verdict'])}"
        report.error("bad verdict", reason, "Give R, W, X or U, or ? for none.", line)
    if not (question and document_and_answer):
        return None
    question_type, tag = (
        parse_question_type(str(record.get("type"))),
        get_first_value(record, ["tag"]),
    )
    return (
        question,
        *document_and_answer,
        question_type,
        None if tag is None else str(tag),
        verdict,
        confidence,
        line,
    )


def _parse_document_and_answer(
    document: Any, answer: Any, line: int, report: Report, limits: Limits
) -> tuple[str, str] | None:
    if answer is not None and (type(answer) not in (str, int, float) or "\0" in str(answer)):
        report.error("bad answer", "the answer is not text", "Give one text on each line.", line)
        return None
    text = "" if answer is None else str(answer)
    # `normalize_answer` builds a list of all words, so skip it for text far past the limit.
    text = text if len(text) > 100 * MAX_ANSWER_CHARACTERS else normalize_answer(text)
    nonempty_fields = {str(document or "").upper(), text.upper()} - {"", EMPTY_FIELD}
    if nonempty_fields == {NIL}:
        return NIL, ""
    if str(document).upper() == NIL:
        report.error("NIL with an answer", "NIL is followed by an answer", ANSWER_LINE_REMEDY, line)
    elif not text:
        report.error(
            "no answer", "has a document and no answer, or neither", ANSWER_LINE_REMEDY, line
        )
    elif len(text) > MAX_ANSWER_CHARACTERS:
        reason = f"the answer is longer than the limit of {MAX_ANSWER_CHARACTERS} characters"
        report.error("long answer", reason, "Give the exact answer, not a passage.", line)
    elif document_id := validate_id(document, "document", line, report, limits):
        if len(document_id.encode()) + len(text.encode()) <= MAX_ID_AND_ANSWER_BYTES:
            return document_id, text
        reason = f"the document id and the answer exceed {MAX_ID_AND_ANSWER_BYTES:,} bytes together"
        report.error("long answer", reason, "Shorten the answer.", line)
    return None


def write_answers(table: pl.DataFrame, tag: str) -> bytes:
    """Write rows (type, topic, document, answer, optional confidence and verdict) as run lines."""
    tag, lines = "_".join(tag.split()) or EMPTY_FIELD, []
    for row in table.iter_rows(named=True):
        verdict = [row["verdict"] or UNJUDGED_VERDICT] if "verdict" in row else []
        confidence = EMPTY_FIELD if row.get("confidence") is None else repr(row["confidence"])
        words = [*verdict, row["type"], row["topic"], tag, confidence, row["document"]]
        lines.append(" ".join(filter(None, [*words, row["answer"]])) + "\n")
    return "".join(lines).encode()
