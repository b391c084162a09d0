"""Stacking of rankings and score normalization, shared by merging and fusion."""

from collections.abc import Callable, Sequence
from typing import Any

import polars as pl

from cranfield.formats.argument_conversion import coerce_run_lists
from cranfield.rankings import RankedLists
from cranfield.registry import MethodError, MethodRegistry, check_argument

RANKING_SCHEMA = pl.Schema(
    {"topic": pl.String, "document": pl.String, "score": pl.Float64, "rank": pl.Int32}
)
LIST_KEY_COLUMNS = ("list", "topic")
MAX_SCORE = 1e150  # the square of a larger one may overflow

NORMALIZATIONS: MethodRegistry[Callable[[pl.Expr], pl.Expr]] = MethodRegistry("normalization")


@NORMALIZATIONS.add("raw")
def keep_raw_score(score: pl.Expr) -> pl.Expr:
    """The score as it is."""
    return score


@NORMALIZATIONS.add("max")
def normalize_by_max(score: pl.Expr) -> pl.Expr:
    """The score over the list's top score."""
    return score / score.max()


@NORMALIZATIONS.add("minmax")
def normalize_min_max(score: pl.Expr) -> pl.Expr:
    """(score - min) / (max - min); 1 where a list's scores are all equal."""
    return _scale_from_minimum(score, score.max() - score.min())


@NORMALIZATIONS.add("z-score")
def normalize_z_score(score: pl.Expr) -> pl.Expr:
    """(score - mean) / sd + (mean - min) / sd (Savoy and Berger, 2004); 1 where all are equal."""
    return _scale_from_minimum(score, score.std(ddof=0))


def _scale_from_minimum(score: pl.Expr, scale: pl.Expr) -> pl.Expr:
    return pl.when(score.max() > score.min()).then((score - score.min()) / scale).otherwise(1.0)


def stack_rankings(rankings: Sequence[Any]) -> pl.DataFrame:
    """Concatenate runs in any form, adding each row's run index as the column `list`."""
    check_argument(rankings, "Give at least one run.")
    return pl.concat(
        (
            RANKING_SCHEMA.to_frame()
            if hasattr(ranking, "shape") and not len(ranking)
            else coerce_run_lists(ranking, f"run{list_index + 1}").to_frame()
        ).with_columns(list=pl.lit(list_index, dtype=pl.Int32))
        for list_index, ranking in enumerate(rankings)
    )


def build_list_weight_expression(weights: Sequence[float], list_count: int) -> pl.Expr:
    """Return an expression for the weight of each stacked row's list: 1 if `weights` is empty."""
    check_argument(
        len(weights) in (0, list_count),
        f"There are {list_count} runs but {len(weights)} numbers. Give one for each run, in order.",
    )
    return pl.lit(pl.Series(weights or [1] * list_count, dtype=pl.Float64)).gather(pl.col("list"))


def normalize_scores(rows: pl.DataFrame, normalization: str) -> pl.DataFrame:
    """Return the stacked `rows` with scores normalized per list and topic."""
    score = pl.col("score")
    reason = "a score that is not finite, or too large to add up. Use a method that reads ranks"
    _reject_invalid_scores(rows, score.is_nan() | (score.abs() > MAX_SCORE), reason)
    if normalization == "max":
        # Dividing by a negative top score would reverse the list.
        _reject_invalid_scores(
            rows, score.max().over(LIST_KEY_COLUMNS) <= 0, "no score above 0. Use minmax, not max"
        )
    return rows.with_columns(
        NORMALIZATIONS[normalization](score).over(LIST_KEY_COLUMNS).alias("score")
    )


def _reject_invalid_scores(rows: pl.DataFrame, is_invalid: pl.Expr, reason: str) -> None:
    for list_index, topic in rows.filter(is_invalid).head(1).select(LIST_KEY_COLUMNS).rows():
        raise MethodError(f"For topic {topic}, run {list_index + 1} has {reason}.")


def build_ranking(rows: pl.DataFrame, depth: int) -> pl.DataFrame:
    """Rank `rows` (topic, document, score) and keep each topic's top `depth`."""
    if rows.is_empty():
        return RANKING_SCHEMA.to_frame()
    return RankedLists.from_frame(rows.select("topic", "document", "score")).to_frame(depth)
