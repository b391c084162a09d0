"""Reading and writing runs."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath

import numpy as np
import polars as pl

from cranfield.diagnostics import Report
from cranfield.formats.column_roles import ColumnFormat
from cranfield.formats.columns import format_trec_rows, parse_numbers, read_columns
from cranfield.formats.early_refusal import limit_rows, stop_at_repeat
from cranfield.formats.files import Source, get_source_name
from cranfield.formats.query_columns import QUERY_TEXT_FLAG
from cranfield.formats.row_diagnostics import DiagnosticTemplate, find_duplicate_rows
from cranfield.formats.run_order import (
    is_rank_column,
    report_scores_named_rank,
    report_swapped_columns,
)
from cranfield.limits import Limits
from cranfield.parallel import map_in_threads
from cranfield.rankings import RankedLists, concatenate_topic_segments, find_topic_segments

RUN_FORMAT = ColumnFormat(
    column_orders=(
        ("topic", None, "document", "rank", "score", "tag"),
        ("topic", "document", "value"),
    ),
    required=({"topic"}, {"document"}, {"score", "rank"}),
    remedy="A run's line is: topic Q0 document rank score tag.",
    nested_role="score",
    allows_trailing_text=True,
)
MAX_EXACT_FLOAT32_INTEGER = 2**24

BAD_SCORE = DiagnosticTemplate(
    "bad score",
    "error",
    "the score '{score_text}' of document {document} is not a number",
    "Write scores like 12.5 or -3e-4, without thousands separators.",
)
INFINITE_SCORE = DiagnosticTemplate(
    "infinite score",
    "warning",
    "the score of document {document} is infinite",
    "Such documents are ordered by id: check the system for an overflow.",
)
BAD_RANK = DiagnosticTemplate(
    "bad rank",
    "warning",
    "the rank '{rank}' is not a number",
    "Ranks are ignored, but check that the columns are not shifted.",
)
DUPLICATE_DOCUMENT = DiagnosticTemplate(
    "repeated document",
    "error",
    "document {document} is already {first_location} for topic {topic}",
    "List each document once per topic.",
)


@dataclass(frozen=True, eq=False)
class Run:
    """A parsed run.

    `name` is the file name. `row_metadata` has the line number and the file's rank for each row of
    `lists`. `has_query_texts` says that topic ids were built from queries' texts.
    """

    name: str
    tag: str
    lists: RankedLists
    row_metadata: pl.DataFrame
    report: Report
    has_query_texts: bool = False

    @cached_property
    def ranking(self) -> pl.DataFrame:
        """The columns topic, document, score and rank, sorted by topic and rank."""
        return self.lists.to_frame()

    def get_rows(self, indexes: np.ndarray) -> pl.DataFrame:
        """Return topic, document and line for the ascending `indexes` of `lists`."""
        return pl.DataFrame(
            {
                "topic": self.lists.topics.gather(self.lists.get_topic_indexes(indexes)),
                "document": self.lists.documents.gather(indexes),
                "line": self.row_metadata["line"].gather(indexes),
            }
        )


def read_run(source: Source, *, limits: Limits | None = None, encoding: str | None = None) -> Run:
    """Read a run in any supported format. Raises InputError for invalid or ambiguous input."""
    report = Report(get_source_name(source))
    run = parse_run(source, report, limits, encoding)
    report.raise_errors()
    return run


def parse_run(
    source: Source,
    report: Report,
    limits: Limits | None,
    encoding: str | None,
    *,
    topic_count: int | None = None,
    depth: int | None = None,
) -> Run:
    """Return the run made of the valid lines, and report the others.

    Reading stops early, with an error, at a repeated document or past `topic_count` times `depth`.
    """
    blocks = read_columns(source, RUN_FORMAT, report, limits or Limits.from_environment(), encoding)
    return build_run_from_blocks(
        stop_at_repeat(limit_rows(blocks, report, topic_count, depth), report), report
    )


def build_run_from_blocks(blocks: Iterable[pl.DataFrame], report: Report) -> Run:
    """Build a Run from `blocks`, which have a column `line` and the roles of RUN_FORMAT."""
    name = PurePath(report.file).name
    tag, value_role, is_integer_text = "", "score", True
    frames, segments, has_query_texts = [], [], False
    for rows in blocks:
        has_query_texts |= QUERY_TEXT_FLAG in rows and rows[QUERY_TEXT_FLAG].any()
        value_role = next(role for role in ("score", "value", "rank") if role in rows)
        if value_role == "value" and is_integer_text:
            is_integer_text = rows["value"].str.contains(r"^\+?\d+$").all()
        rows = _parse_scores(rows, value_role, report)
        if not rows.is_empty():
            tag = rows["tag"][-1].replace("\0", "") if "tag" in rows else ""
            segments.append(find_topic_segments(rows["topic"]))
            output_roles = [role for role in ("document", "score", "line", "rank") if role in rows]
            frames.append(pl.DataFrame([rows[role] for role in output_roles]))
    if not frames:
        if not report.errors:
            report.error("empty", "contains no ranked documents", RUN_FORMAT.remedy)
        report.raise_errors()
    rows = pl.concat(frames, how="vertical_relaxed", rechunk=False)
    frames.clear()
    topics = concatenate_topic_segments(segments)
    if value_role == "rank":
        report_scores_named_rank(rows, report)
    elif "rank" in rows:
        report_swapped_columns(rows, topics, report)
        if rows["rank"].dtype != pl.Int32:
            rows = rows.with_columns(pl.col("rank").cast(pl.Int32, strict=False))
    if value_role == "rank" or (
        value_role == "value"
        and is_rank_column(rows, topics, is_integer_text=is_integer_text, report=report)
    ):
        rows = rows.with_columns(score=-pl.col("score"))
    lists, row_metadata = RankedLists.from_segments(topics, rows)
    run = Run(
        name, tag or name.partition(".")[0] or name, lists, row_metadata, report, has_query_texts
    )
    _report_duplicates(run)
    return run


def _parse_scores(rows: pl.DataFrame, value_role: str, report: Report) -> pl.DataFrame:
    if "rank" in rows and value_role != "rank" and rows["rank"].dtype == pl.String:
        ranks = parse_numbers(rows["rank"])
        BAD_RANK.report_and_filter(report, rows, ranks.is_null())
        rows = rows.with_columns(rank=ranks)
    scores = parse_numbers(rows[value_role]).cast(pl.Float64)
    if value_role == "score" and rows["score"].dtype == pl.Float64 and _are_all_finite(scores):
        return rows
    rows = rows.with_columns(score_text=value_role, score=scores)
    rows = rows.drop("rank") if value_role == "rank" else rows
    rows = BAD_SCORE.report_and_filter(report, rows, rows["score"].is_nan().fill_null(True))
    return INFINITE_SCORE.report_and_filter(report, rows, rows["score"].is_infinite())


def _are_all_finite(scores: pl.Series) -> bool:
    return not scores.has_nulls() and scores.is_finite().all()


def _report_duplicates(run: Run) -> None:
    def find_duplicate_keys(partition: RankedLists) -> np.ndarray:
        keys = np.sort(partition.keys)
        if (keys[1:] == keys[:-1]).any():
            return pl.Series(partition.keys).is_duplicated().to_numpy()
        return np.zeros(len(partition), dtype=bool)

    indexes = np.flatnonzero(
        np.concatenate(list(map_in_threads(find_duplicate_keys, run.lists.get_partitions())))
    )
    if len(indexes):
        DUPLICATE_DOCUMENT.report(
            run.report, find_duplicate_rows(run.get_rows(indexes), "topic", "document")
        )


def write_run(ranking: pl.DataFrame | Run, tag: str) -> bytes:
    """Return `ranking` in TREC's six columns, keeping its order under trec_eval 9.

    That version parses scores as float32. If this would reorder a topic, the topic's scores are
    replaced by integers that count down to 1.
    """
    ranking = ranking.ranking if isinstance(ranking, Run) else ranking
    float32_score, document = pl.col("score").cast(pl.Float32), pl.col("document").cast(pl.String)
    is_in_order = (float32_score < float32_score.shift()) | (
        float32_score == float32_score.shift()
    ) & (document < document.shift())
    is_first = pl.col("topic").ne_missing(pl.col("topic").shift())
    countdown = (
        pl.len().clip(upper_bound=MAX_EXACT_FLOAT32_INTEGER) - pl.col("rank").cast(pl.Int64) + 1
    )
    rows = ranking.sort("topic", "rank").with_columns(
        is_order_preserved=float32_score.is_finite() & (is_first | is_in_order),
        iteration=pl.lit("Q0"),
        tag=pl.lit("_".join(tag.split()) or "run"),
    )
    if not rows["is_order_preserved"].all():
        score = pl.when(pl.col("is_order_preserved").all().over("topic")).then("score")
        rows = rows.with_columns(score.otherwise(countdown.over("topic")))
    return format_trec_rows(rows.select("topic", "iteration", "document", "rank", "score", "tag"))
