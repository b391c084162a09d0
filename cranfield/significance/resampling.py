"""Seeded resampling of topics. Runs share the samples, so adding a run changes no other's."""

from collections.abc import Iterator

import numpy as np

from cranfield.significance.scores import TIE_DECIMALS, Float64Array, RowIndexes

SEED = 0
TRIALS = 10_000
# Trials are sampled in batches of this many cells, to bound memory for any topic count.
CELLS_PER_BATCH = 2**18
MAX_TRIALS_PER_BATCH = 2_000
# With fewer trials than this as extreme as the observed one, the Chernoff bound is also tried.
MIN_EXTREME_TRIALS = 3
SIGNS: Float64Array = np.array([1.0, -1.0])


def iterate_trial_batches(trials: int, topic_count: int) -> Iterator[range]:
    step = max(1, min(MAX_TRIALS_PER_BATCH, CELLS_PER_BATCH // topic_count))
    return (range(start, min(start + step, trials)) for start in range(0, trials, step))


def is_exhaustive(topic_count: int, trials: int) -> bool:
    """Return whether `trials` covers all sign assignments. By symmetry, half of them suffice."""
    return 2 ** (topic_count - 1) <= trials


def _generate_sign_flips(topic_count: int, trials: int, seed: int) -> Iterator[Float64Array]:
    """Yield blocks of -1 and 1, with a row per topic and a column per trial."""
    if is_exhaustive(topic_count, trials):
        for block in iterate_trial_batches(2 ** (topic_count - 1), topic_count):
            yield SIGNS[np.array(block) >> np.arange(topic_count)[:, None] & 1]
    else:
        rng = np.random.default_rng(seed)
        for block in iterate_trial_batches(trials, topic_count):
            yield SIGNS[rng.integers(0, 2, (topic_count, len(block)), dtype=np.int8)]


def run_randomization_test(
    values: Float64Array, a: RowIndexes, b: RowIndexes, trials: int, seed: int
) -> Float64Array:
    """Return the paired randomization test's p-value for each pair of rows (`a[i]`, `b[i]`)."""
    topic_count = values.shape[1]
    tolerance = 10.0**-TIE_DECIMALS * topic_count * max(1.0, np.abs(values).max())
    totals = values.sum(axis=1)
    observed = np.abs(totals[a] - totals[b]) - tolerance
    extreme_counts = np.zeros(len(a))
    for signs in _generate_sign_flips(topic_count, trials, seed):
        # The statistic is linear, so one product per run is reused for all of its pairs.
        sums = values @ signs
        # 32 pairs fit in the CPU cache.
        for start in range(0, len(a), 32):
            pair_slice = slice(start, start + 32)
            differences = sums[a[pair_slice]]
            differences -= sums[b[pair_slice]]
            is_extreme = np.abs(differences, out=differences) >= observed[pair_slice, None]
            extreme_counts[pair_slice] += np.bitwise_count(np.packbits(is_extreme, axis=1)).sum(
                axis=1
            )
    if is_exhaustive(topic_count, trials):
        return extreme_counts / 2 ** (topic_count - 1)
    # The observed assignment counts as a trial, so that p is never 0.
    p = (extreme_counts + 1) / (trials + 1)
    # A sampled p is at least 1 / trials, or 0.495 after correction for 4,950 pairs.
    rare_pairs = np.flatnonzero((extreme_counts < MIN_EXTREME_TRIALS) & (observed > 0))
    for block in iterate_trial_batches(len(rare_pairs), topic_count):
        pairs = rare_pairs[block.start : block.stop]
        p[pairs] = np.minimum(
            p[pairs], _compute_chernoff_bound(values[a[pairs]] - values[b[pairs]])
        )
    return p


def _compute_chernoff_bound(differences: Float64Array) -> Float64Array:
    """Return the Chernoff bound on the exact p-value of each row of `differences`."""
    magnitudes, observed = np.abs(differences), np.abs(differences.sum(axis=1))
    # Any tilt gives a valid bound, and a few Newton steps approach the tightest.
    tilt = np.zeros(len(differences))
    for _ in range(6):
        tilted_means = magnitudes * np.tanh(magnitudes * tilt[:, None])
        tilted_variance = (magnitudes**2 - tilted_means**2).sum(axis=1)
        tilt += (observed - tilted_means.sum(axis=1)) / np.maximum(tilted_variance, 1e-300)
    tilted = magnitudes * tilt[:, None]
    exponent = (tilted + np.log1p(np.exp(-2 * tilted)) - np.log(2)).sum(axis=1) - tilt * observed
    return 2 * np.exp(exponent.clip(-700, 0))


def compute_bootstrap_means(values: Float64Array, trials: int, seed: int) -> Float64Array:
    """Return each run's mean over topics sampled with replacement, with a column per trial."""
    topic_count = values.shape[1]
    rng = np.random.default_rng(seed)
    means = np.empty((len(values), trials))
    for block in iterate_trial_batches(trials, topic_count):
        samples = rng.integers(0, topic_count, (len(block), topic_count))
        samples += np.arange(len(block))[:, None] * topic_count
        sample_counts = np.bincount(samples.ravel(), minlength=samples.size).reshape(samples.shape)
        means[:, block.start : block.stop] = values @ (sample_counts.T / topic_count)
    return means
