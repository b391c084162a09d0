"""Validation of a run of answers against its questions, documents and answer limit."""

from collections.abc import Collection

import polars as pl

from cranfield.diagnostics import InputError, Report
from cranfield.formats.files import Source, get_source_name
from cranfield.formats.row_diagnostics import DiagnosticTemplate
from cranfield.limits import Limits
from cranfield.qa.answers import NIL
from cranfield.qa.runs import AnswerRun, check_run_consistency, parse_answers
from cranfield.validation import (
    MISSING_TOPIC,
    UNKNOWN_DOCUMENT,
    KnownDocuments,
    ValidationResult,
    find_unknown_documents,
)

UNKNOWN_QUESTION = DiagnosticTemplate(
    "unknown question",
    "error",
    "question {topic} is not one of the questions",
    "Use the ids of the question file exactly, with any leading zeros, and leave out others.",
)
TOO_MANY_ANSWERS = DiagnosticTemplate(
    "too many answers",
    "error",
    "question {topic} has more answers than the {depth} allowed",
    "Keep each question's best answers, the best first.",
)
MISSING_QUESTION = DiagnosticTemplate(
    MISSING_TOPIC.kind,
    "warning",
    "question {topic} is missing from the run",
    "It counts as unanswered, with confidence 0.",
)


def check_answers(
    source: Source,
    *,
    topics: Collection[str] | None = None,
    documents: KnownDocuments | None = None,
    depth: int | None = None,
    limits: Limits | None = None,
    encoding: str | None = None,
    language: str | None = None,
) -> ValidationResult[AnswerRun]:
    """Read the run `source` and report all its problems. `language` guides encoding detection."""
    report = Report(get_source_name(source))
    topic_count = None if topics is None else len(topics)
    try:
        run = parse_answers(
            source, report, limits, encoding, language, topic_count=topic_count, depth=depth
        )
    except InputError as error:
        return ValidationResult(None, error.report)
    # A question whose line was rejected is not reported as missing.
    is_fully_parsed, table = not report.errors, run.lists.table
    check_run_consistency(run)
    if table["verdict"].null_count() < table.height:
        report.warn("verdicts", "has verdicts of its own", "They are ignored: assessors judge.")
    if topics is not None:
        report_unknown_questions(run, topics)
        if is_fully_parsed:
            report_missing_questions(run, topics)
    if documents is not None:
        is_unknown = pl.Series(find_unknown_documents(table["document"], documents))
        UNKNOWN_DOCUMENT.report(report, table.filter(is_unknown, pl.col("document") != NIL))
    if depth is not None:
        TOO_MANY_ANSWERS.report(
            report, table.filter(rank=depth + 1).with_columns(depth=pl.lit(depth))
        )
    return ValidationResult(None if report.errors else run, report)


def report_unknown_questions(run: AnswerRun, questions: Collection[str]) -> None:
    first_answers = run.lists.table.filter(rank=1)
    UNKNOWN_QUESTION.report(
        run.report, first_answers.filter(~pl.col("topic").is_in(list(questions)))
    )


def report_missing_questions(run: AnswerRun, questions: Collection[str]) -> None:
    missing = sorted(set(questions) - set(run.lists.topics))
    MISSING_QUESTION.report(run.report, pl.DataFrame({"topic": missing}))
