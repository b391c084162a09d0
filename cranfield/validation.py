"""Validation of a run against its topics, collection and maximum depth."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from cranfield.arrays import BoolArray
from cranfield.diagnostics import InputError, Report
from cranfield.document_index import MAX_CHUNK_IDS, DocumentIdSet, match_id_chunks
from cranfield.formats.argument_conversion import get_run_name, parse_run_argument
from cranfield.formats.early_refusal import has_stopped_reading
from cranfield.formats.row_diagnostics import DiagnosticTemplate, format_excerpt
from cranfield.formats.runs import Run, parse_run
from cranfield.limits import Limits
from cranfield.topic_ids import match_ignoring_leading_zeros

if TYPE_CHECKING:
    from cranfield.api import RunLike

type KnownDocuments = DocumentIdSet | pl.LazyFrame | Collection[str]

# A topic is heavily tied when more than this fraction of its rows tie with the previous row.
MAX_TIED_FRACTION = 0.5
ID_WITH_DIGIT = re.compile(r"[^_\d]*\d[^_]*")

UNKNOWN_TOPIC = DiagnosticTemplate(
    "unknown topic",
    "error",
    "topic {topic} is not one of the topics",
    "Use the ids of the topic file exactly, and leave out other topics.",
)
UNKNOWN_DOCUMENT = DiagnosticTemplate(
    "unknown document",
    "error",
    "document {document} is not in the collection",
    "Use the collection's ids exactly, with their letter case and any prefix.",
)
DEPTH_EXCEEDED = DiagnosticTemplate(
    "too many documents",
    "error",
    "topic {topic} has {size} documents, more than the {depth} allowed",
    "Cut each topic's list to that depth.",
)
MISSING_TOPIC = DiagnosticTemplate(
    "missing topic",
    "warning",
    "topic {topic} is missing from the run",
    "A judged topic that the run lacks scores 0.",
)
EXCESSIVE_TIES = DiagnosticTemplate(
    "heavy ties",
    "warning",
    "in topic {topic}, {tied} of {size} documents tie with the one above",
    "Equal scores are ordered by document id, descending, and not by rank. "
    "Write more digits if the order matters.",
)
RANK_SCORE_MISMATCH = DiagnosticTemplate(
    "ranks disagree with scores",
    "warning",
    "in topic {topic}, document {document} scores less than document {other} but has a better rank",
    "The order comes from the scores, highest first. Negate them if lower is better.",
)


@dataclass(frozen=True)
class ValidationResult[Read]:
    """`run` is None if the report has errors."""

    run: Read | None
    report: Report


def check_run(
    source: RunLike,
    *,
    topics: Collection[str] | None = None,
    documents: KnownDocuments | None = None,
    depth: int | None = None,
    limits: Limits | None = None,
    encoding: str | None = None,
) -> ValidationResult[Run]:
    """Read the run `source` and report all its problems, without raising InputError.

    `documents` is a collection of ids, a DocumentIdSet, or a frame with the column `id`.
    """
    report = Report(get_run_name(source))
    topic_count = None if topics is None else len(topics)
    parse_file = partial(
        parse_run,
        report=report,
        limits=limits,
        encoding=encoding,
        topic_count=topic_count,
        depth=depth,
    )
    try:
        run = parse_run_argument(source, report, parse_file)
    except InputError as error:
        if error.report is not report:
            report.problems += error.report.problems
        return ValidationResult(None, report)
    if topics is not None:
        topics = list(map(str, topics))
        if not has_stopped_reading(report):
            report_topic_mismatches(run, topics)
        if (unknown := ~run.lists.topics.is_in(topics)).any():
            UNKNOWN_TOPIC.report(report, _build_topic_rows(run).filter(unknown))
    if documents is not None:
        is_unknown = find_unknown_documents(run.lists.documents, documents)
        if is_unknown.any():
            UNKNOWN_DOCUMENT.report(report, run.get_rows(np.flatnonzero(is_unknown)))
    if depth is not None:
        _report_excess_depth(run, depth)
    _report_excessive_ties(run)
    _report_rank_score_mismatches(run)
    return ValidationResult(None if report.errors else run, report)


def report_topic_mismatches(
    run: Run, topics: Collection[str], source_label: str = "topics"
) -> None:
    """Warn of missing `topics`. Report an error if zero padding differs or none is shared."""
    run_topics, expected_topics = set(run.lists.topics.to_list()), set(topics)
    if not (missing := sorted(expected_topics - run_topics)):
        return
    unknown_topics = sorted(run_topics - expected_topics)
    if padding_matches := match_ignoring_leading_zeros(unknown_topics, missing):
        run_id, expected_id = next(iter(padding_matches.items()))
        reason = (
            f"the run has topic {format_excerpt(run_id)} "
            f"where the {source_label} have {format_excerpt(expected_id)}"
        )
        remedy = "Ids are text, so leading zeros count: write them alike in both."
        run.report.error("leading zeros", reason, remedy, _get_first_line(run, run_id))
    elif len(unknown_topics) == len(run_topics):
        reason = (
            f"the run shares no topic with the {source_label}: "
            f"it has {format_excerpt(unknown_topics[0])}, and they have "
            f"{format_excerpt(missing[0])}"
        )
        remedy = "Check that the files belong together and write topic ids alike."
        run.report.error("no shared topic", reason, remedy, _get_first_line(run, unknown_topics[0]))
    else:
        if run.has_query_texts and unknown_topics:
            shared_topics = run_topics & expected_topics
            _report_unmatched_queries(run, unknown_topics, missing, shared_topics, source_label)
        MISSING_TOPIC.report(run.report, pl.DataFrame({"topic": missing}))


def _report_unmatched_queries(
    run: Run,
    unknown_topics: list[str],
    missing_topics: list[str],
    shared_topics: set[str],
    source_label: str,
) -> None:
    """Report a query text that matches no topic: as an error if it was likely meant to match."""
    missing_by_key = {topic.casefold(): topic for topic in missing_topics}
    query = next(
        (topic for topic in unknown_topics if topic.casefold() in missing_by_key), unknown_topics[0]
    )
    expected_topic = missing_by_key.get(query.casefold())
    reason = (
        f"the run names its topics by their text, and has {format_excerpt(query)} where the "
        f"{source_label} have {format_excerpt(expected_topic or missing_topics[0])}"
    )
    remedy = "Add a column qid with the topics' ids, or write each query exactly alike in both."
    # A query such as 1984 or r2 can equal an unrelated id.
    is_coincidence = all(ID_WITH_DIGIT.fullmatch(topic) for topic in shared_topics)
    add_problem = run.report.error if expected_topic or is_coincidence else run.report.warn
    add_problem("unmatched query", reason, remedy, _get_first_line(run, query))


def warn_if_nothing_judged(report: Report, ranking: pl.DataFrame, judgments: pl.DataFrame) -> None:
    """Add a warning to `report` if no (topic, document) pair of `ranking` is in `judgments`."""
    pair = pl.col("topic", "document").cast(pl.String)
    judged = ranking.select(pair).join(judgments.select(pair), ["topic", "document"], "semi")
    if judged.is_empty() and not ranking.is_empty():
        report_nothing_judged(report, ranking["document"][0])


def report_nothing_judged(report: Report, example_document: str) -> None:
    reason = f"none of its documents, such as {format_excerpt(example_document)}, is judged"
    remedy = "Check that the run and the qrels write document ids alike."
    report.warn("nothing judged", reason, remedy)


def _build_topic_rows(run: Run) -> pl.DataFrame:
    """Return a frame with each topic, its document count (`size`) and its first line."""
    lists, lines = run.lists, run.row_metadata["line"]
    first_lines = np.minimum.reduceat(lines.fill_null(0).to_numpy(), lists.starts)
    rows = pl.DataFrame({"topic": lists.topics, "size": lists.sizes, "line": first_lines})
    return rows.with_columns(pl.col("line").replace(0, None))


def _get_first_line(run: Run, topic: str) -> int | None:
    return _build_topic_rows(run).filter(pl.col("topic") == topic)["line"].item()


def find_unknown_documents(documents: pl.Series, known_documents: KnownDocuments) -> BoolArray:
    """Return whether each of `documents` is missing from `known_documents`."""
    if isinstance(known_documents, pl.LazyFrame | pl.DataFrame):
        ids = known_documents.lazy().select("id").drop_nulls()
        batches = ids.collect_batches(chunk_size=MAX_CHUNK_IDS)
        return ~match_id_chunks(documents, (batch.to_series() for batch in batches))
    if isinstance(known_documents, DocumentIdSet):
        id_set = known_documents
    else:
        id_set = DocumentIdSet(pl.Series(list(map(str, known_documents)), dtype=pl.String))
    return ~id_set.contains_ids(documents)


def _report_excess_depth(run: Run, depth: int) -> None:
    deep_topics = np.flatnonzero(run.lists.sizes > depth)
    if not len(deep_topics):
        return
    first_excess_rows = run.get_rows(run.lists.starts[deep_topics] + depth)
    sizes = pl.Series(run.lists.sizes[deep_topics])
    DEPTH_EXCEEDED.report(
        run.report, first_excess_rows.with_columns(size=sizes, depth=pl.lit(depth))
    )


def _report_excessive_ties(run: Run) -> None:
    tied = np.add.reduceat(
        run.lists.compare_with_previous(np.equal), run.lists.starts, dtype=np.int64
    )
    if (is_heavily_tied := tied > MAX_TIED_FRACTION * run.lists.sizes).any():
        topic_rows = _build_topic_rows(run).with_columns(tied=pl.Series(tied))
        EXCESSIVE_TIES.report(run.report, topic_rows.filter(is_heavily_tied))


def _report_rank_score_mismatches(run: Run) -> None:
    if "rank" not in run.row_metadata:
        return
    lists, ranks = run.lists, run.row_metadata["rank"].fill_null(strategy="forward").to_numpy()
    # Compare each group of equal scores with the previous group, ignoring the order within it.
    group_starts = np.flatnonzero(~lists.compare_with_previous(np.equal))
    best_ranks, worst_ranks = (
        np.minimum.reduceat(ranks, group_starts),
        np.maximum.reduceat(ranks, group_starts),
    )
    mismatches = np.flatnonzero(
        lists.compare_with_previous(np.less)[group_starts[1:]] & (best_ranks[1:] < worst_ranks[:-1])
    )
    if not len(mismatches):
        return
    sizes, rows = np.diff(group_starts, append=len(lists)), np.arange(len(lists))
    best_rows = np.maximum.reduceat(rows * (ranks == np.repeat(best_ranks, sizes)), group_starts)
    worst_rows = np.maximum.reduceat(rows * (ranks == np.repeat(worst_ranks, sizes)), group_starts)
    other_documents = lists.documents.gather(worst_rows[mismatches])
    RANK_SCORE_MISMATCH.report(
        run.report, run.get_rows(best_rows[mismatches + 1]).with_columns(other=other_documents)
    )
