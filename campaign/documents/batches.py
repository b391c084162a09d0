"""Atomic storage of one import's documents, independent of the source format."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from campaign.audit.log import record_event, save_and_record
from campaign.common.locks import lock_row
from campaign.documents.usage import is_partial_import
from campaign.jobs import CommitCallback, JobContext, enqueue_job
from campaign.jobs.handlers import JobHandler
from campaign.models import Collection, DocumentBatch, DocumentFile, Job, User
from cranfield.diagnostics import Report, build_input_error
from cranfield.formats.ids import validate_id
lazy from campaign.documents.comparison import compare_documents
lazy from campaign.documents.duplicates import DuplicateIdChecker
lazy from campaign.documents.locations import DocumentLocations
lazy from campaign.documents.media import MediaSource, pack_media
lazy from campaign.documents.replacement import Replacement, format_changes
lazy from campaign.documents.row_groups import UncommittedFiles
lazy from campaign.documents.writer import DocumentWriter
lazy from cranfield.formats.documents import Document


@transaction.atomic
def enqueue_document_import(
    handler: JobHandler, batch: DocumentBatch, *, actor: User | None, **job_arguments: Any
) -> Job:
    """Enqueue `handler` to import the unsaved `batch`, which has only collection, name and hash."""
    collection, name = batch.collection, batch.name[:255]
    record_event(collection.campaign, actor, "documents.queued", collection, source=name)
    return enqueue_job(
        handler,
        {"collection": collection.pk, "name": name, "sha256": batch.sha256, **job_arguments},
        scope=collection.campaign,
        title=_("Import %(name)s into %(collection)s") % {"name": name, "collection": collection},
        actor=actor,
        link=collection.get_absolute_url(),
    )


def is_batch_imported(batch: DocumentBatch) -> bool:
    return batch.collection.batches.filter(sha256=batch.sha256).exists()


def build_batch(collection: int, name: str, sha256: str) -> DocumentBatch:
    return DocumentBatch(collection=_get_collection(collection), name=name, sha256=sha256)


def store_batch(
    context: JobContext,
    batch: DocumentBatch,
    documents: Iterable[Document],
    report: Report,
    media_resolver: MediaSource | None = None,
    *,
    replace: bool = False,
    remove_missing: bool = False,
    confirmed_token: str = "",
) -> CommitCallback:
    """Write and validate the files of `batch`, and return the callback that saves its rows.

    Raises InputError if `documents` is empty, or has an invalid or duplicate id or invalid media.
    On any error, the files written so far are deleted.

    With `replace`, its documents replace the stored ones of the same id. With `remove_missing` too,
    the other documents of their batches are deleted. Unless `confirmed_token` is that
    replacement's, nothing is stored, and the result describes it under `replacement`.
    """
    if is_batch_imported(batch):
        return lambda: _build_already_imported_result(report)
    collection, new_batch = batch.collection, _UncommittedBatch(batch)
    uncommitted_batches = [new_batch]
    with _discard_on_error(uncommitted_batches):
        new_batch.write_documents(context, documents, media_resolver, collection.id_prefix)
        if not new_batch.locations.row_count:
            raise build_input_error(report.file, "no documents", _("holds no documents"), "")
        new_batch.id_checker.require_unique_ids()
        old_batches = new_batch.id_checker.exempt_replaced_batches() if replace else []
        new_batch.write_indexes(media_resolver)
        becomes_partial = not (collection.size or collection.is_partial) and is_partial_import(
            collection, batch
        )
        replacement, description = None, {}
        if old_batches:
            changes = compare_documents(old_batches, batch, new_batch.files.rows)
            replacement = Replacement(batch, old_batches, changes, remove_missing)
            description = replacement.describe_changes()
            if replacement.token != confirmed_token:
                new_batch.discard()
                return lambda: _await_confirmation(context.job, collection, description, report)
            for remainder in replacement.iterate_remainders():
                kept_batch = _UncommittedBatch(remainder.build_batch(batch))
                uncommitted_batches.insert(-1, kept_batch)
                kept_batch.write_documents(context, remainder.iterate_documents(), remainder)
                kept_batch.id_checker.compared_batch_ids.update(old.pk for old in old_batches)
                kept_batch.write_indexes(remainder)

    def commit() -> dict[str, Any]:
        with _discard_on_error(uncommitted_batches):
            lock_row(collection.campaign)
            if is_batch_imported(batch):
                for uncommitted_batch in uncommitted_batches:
                    uncommitted_batch.discard()
                return _build_already_imported_result(report)
            _require_same_settings(collection)
            for uncommitted_batch in uncommitted_batches:
                uncommitted_batch.id_checker.require_no_stored_duplicates()
            summary = _format_import_summary(batch)
            if replacement:
                replacement.delete_old_batches(context.job.actor)
                summary += " " + format_changes(description)
            for uncommitted_batch in uncommitted_batches:
                uncommitted_batch.save()
            collection.update_sizes()
            _record_import(batch, context.job)
            if becomes_partial:
                summary += " " + _mark_partial(collection, context.job.actor)
        return {"summary": summary, "report": report.to_dict(), "import": batch.pk}

    return commit


class _UncommittedBatch:
    """An unsaved batch, and the files that are written for it."""

    id_checker: DuplicateIdChecker

    def __init__(self, batch: DocumentBatch) -> None:
        self.batch, self.files, self.locations = batch, UncommittedFiles(), DocumentLocations()

    def write_documents(
        self,
        context: JobContext,
        documents: Iterable[Document],
        media_source: MediaSource | None,
        id_prefix: str = "",
    ) -> None:
        batch, writer = self.batch, DocumentWriter(self.files, self.locations)
        for context.done, document in enumerate(documents, 1):
            if id_prefix:
                _add_id_prefix(id_prefix, document)
            if media_source and document.fields:
                media_source.resolve(document)
            batch.has_text = batch.has_text or bool(document.text or document.fields.get("title"))
            batch.has_images = batch.has_images or bool(
                media_source and document.fields.get("image") and media_source.references_by_path
            )
            writer.add(document)
        writer.finish()
        batch.media_files = len(media_source.references_by_path) if media_source else 0
        self.id_checker = DuplicateIdChecker(batch, self.locations, list(writer.source_files))

    def write_indexes(self, media_source: MediaSource | None) -> None:
        """Write the index and the media. Raises InputError if a stored batch has one of the ids."""
        batch, locations = self.batch, self.locations
        self.id_checker.require_no_stored_duplicates()
        batch.size, batch.size_by_language = locations.row_count, dict(locations.language_counts)
        batch.index = self.files.save_index(
            block.select("id", "language", "group", "row") for block in locations.iter_blocks()
        )
        if media_source and media_source.references_by_path:
            batch.media_index = pack_media(media_source, self.files)

    def save(self) -> None:
        self.batch.save()
        for row in self.files.rows:
            row.batch = self.batch
        DocumentFile.objects.bulk_create(self.files.rows)
        self.id_checker.save_overlaps()
        self.locations.close()

    def discard(self) -> None:
        self.locations.close()
        self.files.discard()


def _await_confirmation(
    job: Job, collection: Collection, description: dict[str, Any], report: Report
) -> dict[str, Any]:
    url = reverse("document-replacement", args=[*collection.url_args, job.pk])
    Job.objects.filter(pk=job.pk).update(link=url)
    summary = _("Nothing is stored until you confirm the replacement.")
    return {
        "summary": f"{summary} {format_changes(description)}",
        "report": report.to_dict(),
        "replacement": description,
        "is_pending": True,
    }


def _mark_partial(collection: Collection, actor: User | None) -> str:
    """Set `collection.is_partial`, and return a notice for the job's summary."""
    stored_collection = _get_collection(collection.pk)
    stored_collection.is_partial = True
    save_and_record(stored_collection, stored_collection.campaign, actor)
    return _(
        "Judging by the runs and judgments so far, these are only some of its documents, so the "
        "collection is now marked as partial and runs may still name any id. Once it is "
        "complete, clear “Partial” in its settings."
    )


