"""Verdicts as qrels: a judged run on disk, and a frame with item names as documents."""

from collections.abc import Mapping

import polars as pl

from cranfield.diagnostics import Report
from cranfield.formats.files import Source, get_source_name
from cranfield.formats.qrels import Qrels
from cranfield.formats.row_diagnostics import DiagnosticTemplate, find_duplicate_rows
from cranfield.limits import Limits
from cranfield.qa.answers import (
    ANSWER_ITEM_COLUMNS,
    DEFAULT_QUESTION_TYPE,
    GRADE_BY_VERDICT,
    NIL,
    VERDICT_BY_GRADE,
    decode_item_names,
    encode_item_names,
)
from cranfield.qa.runs import parse_answers, require_verdicts, write_answers

CONFLICTING_VERDICTS = DiagnosticTemplate(
    "conflicting verdicts",
    "error",
    "this answer to question {topic} is {verdict} here, and {first_verdict} {first_location}",
    "Give each answer in each document one verdict.",
)
QRELS_TAG = "qrels"


def read_verdicts(source: Source, *, limits: Limits | None = None) -> Qrels:
    """Read one or more concatenated judged runs. NIL rows are dropped: a rule judges them."""
    run = parse_answers(source, Report(get_source_name(source)), limits, None)
    require_verdicts(run)
    table = run.lists.table.filter(
        pl.col("document") != NIL, pl.col("verdict").is_in(list(GRADE_BY_VERDICT))
    )
    duplicates = find_duplicate_rows(table, *ANSWER_ITEM_COLUMNS)
    CONFLICTING_VERDICTS.report(
        run.report, duplicates.filter(pl.col("verdict") != pl.col("first_verdict"))
    )
    if table.is_empty() and not run.report.errors:
        run.report.error("no verdicts", "has no judged answer", "Start lines with R, W, X or U.")
    run.report.raise_errors()
    grade = pl.col("verdict").replace_strict(GRADE_BY_VERDICT, return_dtype=pl.Int64)
    judged = table.sort("line").unique(ANSWER_ITEM_COLUMNS, keep="first", maintain_order=True)
    return Qrels(
        encode_item_names(judged.select(*ANSWER_ITEM_COLUMNS, grade.alias("grade"), "line")),
        run.report,
    )


def convert_grades_to_verdicts(judgments: pl.DataFrame, types: Mapping[str, str]) -> pl.DataFrame:
    """Convert (topic, document, grade) to (topic, type, document, answer, verdict)."""
    return decode_item_names(judgments).select(
        "topic",
        pl.col("topic")
        .replace_strict(types, default=DEFAULT_QUESTION_TYPE, return_dtype=pl.String)
        .alias("type"),
        "document",
        "answer",
        verdict=pl.col("grade").replace_strict(VERDICT_BY_GRADE, return_dtype=pl.String),
    )


def write_verdicts(judgments: pl.DataFrame, types: Mapping[str, str]) -> bytes:
    return write_answers(convert_grades_to_verdicts(judgments, types), QRELS_TAG)
