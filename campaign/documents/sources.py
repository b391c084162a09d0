"""Dispatch of a form or API import request to the file importer or the data set importer."""

from collections.abc import Sequence

from django.core.exceptions import ValidationError
from django.core.files import File
from django.utils.translation import gettext as _

from campaign.documents.datasets import import_dataset
from campaign.documents.imports import import_documents
from campaign.models import Collection, Job, User


def import_files_or_dataset(
    collection: Collection,
    *,
    files: Sequence[File] = (),
    encoding: str = "",
    dataset: str = "",
    replace: bool = False,
    remove_missing: bool = False,
    actor: User,
) -> Job | None:
    if bool(files) == bool(dataset):
        raise ValidationError({"files": _("Either choose files or name a data set.")})
    if dataset and (replace or remove_missing):
        raise ValidationError({"replace": _("Only files can replace earlier imports.")})
    if dataset:
        return import_dataset(collection, dataset, actor=actor)
    return import_documents(
        collection,
        files,
        encoding=encoding,
        replace=replace,
        remove_missing=remove_missing,
        actor=actor,
    )
