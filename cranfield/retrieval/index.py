"""The inverted index: one sparse matrix of term frequencies, which every model reads."""

__lazy_modules__ = ["scipy.sparse"]

from array import array
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import IO, Self

import numpy as np
import polars as pl
import Stemmer
from scipy.sparse import csc_array

from cranfield.arrays import FloatArray, IntArray
from cranfield.diagnostics import build_input_error
from cranfield.formats.documents import Document
from cranfield.limits import Limits
from cranfield.registry import check_argument
from cranfield.retrieval.count_matrix import CountMatrix
from cranfield.retrieval.indexing_units import Indexing
from cranfield.retrieval.serialization import read_arrays, write_arrays
from cranfield.retrieval.term_counts import TermCounter

ProgressCallback = Callable[[int], object]

# Increment the version whenever the file layout, the tokenizer or a stop list changes.
INDEX_FORMAT = f"text index, version 1, with the stems of PyStemmer {Stemmer.version()}"
BATCH_CHARACTERS = 500_000
POSTINGS_PER_BATCH = 2_000_000


@dataclass(frozen=True, eq=False)
class Index:
    """`postings` has a row for each of `terms` and a column for each of `documents`.

    `lengths` and `distinct` count each document's terms, with and without repeats.
    """

    indexing: Indexing
    documents: pl.Series
    terms: list[str]
    postings: CountMatrix
    lengths: IntArray
    distinct: IntArray

    def __len__(self) -> int:
        return len(self.documents)

    @cached_property
    def counts(self) -> csc_array:
        """The term frequencies, with a row for each document and a column for each term."""
        return csc_array(tuple(self.postings), (len(self), len(self.terms)))

    @cached_property
    def columns(self) -> dict[str, int]:
        return {term: column for column, term in enumerate(self.terms)}

    @cached_property
    def df(self) -> IntArray:
        return np.diff(self.postings.indptr)

    @cached_property
    def idf(self) -> FloatArray:
        return np.log(len(self) / self.df)

    @cached_property
    def mean_length(self) -> float:
        return float(self.lengths.mean())

    @cached_property
    def mean_distinct(self) -> float:
        return float(self.distinct.mean())

    @cached_property
    def norms(self) -> FloatArray:
        """The Euclidean norm of each document's tf-idf vector."""
        squares = np.zeros(len(self))
        for start in range(0, len(self.postings.data), POSTINGS_PER_BATCH):
            posting_indexes = np.arange(
                start, min(start + POSTINGS_PER_BATCH, len(self.postings.data))
            )
            columns = np.searchsorted(self.postings.indptr, posting_indexes, side="right") - 1
            weights = self.postings.data[posting_indexes] * self.idf[columns]
            squares += np.bincount(self.postings.indices[posting_indexes], weights**2, len(self))
        return np.sqrt(squares)

    def get_postings(self, column: int) -> tuple[IntArray, FloatArray]:
        """Return the rows of the documents that contain the term `column`, and its tf in each."""
        posting_slice = slice(*self.postings.indptr[column : column + 2])
        rows, tf = self.postings.indices[posting_slice], self.postings.data[posting_slice]
        return rows.astype(np.intp), tf.astype(float)

    def save(self, stream: IO[bytes]) -> None:
        header = {
            "indexing": self.indexing.to_dict(),
            "documents": self.documents.to_list(),
            "terms": self.terms,
        }
        matrix = dict(zip(("tf", "rows", "ends"), self.postings, strict=True))
        sizes = {"lengths": self.lengths, "distinct": self.distinct}
        write_arrays(stream, INDEX_FORMAT, header, matrix | sizes)

    @classmethod
    def load(cls, stream: IO[bytes]) -> Self:
        """Read an index. Raises MethodError if the file is corrupt or of another version."""
        header, arrays = read_arrays(stream, INDEX_FORMAT)
        documents, terms = pl.Series(header["documents"], dtype=pl.String), header["terms"]
        postings = CountMatrix(arrays["tf"], arrays["rows"], arrays["ends"])
        indexing = Indexing.from_dict(header["indexing"])
        return cls(indexing, documents, terms, postings, arrays["lengths"], arrays["distinct"])


def require_indexable(count: int, limits: Limits | None = None) -> None:
    """Raise MethodError if `count` documents exceed `limits.indexed_documents`."""
    limit = (limits or Limits.from_environment()).indexed_documents
    check_argument(
        count <= limit,
        f"The collection has more than {limit:,} documents, the most that an index holds. "
        "Search its parts and merge the runs, or raise "
        f"{Limits.get_variable_name('indexed_documents')}.",
    )


def iterate_with_progress[Item](
    items: Iterable[Item], progress: ProgressCallback | None, interval: int = 1000
) -> Iterator[Item]:
    for item_count, item in enumerate(items, 1):
        yield item
        if progress and item_count % interval == 0:
            progress(item_count)


def get_indexable_text(document: Document) -> str:
    title = document.fields.get("title")
    return f"{title}\n\n{document.text}" if title else document.text


class IndexBuilder:
    """Builds an Index one document at a time, keeping only the term counts in memory."""

    def __init__(self, indexing: Indexing, limits: Limits | None = None) -> None:
        self._limits = limits or Limits.from_environment()
        self._counter = TermCounter(indexing)
        self._ids: dict[str, None] = {}
        self._pending_texts: list[str] = []
        self._pending_character_count = 0
        # Appended to in place, because concatenating batches would double the peak memory.
        self._columns = array("i")
        self._batches: list[tuple[IntArray, IntArray, IntArray]] = []

    def add(self, document: Document, text: str) -> None:
        if document.id in self._ids:
            reason = f"document {document.id} occurs twice"
            remedy = "Give each document an id of its own."
            raise build_input_error(
                document.file, "repeated document", reason, remedy, document.line
            )
        self._ids[document.id] = None
        if len(self._ids) > self._limits.indexed_documents:
            require_indexable(len(self._ids), self._limits)
        self._pending_texts.append(text)
        self._pending_character_count += len(text) + 1
        if self._pending_character_count > BATCH_CHARACTERS:
            self._count_pending_texts()

    def _count_pending_texts(self) -> None:
        block = self._counter.count(self._pending_texts)
        self._columns.frombytes(block.indices.tobytes())
        tf = block.data.astype(np.min_scalar_type(block.data.max(initial=0)))
        self._batches.append((tf, block.compute_row_sums(), np.diff(block.indptr).astype(np.intc)))
        self._pending_texts, self._pending_character_count = [], 0

    def build_index(self) -> Index:
        check_argument(self._ids, "There are no documents to index.")
        self._count_pending_texts()
        indexing, terms = self._counter.indexing, list(self._counter.terms)
        documents = pl.Series(list(self._ids), dtype=pl.String)
        tf, lengths, distinct = map(np.concatenate, zip(*self._batches, strict=True))
        del self._counter, self._ids, self._batches
        columns = np.frombuffer(self._columns, np.intc)
        postings = CountMatrix(tf, columns, np.append(0, np.cumsum(distinct))).transpose(len(terms))
        return Index(indexing, documents, terms, postings, lengths, distinct)


def build_index(
    documents: Iterable[Document],
    indexing: Indexing,
    *,
    progress: ProgressCallback | None = None,
    limits: Limits | None = None,
) -> Index:
    """Index each document's title and text. Call `progress(count)` every 1,000 documents."""
    builder = IndexBuilder(indexing, limits)
    for document in iterate_with_progress(documents, progress):
        builder.add(document, get_indexable_text(document))
    return builder.build_index()
