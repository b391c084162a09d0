"""Lookup of the current document ids of a track. Scoring uses pinned catalogs instead."""

from collections.abc import Iterable

import polars as pl
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from campaign.common.prepared_queries import prepare_query
from campaign.documents.catalogs import Catalog, CatalogIndex, build_catalog
from campaign.models import Collection, DocumentBatch, Track
from campaign.models.tracks import filter_track_collections

_select_track_collections = prepare_query(filter_track_collections)


def get_current_catalog(track: Track) -> Catalog:
    """Return the current catalog of `track`.

    Raises ValidationError if several of its collections could own an unlisted id.
    """
    collections = _select_track_collections(track.pk)
    catalog = build_catalog(collections)
    if omitted_slugs := [
        entry.slug for entry in collections if not catalog.has_collections([entry.pk])
    ]:
        raise ValidationError(
            _(
                "The collections %(names)s are empty or partial, so their ids cannot be told "
                "apart. An organizer must import the documents, or a list of their ids, for all "
                "of them but one."
            )
            % {"names": ", ".join(omitted_slugs)}
        )
    return catalog


def locate_track_documents(track: Track, documents: pl.Series) -> pl.DataFrame:
    """Return each distinct id in `documents` with its language and collection, null if unknown."""
    return get_current_catalog(track).locate_documents(documents)


def locate_track_items(track: Track, names: pl.Series) -> pl.DataFrame:
    """Return `locate_track_documents` rows for pool item `names`: ids with an optional answer."""
    return (
        locate_track_documents(track, names)
        if track.type.judges_documents
        else get_current_catalog(track).locate_items(names)
    )


def require_distinct_ids(
    collections: Iterable[Collection], compared_batch_ids: set[int] | None = None
) -> set[int]:
    """Raise ValidationError if two of a track's `collections` share a document id.

    Returns the primary keys of the compared batches. If they are passed as `compared_batch_ids` in
    a later call, it reads no index unless batches were added.
    """
    collections_by_id = {collection.pk: collection for collection in collections}
    indexes = {
        batch.pk: CatalogIndex(batch.collection_id, str(batch.index))
        for batch in DocumentBatch.objects.filter(collection__in=collections_by_id)
    }
    collection_ids = {index.collection for index in indexes.values()}
    if len(collection_ids) < 2 or indexes.keys() <= (compared_batch_ids or set()):
        return set(indexes)
    is_duplicate = pl.col("id").is_duplicated()
    with Catalog([], list(indexes.values())).scan_ids() as ids:
        # An id may be in both an id list and a text import of one collection.
        duplicates = ids.select("id", "collection").filter(is_duplicate).unique()
        shared_ids = duplicates.filter(is_duplicate).sort("id", "collection").head(2).collect()
    if shared_ids.height:
        first_slug, second_slug = (collections_by_id[pk].slug for pk in shared_ids["collection"])
        raise ValidationError(
            _(
                "The collections %(first)s and %(second)s both have a document %(id)s, and one "
                "track searches both. Give one of them an id prefix, such as “%(second)s-”."
            )
            % {"first": first_slug, "second": second_slug, "id": shared_ids["id"][0]}
        )
    return set(indexes)
