"""A classification track's labels, batches and results in an exported test collection."""

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from campaign.models import Track
from poolhouse.exports.track_types import Exporter
from poolhouse.track_types.classification.label_codes import LabelCodec
lazy from cranfield.classification.output import format_confusion_matrix, format_scores
lazy from poolhouse.exports.results import get_qrels_path
lazy from poolhouse.exports.topic_selection import ExportedTopics
lazy from poolhouse.exports.writers import ExportFile
lazy from poolhouse.track_types.classification.items import load_frozen_items, load_items
lazy from poolhouse.track_types.classification.reports import LabelReport
lazy from runs.leaderboards.leaderboard import Leaderboard

# A dense matrix of more labels is mostly zeros, and grows with the square of their number.
MAX_EXPORTED_MATRIX_LABELS = 500


def _get_labels_path(track: Track) -> str:
    return f"topics/{track.slug}/labels.txt"


class ClassificationExporter(Exporter):
    def export_topic_data(
        self, track: Track, topics: ExportedTopics, section: dict[str, Any]
    ) -> Iterator[ExportFile]:
        codec = LabelCodec.from_track(track)
        section.pop("grades", None)
        section |= {"labels": codec.names, "multi_label": codec.multi_label}
        yield _get_labels_path(track), "".join(f"{name}\n" for name in codec.names)
        tables = [
            load_frozen_items(track, topics.deleted),
            load_items(topics.get_stored_topics(track)),
        ]
        items = pl.concat(tables).unique("id", keep="first").sort("topic", "id")
        if items.height:
            section["batches"] = f"topics/{track.slug}/batches.jsonl"
            # The exported documents are those that this site's teams receive.
            section["share_all_fields"] = True
            yield section["batches"], items.select("id", batch="topic").write_ndjson()

    def export_results(
        self, leaderboard: Leaderboard, stems: Mapping[int, str]
    ) -> Iterator[ExportFile]:
        for row in leaderboard.rows:
            report = LabelReport.build(leaderboard, row.key)
            stem = f"results/{leaderboard.task.slug}/{leaderboard.split}/{stems[row.run.pk]}"
            scores = {"num_items": report.item_count, **report.scores}
            yield f"{stem}.txt", format_scores(scores, report.classes)
            if report.confusion is not None and report.classes.height <= MAX_EXPORTED_MATRIX_LABELS:
                yield f"{stem}.confusion.tsv", format_confusion_matrix(report.confusion)

    def format_scoring_instructions(self, leaderboard: Leaderboard) -> str:
        task = leaderboard.task
        options = f"-q --ignore-unknown-ids --labels {_get_labels_path(task.track)}"
        options += " --multi-label" * LabelCodec.from_track(task.track).multi_label
        return (
            "This is classification: its runs and qrels are tables of ids and labels, and this "
            "prints the same figures:\n\n"
            f"    poolhouse eval-labels {options} {get_qrels_path(leaderboard)} "
            f"runs/{task.slug}/RUN.tsv"
        )
