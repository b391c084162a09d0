"""Catalogs, which map each document id of a track to its collection and language.

A catalog references immutable index files, so lookups in a stored catalog are reproducible.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from typing import Any, Self

import polars as pl
from django.db import transaction
from django.db.models import QuerySet

from campaign.common.prepared_queries import prepare_query
from campaign.models import Collection, DocumentBatch, QrelsVersion, Track
from campaign.models.collections import DeletedImport
from campaign.storage.files import open_table
from cranfield.qa.answers import decode_item_names

ID_SCHEMA = pl.Schema(
    {"id": pl.String, "language": pl.String, "collection": pl.Int64, "precedence": pl.Int64}
)


@dataclass(frozen=True)
class CatalogCollection:
    id: int
    # The language of an id that no index lists. None unless the collection owns such ids.
    unlisted_language: str | None
    languages: list[str]


@dataclass(frozen=True)
class CatalogIndex:
    collection: int
    file: str


@dataclass(frozen=True)
class Catalog:
    collections: list[CatalogCollection]
    # The first index that lists an id decides its collection and language.
    indexes: list[CatalogIndex]

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        return cls(
            [CatalogCollection(**fields) for fields in data["collections"]],
            [CatalogIndex(**fields) for fields in data["indexes"]],
        )

    @property
    def default_collection(self) -> CatalogCollection | None:
        """The collection that owns the ids that no index lists."""
        return next((entry for entry in self.collections if entry.unlisted_language), None)

    def has_collections(self, collection_ids: Iterable[int]) -> bool:
        return set(collection_ids) <= {entry.id for entry in self.collections}

    def get_languages(self, collection_ids: list[int]) -> list[str]:
        entries = (entry for entry in self.collections if entry.id in collection_ids)
        return list(dict.fromkeys(code for entry in entries for code in entry.languages))

    @contextmanager
    def scan_ids(self, collection_ids: Iterable[int] | None = None) -> Iterator[pl.LazyFrame]:
        """Yield the rows of the indexes, by default of all collections. An id may repeat."""
        selected_ids = None if collection_ids is None else set(collection_ids)
        with ExitStack() as files:
            frames = [
                pl.scan_parquet(files.enter_context(open_table(index.file))).select(
                    "id",
                    "language",
                    collection=pl.lit(index.collection, pl.Int64),
                    precedence=pl.lit(precedence, pl.Int64),
                )
                for precedence, index in enumerate(self.indexes)
                if selected_ids is None or index.collection in selected_ids
            ]
            yield pl.concat(frames) if frames else pl.LazyFrame(schema=ID_SCHEMA)

    def locate_documents(self, documents: pl.Series) -> pl.DataFrame:
        """Return each distinct document with its language and collection, null if it has none."""
        requested_ids = documents.cast(pl.String).unique().to_frame("id")
        with self.scan_ids() as ids:
            indexed_ids = ids.join(requested_ids.lazy(), on="id", how="semi").collect(
                engine="streaming"
            )
        if len(self.indexes) > 1:
            indexed_ids = indexed_ids.sort("precedence").unique("id", keep="first")
        locations = requested_ids.join(indexed_ids.drop("precedence"), on="id", how="left")
        if default_collection := self.default_collection:
            locations = locations.with_columns(
                pl.col("language").fill_null(default_collection.unlisted_language),
                pl.col("collection").fill_null(default_collection.id),
            )
        return locations.rename({"id": "document"})

    def locate_items(self, names: pl.Series) -> pl.DataFrame:
        """Return `locate_documents` rows for pool item `names`: ids with an optional answer."""
        unique_names = names.cast(pl.String).unique()
        items = decode_item_names(unique_names.to_frame("document").with_columns(name="document"))
        locations = items.join(self.locate_documents(items["document"]), "document")
        return locations.select(pl.col("name").alias("document"), "language", "collection")


def find_open_collections(
    collections: list[Collection], deleted_imports: Iterable[DeletedImport]
) -> list[Collection]:
    """Return the collections that could own unlisted ids. A track may have at most one.

    A collection whose imports were all deleted has lower priority, since its ids are still indexed.
    """
    candidates = [entry for entry in collections if entry.is_partial or not entry.size]
    collections_with_deleted_imports = {
        deleted_import.collection_id for deleted_import in deleted_imports
    }
    preferred_candidates = [
        entry
        for entry in candidates
        if entry.is_partial or entry.pk not in collections_with_deleted_imports
    ]
    return preferred_candidates or (candidates if len(candidates) == 1 else [])


@prepare_query
def _select_deleted_imports(collection_ids: list[int]) -> QuerySet[DeletedImport]:
    return DeletedImport.objects.filter(collection__in=collection_ids)


@prepare_query
def _select_batches(collection_ids: list[int]) -> QuerySet[DocumentBatch]:
    return DocumentBatch.objects.filter(collection__in=collection_ids)


def build_catalog(collections: Iterable[Collection]) -> Catalog:
    """Return the current catalog. If several collections are open, it omits all of those."""
    sorted_collections = sorted(collections, key=lambda collection: collection.pk)
    collection_ids = [collection.pk for collection in sorted_collections]
    deleted_imports = _select_deleted_imports(collection_ids)
    open_collections = find_open_collections(sorted_collections, deleted_imports)
    batches = _select_batches(collection_ids)
    sources: list[DocumentBatch | DeletedImport] = [
        *sorted(batches, key=lambda batch: batch.is_id_list),
        *deleted_imports,
    ]
    indexes = [CatalogIndex(source.collection_id or 0, str(source.index)) for source in sources]
    deleted_languages = defaultdict(set)
    for deleted_import in deleted_imports:
        deleted_languages[deleted_import.collection_id].update(deleted_import.languages)
    entries = [
        CatalogCollection(
            collection.pk,
            collection.language if collection in open_collections else None,
            sorted({*collection.languages, *deleted_languages[collection.pk]}),
        )
        for collection in sorted_collections
        if len(open_collections) < 2 or collection not in open_collections
    ]
    return Catalog(entries, indexes)


def build_locked_catalog(track: Track) -> Catalog:
    """Return the catalog of `track`, and block deletion of its imports for the transaction."""
    return build_catalog(track.get_collections().select_for_update(no_key=True))


def find_pinned_catalog(version: QrelsVersion, collection_ids: list[int]) -> int | None:
    """Return the index of the first of `version.catalogs` with all `collection_ids`, or None."""
    for catalog_index, data in enumerate(version.catalogs):
        if Catalog.from_dict(data).has_collections(collection_ids):
            return catalog_index
    return None


def pin_catalog(version: QrelsVersion, collection_ids: list[int]) -> int | None:
    """Return `find_pinned_catalog`'s index, after appending the current catalog if none matches.

    No catalog matches if a collection is added to the track after `version` is frozen. Returns None
    while the collections' ids are ambiguous.
    """
    catalog_index = find_pinned_catalog(version, collection_ids)
    if catalog_index is not None:
        return catalog_index
    with transaction.atomic():
        version_queryset = QrelsVersion.objects.filter(pk=version.pk)
        version.catalogs = version_queryset.select_for_update(no_key=True).get().catalogs
        if find_pinned_catalog(version, collection_ids) is None:
            catalog = build_locked_catalog(version.track)
            if catalog.has_collections(collection_ids):
                version.catalogs.append(asdict(catalog))
                version_queryset.update(catalogs=version.catalogs)
    return find_pinned_catalog(version, collection_ids)