def _record_import(batch: DocumentBatch, job: Job) -> None:
    collection = batch.collection
    details = {"source": batch.name, "documents": batch.size, "sha256": batch.sha256}
    record_event(collection.campaign, job.actor, "documents.imported", collection, **details)
    preview_url = reverse("document-import", args=[*collection.url_args, batch.pk])
    Job.objects.filter(pk=job.pk).update(link=preview_url)


@contextmanager
def _discard_on_error(batches: list[_UncommittedBatch]) -> Iterator[None]:
    try:
        yield
    except BaseException:
        for batch in batches:
            batch.discard()
        raise


def _add_id_prefix(prefix: str, document: Document) -> None:
    document.id = prefix + document.id
    if len(document.id.encode()) > settings.LIMITS.id_bytes:
        report = Report(document.file)
        validate_id(document.id, "document", document.line or 1, report, settings.LIMITS)
        report.raise_errors()


def _get_collection(pk: int) -> Collection:
    if collection := Collection.objects.select_related("campaign").filter(pk=pk).first():
        return collection
    raise ValidationError(_("The collection has been deleted."))


def _require_same_settings(original_collection: Collection) -> None:
    current_collection = _get_collection(original_collection.pk)
    if (current_collection.language, current_collection.id_prefix) != (
        original_collection.language,
        original_collection.id_prefix,
    ):
        raise ValidationError(
            _("The collection's language or id prefix changed during the import. Import again.")
        )


def _build_already_imported_result(report: Report) -> dict[str, Any]:
    summary = _("The collection already has these documents.")
    return {"summary": summary, "report": report.to_dict()}


def _format_import_summary(batch: DocumentBatch) -> str:
    text = ngettext("Imported %(count)s document.", "Imported %(count)s documents.", batch.size)
    return text % {"count": f"{batch.size:,}"}
