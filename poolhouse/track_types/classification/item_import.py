"""The job that imports items: their documents, their batches and any gold labels, atomically."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from math import ceil
from pathlib import Path
from typing import Any

import polars as pl
from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.files import File
from django.db import transaction
from django.utils.translation import gettext as _

from assessments.judgments.imports import attach_judgments, build_source, replace_source
from assessments.pools.build import build_split_url
from campaign.audit.log import record_event
from campaign.common.locks import lock_row
from campaign.deletion.plans import delete_object
from campaign.documents.batches import build_batch, store_batch
from campaign.documents.collections import save_collection
from campaign.documents.imports import (
    delete_refused_upload,
    import_documents,
    open_import_source,
)
from campaign.jobs import CommitCallback, JobContext, Queue, register_job_handler
from campaign.models import Collection, DocumentBatch, Job, Split, Track, User
from campaign.models.source_kinds import DEFAULT_SOURCE_KIND
from cranfield.diagnostics import InputError, Report
from cranfield.formats.files import get_source_name
from poolhouse.track_types.classification.items import add_items, create_batches
from poolhouse.track_types.classification.label_codes import LabelCodec
from poolhouse.track_types.classification.label_settings import save_labels
lazy from cranfield.classification.records import LabelRecord
lazy from cranfield.classification.tables import LabelTable, build_label_table
lazy from cranfield.classification.validation import report_unknown_labels
lazy from cranfield.formats.documents import Document, read_documents_or_ids
lazy from poolhouse.track_types.classification import item_content

DEFAULT_BATCH_SIZE = 200
MAX_BATCH_SIZE = 5_000


@dataclass(frozen=True)
class ItemImportOptions:
    split: str = Split.TEST
    # The columns that teams and assessors get. By default, the text and the media.
    columns: Sequence[str] = ()
    # The column to import as gold labels, if any.
    label_column: str = ""
    labels_by_model: bool = False
    replace_ids: bool = False
    batch_size: int = DEFAULT_BATCH_SIZE

    def validate(self) -> None:
        if self.split not in Split.values:
            reason = _("split must be test or training, got “%s”.")
            raise ValidationError({"split": reason % self.split})
        if not 1 <= self.batch_size <= MAX_BATCH_SIZE:
            reason = _("batch_size must be from 1 to %(maximum)d, got %(value)d.")
            values = {"maximum": MAX_BATCH_SIZE, "value": self.batch_size}
            raise ValidationError({"batch_size": reason % values})
        names = set(map(item_content.get_canonical_name, self.columns))
        if self.label_column and item_content.get_canonical_name(self.label_column) in names:
            raise ValidationError({"columns": _("Teams must not receive the label column.")})


def import_uploaded_items(
    track: Track,
    *,
    files: Sequence[File],
    collection: str,
    language: str,
    encoding: str,
    actor: User,
    **options: Any,
) -> Job:
    """Import `files` into the collection with the slug `collection`, created if it is missing.

    If the import is refused, a collection that it created is deleted again.
    """
    (import_options := ItemImportOptions(**options)).validate()
    if target := track.campaign.collections.filter(slug=collection).first():
        return import_items(track, target, files, import_options, encoding=encoding, actor=actor)
    target = save_collection(
        Collection(campaign=track.campaign, slug=collection, language=language), actor=actor
    )
    try:
        return import_items(
            track,
            target,
            files,
            import_options,
            encoding=encoding,
            is_new_collection=True,
            actor=actor,
        )
    except ValidationError, InputError:
        _delete_unused_collection(target.pk, actor)
        raise


def import_items(
    track: Track,
    collection: Collection,
    source: Path | File | Sequence[File],
    options: ItemImportOptions,
    *,
    encoding: str | None = None,
    is_new_collection: bool = False,
    actor: User | None,
) -> Job:
    """Enqueue the import of `source`. Raises ValidationError if `collection` already has it."""
    options.validate()
    job = import_documents(
        collection,
        source,
        encoding=encoding,
        actor=actor,
        handler=run_item_import,
        track=track.pk,
        options=asdict(options),
        is_new_collection=is_new_collection,
    )
    if job is None:
        raise _build_repeated_import_error(collection)
    return job


def _build_repeated_import_error(collection: Collection) -> ValidationError:
    reason = _(
        "The collection %s already has this file. Delete that import on the collection's page, "
        "or choose another collection."
    )
    return ValidationError(reason % collection.slug)


@transaction.atomic
def _delete_unused_collection(collection_id: int, actor: User | None) -> bool:
    """Delete the collection unless it has an import, an upload or a task. Return whether it did."""
    collections = Collection.objects.filter(pk=collection_id)
    if (collection := collections.first()) is None:
        return False
    lock_row(collection.campaign)
    lock_row(collection)
    if is_unused := collections.filter(batches=None, uploads=None, tasks=None).exists():
        delete_object(collection, collection.campaign, actor=actor)
    return is_unused


def _clean_up_refused_import(job: Job) -> None:
    delete_refused_upload(job)
    arguments = job.arguments
    if (
        job.state == Job.State.REFUSED
        and arguments.get("is_new_collection")
        and _delete_unused_collection(arguments["collection"], job.actor)
    ):
        # The job's link was the collection's page.
        track = Track.objects.filter(pk=arguments["track"]).first()
        link = build_split_url("items", track, arguments["options"]["split"]) if track else ""
        Job.objects.filter(pk=job.pk).update(link=link)


@register_job_handler(
    "classification.import-items", Queue.BULK, on_failure=_clean_up_refused_import
)
def run_item_import(
    context: JobContext,
    track: int,
    options: dict[str, Any],
    path: str,
    encoding: str | None,
    upload: int | None = None,
    is_new_collection: bool = False,  # Read by `_clean_up_refused_import`.
    **batch_fields: Any,
) -> CommitCallback:
    batch, import_options = build_batch(**batch_fields), ItemImportOptions(**options)
    stored_track = _get_track(track)
    with open_import_source(path, upload) as source:
        report = Report(get_source_name(source))
        documents = list(
            read_documents_or_ids(
                source,
                language=batch.collection.language,
                encoding=encoding,
                limits=settings.LIMITS,
                report=report,
            )
        )
        labels = _prepare_documents(stored_track, documents, import_options, report)
        resolver = item_content.AnonymizingMediaResolver(source, stored_track, report)
        commit_batch = store_batch(context, batch, documents, report, resolver)
    items = pl.DataFrame(
        {
            "id": [document.id for document in documents],
            "language": [document.language or batch.collection.language for document in documents],
        }
    )

    def commit() -> dict[str, Any]:
        if "import" not in (result := commit_batch() or {}):
            raise _build_repeated_import_error(batch.collection)
        summary = _store_items(_get_track(track), batch, items, labels, import_options, context.job)
        if upload is not None:
            batch.collection.uploads.filter(pk=upload).delete()
        return result | {"summary": summary}

    return commit


def _get_track(pk: int) -> Track:
    if track := Track.objects.select_related("campaign").filter(pk=pk).first():
        return track
    raise ValidationError(_("The track has been deleted."))


def _prepare_documents(
    track: Track, documents: list[Document], options: ItemImportOptions, report: Report
) -> LabelTable | None:
    """Strip, rename and shuffle `documents` in place, and return their gold labels, if any."""
    label_column = item_content.get_canonical_name(options.label_column)
    names = list(map(item_content.get_canonical_name, options.columns))
    names = names or item_content.select_default_columns(documents[:1_000], label_column)
    absent_names, records = {*names, label_column} - {"", "id", "language"}, []
    # Files are often sorted by class, so neither a batch nor a download keeps their order.
    opaque_ids = {}
    for document in documents:
        columns = item_content.get_columns(document)
        absent_names -= columns.keys()
        opaque_ids[id(document)] = opaque_id = item_content.compute_opaque_id(track, document.id)
        document.id = opaque_id if options.replace_ids else document.id
        if columns.get(label_column) is not None:
            records.append(LabelRecord(document.line or 1, document.id, columns[label_column]))
        item_content.keep_columns(document, [name for name in names if name != label_column])
        if not (document.text or document.fields):
            remedy = "Teams get only its id. A text that repeats another column is not stored."
            report.warn("empty item", f"item {document.id} has no content", remedy, document.line)
    for name in sorted(absent_names):
        report.error("missing column", f"has no column {name}", "Check the name of the column.")
    report.raise_errors()
    documents.sort(key=lambda document: opaque_ids[id(document)])
    codec = LabelCodec.from_track(track)
    if not label_column:
        item_content.report_label_names(documents, codec.names, report)
        report.raise_errors()
        return None
    labels = build_label_table(
        # In a single-label track, an item with an empty cell is left to the assessors.
        [record for record in records if codec.multi_label or record.value != ""],
        report,
        multi_label=codec.multi_label,
        known_labels=codec.names,
        limits=settings.LIMITS,
    )
    if options.split == Split.TEST and labels.table.height > 1 and len(labels.labels) == 1:
        remedy = "Teams see which items came together, so import all classes in one file."
        report.warn("one class", f"every item has the label {labels.labels[0]}", remedy)
    item_content.report_leaks(documents, labels.table, report)
    _require_known_labels(labels, codec)
    return labels


def _require_known_labels(labels: LabelTable, codec: LabelCodec) -> None:
    if codec.names:
        report_unknown_labels(labels, codec.names)
    labels.report.raise_errors()


@transaction.atomic
def _store_items(
    track: Track,
    batch: DocumentBatch,
    items: pl.DataFrame,
    labels: LabelTable | None,
    options: ItemImportOptions,
    job: Job,
) -> str:
    """Create the batches of `items`, and a judgment source of `labels`. Return the summary."""
    lock_row(track)
    track.refresh_from_db()
    batch_count = ceil(items.height / options.batch_size)
    topics = create_batches(track, options.split, batch_count, batch.collection.language)
    topic_ids = pl.Series([topic.identifier for topic in topics])
    items = items.with_columns(
        topic=topic_ids[pl.int_range(items.height, eager=True) % batch_count]
    )
    if labels:
        _store_labels(track, batch, items, labels, options, job.actor)
    add_items(track, options.split, items)
    labelled_count = labels.table.height if labels else 0
    counts = {"items": items.height, "batches": batch_count, "labelled": labelled_count}
    record_event(track.campaign, job.actor, "items.imported", track, split=options.split, **counts)
    Job.objects.filter(pk=job.pk).update(link=build_split_url("items", track, options.split))
    summary = _("Items imported: %(items)s. Batches: %(batches)s. With gold labels: %(labelled)s.")
    return summary % {name: f"{count:,}" for name, count in counts.items()}


def _store_labels(
    track: Track,
    batch: DocumentBatch,
    items: pl.DataFrame,
    labels: LabelTable,
    options: ItemImportOptions,
    actor: User | None,
) -> None:
    if not track.grades:
        multi_label = LabelCodec.from_track(track).multi_label
        save_labels(track, labels.labels, multi_label=multi_label, actor=actor)
    codec = LabelCodec.from_track(track)
    # The labels may have been edited while the file was read.
    _require_known_labels(labels, codec)
    if not codec.multi_label and (labels.table["labels"].list.len() != 1).any():
        raise ValidationError(_("The track became single-label during the import. Import again."))
    gold = labels.table.with_columns(
        id=batch.collection.id_prefix + pl.col("id"),
        grade=pl.Series(codec.encode_labels(labels.table["labels"].to_list()), dtype=pl.Int64),
    )
    source = build_source(
        track,
        name=f"{batch.name[:70]} ({items['topic'][0]})",
        kind="model" if options.labels_by_model else DEFAULT_SOURCE_KIND,
        split=options.split,
        actor=actor,
    )
    judgments = gold.join(items, on="id", maintain_order="left").rename({"id": "document"})
    attach_judgments(source, judgments, Report(batch.name))
    # The collection need not belong to a task yet, so its documents are not reported as unknown.
    source.report = Report(batch.name).to_dict()
    replace_source(source)
