"""Confidence intervals, effect sizes and rank correlation."""

import numpy as np
from numpy.typing import ArrayLike

from cranfield.significance.resampling import SEED, compute_bootstrap_means
from cranfield.significance.scores import Float64Array, coerce_score_matrix, compute_differences

BOOTSTRAP_RESAMPLES = 2_000


def compute_bootstrap_intervals(
    values: ArrayLike, *, level: float = 0.95, trials: int = BOOTSTRAP_RESAMPLES, seed: int = SEED
) -> tuple[Float64Array, Float64Array]:
    """Return the lower and upper bounds of each run's percentile bootstrap interval of the mean.

    With one topic, both bounds equal the score and carry no information about other topics.
    """
    scores = coerce_score_matrix(values)
    if not len(scores):
        return np.empty(0), np.empty(0)
    means = compute_bootstrap_means(scores, trials, seed)
    means.sort(axis=1)
    tail_count = int(trials * (1 - level) / 2)
    lowest, highest = scores.min(axis=1), scores.max(axis=1)
    return means[:, tail_count].clip(lowest, highest), means[:, -1 - tail_count].clip(
        lowest, highest
    )


def compute_effect_size(a: ArrayLike, b: ArrayLike) -> float | None:
    """Return the mean of `a - b` over its standard deviation; None if it is a nonzero constant."""
    differences = compute_differences(a, b)
    if np.ptp(differences) == 0:
        return None if differences.any() else 0.0
    return float(differences.mean() / differences.std(ddof=1))


def count_wins_ties_losses(a: ArrayLike, b: ArrayLike) -> tuple[int, int, int]:
    """Return the numbers of topics on which `a` scores above, equal to and below `b`."""
    differences = compute_differences(a, b)
    return int((differences > 0).sum()), int((differences == 0).sum()), int((differences < 0).sum())


def compute_kendall_tau(a: ArrayLike, b: ArrayLike) -> float | None:
    """Return tau-b between two score lists of the same runs; None if either is all ties."""
    score_lists = np.array([a, b], dtype=np.float64)
    first, second = (
        np.sign(compute_differences(scores[:, None], scores)) for scores in score_lists
    )
    untied_pair_product = float(np.count_nonzero(first)) * np.count_nonzero(second)
    return (
        float((first * second).sum() / np.sqrt(untied_pair_product))
        if untied_pair_product
        else None
    )
