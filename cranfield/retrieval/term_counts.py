"""Conversion of texts to a sparse matrix of term frequencies.

A collection repeats the same few words, so each distinct raw token is tokenized once. Each
occurrence is then replaced with its terms by array operations.
"""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate, chain, count, islice

import numpy as np

from cranfield.arrays import IntArray, compute_segment_positions
from cranfield.retrieval.count_matrix import CountMatrix
from cranfield.retrieval.indexing_units import MULTIWORD_UNITS, Indexing
from cranfield.tokenizer import split_raw_tokens

# The raw token cache is cleared above this size. In Chinese, raw tokens are whole clauses that
# seldom recur.
MAX_CACHE_BYTES = 20_000_000


class _RaggedArray:
    """Rows of column indexes, which may repeat. Row i is `columns[ends[i] : ends[i + 1]]`."""

    def __init__(self) -> None:
        self.columns, self.ends = array("i"), array("i", [0])

    def extend(self, rows: Sequence[Sequence[object]], column_indexes: Iterable[int]) -> None:
        self.ends.extend(accumulate(map(len, rows), initial=self.ends.pop()))
        self.columns.frombytes(np.fromiter(column_indexes, np.intc).tobytes())

    def get_arrays(self) -> tuple[IntArray, IntArray]:
        """Return views of `columns` and `ends`. `extend` fails while either is referenced."""
        return np.frombuffer(self.columns, np.intc), np.frombuffer(self.ends, np.intc)

    def concatenate_rows(self, selections: _RaggedArray) -> tuple[IntArray, IntArray]:
        """Return the arrays of `selections`, with each index replaced by that row of this array."""
        (columns, ends), (rows, selection_ends) = self.get_arrays(), selections.get_arrays()
        sizes = ends[rows + 1] - (starts := ends[rows])
        positions = np.repeat(starts - 1, sizes) + compute_segment_positions(sizes)
        return columns[positions], np.append(0, np.cumsum(sizes))[selection_ends]


class TermCounter:
    def __init__(self, indexing: Indexing) -> None:
        self.indexing = indexing
        self.terms: dict[str, int] = defaultdict(count().__next__)
        self._clear_cache()

    def _clear_cache(self) -> None:
        self._token_indexes: dict[bytes, int] = defaultdict(count().__next__)
        self._token_terms = _RaggedArray()
        self._cached_bytes = 0

    def count(self, texts: Sequence[str]) -> CountMatrix:
        """Return a count matrix with a row per text and a column per term in `self.terms`."""
        if self.indexing.units in MULTIWORD_UNITS:
            rows = _RaggedArray()
            self._tokenize(texts, rows)
            return CountMatrix.from_occurrences(*rows.get_arrays())
        if self._cached_bytes > MAX_CACHE_BYTES:
            self._clear_cache()
        cached_count, rows = len(self._token_indexes), _RaggedArray()
        raw_tokens = list(map(split_raw_tokens, texts))
        rows.extend(
            raw_tokens, map(self._token_indexes.__getitem__, chain.from_iterable(raw_tokens))
        )
        new_tokens = list(
            islice(reversed(self._token_indexes), len(self._token_indexes) - cached_count)
        )
        self._cached_bytes += sum(map(len, new_tokens))
        self._tokenize([token.decode() for token in reversed(new_tokens)], self._token_terms)
        return CountMatrix.from_occurrences(*self._token_terms.concatenate_rows(rows))

    def _tokenize(self, texts: Sequence[str], rows: _RaggedArray) -> None:
        terms = self.indexing.terms(texts)
        rows.extend(terms, map(self.terms.__getitem__, chain.from_iterable(terms)))
