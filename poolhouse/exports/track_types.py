"""The part of a track type that adds files to an exported test collection."""

from collections.abc import Iterable, Mapping
from typing import Any, Protocol

from campaign.models import Track
lazy from poolhouse.exports.topic_selection import ExportedTopics
lazy from poolhouse.exports.writers import ExportFile
lazy from runs.leaderboards.leaderboard import Leaderboard


class Exporter(Protocol):
    def export_topic_data(
        self, track: Track, topics: ExportedTopics, section: dict[str, Any]
    ) -> Iterable[ExportFile]:
        """Return files that accompany the topics, and add them to the campaign file's `section`."""
        return ()

    def export_results(
        self, leaderboard: Leaderboard, stems: Mapping[int, str]
    ) -> Iterable[ExportFile]:
        """Return each run's detailed results. `stems` has file name stems by run id."""

    def format_scoring_instructions(self, leaderboard: Leaderboard) -> str:
        """Return Markdown that says how to reproduce the scores from the exported files."""


EXPORTERS: dict[str, Exporter] = {}


def get_exporter(track: Track) -> Exporter:
    return EXPORTERS[track.kind]
