"""Merging the labels, items and batches that a campaign file names."""

from pathlib import Path
from typing import Any

import polars as pl
from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction

from assessments.models import JudgmentImport
from campaign.models import DocumentFile, Split, Track
from campaign.models.imports import LoadRecord
from cranfield.diagnostics import Report
from cranfield.formats.row_diagnostics import DiagnosticTemplate
from poolhouse.campaign_file.schema import SPLIT_KEYS, TableSchema
from poolhouse.track_types.classification.item_import import ItemImportOptions, import_items
from poolhouse.track_types.classification.items import add_items, load_items
from poolhouse.track_types.classification.label_codes import LabelCodec
from poolhouse.track_types.classification.label_settings import set_labels
lazy from assessments.qrels.versions import request_qrels_freeze
lazy from campaign.documents.ids import locate_track_documents
lazy from campaign.documents.reader import decode_documents, get_track_batches
lazy from campaign.documents.row_groups import RowGroupReader
lazy from campaign.jobs.synchronous import run_jobs_to_completion
lazy from campaign.topics.changes import compute_digest
lazy from cranfield.classification.tables import read_labels
lazy from poolhouse.campaign_file.merge import CampaignMerge, KeyLocation
lazy from poolhouse.campaign_file.structure import find_object
lazy from poolhouse.campaign_file.topics import TopicLoader

ITEM_FILE_SCHEMA = TableSchema(
    dict.fromkeys(["collection", "split", "label_column", "encoding"], str)
    | dict.fromkeys(["replace_ids", "labels_by_model"], bool)
    | {"file": Path, "columns": [str], "batch_size": int},
    required=("file", "collection"),
)
TRACK_KEYS = {
    "labels": [str],
    "multi_label": bool,
    "items": [ITEM_FILE_SCHEMA],
    "batches": Path,
    "share_all_fields": bool,
}

UNKNOWN_BATCH = DiagnosticTemplate(
    "unknown batch",
    "error",
    "item {id} is in the batch {topic}, which is not one of the topics",
    "Add that topic to the track's topic files.",
)


def configure_labels(
    merge: CampaignMerge,
    record: LoadRecord,
    location: KeyLocation,
    track: Track,
    section: dict[str, Any],
) -> bool:
    """Set the labels of `track` where the file wins. Return whether it must be saved."""
    is_new = track.pk is None
    codec = LabelCodec.from_track(track)
    values = {"labels": [] if is_new else codec.names, "multi_label": codec.multi_label}
    is_changed = False
    for key, default in (("labels", []), ("multi_label", False)):
        if key not in section:
            continue
        if is_new:
            record.digests[key] = compute_digest(section[key])
        elif not merge.compare(
            record,
            key,
            location.join(key),
            section[key],
            values[key],
            default=default,
            was_edited=lambda: True,
        ):
            continue
        values[key], is_changed = section[key], True
    if is_changed:
        set_labels(track, values["labels"], bool(values["multi_label"]))  # type: ignore[arg-type]
    return is_changed and merge.is_applying


def load_item_keys(loader: TopicLoader) -> None:
    merge, labelled_splits = loader.merge, set()
    if "batches" in loader.section:
        with merge.locate_errors(loader.location.join("batches")):
            _load_batches(loader)
    for entry in loader.section.get("items", []):
        with merge.locate_errors(loader.location.join("items")):
            is_imported = _load_item_file(loader, entry)
        if is_imported and entry.get("label_column"):
            labelled_splits.add(entry.get("split", Split.TEST))
    for split in sorted(labelled_splits):
        # A split with a qrels file is frozen after its runs are loaded, and a user's version stays.
        is_frozen_on_site = loader.track.qrels_versions.filter(split=split).exclude(created_by=None)
        if SPLIT_KEYS[split][1] in loader.section or is_frozen_on_site.exists():
            continue
        merge.list_action(
            "freeze", loader.location.join("items"), f"a new version of the {split} labels"
        )
        if merge.is_applying:
            merge.print_message(f"Freezing the {split} labels of {loader.track.slug}")
            _freeze_imported_labels(loader.track, split)
    merge.save_record(loader.record)


