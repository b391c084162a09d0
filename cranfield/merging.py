"""Merging lists from different collections, with the methods of Savoy and Berger (2004)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from cranfield.logistic import Training, predict_relevance_probabilities
from cranfield.normalization import (
    LIST_KEY_COLUMNS,
    build_list_weight_expression,
    build_ranking,
    normalize_scores,
    stack_rankings,
)
from cranfield.registry import MethodError, MethodRegistry, SerializableSettings, check_argument

SELECTION_DEPTH = 15

Rescorer = Callable[[pl.DataFrame], pl.DataFrame]
MERGES: MethodRegistry[Callable[[MergeInput, Merge], pl.DataFrame]] = MethodRegistry(
    "merging method"
)


@dataclass(frozen=True)
class Merge(SerializableSettings):
    """Merge settings. `take` and `weights` have one value per list.

    `folds` > 0 enables cross-validation. A list whose top SELECTION_DEPTH probabilities sum to less
    than `threshold` is truncated to `keep` documents.
    """

    method: str = "round-robin"
    take: tuple[int, ...] = ()
    weights: tuple[float, ...] = ()
    folds: int = 0
    threshold: float = 0
    keep: int = 0
    depth: int = 1000

    def validate_fields(self) -> None:
        MERGES.validate_name(self.method)
        method_by_setting = {"take": "biased-round-robin", "weights": "z-score"}
        method_by_setting |= dict.fromkeys(["folds", "threshold", "keep"], "logistic")
        for name, required_method in method_by_setting.items():
            check_argument(
                self.method == required_method or not getattr(self, name),
                f"Only {required_method} uses {name}.",
            )
        check_argument(
            self.method != "biased-round-robin" or (self.take and all(self.take)),
            "biased-round-robin needs take: how many documents, from 1, to take from each list.",
        )
        check_argument(
            self.threshold or not self.keep, "keep needs a threshold to select lists by."
        )
        check_argument(self.folds != 1, "Cross-validation needs at least 2 folds, got 1.")
        check_argument(self.depth > 0, f"depth must be at least 1, got {self.depth}.")


@dataclass(frozen=True)
class MergeInput:
    rows: pl.DataFrame
    count: int
    training: Training | None
    second_step: Rescorer | None


def merge(
    rankings: Sequence[Any],
    settings: Merge,
    *,
    training: Training | None = None,
    second_step: Rescorer | None = None,
) -> pl.DataFrame:
    """Merge one ranking per collection. A document in several keeps its highest merged score.

    logistic needs `training`, and two-step a `cranfield.retrieval.two_step.SecondStep`.
    """
    lists = MergeInput(stack_rankings(rankings), len(rankings), training, second_step)
    rows = MERGES[settings.method](lists, settings)
    return build_ranking(
        rows.group_by("topic", "document").agg(pl.col("score").max()), settings.depth
    )


@MERGES.add("round-robin")
def merge_round_robin(lists: MergeInput, settings: Merge) -> pl.DataFrame:
    """One document from each list in turn, in the order the lists are given."""
    round_index = (pl.col("rank") - 1) // build_list_weight_expression(settings.take, lists.count)
    rows = lists.rows.sort(round_index, "list", "rank")
    return rows.with_columns(score=pl.int_range(pl.len(), 0, -1).over("topic").cast(pl.Float64))


@MERGES.add("biased-round-robin")
def merge_biased_round_robin(lists: MergeInput, settings: Merge) -> pl.DataFrame:
    """A given number of documents from each list in turn."""
    return merge_round_robin(lists, settings)


@MERGES.add("raw")
def merge_raw_scores(lists: MergeInput, settings: Merge) -> pl.DataFrame:
    """By the scores as they are."""
    return lists.rows


@MERGES.add("max")
def merge_max_normalized(lists: MergeInput, settings: Merge) -> pl.DataFrame:
    """By the score over the list's top score."""
    return normalize_scores(lists.rows, "max")


@MERGES.add("minmax")
def merge_min_max(lists: MergeInput, settings: Merge) -> pl.DataFrame:
    """By (score - min) / (max - min)."""
    return normalize_scores(lists.rows, "minmax")


@MERGES.add("z-score")
def merge_z_score(lists: MergeInput, settings: Merge) -> pl.DataFrame:
    """By the list's weight times ((score - mean) / sd + (mean - min) / sd)."""
    weight = build_list_weight_expression(settings.weights, lists.count)
    return normalize_scores(lists.rows, "z-score").with_columns(pl.col("score") * weight)


@MERGES.add("logistic")
def merge_logistic(lists: MergeInput, settings: Merge) -> pl.DataFrame:
    """By the probability of relevance, fitted to each list's ln(rank) and score on training
    topics. With a threshold, lists that promise little are cut short.
    """
    if lists.training is None:
        raise MethodError("logistic needs training topics. Give their lists and their qrels.")
    rows = predict_relevance_probabilities(lists.rows, lists.count, lists.training, settings.folds)
    expected_relevant_count = (
        pl.col("score").filter(pl.col("rank") <= SELECTION_DEPTH).sum().over(LIST_KEY_COLUMNS)
    )
    return rows.filter(
        (expected_relevant_count >= settings.threshold) | (pl.col("rank") <= settings.keep)
    )


@MERGES.add("two-step")
def merge_two_step(lists: MergeInput, settings: Merge) -> pl.DataFrame:
    """By searching the lists' top documents again as one collection, where a query word and its
    translations share one df (Martínez-Santiago, Martín and Ureña, 2002).
    """
    if lists.second_step is None:
        raise MethodError("two-step searches again. Give the documents and the topics.")
    return lists.second_step(lists.rows.filter(pl.col("rank") <= settings.depth))
