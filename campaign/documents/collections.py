"""Creation and update of collections."""

import polars as pl
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from campaign.audit.log import save_and_record
from campaign.common.concurrent_edits import merge_concurrent_changes
from campaign.common.locks import lock_row
from campaign.common.validators import parse_language_code
from campaign.documents.catalogs import Catalog, CatalogIndex, build_catalog
from campaign.documents.usage import read_used_ids
from campaign.models import Collection, Track, User
from campaign.models.collections import DeletedImport


@transaction.atomic
def save_collection(
    collection: Collection, *, confirm_complete: bool = False, actor: User | None
) -> Collection:
    """Validate and save `collection`.

    If clearing `is_partial` removes ids that are in use, `confirm_complete` must confirm it.
    """
    collection.language = parse_language_code(collection.language)
    campaign = collection.campaign
    lock_row(campaign)
    merge_concurrent_changes(collection)
    errors = {}
    if campaign.collections.filter(slug=collection.slug).exclude(pk=collection.pk).exists():
        errors["slug"] = _("Another collection has this short name.")
    if any(map(str.isspace, collection.id_prefix)):
        errors["id_prefix"] = _("A run could not name an id that holds a blank. Leave it out.")
    if stored_collection := campaign.collections.filter(pk=collection.pk, size__gt=0).first():
        for field_name in ("language", "id_prefix"):
            if getattr(stored_collection, field_name) != getattr(collection, field_name):
                errors[field_name] = _(
                    "The documents are stored with “%(value)s”. To change it, remove the "
                    "collection's imports first, and import them again afterwards."
                ) % {"value": getattr(stored_collection, field_name)}
    if errors:
        raise ValidationError(errors)
    if not confirm_complete and (warning := describe_departing_ids(collection)):
        remedy = _(
            "Import them first, or select “The collection is complete” (confirm_complete in the "
            "API) to confirm."
        )
        raise ValidationError({"confirm_complete": f"{warning} {remedy}"})
    save_and_record(collection, campaign, actor)
    return collection


def describe_departing_ids(collection: Collection) -> str:
    """Return a warning that counts the used ids that clearing `collection.is_partial` removes.

    Compares the unsaved `collection` with its row. Returns an empty string if no id is removed.
    """
    stored_collection = Collection.objects.filter(pk=collection.pk, is_partial=True).first()
    if stored_collection is None or collection.is_partial:
        return ""
    used_ids = pl.Series("id", [], pl.String)
    for ids in read_used_ids(stored_collection):
        used_ids = pl.concat([used_ids, ids.alias("id")]).unique()
    departing_ids: set[str] = set()
    for track in Track.objects.filter(tasks__collections=stored_collection).distinct():
        other_collections = list(track.get_collections().exclude(pk=stored_collection.pk))
        locations_before, locations_after = (
            build_catalog([state, *other_collections])
            .locate_documents(used_ids)
            .filter(collection=stored_collection.pk)
            for state in (stored_collection, collection)
        )
        departing_ids.update(
            locations_before.join(locations_after, on="document", how="anti")["document"]
        )
    if not departing_ids:
        return ""
    return _(
        "Judged or retrieved documents that would leave the collection: %(count)s, such as "
        "%(example)s. Their judgments would not count in the next qrels version, and runs that "
        "name them would be rejected."
    ) % {"count": f"{len(departing_ids):,}", "example": min(departing_ids)}


def count_deleted_import_ids(collection: Collection) -> int:
    """Count the ids that are in the index of a deleted import and in no stored import."""
    deleted_indexes = [
        CatalogIndex(collection.pk, str(deleted_import.index))
        for deleted_import in DeletedImport.objects.filter(collection=collection)
    ]
    if not deleted_indexes:
        return 0
    stored_indexes = [
        CatalogIndex(collection.pk, str(batch.index)) for batch in collection.batches.all()
    ]
    with (
        Catalog([], deleted_indexes).scan_ids() as deleted_ids,
        Catalog([], stored_indexes).scan_ids() as stored_ids,
    ):
        remaining_ids = deleted_ids.join(stored_ids, on="id", how="anti")
        return int(remaining_ids.select(pl.col("id").n_unique()).collect().item())
