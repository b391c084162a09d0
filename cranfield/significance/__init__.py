"""Significance tests on a score matrix with a row per run and a column per topic."""

from cranfield.significance.effect_sizes import (
    compute_bootstrap_intervals,
    compute_effect_size,
    compute_kendall_tau,
    count_wins_ties_losses,
)
from cranfield.significance.multiple_comparisons import (
    ALPHA,
    CORRECTIONS,
    TESTS,
    Comparison,
    apply_holm_correction,
    compare,
    compare_against_best,
)
from cranfield.significance.resampling import SEED, TRIALS
from cranfield.significance.tukey import TukeyHSD

__all__ = [
    "ALPHA",
    "CORRECTIONS",
    "SEED",
    "TESTS",
    "TRIALS",
    "Comparison",
    "TukeyHSD",
    "compare_against_best",
    "compute_bootstrap_intervals",
    "compare",
    "compute_effect_size",
    "apply_holm_correction",
    "compute_kendall_tau",
    "count_wins_ties_losses",
]
