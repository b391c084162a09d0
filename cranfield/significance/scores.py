"""Validation of score matrices, and per-topic differences."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Float64Array = NDArray[np.float64]
RowIndexes = NDArray[np.intp]

# As doubles, 0.3 - 0.2 is not 0.1 - 0. Differences that agree to this many decimals are ties.
TIE_DECIMALS = 12


def coerce_score_matrix(values: ArrayLike) -> Float64Array:
    scores = np.asarray(values, dtype=np.float64)
    if scores.ndim != 2 or (len(scores) and not scores.shape[1]):
        raise ValueError(
            "values must have a row for each run and a column for each topic, "
            f"got shape {scores.shape}."
        )
    if not np.isfinite(scores).all():
        raise ValueError("Every score must be a finite number. A topic that a run lacks scores 0.")
    return scores


def compute_differences(a: ArrayLike, b: ArrayLike) -> Float64Array:
    return (np.asarray(a, np.float64) - np.asarray(b, np.float64)).round(TIE_DECIMALS)
