"""Importing, judging and freezing gold labels."""

from typing import Any

import polars as pl
from django.conf import settings

from assessments.track_types import JudgingScheme, VersionData
from campaign.models import QrelsVersion, Topic, Track, User
from cranfield.formats.files import Source
from cranfield.formats.qrels import Qrels
from cranfield.formats.row_diagnostics import DiagnosticTemplate, find_duplicate_rows
from poolhouse.track_types.classification.label_codes import LabelCodec
lazy from cranfield.classification.tables import REPEATED_ID, read_labels, write_labels
lazy from cranfield.classification.validation import report_unknown_labels
lazy from poolhouse.track_types.classification.editions import copy_items, copy_label_sets
lazy from poolhouse.track_types.classification.item_content import compute_opaque_id
lazy from poolhouse.track_types.classification.items import load_items

UNKNOWN_ITEM = DiagnosticTemplate(
    "unknown item",
    "error",
    "item {id} is not one of the track's items",
    "Import the items first, and write their ids exactly.",
)


def write_gold_labels(judgments: pl.DataFrame, codec: LabelCodec) -> bytes:
    return write_labels(codec.add_label_column(judgments).rename({"document": "id"}))


class ClassificationJudgingScheme(JudgingScheme):
    item_list_script = "js/track-types/classification/label-picker.js"

    def read_judgments(self, track: Track, source: Source) -> Qrels:
        """Return the rows that are valid. The caller raises the report's errors."""
        codec = LabelCodec.from_track(track)
        labels = read_labels(
            source, multi_label=codec.multi_label, known_labels=codec.names, limits=settings.LIMITS
        )
        report_unknown_labels(labels, codec.names)
        items = load_items(track.topics.all())
        rows = _resolve_replaced_ids(track, labels.table, items["id"])
        REPEATED_ID.report(labels.report, find_duplicate_rows(rows, "id"))
        UNKNOWN_ITEM.report(labels.report, rows.join(items, on="id", how="anti"))
        rows = rows.clear() if labels.report.errors else rows
        judgments = rows.join(items, on="id", maintain_order="left")
        grades = pl.Series(codec.encode_labels(judgments["labels"].to_list()), dtype=pl.Int64)
        return Qrels(judgments.select("topic", "line", document="id", grade=grades), labels.report)

    def write_qrels(self, judgments: pl.DataFrame, track: Track) -> bytes:
        return write_gold_labels(judgments, LabelCodec.from_track(track))

    def write_version_qrels(self, judgments: pl.DataFrame, version: QrelsVersion) -> bytes:
        return write_gold_labels(judgments, LabelCodec.from_version(version))

    def copy_training_data(self, source_track: Track, track: Track) -> dict[int, int]:
        copy_items(source_track, track)
        return copy_label_sets(source_track, track)

    def get_judging_context(self, user: User, topic: Topic, language: str) -> dict[str, Any]:
        codec = LabelCodec.from_track(topic.track)
        return {"label_codes": list(codec.codes_by_name.items()), "multi_label": codec.multi_label}

    def compute_version_data(self, track: Track, split: str, qrels: pl.DataFrame) -> VersionData:
        # `track` may have been loaded before a label that `qrels` has was added.
        codec = LabelCodec.from_track(Track.objects.get(pk=track.pk))
        return VersionData({"type_data": codec.get_version_data()})


def _resolve_replaced_ids(track: Track, rows: pl.DataFrame, item_ids: pl.Series) -> pl.DataFrame:
    """Return `rows` with the ids of an item file as the import replaced them, where it did."""
    unknown_ids = rows["id"].filter(~rows["id"].is_in(item_ids.implode()))
    if unknown_ids.is_empty():
        return rows
    known_ids = set(item_ids)
    new_ids = {
        item_id: opaque_id
        for item_id in unknown_ids
        if (opaque_id := compute_opaque_id(track, item_id)) in known_ids
    }
    return rows.with_columns(pl.col("id").replace(new_ids))
