"""Validation of a run of generated answers against its topics, documents and length limits."""

from collections.abc import Collection

import polars as pl

from cranfield.diagnostics import InputError, Report, Severity
from cranfield.formats.files import Source, get_source_name
from cranfield.formats.row_diagnostics import DiagnosticTemplate
from cranfield.limits import Limits
from cranfield.rag.runs import WORD_COUNT, GeneratedRun, parse_generated_answers, select_sentences
from cranfield.rag.topic_limits import FIELD_BY_UNIT
from cranfield.validation import (
    MISSING_TOPIC,
    UNKNOWN_DOCUMENT,
    UNKNOWN_TOPIC,
    KnownDocuments,
    ValidationResult,
    find_unknown_documents,
)


def check_generated_answers(
    source: Source,
    *,
    topics: Collection[str] | None = None,
    documents: KnownDocuments | None = None,
    depth: int | None = None,
    max_words: int | None = None,
    max_characters: int | None = None,
    topic_limits: pl.DataFrame | None = None,
    topic_limit_severity: Severity = "error",
    limits: Limits | None = None,
    encoding: str | None = None,
) -> ValidationResult[GeneratedRun]:
    """Read the run `source` and report all its problems, without raising InputError.

    `depth` is the maximum number of documents that an answer cites or lists as references.
    `topic_limits` is a result of `parse_topic_limits`, and applies besides the other limits.
    """
    report = Report(get_source_name(source))
    try:
        run = parse_generated_answers(source, report, limits, encoding)
    except InputError as error:
        if error.report is not report:
            report.problems += error.report.problems
        return ValidationResult(None, report)
    answers, references = run.lists, run.lists.references
    lines = pl.DataFrame(
        [answers.topics, pl.Series("line", list(answers.lines.values()), pl.Int64)]
    )
    if topics is not None:
        topics = list(map(str, topics))
        # A topic whose line was rejected is not reported as missing.
        if not report.errors:
            report_missing_topics(run, topics)
        UNKNOWN_TOPIC.report(report, lines.filter(~pl.col("topic").is_in(topics)))
    if documents is not None and references.height:
        is_unknown = pl.Series(find_unknown_documents(answers.documents, documents))
        UNKNOWN_DOCUMENT.report(report, references.filter(is_unknown))
    lengths = compute_answer_lengths(answers.table)
    for unit, limit, sizes in [
        ("references", depth, references.group_by("topic").len("size")),
        ("words", max_words, lengths.select("topic", size="words")),
        ("characters", max_characters, lengths.select("topic", size="characters")),
    ]:
        if limit is not None:
            reason = (
                f"the answer to topic {{topic}} has {{size}} {unit}, more than the {limit} allowed"
            )
            template = DiagnosticTemplate(
                f"too many {unit}", "error", reason, f"Keep each answer to {limit} {unit}."
            )
            template.report(report, sizes.filter(pl.col("size") > limit).join(lines, "topic"))
    if topic_limits is not None:
        # A limit must not reveal that an id outside `topics` is an unreleased topic's.
        known_lines = lines if topics is None else lines.filter(pl.col("topic").is_in(topics))
        _report_topic_limits(
            report, lengths.join(known_lines, "topic"), topic_limits, topic_limit_severity
        )
    return ValidationResult(None if report.errors else run, report)


def _report_topic_limits(
    report: Report, lengths: pl.DataFrame, topic_limits: pl.DataFrame, severity: Severity
) -> None:
    for unit, field in FIELD_BY_UNIT.items():
        template = DiagnosticTemplate(
            f"more {unit} than the topic allows",
            severity,
            f"the answer to topic {{topic}} has {{size}} {unit}, and its {field} is {{limit}}",
            f'Keep each answer to the number of {unit} in its topic\'s field "{field}".',
        )
        sizes = lengths.select("topic", "line", size=unit)
        sizes = sizes.join(topic_limits.select("topic", limit=unit), "topic")
        template.report(report, sizes.filter(pl.col("size") > pl.col("limit")))


def compute_answer_lengths(run: pl.DataFrame) -> pl.DataFrame:
    """Return the columns topic, words and characters for the stored `run`."""
    sentences = select_sentences(run).group_by("topic")
    return sentences.agg(words=WORD_COUNT.sum(), characters=pl.col("text").str.len_chars().sum())


def report_missing_topics(run: GeneratedRun, topics: Collection[str]) -> None:
    missing_topics = sorted(set(topics) - run.lists.lines.keys())
    MISSING_TOPIC.report(run.report, pl.DataFrame({"topic": missing_topics}))
