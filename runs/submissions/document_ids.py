"""The document ids that an upload is checked against, indexed once per process."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl
from cachetools import LRUCache

from campaign.documents.catalogs import Catalog
from cranfield.document_index import DocumentIdSet

# An id takes about 80 bytes. Larger collections are scanned for each upload, in bounded memory.
MAX_CACHED_IDS = 2_000_000

# The keys are names of index files, which are immutable.
_id_sets: LRUCache[tuple[str, ...], DocumentIdSet] = LRUCache(
    MAX_CACHED_IDS, getsizeof=lambda id_set: len(id_set) + 1
)
_id_sets_lock = threading.Lock()


@contextmanager
def open_document_ids(
    catalog: Catalog, collection_ids: list[int]
) -> Iterator[DocumentIdSet | pl.LazyFrame]:
    """Yield the ids that `catalog` lists for `collection_ids`, as `check_run` takes them."""
    key = tuple(index.file for index in catalog.indexes if index.collection in collection_ids)
    with _id_sets_lock:
        id_set = _id_sets.get(key)
    if id_set is None:
        with catalog.scan_ids(collection_ids) as ids:
            if ids.select(pl.len()).collect().item() >= MAX_CACHED_IDS:
                yield ids
                return
            id_set = DocumentIdSet(ids.select("id").collect().to_series())
        with _id_sets_lock:
            _id_sets[key] = id_set
    yield id_set
