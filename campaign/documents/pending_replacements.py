"""Confirming or discarding a replacement of documents that a job has compared."""

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from campaign.common.errors import NotFoundError
from campaign.common.locks import lock_row
from campaign.documents.batches import build_batch, enqueue_document_import
from campaign.documents.imports import run_file_import
from campaign.models import Collection, Job, User


def get_pending_replacements(collection: Collection) -> QuerySet[Job]:
    """Return the comparison jobs of `collection` that are neither confirmed nor discarded."""
    return collection.campaign.jobs.filter(
        arguments__collection=collection.pk, result__is_pending=True
    )


def get_pending_replacement(collection: Collection, job_id: int) -> Job:
    if (job := get_pending_replacements(collection).filter(pk=job_id).first()) is None:
        raise NotFoundError
    return job


@transaction.atomic
def confirm_replacement(collection: Collection, job_id: int, *, actor: User | None) -> Job:
    """Enqueue the replacement that the job `job_id` compared."""
    if any(task.track.type.item_import_tab for task in collection.tasks.select_related("track")):
        reason = _(
            "Teams receive these documents as items, and a replacement would keep any column of "
            "labels. Delete their batches and their import, and import the items again."
        )
        raise ValidationError(reason)
    job = _close_comparison(collection, job_id, _("The replacement was confirmed."))
    arguments = job.arguments | {"confirmed_token": job.result["replacement"]["token"]}
    if "upload" in arguments and not collection.uploads.filter(pk=arguments["upload"]).exists():
        raise ValidationError(_("The uploaded file is no longer stored. Import it again."))
    batch = build_batch(*map(arguments.pop, ("collection", "name", "sha256")))
    return enqueue_document_import(run_file_import, batch, actor=actor, **arguments)


@transaction.atomic
def discard_replacement(collection: Collection, job_id: int) -> None:
    job = _close_comparison(collection, job_id, _("The replacement was discarded."))
    collection.uploads.filter(pk=job.arguments.get("upload")).delete()


def _close_comparison(collection: Collection, job_id: int, summary: str) -> Job:
    lock_row(collection.campaign)
    job = get_pending_replacement(collection, job_id)
    job.result |= {"is_pending": False, "summary": summary}
    job.link = collection.get_absolute_url()
    job.save(update_fields=["result", "link"])
    return job
