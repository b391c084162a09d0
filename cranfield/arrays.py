"""NumPy array type aliases, and operations on arrays divided into consecutive segments."""

from typing import Any

import numpy as np

type IntArray = np.ndarray[Any, np.dtype[np.integer[Any]]]
type FloatArray = np.ndarray[Any, np.dtype[np.floating[Any]]]
type BoolArray = np.ndarray[Any, np.dtype[np.bool_]]
type NumericArray = np.ndarray[Any, np.dtype[Any]]


def compute_segment_starts(sizes: IntArray) -> IntArray:
    """Return the start index of each consecutive segment, given the segments' `sizes`."""
    return np.cumsum(sizes) - sizes


def compute_segment_positions(sizes: IntArray) -> IntArray:
    """Return each element's 1-based position in its segment: sizes [2, 1] give [1, 2, 1]."""
    positions = np.arange(1, sizes.sum() + 1)
    positions -= np.repeat(compute_segment_starts(sizes), sizes)
    return positions


def divide_or_zero(numerator: NumericArray, denominator: NumericArray | float) -> FloatArray:
    """Return `numerator / denominator`, or 0 where `denominator` is 0, as trec_eval does."""
    return np.divide(
        numerator, denominator, out=np.zeros(numerator.shape), where=np.not_equal(denominator, 0)
    )
