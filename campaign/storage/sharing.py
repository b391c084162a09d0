"""Stored files that several editions or qrels versions name, and that the last one deletes."""

from functools import partial
from typing import Any

from django.apps import apps
from django.db import models, transaction

from campaign.storage.files import delete_unless_held

SHARED_FILE_MODELS = (
    "campaign.DeletedImport",
    "campaign.DocumentBatch",
    "campaign.DocumentFile",
    "campaign.QrelsVersion",
    "campaign.TopicImage",
    "campaign.Track",
)


def _get_file_field_names(model: type[models.Model]) -> list[str]:
    return [field.name for field in model._meta.fields if isinstance(field, models.FileField)]


def _delete_unless_referenced(name: str) -> None:
    if not any(
        model._base_manager.filter(**{field_name: name}).exists()
        for model in map(apps.get_model, SHARED_FILE_MODELS)
        for field_name in _get_file_field_names(model)
    ):
        delete_unless_held(name)


def release_shared_files(instance: models.Model, **_kwargs: Any) -> None:
    """Receive post_delete, and on commit delete each file of `instance` that no other row names.

    The check follows the commit, so that of two concurrent deletions the later one sees no row. If
    it fails, the file remains for `delete_orphaned_files`.
    """
    for field_name in _get_file_field_names(type(instance)):
        if name := str(getattr(instance, field_name) or ""):
            transaction.on_commit(partial(_delete_unless_referenced, name), robust=True)
