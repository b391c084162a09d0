"""Pairwise tests of many runs, with correction for multiple comparisons."""

from dataclasses import dataclass
from math import ceil

import numpy as np
from numpy.typing import ArrayLike

from cranfield.significance.paired import run_sign_test, run_t_test, run_wilcoxon_test
from cranfield.significance.resampling import (
    CELLS_PER_BATCH,
    SEED,
    TRIALS,
    is_exhaustive,
    run_randomization_test,
)
from cranfield.significance.scores import (
    Float64Array,
    RowIndexes,
    coerce_score_matrix,
    compute_differences,
)
from cranfield.significance.tukey import TukeyHSD

ALPHA = 0.05
PAIRED_TESTS = {"t": run_t_test, "wilcoxon": run_wilcoxon_test, "sign": run_sign_test}
TESTS = (*PAIRED_TESTS, "randomization", "tukey")
CORRECTIONS = ("holm", "none")


@dataclass(frozen=True)
class Comparison:
    """Row `a[i]` against row `b[i]` has the two-sided p-value `p[i]`."""

    a: RowIndexes
    b: RowIndexes
    p: Float64Array
    # Tukey's test already controls the family-wise error, so its correction is "none".
    correction: str
    # None unless the test drew random trials.
    trials: int | None


def apply_holm_correction(p: ArrayLike) -> Float64Array:
    """Return `p` adjusted by Holm's step-down method, which controls the family-wise error."""
    raw = np.asarray(p, dtype=np.float64)
    order = raw.argsort()
    corrected = np.empty_like(raw)
    corrected[order] = np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1))
    return np.minimum(corrected, 1.0)


def select_row_pairs(run_count: int, against: int | None) -> tuple[RowIndexes, RowIndexes]:
    """Return every pair of rows, or the row `against` with each other row."""
    if against is None:
        a, b = np.triu_indices(run_count, 1)
        return a, b
    b = np.delete(np.arange(run_count), against)
    return np.full_like(b, against), b


def compare(
    values: ArrayLike,
    test: str = "t",
    *,
    correction: str = "holm",
    against: int | None = None,
    trials: int = TRIALS,
    seed: int = SEED,
) -> Comparison:
    """Test every pair of rows of `values`, or the row `against` with each other row."""
    if test not in TESTS or correction not in CORRECTIONS:
        raise ValueError(
            f"test must be one of {TESTS} and correction one of {CORRECTIONS}, "
            f"got {test!r} and {correction!r}."
        )
    scores = coerce_score_matrix(values)
    run_count, topic_count = scores.shape
    a, b = select_row_pairs(run_count, against)
    sampled_trials = None
    if not len(a):
        p = np.empty(0)
    elif test == "tukey":
        p, correction = TukeyHSD(scores).compute_p_values(a, b), "none"
    elif test == "randomization":
        p = run_randomization_test(scores, a, b, trials, seed)
        sampled_trials = None if is_exhaustive(topic_count, trials) else trials
    else:
        batches = np.array_split(
            np.arange(len(a)), min(len(a), ceil(len(a) * topic_count / CELLS_PER_BATCH))
        )
        differences = (compute_differences(scores[a[batch]], scores[b[batch]]) for batch in batches)
        p = np.concatenate([PAIRED_TESTS[test](batch) for batch in differences])
    return Comparison(
        a, b, apply_holm_correction(p) if correction == "holm" else p, correction, sampled_trials
    )


def compare_against_best(values: ArrayLike, best_row: int, test: str = "t") -> Float64Array:
    """Return each row's Holm-corrected p-value against `best_row`, and 1 for that row."""
    comparison = compare(values, test, against=best_row)
    p = np.ones(len(comparison.b) + 1)
    p[comparison.b] = comparison.p
    return p
