"""Inter-assessor agreement statistics.

An undefined statistic is NaN, never 0: for example when no document is shared, or when every
assessor always gives the same grade, so that the expected agreement is 1.
"""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import combinations
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

Matrix = NDArray[np.float64]


class Ratings:
    """A grade matrix with a row per document and a column per assessor. NaN or None is no grade.

    `counts` is the number of documents that each row represents. `scale` adds unused grades to the
    confusion matrix, and so to the steps that weighted kappa counts.
    """

    def __init__(
        self, rows: ArrayLike, counts: ArrayLike | None = None, scale: ArrayLike = ()
    ) -> None:
        self.rows = np.asarray(rows, float)
        if self.rows.ndim != 2 or self.rows.shape[1] < 2:
            raise ValueError(
                "rows must have a row per document and two or more assessors' grades in each, "
                f"got shape {self.rows.shape}."
            )
        self.counts = np.ones(len(self.rows)) if counts is None else np.asarray(counts, float)
        self.scale = scale
        self._has_grade = ~np.isnan(self.rows)
        self._assessor_counts = self._has_grade.sum(axis=1)
        self._is_shared = self._assessor_counts > 1
        self._is_complete = self._assessor_counts == self.rows.shape[1]
        self.grades = np.union1d(self.rows[self._has_grade & self._is_shared[:, None]], scale)
        self._grade_indexes = np.searchsorted(self.grades, self.rows)

    @classmethod
    def from_qrels(cls, qrels: Sequence[pl.DataFrame], scale: ArrayLike = ()) -> Ratings:
        """Build ratings from one (topic, document, grade) frame per assessor.

        A negative grade counts as unjudged.
        """
        key_columns = ["topic", "document"]
        table = pl.DataFrame(schema=dict.fromkeys(key_columns, pl.String))
        for assessor_index, judgments in enumerate(qrels):
            graded = judgments.filter(pl.col("grade") >= 0)
            column = graded.select(
                pl.col(key_columns).cast(pl.String), pl.col("grade").alias(str(assessor_index))
            )
            table = table.join(column, on=key_columns, how="full", coalesce=True)
        row_counts = (
            table.drop(key_columns).group_by(pl.all()).len().sort(pl.all()).cast(pl.Float64)
        )
        return cls(row_counts.drop("len").to_numpy(), row_counts["len"].to_numpy(), scale)

    def confusion_matrix(self) -> NDArray[np.int64]:
        """Return document counts by the first assessor's grade (row) and the second's (column)."""
        if self.rows.shape[1] != 2:
            raise ValueError("A confusion matrix and Cohen's kappa compare exactly two assessors.")
        return self._cross_tabulate(0, 1, self.counts).astype(np.int64)

    def cohen_kappa(self, weights: Literal["linear", "quadratic"] | None = None) -> float:
        """Return Cohen's kappa of two assessors, with chance from each one's grade distribution.

        With `weights`, a disagreement costs its number of steps along `grades`, or their square.
        """
        steps = _compute_pairwise_distances(np.arange(len(self.grades), dtype=float))
        cost = {None: np.sign(steps), "linear": steps, "quadratic": steps**2}[weights]
        return _compute_chance_corrected_agreement(self.confusion_matrix().astype(float), cost)

    def fleiss_kappa(self) -> float:
        """Return Fleiss' kappa over the documents that all assessors judged."""
        return _compute_chance_corrected_agreement(
            self._compute_coincidences(self._is_complete), 1 - np.eye(len(self.grades))
        )

    def krippendorff_alpha(
        self, level: Literal["nominal", "ordinal", "interval"] = "nominal"
    ) -> float:
        """Return Krippendorff's alpha over the documents that at least two assessors judged.

        `level` sets the distance between two grades: 1 (nominal), the number of judgments that rank
        between them (ordinal), or their numeric difference (interval).
        """
        totals = self._shared_coincidences.sum(axis=0)
        distance = {
            "nominal": 1 - np.eye(len(totals)),
            "ordinal": _compute_pairwise_distances(totals.cumsum() - totals / 2) ** 2,
            "interval": _compute_pairwise_distances(self.grades) ** 2,
        }[level]
        # Alpha's chance pairs are drawn without replacement.
        return _compute_chance_corrected_agreement(
            self._shared_coincidences, distance, removed_count=1
        )

    def raw_agreement(self) -> float:
        """Return the fraction of the documents judged by all assessors whose grades are equal."""
        unanimous = (self.rows == self.rows[:, :1]).all(axis=1)
        return _divide_or_nan(self.counts @ unanimous, self.counts @ self._is_complete)

    def overlap(self, relevance_level: int = 1) -> float:
        """Return the size of the intersection of the assessors' relevant sets over their union.

        Only documents that all assessors judged count: an unjudged one is not non-relevant.
        """
        relevant = (self.rows >= relevance_level) & self._is_complete[:, None]
        return _divide_or_nan(
            self.counts @ relevant.all(axis=1), self.counts @ relevant.any(axis=1)
        )

    def binary(self, relevance_level: int = 1) -> Ratings:
        """Return the ratings with grades >= `relevance_level` as 1 and the others as 0."""
        return Ratings(np.where(self._has_grade, self.rows >= relevance_level, np.nan), self.counts)

    def summary(self, relevance_level: int = 1) -> dict[str, float]:
        """Return every statistic by name. Cohen's kappa is averaged over pairs of assessors."""
        pairs = [
            Ratings(self.rows[:, pair], self.counts, self.scale)
            for pair in combinations(range(self.rows.shape[1]), 2)
            if self._has_grade[:, pair].all(axis=1).any()
        ]

        def average_over_pairs(statistic: Callable[[Ratings], float]) -> float:
            return _divide_or_nan(sum(map(statistic, pairs)), len(pairs))

        return {
            "judged_by_all": int(self.counts @ self._is_complete),
            "judged_by_several": int(self.counts @ self._is_shared),
            "raw_agreement": self.raw_agreement(),
            "overlap": self.overlap(relevance_level),
            "cohen_kappa": average_over_pairs(Ratings.cohen_kappa),
            "cohen_kappa_linear": average_over_pairs(lambda pair: pair.cohen_kappa("linear")),
            "cohen_kappa_quadratic": average_over_pairs(lambda pair: pair.cohen_kappa("quadratic")),
            "cohen_kappa_binary": average_over_pairs(
                lambda pair: pair.binary(relevance_level).cohen_kappa()
            ),
            "fleiss_kappa": self.fleiss_kappa(),
            "krippendorff_alpha": self.krippendorff_alpha(),
            "krippendorff_alpha_ordinal": self.krippendorff_alpha("ordinal"),
            "krippendorff_alpha_interval": self.krippendorff_alpha("interval"),
        }

    @cached_property
    def _shared_coincidences(self) -> Matrix:
        return self._compute_coincidences(self._is_shared)

    def _compute_coincidences(self, row_mask: NDArray[np.bool_]) -> Matrix:
        """Return the coincidence matrix of the rows in `row_mask`.

        A document with m judgments adds m in total, divided among its m(m - 1) ordered pairs.
        """
        weights = self.counts * row_mask / np.maximum(self._assessor_counts - 1, 1)
        half = np.zeros((len(self.grades),) * 2)
        for first, second in combinations(range(self.rows.shape[1]), 2):
            half += self._cross_tabulate(first, second, weights)
        return half + half.T

    def _cross_tabulate(self, first: int, second: int, weights: Matrix) -> Matrix:
        has_both_grades, grade_count = (
            self._has_grade[:, first] & self._has_grade[:, second],
            len(self.grades),
        )
        cells = (
            self._grade_indexes[has_both_grades, first] * grade_count
            + self._grade_indexes[has_both_grades, second]
        )
        return (
            np.bincount(cells, weights[has_both_grades], grade_count**2)
            .reshape(grade_count, grade_count)
            .astype(float)
        )


