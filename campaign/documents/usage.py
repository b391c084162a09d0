"""Queries for the document ids that runs and judgments reference."""

from collections.abc import Iterator

import polars as pl

from campaign import hooks
from campaign.documents.catalogs import build_catalog
from campaign.models import Collection, DocumentBatch, Track
from campaign.storage.files import StoredFile, open_table

MAX_PENDING_IDS = 2_000_000


def read_used_ids(collection: Collection) -> Iterator[pl.Series]:
    for chunks in hooks.read_used_document_ids.call(collection):
        for ids in chunks:
            yield ids.cast(pl.String).unique()


def is_import_in_use(batch: DocumentBatch) -> bool:
    """Return whether a run or a judgment references a document of `batch`."""
    # Each lookup scans the index, so the number of ids in it doubles.
    pending_ids: list[pl.Series] = []
    checked_count = 0
    for ids in read_used_ids(batch.collection):
        pending_ids.append(ids)
        if (pending_count := sum(map(len, pending_ids))) > min(checked_count, MAX_PENDING_IDS):
            if _count_indexed_ids(batch.index, pl.concat(pending_ids)):
                return True
            pending_ids, checked_count = [], checked_count + pending_count
    return bool(pending_ids and _count_indexed_ids(batch.index, pl.concat(pending_ids)))


def _count_indexed_ids(index: StoredFile, ids: pl.Series) -> int:
    with open_table(index) as file:
        indexed_ids = pl.scan_parquet(file).join(ids.to_frame("id").lazy(), on="id", how="semi")
        return int(indexed_ids.select(pl.len()).collect(engine="streaming").item())


def is_partial_import(collection: Collection, batch: DocumentBatch) -> bool:
    """Return whether `batch`, the first import of an empty `collection`, is incomplete.

    True if runs or judgments reference other ids that the collection owned while it was empty, or
    if every imported id is in use, as when only the texts of a pool are imported.
    """
    tracks = Track.objects.filter(tasks__collections=collection).distinct()
    catalogs = [build_catalog(track.get_collections()) for track in tracks]
    default_collections = [catalog.default_collection for catalog in catalogs]
    if not default_collections or any(
        not default or default.id != collection.pk for default in default_collections
    ):
        return False
    other_collections = Collection.objects.filter(tasks__track__in=tracks).exclude(pk=collection.pk)
    other_catalog = build_catalog(other_collections.distinct())
    used_ids = pl.Series("id", [], pl.String)
    for ids in read_used_ids(collection):
        used_ids = pl.concat([used_ids, ids.alias("id")]).unique()
    with other_catalog.scan_ids() as other_ids:
        foreign_ids = other_ids.join(used_ids.to_frame().lazy(), on="id", how="semi").collect()[
            "id"
        ]
    owned_ids = used_ids.filter(~used_ids.is_in(foreign_ids.implode()))
    used_imported_count = _count_indexed_ids(batch.index, owned_ids)
    return used_imported_count < len(owned_ids) or used_imported_count == batch.size
