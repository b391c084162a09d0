"""Retrieval of stored documents by id, by page or in import order."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import polars as pl
import pyarrow as pa
from django.db.models import QuerySet

from campaign.common.prepared_queries import prepare_query
from campaign.documents.row_groups import RowGroupReader, read_index_rows
from campaign.models import Collection, DocumentBatch, DocumentFile, Task, Track
from campaign.storage.files import load_table, open_table
from cranfield.formats.documents import Document


def fetch_documents(track: Track, ids: Iterable[str]) -> dict[str, Document]:
    """Return the documents of `track` that have these `ids`, keyed by id. Omit unknown ids."""
    matches = find_documents(_select_track_batches(track.pk), ids)
    return {document.id: document for _, document in matches}


def find_documents(
    batches: Iterable[DocumentBatch], ids: Iterable[str]
) -> Iterator[tuple[DocumentBatch, Document]]:
    remaining_ids = set(ids)
    sorted_batches = sorted(batches, key=lambda batch: batch.is_id_list)
    files_by_batch: dict[int, dict[int, str]] = defaultdict(dict)
    for batch_id, first_group, name in _select_file_rows([batch.pk for batch in sorted_batches]):
        files_by_batch[batch_id][first_group] = name
    for batch in sorted_batches:
        if remaining_ids:
            locations = read_index_rows(batch.index, "id", list(remaining_ids))
            for document in _read_documents_by_location(batch, locations, files_by_batch[batch.pk]):
                remaining_ids.remove(document.id)
                yield batch, document


@prepare_query
def _select_file_rows(batch_ids: list[int]) -> QuerySet[Any, tuple[int, int, str]]:
    # A large import has hundreds of files, whose model instances would cost more than the read.
    files = DocumentFile.objects.filter(batch__in=batch_ids, kind=DocumentFile.Kind.DOCUMENTS)
    return files.order_by().values_list("batch", "first_group", "file")


def read_first_documents(batch: DocumentBatch, count: int = 5) -> list[Document]:
    """Return the first `count` documents of `batch`, in import order."""
    documents: list[Document] = []
    for group in RowGroupReader(batch, DocumentFile.Kind.DOCUMENTS):
        documents += decode_documents(group.slice(0, count - len(documents)))
        if len(documents) == count:
            break
    return documents


class DocumentSequence:
    """A collection's documents as a sequence for a paginator, ordered by batch and then by id."""

    def __init__(self, collection: Collection) -> None:
        self.batches = list(collection.batches.prefetch_related("files"))

    def __len__(self) -> int:
        return sum(batch.count_listed_documents().total() for batch in self.batches)

    def __getitem__(self, index_range: slice) -> list[Document]:
        start, stop, _ = index_range.indices(len(self))
        documents = []
        for batch in self.batches:
            size = batch.count_listed_documents().total()
            if start < size and stop > 0:
                with open_table(batch.index) as file:
                    index = pl.scan_parquet(file)
                    if superseded_ids := load_superseded_ids(batch, self.batches):
                        index = index.filter(~pl.col("id").is_in(list(superseded_ids)))
                    locations = index[max(start, 0) : stop].collect()
                documents += sorted(
                    _read_documents_by_location(batch, locations), key=lambda document: document.id
                )
            start, stop = start - size, stop - size
        return documents


def load_superseded_ids(batch: DocumentBatch, batches: Iterable[DocumentBatch]) -> set[str]:
    """Return the ids of those `batches` that overlap `batch`, which must not list them again."""
    return {
        document_id
        for other_batch in batches
        if str(other_batch.pk) in batch.overlaps
        for document_id in load_table(other_batch.index, ["id"])["id"]
    }


def decode_documents(rows: pa.Table) -> Iterator[Document]:
    columns = (rows[name].to_pylist() for name in ("id", "text", "language", "fields"))
    for document_id, text, language, fields in zip(*columns, strict=True):
        yield Document(document_id, text, language, json.loads(fields) if fields else {})


def get_track_batches(track: Track) -> QuerySet[DocumentBatch]:
    return _filter_track_batches(track.pk)


def _filter_track_batches(track_id: int) -> QuerySet[DocumentBatch]:
    tasks = Task.objects.filter(track=track_id)
    return DocumentBatch.objects.filter(collection__in=tasks.values("collections"))


_select_track_batches = prepare_query(_filter_track_batches)


def _read_documents_by_location(
    batch: DocumentBatch, locations: pl.DataFrame, files: dict[int, str] | None = None
) -> Iterator[Document]:
    rows_by_group: dict[int, list[int]] = {}
    for group_index, row in sorted(locations.select("group", "row").rows()):
        rows_by_group.setdefault(group_index, []).append(row)
    groups = RowGroupReader(batch, DocumentFile.Kind.DOCUMENTS, files).read(rows_by_group)
    for group, row_indexes in zip(groups, rows_by_group.values(), strict=True):
        for row in row_indexes:
            yield from decode_documents(group.slice(row, 1))