def _freeze_imported_labels(track: Track, split: str) -> None:
    """Freeze the sources that campaign files imported. What users added waits for a user."""
    sources = JudgmentImport.objects.current(track, split).filter(created_by=None)
    names = [source.name for source in sources]
    run_jobs_to_completion([request_qrels_freeze(track, split=split, sources=names, actor=None)])


def _load_item_file(loader: TopicLoader, entry: dict[str, Any]) -> bool:
    """Import the file of `entry` unless it was loaded before. Return whether it is new."""
    merge, path, slug = loader.merge, entry["file"], entry["collection"]
    file_slugs = merge.file.content.get("collections", {})
    collection_record = merge.get_record("collection", slug)
    collection = find_object(merge, collection_record, merge.campaign.collections.all(), file_slugs)
    if collection is None and (merge.is_applying or slug not in file_slugs):
        raise ValidationError(f"there is no collection {slug}. Add [collections.{slug}]")
    options = ItemImportOptions(
        **{key: entry[key] for key in entry.keys() - {"file", "collection", "encoding"}}
    )
    options.validate()
    digest, location = merge.get_path_digest(path), loader.location.join("items")
    key = f"items.{digest}"
    is_new = not (collection and collection.batches.filter(sha256=digest).exists()) and (
        merge.resolve_absent(
            location.extend(path.name),
            was_loaded=key in loader.record.digests,
            file_changed=key not in loader.record.digests,
            deletion_action="documentbatch.deleted",
        )
    )
    if is_new:
        merge.list_additions(location, [path.name])
        merge.has_changed_qrels_inputs = True
    if is_new and collection and merge.is_applying:
        merge.print_message(f"Importing {path}")
        encoding = entry.get("encoding")
        job = import_items(loader.track, collection, path, options, encoding=encoding, actor=None)
        merge.print_warnings(Report.from_dict(run_jobs_to_completion([job])[0].result["report"]))
        loader.track.refresh_from_db()
    loader.record.digests[key] = compute_digest(True)
    merge.save_record(loader.record)
    return is_new


@transaction.atomic
def _load_batches(loader: TopicLoader) -> None:
    """Add the documents that the file lists to their batches, unless they are items already."""
    track, merge = loader.track, loader.merge
    batches = read_labels(loader.section["batches"], label_column="batch", limits=settings.LIMITS)
    rows = batches.table.select("line", "id", topic=pl.col("labels").list.first())
    splits = dict(track.topics.values_list("identifier", "split"))
    known_topics = [*splits, *loader.splits]
    UNKNOWN_BATCH.report(batches.report, rows.filter(~pl.col("topic").is_in(known_topics)))
    batches.report.raise_errors()
    rows = rows.filter(~pl.col("topic").is_in(loader.deleted_ids))
    rows = rows.join(load_items(track.topics.all()), on="id", how="anti")
    merge.list_additions(loader.location.join("batches"), rows["id"].to_list())
    if rows.is_empty() or not merge.is_applying:
        return
    if not loader.section.get("share_all_fields"):
        _require_plain_texts(track, set(rows["id"]))
    languages = locate_track_documents(track, rows["id"]).select("language", id="document")
    rows = rows.join(languages, on="id").with_columns(pl.col("language").fill_null("und"))
    for (split,), items in rows.group_by(pl.col("topic").replace_strict(splits).alias("split")):
        add_items(track, str(split), items)


def _require_plain_texts(track: Track, item_ids: set[str]) -> None:
    """Raise ValidationError if a document in `item_ids` has a field, which may hold its label."""
    for batch in get_track_batches(track).prefetch_related("files"):
        for group in RowGroupReader(batch, DocumentFile.Kind.DOCUMENTS):
            for document in decode_documents(group):
                if document.fields and document.id in item_ids:
                    raise ValidationError(
                        f"teams would receive the fields {', '.join(document.fields)} of "
                        f"{document.id} unfiltered. Import the file with the key items instead, "
                        "or set share_all_fields = true if no field or media file names a label"
                    )
