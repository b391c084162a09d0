"""A generated-answer track's nuggets and assignments in an exported test collection."""

from collections.abc import Iterator, Mapping
from typing import Any

from campaign.models import QrelsVersion, Split, Track
from poolhouse.exports.track_types import Exporter
from poolhouse.track_types.rag.scorer import load_pinned_nuggets
lazy from campaign.storage.files import load_table
lazy from cranfield.rag.nuggets import group_nuggets, write_nuggets
lazy from cranfield.rag.records import write_objects
lazy from poolhouse.exports.topic_selection import ExportedTopics
lazy from poolhouse.exports.writers import ExportFile
lazy from poolhouse.track_types.rag.nugget_store import get_stored_nuggets
lazy from poolhouse.track_types.rag.reports import RagReports
lazy from runs.leaderboards.leaderboard import Leaderboard


class RagExporter(Exporter):
    def export_topic_data(
        self, track: Track, topics: ExportedTopics, section: dict[str, Any]
    ) -> Iterator[ExportFile]:
        """Yield the nuggets. A judged topic has those that its newest qrels version pins."""
        nuggets = get_stored_nuggets(track)
        for split in Split:
            if version := QrelsVersion.objects.get_latest_frozen(track, split):
                pinned_nuggets = group_nuggets(load_pinned_nuggets(version))
                judged_topics = set(load_table(version.file, ["topic"])["topic"].unique())
                for topic in judged_topics.intersection(topics.get_split_ids(split)):
                    nuggets[topic] = pinned_nuggets.get(topic, [])
        if nuggets := {topic: nuggets[topic] for topic in topics.splits if nuggets.get(topic)}:
            section["nuggets"] = f"topics/{track.slug}/nuggets.jsonl"
            yield section["nuggets"], write_nuggets(nuggets)

    def export_results(
        self, leaderboard: Leaderboard, stems: Mapping[int, str]
    ) -> Iterator[ExportFile]:
        """Yield each run's assignments file, which is the input of `poolhouse eval-nuggets`."""
        leaderboard.shows_qrels = True
        reports = RagReports(leaderboard)
        for row in leaderboard.rows:
            path = _get_results_path(leaderboard, stems[row.run.pk])
            yield path, write_objects(reports.build_records(row, row.name, reports.topics))

    def format_scoring_instructions(self, leaderboard: Leaderboard) -> str:
        return (
            "The runs are generated answers, and each one's results list its judged nuggets and "
            "citations. This prints the same figures:\n\n"
            f"    poolhouse eval-nuggets {_get_results_path(leaderboard, 'RUN')}"
        )


def _get_results_path(leaderboard: Leaderboard, stem: str) -> str:
    return f"results/{leaderboard.task.slug}/{leaderboard.split}/{stem}.jsonl"
