"""The input of every measure: the judged documents of many rankings, as flat arrays.

A ranking here is one run's list for one topic. Unjudged documents are only gaps in the ranks, so a
measure's cost grows with the number of judged hits and not with run length.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np

from cranfield.arrays import (
    BoolArray,
    FloatArray,
    IntArray,
    NumericArray,
    compute_segment_positions,
    compute_segment_starts,
)
from cranfield.measures.details import JudgmentDetails

RecallCutoffs = Literal["trec9", "round"]


@dataclass(frozen=True)
class EvaluationSettings:
    """The settings that affect scores, apart from runs, judgments and measures."""

    relevance_level: int = 1
    top_grade: int | None = None
    depth: int | None = None
    judged_only: bool = False
    recall_cutoffs: RecallCutoffs = "trec9"
    collection_size: int | None = None


@dataclass(frozen=True, eq=False)
class Hits:
    """Parallel arrays of documents, sorted by `ranking` and `rank`.

    `rankings` is the number of rankings. `label` is a grade or a language index. `row` is each
    hit's index in `JudgmentDetails`, if a measure needs those.
    """

    rankings: int
    ranking: IntArray
    rank: IntArray
    label: IntArray
    row: IntArray | None = None

    def get_rows(self) -> IntArray:
        assert self.row is not None, "the measure's definition must name a detail"
        return self.row

    def filter_by_mask(self, mask: BoolArray) -> Self:
        if mask.all():
            return self
        return self.take(np.flatnonzero(mask))

    def take(self, indexes: IntArray) -> Self:
        arrays = self.ranking[indexes], self.rank[indexes], self.label[indexes]
        return type(self)(self.rankings, *arrays, None if self.row is None else self.row[indexes])

    def truncate_at_depth(self, depth: IntArray | int | None) -> Self:
        """Return the hits with a rank of at most `depth`: a scalar, or one value per ranking."""
        if depth is None:
            return self
        max_ranks = depth[self.ranking] if isinstance(depth, np.ndarray) else depth
        return self.filter_by_mask(self.rank <= max_ranks)

    @cached_property
    def count(self) -> IntArray:
        return np.bincount(self.ranking, minlength=self.rankings)

    @cached_property
    def ordinal(self) -> IntArray:
        """Each hit's 1-based position among the hits of its ranking."""
        return compute_segment_positions(self.count)

    def renumber_ranks(self) -> Self:
        """Return these hits with consecutive ranks, as if all other documents were removed."""
        return replace(self, rank=self.ordinal)

    def count_above(self, mask: BoolArray) -> IntArray:
        """Return, for each hit, the number of earlier hits in its ranking that are in `mask`."""
        cumulative_counts = np.concatenate(([0], np.cumsum(mask)))
        return cumulative_counts[:-1] - np.repeat(
            cumulative_counts[compute_segment_starts(self.count)], self.count
        )

    def sum_per_ranking(self, values: NumericArray) -> FloatArray:
        return np.bincount(self.ranking, values, self.rankings).astype(float, copy=False)

    def max_per_ranking(self, values: NumericArray) -> FloatArray:
        maxima = np.zeros(self.rankings)
        np.maximum.at(maxima, self.ranking, values.astype(float, copy=False))
        return maxima


@dataclass(frozen=True, eq=False)
class JudgedRankings:
    """Every judged topic of some runs: ranking r * topics + t is run r's list for topic t."""

    settings: EvaluationSettings
    retrieved: IntArray
    answered: BoolArray
    pooled: Hits
    """The retrieved documents that are in the qrels, labelled by grade. Negative is unjudged.

    Those below grade 1 are included only as far as `MeasureDefinition.reads` requires.
    """
    ideal: Hits
    """For each topic, all its judged documents by grade, best first."""
    language_names: list[str]
    by_language: Hits
    """Every retrieved document labelled by language, to the depth that the measures need."""
    ideal_languages: IntArray
    """The language of each relevant document of `ideal`, if a measure needs it."""
    details: JudgmentDetails | None = None
    _relevant_hits_cache: dict[int, Hits] = field(default_factory=dict, init=False)
    _relevant_counts_cache: dict[int, IntArray] = field(default_factory=dict, init=False)

    def get_details(self) -> JudgmentDetails:
        assert self.details is not None, "the measure's definition must name a detail"
        return self.details

    def repeat_per_run(self, per_topic: NumericArray) -> NumericArray:
        return np.tile(per_topic, len(self.retrieved) // self.ideal.rankings)

    def get_relevant_hits(self, rel: int) -> Hits:
        if rel not in self._relevant_hits_cache:
            self._relevant_hits_cache[rel] = self.pooled.filter_by_mask(self.pooled.label >= rel)
        return self._relevant_hits_cache[rel]

    def get_relevant_counts(self, rel: int) -> IntArray:
        """Return R, the number of documents with a grade >= `rel`, for each ranking's topic."""
        if rel not in self._relevant_counts_cache:
            self._relevant_counts_cache[rel] = self.repeat_per_run(
                self.ideal.filter_by_mask(self.ideal.label >= rel).count
            )
        return self._relevant_counts_cache[rel]

    def get_retrieved_counts(self, depth: int | None) -> IntArray:
        return self.retrieved if depth is None else np.minimum(self.retrieved, depth)

    @cached_property
    def without_unjudged(self) -> JudgedRankings:
        """These rankings with unjudged documents removed and ranks renumbered."""
        judged, by_language = self.get_relevant_hits(0), self.by_language
        if len(by_language.rank):
            is_judged = np.zeros(len(by_language.rank), dtype=bool)
            is_judged[
                compute_segment_starts(by_language.count)[judged.ranking] + judged.rank - 1
            ] = True
            by_language = by_language.filter_by_mask(is_judged).renumber_ranks()
        return replace(
            self, retrieved=judged.count, pooled=judged.renumber_ranks(), by_language=by_language
        )
