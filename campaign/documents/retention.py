"""Retention of a deleted import's id index while scores depend on it."""

from typing import Any

from django.db.models import Model, QuerySet
from django.db.models.signals import pre_delete
from django.dispatch import receiver

from campaign.documents.usage import is_import_in_use
from campaign.models import Campaign, Collection, DocumentBatch, QrelsVersion
from campaign.models.collections import DeletedImport


@receiver(pre_delete, sender=DocumentBatch)
def retain_index(instance: DocumentBatch, origin: Model | QuerySet, **_kwargs: Any) -> None:
    """Receive pre_delete, and move a needed index file to a DeletedImport row."""
    origin_model = origin.model if isinstance(origin, QuerySet) else type(origin)
    if origin_model is Campaign:
        return
    # Serializes with `build_locked_catalog`, so that no version pins a file that is being deleted.
    collection = Collection.objects.select_for_update(no_key=True).get(pk=instance.collection_id)
    is_in_use = origin_model is DocumentBatch and is_import_in_use(instance)
    if is_in_use or _is_pinned(collection.campaign_id, str(instance.index)):
        DeletedImport.objects.create(
            campaign_id=collection.campaign_id,
            collection=collection if is_in_use else None,
            index=str(instance.index),
            languages=sorted(instance.size_by_language),
        )
        # The post_delete receiver deletes the files that the instance names.
        instance.index = ""


def _is_pinned(campaign_id: int, index_file: str) -> bool:
    versions = QrelsVersion.objects.filter(track__campaign=campaign_id)
    return any(
        index["file"] == index_file
        for catalogs in versions.values_list("catalogs", flat=True)
        for catalog in catalogs
        for index in catalog["indexes"]
    )
