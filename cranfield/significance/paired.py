"""Two-sided paired tests on per-topic differences, with a row per pair of runs."""

# scipy.special takes 0.2 s to import, and intervals and the randomization test do not need it.
__lazy_modules__ = ["scipy.special"]

from functools import lru_cache

import numpy as np
from scipy.special import bdtr, ndtr, stdtr

from cranfield.significance.scores import Float64Array

# The topic counts up to which scipy.stats.wilcoxon is exact, without and with ties or zeros.
MAX_EXACT_TOPICS_WITHOUT_TIES = 50
MAX_EXACT_TOPICS_WITH_TIES = 13


def run_t_test(differences: Float64Array) -> Float64Array:

    topic_count = differences.shape[1]
    # t is undefined at zero variance. Use the probability that all signs agree, so p is never 0.
    p = np.where(differences[:, 0] == 0, 1.0, 0.5 ** (topic_count - 1))
    has_variance = np.ptp(differences, axis=1) > 0
    if has_variance.any():
        t = (
            differences[has_variance].mean(axis=1)
            / differences[has_variance].std(axis=1, ddof=1)
            * np.sqrt(topic_count)
        )
        p[has_variance] = 2 * stdtr(topic_count - 1, -np.abs(t))
    return p


def run_sign_test(differences: Float64Array) -> Float64Array:

    wins, losses = (differences > 0).sum(axis=1), (differences < 0).sum(axis=1)
    return np.minimum(1.0, 2 * bdtr(np.minimum(wins, losses), wins + losses, 0.5))


def run_wilcoxon_test(differences: Float64Array) -> Float64Array:
    """Return p-values of the signed-rank test. Topics with a zero difference are dropped."""

    topic_count = differences.shape[1]
    differences = np.take_along_axis(differences, np.abs(differences).argsort(axis=1), axis=1)
    ranks, is_tied = _compute_midranks(np.abs(differences))
    positive, total = (ranks * (differences > 0)).sum(axis=1), ranks.sum(axis=1)
    statistic = np.minimum(positive, total - positive)
    standard_deviation = np.sqrt((ranks**2).sum(axis=1) / 4)
    p = 2 * ndtr((statistic - total / 2) / np.where(standard_deviation > 0, standard_deviation, 1))
    for pair in np.flatnonzero(
        topic_count <= np.where(is_tied, MAX_EXACT_TOPICS_WITH_TIES, MAX_EXACT_TOPICS_WITHOUT_TIES)
    ):
        # Midranks are multiples of 0.5, so doubling makes them integers.
        doubled_ranks = tuple((2 * ranks[pair]).astype(int).tolist())
        p[pair] = 2 * _compute_rank_sum_cdf(doubled_ranks)[int(2 * statistic[pair])]
    return np.minimum(p, 1.0)


def _compute_midranks(magnitudes: Float64Array) -> tuple[Float64Array, np.ndarray]:
    """Return the midranks of sorted rows (0 for zeros), and which rows have a tie or a zero."""
    indexes = np.arange(magnitudes.shape[1])
    starts = np.diff(magnitudes, axis=1, prepend=-1) > 0
    ends = np.diff(magnitudes, axis=1, append=np.inf) > 0
    first = np.maximum.accumulate(np.where(starts, indexes, 0), axis=1)
    last = np.minimum.accumulate(np.where(ends, indexes, len(indexes))[:, ::-1], axis=1)[:, ::-1]
    zero_counts = (magnitudes == 0).sum(axis=1)
    ranks = np.where(magnitudes > 0, (first + last) / 2 + 1 - zero_counts[:, None], 0)
    return ranks, (zero_counts > 0) | ~starts.all(axis=1)


@lru_cache(maxsize=256)
def _compute_rank_sum_cdf(ranks: tuple[int, ...]) -> Float64Array:
    """Return the CDF of a sum that includes each of `ranks` with probability 0.5."""
    probabilities = np.zeros(sum(ranks) + 1)
    probabilities[0] = 1
    for rank in ranks:
        probabilities[rank:] += probabilities[: len(probabilities) - rank].copy()
        probabilities /= 2
    return probabilities.cumsum()
