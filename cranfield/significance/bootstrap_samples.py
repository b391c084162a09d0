"""Intervals and tests from each run's scores on shared bootstrap samples of the items.

They apply to any measure, including one that is no mean of per-item scores.
"""

__lazy_modules__ = ["scipy.special"]

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from cranfield.significance.multiple_comparisons import (
    Comparison,
    apply_holm_correction,
    select_row_pairs,
)
from cranfield.significance.scores import TIE_DECIMALS, Float64Array


@dataclass(frozen=True)
class BootstrapScores:
    # Each run's score on all items.
    observed: Float64Array
    # A row per run and a column per sample.
    samples: Float64Array
    item_count: int

    def compute_intervals(self) -> tuple[Float64Array, Float64Array]:
        """Return the lower and upper bounds of each run's 95% percentile interval."""
        low, high = np.quantile(self.samples, [0.025, 0.975], axis=1)
        return low, high

    def compare_runs(self, *, correction: str = "holm", against: int | None = None) -> Comparison:
        """Test every pair of runs, or the row `against` with each other row.

        The statistic is the observed difference over its bootstrap standard error, with Student's
        distribution. For a mean, it converges to the paired t-test. Counting samples instead
        would give no p below 1 / sample count, and so none below 0.05 after correction.
        """
        a, b = select_row_pairs(len(self.observed), against)
        p = np.ones(len(a))
        if len(a) and self.item_count > 1:
            covariance = np.cov(self.samples) * self.item_count / (self.item_count - 1)
            variances = (covariance[a, a] + covariance[b, b] - 2 * covariance[a, b]).clip(0)
            differences = np.abs(self.observed[a] - self.observed[b]).round(TIE_DECIMALS)
            with np.errstate(divide="ignore", invalid="ignore"):
                p = 2 * stdtr(self.item_count - 1, -differences / np.sqrt(variances))
            # No paired test can be surer than when all items favour one run.
            p = np.where(
                differences == 0, 1.0, np.maximum(p, 0.5 ** min(self.item_count - 1, 1000))
            )
        corrected = apply_holm_correction(p) if correction == "holm" else p
        return Comparison(a, b, corrected, correction, self.samples.shape[1])