def _compute_chance_corrected_agreement(
    pairs: Matrix, cost: Matrix, removed_count: int = 0
) -> float:
    """Return 1 - observed cost / expected cost for the contingency table `pairs`.

    `removed_count` is 1 if chance pairs are sampled without replacement, and otherwise 0.
    """
    expected_cost = pairs.sum(axis=1) @ cost @ pairs.sum(axis=0)
    return 1 - _divide_or_nan(
        (cost * pairs).sum() * (pairs.sum() - removed_count), float(expected_cost)
    )


def _compute_pairwise_distances(positions: Matrix) -> Matrix:
    return np.abs(positions[:, None] - positions)


def compute_nominal_agreement(cells: Mapping[tuple[int, int], int]) -> dict[str, float]:
    """Return the statistics that only test two assessors' grades for equality.

    `cells` counts each pair of grades. Unlike `Ratings`, this needs no matrix of all grades.
    """
    first_totals, second_totals = Counter[int](), Counter[int]()
    for (first, second), count in cells.items():
        first_totals[first] += count
        second_totals[second] += count
    size = first_totals.total()
    unequal_count = sum(count for (first, second), count in cells.items() if first != second)
    # The numbers of unequal pairs among all pairs of grades: one from each assessor, and any two.
    crossed_count = size**2 - sum(count * second_totals[key] for key, count in first_totals.items())
    pooled_count = 4 * size**2 - sum(count**2 for count in (first_totals + second_totals).values())
    return {
        "judged_by_all": size,
        "raw_agreement": _divide_or_nan(size - unequal_count, size),
        "cohen_kappa": 1 - _divide_or_nan(unequal_count * size, crossed_count),
        "fleiss_kappa": 1 - _divide_or_nan(unequal_count * 4 * size, pooled_count),
        "krippendorff_alpha": 1 - _divide_or_nan(unequal_count * (4 * size - 2), pooled_count),
    }


def _divide_or_nan(numerator: float, denominator: float) -> float:
    return float(numerator / denominator) if denominator else math.nan
