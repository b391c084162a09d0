"""Fusion of rankings of one collection. Pooling uses the same rank weight functions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from cranfield.normalization import (
    NORMALIZATIONS,
    build_list_weight_expression,
    build_ranking,
    normalize_scores,
    stack_rankings,
)
from cranfield.registry import MethodRegistry, SerializableSettings, check_argument

RRF_CONSTANT = 60
RBP_PERSISTENCE = 0.8


def compute_rrf_weight(rank: pl.Expr, constant: float = RRF_CONSTANT) -> pl.Expr:
    """Return the reciprocal rank fusion weight (Cormack, Clarke and Büttcher, 2009)."""
    return 1 / (constant + rank.cast(pl.Float64))


def compute_rbp_weight(rank: pl.Expr, persistence: float = RBP_PERSISTENCE) -> pl.Expr:
    """Return the contribution of a relevant document at `rank` to rank-biased precision."""
    return (1 - persistence) * pl.lit(persistence).pow(rank.cast(pl.Float64) - 1)


RANK_WEIGHT_FUNCTIONS: dict[str, Callable[[pl.Expr], pl.Expr]] = {
    "rrf": compute_rrf_weight,
    "rbp": compute_rbp_weight,
}

# Weights are summed as integer multiples of this unit. A floating-point sum would depend on the
# order of runs and threads, and so would the order of tied documents.
FIXED_POINT_UNIT = 2.0**-100
# Negligible relative to a score, but large enough to survive rounding to single precision.
TIE_BREAK_STEP = 1e-6


def convert_to_fixed_point(weight: pl.Expr) -> pl.Expr:
    """Convert `weight`, which is at most 1, to an integer that can be summed exactly."""
    return (weight / FIXED_POINT_UNIT).cast(pl.Int128)


def convert_from_fixed_point(total: pl.Expr) -> pl.Expr:
    return total.cast(pl.Float64) * FIXED_POINT_UNIT


FUSIONS: MethodRegistry[Callable[[pl.DataFrame, Fusion], pl.DataFrame]] = MethodRegistry(
    "fusion method"
)


@dataclass(frozen=True)
class Fusion(SerializableSettings):
    """Fusion settings. `weights` has one value per run.

    `text_only` and `visual_only` are text-image's scores for a document in one run only. With
    `keep_order`, such documents keep their order from that run.
    """

    method: str = "rrf"
    normalization: str = ""  # raw for text-image, else minmax
    weights: tuple[float, ...] = ()
    k: float = RRF_CONSTANT
    text_only: float = 0.02
    visual_only: float = 0.01
    keep_order: bool = False
    depth: int = 1000

    def validate_fields(self) -> None:
        FUSIONS.validate_name(self.method)
        default_normalization = "raw" if self.method in ("rrf", "text-image") else "minmax"
        self.set_field("normalization", self.normalization or default_normalization)
        NORMALIZATIONS.validate_name(self.normalization)
        check_argument(
            self.method != "rrf" or self.normalization == "raw",
            f"rrf uses ranks only, got normalization {self.normalization}. "
            "Leave out the normalization.",
        )
        check_argument(
            not self.weights or self.method in ("linear", "text-image"),
            f"{self.method} takes no weights. Use linear.",
        )
        check_argument(not self.weights or any(self.weights), "Give at least one weight above 0.")
        check_argument(self.depth > 0, f"depth must be at least 1, got {self.depth}.")


def fuse(rankings: Sequence[Any], settings: Fusion) -> pl.DataFrame:
    """Fuse `rankings` of one collection into one. For text-image, the text run comes first."""
    check_argument(
        settings.method != "text-image" or len(rankings) == 2,
        f"text-image fuses two runs, got {len(rankings)}. Give the text run, then the visual run.",
    )
    rows = stack_rankings(rankings).with_columns(
        weight=build_list_weight_expression(settings.weights, len(rankings))
    )
    if settings.method != "rrf":
        rows = normalize_scores(rows, settings.normalization)
    return build_ranking(FUSIONS[settings.method](rows, settings), settings.depth)


def _aggregate_by_document(rows: pl.DataFrame, score: pl.Expr) -> pl.DataFrame:
    return rows.group_by("topic", "document").agg(score=score)


def _sum_sorted_scores(scores: pl.Expr) -> pl.Expr:
    # Sort first, so that floating-point rounding does not depend on the order of the runs.
    return scores.sort().sum()


@FUSIONS.add("combsum")
def fuse_combsum(rows: pl.DataFrame, settings: Fusion) -> pl.DataFrame:
    """The sum of a document's normalized scores (Fox and Shaw, 1994)."""
    return _aggregate_by_document(rows, _sum_sorted_scores(pl.col("score")))


@FUSIONS.add("combmnz")
def fuse_combmnz(rows: pl.DataFrame, settings: Fusion) -> pl.DataFrame:
    """That sum, times the number of runs that have the document (Fox and Shaw, 1994)."""
    return _aggregate_by_document(rows, _sum_sorted_scores(pl.col("score")) * pl.len())


@FUSIONS.add("linear")
def fuse_linear(rows: pl.DataFrame, settings: Fusion) -> pl.DataFrame:
    """The sum of a document's normalized scores, each times its run's weight."""
    return _aggregate_by_document(rows, _sum_sorted_scores(pl.col("score") * pl.col("weight")))


@FUSIONS.add("rrf")
def fuse_rrf(rows: pl.DataFrame, settings: Fusion) -> pl.DataFrame:
    """The sum of 1 / (k + rank) (Cormack, Clarke and Büttcher, 2009)."""
    rows = rows.with_columns(
        units=convert_to_fixed_point(compute_rrf_weight(pl.col("rank"), settings.k))
    )
    return _aggregate_by_document(rows, convert_from_fixed_point(pl.col("units").sum()))


@FUSIONS.add("text-image")
def fuse_text_image(rows: pl.DataFrame, settings: Fusion) -> pl.DataFrame:
    """The weighted geometric mean of a text and a visual score, or a constant for a document
    that is in one list only (MIRACLE at ImageCLEF 2004).
    """
    check_argument(
        (rows["score"] >= 0).all(),
        "A geometric mean needs scores of 0 or more. Use the minmax normalization.",
    )
    share = pl.col("weight") / sum(settings.weights or (1, 1))
    is_text = pl.col("list").first() == 0
    constant = pl.when(is_text).then(settings.text_only).otherwise(settings.visual_only)
    if settings.keep_order:
        constant /= 1 + TIE_BREAK_STEP * (pl.col("rank").first() - 1)
    mean = pl.col("factor").first() * pl.col("factor").last()
    rows = rows.with_columns(factor=pl.col("score").pow(share))
    return _aggregate_by_document(rows, pl.when(pl.len() == 2).then(mean).otherwise(constant))
