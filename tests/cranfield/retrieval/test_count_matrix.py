import numpy as np
import pytest
from scipy import sparse

from cranfield.retrieval import count_matrix
from cranfield.retrieval.count_matrix import CountMatrix


@pytest.mark.parametrize("entries_per_batch", [1, 7, 10_000])
@pytest.mark.parametrize("seed", range(10))
def test_counts_and_transpose_equal_scipy(monkeypatch, entries_per_batch, seed):
    monkeypatch.setattr(count_matrix, "ENTRIES_PER_BATCH", entries_per_batch)
    rng = np.random.default_rng(seed)
    row_count, column_count = rng.integers(1, 30, 2)
    # About half of the rows are empty, and seed 0 has no entries at all.
    row_sizes = rng.integers(0, 5 * seed + 1, row_count) * rng.integers(0, 2, row_count)
    indptr = np.append(0, np.cumsum(row_sizes))
    columns = rng.integers(0, column_count, indptr[-1], dtype=np.intc)
    expected = sparse.csr_array(
        (np.ones(len(columns)), columns.copy(), indptr.copy()), (row_count, column_count)
    )
    expected.sum_duplicates()

    matrix = CountMatrix.from_occurrences(columns, indptr)

    assert np.array_equal(matrix.to_scipy(column_count).toarray(), expected.toarray())
    assert np.array_equal(matrix.compute_row_sums(), row_sizes)
    transpose, expected_transpose = matrix.transpose(column_count), expected.tocsc()
    for name in CountMatrix._fields:
        assert np.array_equal(getattr(transpose, name), getattr(expected_transpose, name))
