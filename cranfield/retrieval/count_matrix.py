"""Sparse count matrices in NumPy. Importing SciPy takes longer than indexing a small collection."""

__lazy_modules__ = ["scipy.sparse"]

from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from cranfield.arrays import IntArray, NumericArray, compute_segment_starts

# Transposing handles about this many entries at a time, which bounds its temporary arrays.
ENTRIES_PER_BATCH = 250_000
LOW_32_BITS = 2**32 - 1


class CountMatrix(NamedTuple):
    """A matrix in compressed sparse row form, with SciPy's names for its arrays."""

    data: NumericArray
    indices: IntArray
    indptr: IntArray

    @classmethod
    def from_occurrences(cls, columns: IntArray, indptr: IntArray) -> Self:
        """Count the repeats within each row's segment of `columns`."""
        row_keys = np.arange(len(indptr)) << 32
        keys = np.repeat(row_keys[:-1], np.diff(indptr)) | columns
        keys.sort()
        starts = _find_run_starts(keys)
        counts, keys = np.diff(starts, append=len(keys)), keys[starts]
        return cls(counts, (keys & LOW_32_BITS).astype(np.intc), np.searchsorted(keys, row_keys))

    def compute_row_sums(self) -> IntArray:
        return np.diff(np.append(0, np.cumsum(self.data))[self.indptr])

    def transpose(self, column_count: int) -> CountMatrix:
        """Return the transpose. Each of its rows has ascending indices."""
        index_type = np.int32 if len(self.data) < 2**31 else np.int64
        column_sizes = np.zeros(column_count, np.int64)
        np.add.at(column_sizes, self.indices, 1)
        next_positions = compute_segment_starts(column_sizes)
        result = CountMatrix(
            np.empty_like(self.data),
            np.empty(len(self.data), index_type),
            np.append(next_positions, len(self.data)).astype(index_type),
        )
        first_rows = np.searchsorted(self.indptr, range(0, len(self.data), ENTRIES_PER_BATCH))
        for first_row, end_row in pairwise([*first_rows, len(self.indptr) - 1]):
            indptr = self.indptr[first_row : end_row + 1]
            entries = slice(indptr[0], indptr[-1])
            # Sorting (column, position) keys is faster than a stable argsort of the columns.
            keys = self.indices[entries].astype(np.int64) << 32 | np.arange(indptr[-1] - indptr[0])
            keys.sort()
            columns, order = keys >> 32, keys & LOW_32_BITS
            starts = _find_run_starts(columns)
            sizes, columns = np.diff(starts, append=len(keys)), columns[starts]
            positions = np.repeat(next_positions[columns] - starts, sizes) + np.arange(len(keys))
            next_positions[columns] += sizes
            rows = np.repeat(np.arange(first_row, end_row, dtype=index_type), np.diff(indptr))
            result.data[positions] = self.data[entries][order]
            result.indices[positions] = rows[order]
        return result

    def to_scipy(self, column_count: int) -> csr_array:
        """Return a SciPy matrix that shares this one's arrays."""
        return csr_array(tuple(self), (len(self.indptr) - 1, column_count))


def _find_run_starts(values: IntArray) -> IntArray:
    """Return the indexes at which the nonnegative `values` differ from their predecessor."""
    return np.flatnonzero(np.diff(values, prepend=-1) != 0)
