"""Reusable hash indexes for looking up document ids.

A Polars join rebuilds its hash table for every run, which costs more than scoring the run.
"""

from collections.abc import Iterable

import numpy as np
import polars as pl

from cranfield.arrays import BoolArray, IntArray, compute_segment_positions
from cranfield.diagnostics import build_input_error
from cranfield.parallel import map_in_threads

MAX_CHUNK_IDS = 2**19


class DocumentIndex:
    """A hash table from 64-bit keys to the row indexes of `documents`."""

    def __init__(self, keys: IntArray, documents: pl.Series) -> None:
        self.rows = np.argsort(keys)
        self.documents = documents.rechunk()[self.rows]
        # The maximum key is appended as a sentinel, which ends every linear probe.
        self.keys = np.append(keys[self.rows], ~np.uint64(0))
        bits = max(len(keys).bit_length() + 2, 16)
        self.shift = np.uint64(64 - bits)
        buckets = self._compute_buckets(self.keys[:-1])
        first_entries = np.flatnonzero(np.diff(buckets, prepend=-1))
        self.bucket_starts = np.full(1 << bits, -1, dtype=np.int32)
        self.bucket_starts[buckets[first_entries]] = first_entries

    def _compute_buckets(self, keys: IntArray) -> IntArray:
        return (keys >> self.shift).view(np.int64)

    def find_documents(self, keys: IntArray, documents: pl.Series) -> tuple[IntArray, IntArray]:
        """Return the ascending indexes of the indexed `documents`, and their rows in the table."""
        entry = self.bucket_starts[self._compute_buckets(keys)]
        query_indexes = np.flatnonzero(entry >= 0)
        entry, keys = entry[query_indexes].astype(np.int64), keys[query_indexes]
        probing = np.flatnonzero(self.keys[entry] < keys)
        while len(probing):
            entry[probing] += 1
            probing = probing[self.keys[entry[probing]] < keys[probing]]
        # Different ids can have the same hash, so compare the ids too.
        while True:
            same_key = np.flatnonzero((self.keys[entry] == keys) & (entry < len(self.rows)))
            query_indexes, entry, keys = query_indexes[same_key], entry[same_key], keys[same_key]
            differs = documents[query_indexes] != self.documents[entry]
            if not differs.any():
                return query_indexes, self.rows[entry]
            entry += differs.to_numpy()


class DocumentIdSet:
    """A set of document ids, for checking many runs against one collection."""

    def __init__(self, ids: pl.Series) -> None:
        self.index = DocumentIndex(ids.hash().to_numpy(), ids)

    def __len__(self) -> int:
        return len(self.index.rows)

    def contains_ids(self, documents: pl.Series) -> BoolArray:
        """Return whether each of `documents` is in the set."""
        is_member = np.zeros(len(documents), dtype=bool)
        is_member[self.index.find_documents(documents.hash().to_numpy(), documents)[0]] = True
        return is_member


def match_id_chunks(documents: pl.Series, id_chunks: Iterable[pl.Series]) -> BoolArray:
    """Return whether each of `documents` is in any of `id_chunks`. Holds one chunk at a time.

    Both sides are sorted by hash, because a hash table of millions of ids misses the CPU's cache.
    """
    documents = documents.rechunk()
    is_member = np.zeros(len(documents), dtype=bool)
    row_mask = np.uint64(2 ** max(len(documents), MAX_CHUNK_IDS).bit_length() - 1)

    def sort_by_hash(ids: pl.Series) -> IntArray:
        """Return sorted keys with a hash in the high bits, and a row index in the low bits."""
        return np.sort((ids.hash().to_numpy() & ~row_mask) | np.arange(len(ids), dtype=np.uint64))

    def match_chunk(ids: pl.Series) -> IntArray:
        id_keys = sort_by_hash(ids)
        buckets = (id_keys >> bucket_shift).view(np.int64)
        starts = bucket_starts[buckets]
        counts = bucket_starts[buckets + 1] - starts
        keys = document_keys[np.repeat(starts - 1, counts) + compute_segment_positions(counts)]
        id_keys = np.repeat(id_keys, counts)
        same_hash = np.flatnonzero((keys ^ id_keys) <= row_mask)
        rows = (keys[same_hash] & row_mask).view(np.int64)
        id_rows = (id_keys[same_hash] & row_mask).view(np.int64)
        # Different ids can have the same hash, so compare the ids too.
        return rows[(documents.gather(rows) == ids.gather(id_rows)).to_numpy()]

    document_keys = sort_by_hash(documents)
    bucket_bits = len(documents).bit_length() + 1
    bucket_shift = np.uint64(64 - bucket_bits)
    bucket_starts = np.bincount(
        (document_keys >> bucket_shift).view(np.int64) + 1, minlength=2**bucket_bits + 1
    ).cumsum(dtype=np.int32)
    bounded_chunks = (
        chunk.slice(start, MAX_CHUNK_IDS).rechunk()
        for chunk in id_chunks
        for start in range(0, len(chunk), MAX_CHUNK_IDS)
    )
    for rows in map_in_threads(match_chunk, bounded_chunks):
        is_member[rows] = True
    return is_member


class DocumentLanguageIndex:
    """The language of each document, from a frame with the columns document and language."""

    def __init__(self, table: pl.DataFrame) -> None:
        table = table.select(pl.col("document", "language").cast(pl.String)).drop_nulls()
        self.names: list[str] = table["language"].unique().sort().to_list()
        self.language_indexes = table["language"].cast(pl.Enum(self.names)).to_physical().to_numpy()
        self.index = DocumentIndex(table["document"].hash().to_numpy(), table["document"])

    def get_language_indexes(self, documents: pl.Series, file: str) -> IntArray:
        """Return each document's language as an index into `names`.

        Raises InputError for `file` if a document has no language.
        """
        matched_indexes, rows = self.index.find_documents(documents.hash().to_numpy(), documents)
        language_indexes = np.full(len(documents), -1)
        language_indexes[matched_indexes] = self.language_indexes[rows]
        if len(unknown := np.flatnonzero(language_indexes < 0)):
            reason = f"the language of document {documents[int(unknown[0])]} is unknown"
            if other_count := documents.gather(unknown).n_unique() - 1:
                reason += f", as is that of {other_count:,} more"
            raise build_input_error(
                file, "unknown language", reason, "Give every document a language."
            )
        return language_indexes
