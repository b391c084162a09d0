"""Tukey's honestly significant difference, after an analysis of variance with topics as blocks."""

# scipy.special takes 0.2 s to import, and intervals and the randomization test do not need it.
__lazy_modules__ = ["scipy.special"]

from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtri, ndtr

from cranfield.significance.scores import (
    TIE_DECIMALS,
    Float64Array,
    RowIndexes,
    coerce_score_matrix,
    compute_differences,
)

RANGE_GRID = np.linspace(0, 16, 3201)


class TukeyHSD:
    def __init__(self, values: ArrayLike) -> None:
        scores = coerce_score_matrix(values)
        self.runs, self.topics = scores.shape
        self.means: Float64Array = scores.mean(axis=1)
        residuals = scores - self.means[:, None] - scores.mean(axis=0) + scores.mean()
        self.degrees_of_freedom = (self.runs - 1) * (self.topics - 1)
        # The residual variance is 0 for one run, one topic, or runs that differ by a constant.
        self.has_residual_variance = bool(np.round(residuals, TIE_DECIMALS).any())
        self.mean_square_error = (
            float((residuals**2).sum() / self.degrees_of_freedom)
            if self.has_residual_variance
            else 0.0
        )

    @property
    def standard_error(self) -> float:
        return float(np.sqrt(self.mean_square_error / self.topics))

    def compute_p_values(self, a: RowIndexes, b: RowIndexes) -> Float64Array:
        """Return p-values already adjusted for all pairs. Without residual variance, all are 1."""
        if not self.has_residual_variance:
            return np.ones(len(a))
        q = np.abs(compute_differences(self.means[a], self.means[b])) / self.standard_error
        return compute_studentized_range_tail(q, self.runs, self.degrees_of_freedom)

    def compute_critical_difference(self, alpha: float) -> float | None:
        """Return the smallest difference of means that is significant at `alpha`, or None."""
        if not self.has_residual_variance:
            return None
        return (
            _compute_critical_value(alpha, self.runs, self.degrees_of_freedom) * self.standard_error
        )

    @cached_property
    def order(self) -> RowIndexes:
        return np.argsort(-np.round(self.means, TIE_DECIMALS), kind="stable")

    def find_groups(self, alpha: float) -> list[list[int]]:
        """Return the maximal sets of rows with no significant difference, by descending mean."""
        critical_difference = self.compute_critical_difference(alpha)
        negated_means = -np.round(self.means[self.order], TIE_DECIMALS)
        ends = np.searchsorted(
            negated_means,
            negated_means + (np.inf if critical_difference is None else critical_difference),
            "right",
        )
        starts = np.flatnonzero(np.diff(ends, prepend=0))
        return [self.order[start : ends[start]].tolist() for start in starts]


def compute_studentized_range_tail(
    q: Float64Array, mean_count: int, degrees_of_freedom: int
) -> Float64Array:
    """Approximate scipy.stats.studentized_range.sf to five digits, for many `q` at once.

    SciPy integrates twice for each value. Here the inner integral is tabulated once.
    """
    tail = np.zeros(len(q))
    scales, weights = _compute_error_scales(degrees_of_freedom)
    for start in range(0, len(q), 1024):
        widths = q[start : start + 1024, None] * scales
        logs = np.interp(widths, RANGE_GRID, _compute_log_range_tail(mean_count), right=-np.inf)
        tail[start : start + 1024] = np.exp(logs) @ weights
    return np.where(q > 0, np.clip(tail, np.exp(_compute_log_range_tail(mean_count)[-1]), 1), 1.0)


@lru_cache(maxsize=64)
def _compute_critical_value(alpha: float, mean_count: int, degrees_of_freedom: int) -> float:
    low, high = 0.0, 1e6
    for _ in range(60):
        q = (low + high) / 2
        (tail,) = compute_studentized_range_tail(np.array([q]), mean_count, degrees_of_freedom)
        low, high = (q, high) if tail > alpha else (low, q)
    return high


@lru_cache(maxsize=16)
def _compute_log_range_tail(mean_count: int) -> Float64Array:
    """Return log P(range of `mean_count` standard normals > w) for each w in RANGE_GRID."""

    step = 0.125
    highest = np.arange(-8, 15, step)
    below = ndtr(highest)
    density = (
        mean_count * np.exp(-(highest**2) / 2) / np.sqrt(2 * np.pi) * below ** (mean_count - 1)
    )
    far_below = np.minimum(ndtr(highest - RANGE_GRID[:, None]) / below, 1 - 1e-16)
    any_far_below = -np.expm1((mean_count - 1) * np.log1p(-far_below))
    return np.log(any_far_below @ density * step)


@lru_cache(maxsize=16)
def _compute_error_scales(degrees_of_freedom: int) -> tuple[Float64Array, Float64Array]:
    """Return quadrature nodes and weights for the ratio of estimated to true standard deviation."""

    low, high = np.log(chdtri(degrees_of_freedom, [1 - 1e-14, 1e-14]) / degrees_of_freedom) / 2
    logs = np.linspace(low, high, max(64, int((high - low) / 0.03)))
    weights = np.exp(degrees_of_freedom * (logs - np.expm1(2 * logs) / 2))
    return np.exp(logs), weights / weights.sum()
