"""A task's runs, qrels and scores as files, under the names that its releases allow."""

import json
from collections.abc import Iterator
from typing import Any

import polars as pl

from campaign.documents.id_mappings import get_id_mapping
from campaign.models import Split, Task
from campaign.topics.deletions import get_deletion_times
from cranfield.parallel import map_in_threads
from poolhouse.campaign_file.schema import RUN_SCHEMA
from poolhouse.exports.anonymity import AnonymityPolicy
from poolhouse.exports.id_mappings import build_run_zip, find_exported_mapping, get_newest_versions
from poolhouse.exports.topic_selection import ExportedTopics
from poolhouse.exports.track_types import get_exporter
from poolhouse.exports.writers import ExportFile, allocate_file_stem
from runs.leaderboards.exports import EXPORT_FORMATS, export_leaderboard, export_task_qrels
from runs.leaderboards.leaderboard import Leaderboard
from runs.leaderboards.mapped_runs import map_ranking_by_split
from runs.leaderboards.queries import wait_for_leaderboard
from runs.leaderboards.rows import get_natural_sort_key
from runs.leaderboards.statistics import LeaderboardStatistics
from runs.models import Run
from runs.scores.jobs import get_active_runs
from runs.scores.qrels import load_ranking
from runs.submissions.candidates import write_candidates
from runs.submissions.run_metadata import load_run_metadata
from runs.track_types import get_run_format

# The run fields in every export, and those that are added only if the run's name is shown.
ANONYMOUS_RUN_FIELDS = [
    "topic_language",
    "topic_fields",
    "construction",
    "modality",
    "origin",
    "is_late",
]
IDENTIFYING_RUN_FIELDS = ["tag", "description", "code_url", "query_ms", "answers", "priority"]


class TaskExport:
    def __init__(self, task: Task, topics: ExportedTopics, anonymity: AnonymityPolicy) -> None:
        self.task, self.anonymity = task, anonymity
        self.topic_ids = topics.get_task_ids(task)
        all_leaderboards = [
            leaderboard for split in Split if (leaderboard := wait_for_leaderboard(task, split))
        ]
        self.leaderboards = [
            leaderboard
            for leaderboard in all_leaderboards
            if leaderboard.scoring and leaderboard.scoring.topics
        ]
        # For each split that has a qrels version but no scores, the reason.
        self.omissions = [
            leaderboard.empty_reason
            for leaderboard in all_leaderboards
            if leaderboard.scoring and not leaderboard.scoring.topics
        ]
        self.names = names = anonymity.get_task_names(task)
        for leaderboard in self.leaderboards:
            leaderboard.names = names
        runs = get_active_runs(task).select_related("team", "recipe", "submission")
        # Sort by displayed team and run name, because submission order could identify the teams.
        self.runs = sorted(
            runs,
            key=lambda run: [
                get_natural_sort_key(name) for name in names.get_key_and_names(run)[:0:-1]
            ],
        )
        used_stems: set[str] = set()
        self.file_stems = {
            run.pk: allocate_file_stem(names.get_key_and_names(run)[1], used_stems)
            for run in self.runs
        }

    def export_run_files(self, section: dict[str, Any]) -> Iterator[ExportFile]:
        """Yield the run files and their metadata. Update `section` so that `load` accepts them."""
        deletion_times = {
            topic: time
            for leaderboard in self.leaderboards
            if leaderboard.scoring
            for topic, time in get_deletion_times(leaderboard.scoring.version).items()
        }
        run_format, suffix = get_run_format(self.task), self.task.track.type.file_suffix
        track, versions = self.task.track, get_newest_versions(self.task.track)
        mapping_owner = find_exported_mapping(track, versions)
        loads_original_ids = bool(mapping_owner and get_id_mapping(mapping_owner))

        def serialize_run(run: Run) -> tuple[bytes | None, bytes | None, int]:
            """Return the run as it is scored, as `load` needs it if that differs, and its depth."""
            ranking = load_ranking(run, deletion_times).filter(
                pl.col("topic").is_in(self.topic_ids)
            )
            if ranking.is_empty():
                return None, None, 0
            name = self.names.get_key_and_names(run)[1]
            return (
                run_format.write(map_ranking_by_split(ranking, track, versions), name),
                run_format.write(ranking, name) if loads_original_ids else None,
                run_format.compute_depth(ranking),
            )

        if self.task.candidate_file and (candidates := write_candidates(self.task, self.topic_ids)):
            section["candidates"] = f"candidates/{self.task.slug}.txt"
            yield section["candidates"], candidates

        section |= {name: value for name, value in self.task.get_type_settings().items() if value}
        run_metadata = []
        for run, (text, original_text, depth) in zip(
            self.runs, map_in_threads(serialize_run, self.runs), strict=True
        ):
            if text is None:
                continue
            _key, name, team = self.names.get_key_and_names(run)
            path = f"runs/{self.task.slug}/{self.file_stems[run.pk]}.{suffix}"
            fields = (
                ANONYMOUS_RUN_FIELDS
                if self.names.are_pseudonyms
                else ANONYMOUS_RUN_FIELDS + IDENTIFYING_RUN_FIELDS
            )
            metadata: dict[str, Any] = {"name": name, "team": team, "file": path}
            metadata |= {field: getattr(run, field) for field in fields}
            if not self.names.are_pseudonyms and hasattr(run, "recipe"):
                # A fused run's inputs are omitted, because they may be runs of an anonymous task.
                metadata["settings"] = run.recipe.settings
            # The file may name the team in any field, so an anonymous task has none of it.
            ir_metadata = None if self.names.are_pseudonyms else load_run_metadata(run)
            stem = f"submitted/{self.task.slug}/{self.file_stems[run.pk]}"
            if ir_metadata is not None:
                metadata["submitted_file"] = f"{stem}.zip"
                yield (
                    f"{stem}.zip",
                    build_run_zip(f"run.{suffix}", original_text or text, ir_metadata),
                )
            elif original_text:
                metadata["submitted_file"] = f"{stem}.{suffix}"
                yield f"{stem}.{suffix}", original_text
            run_metadata.append(metadata)
            section["depth"] = max(section["depth"], depth)
            if run.topic_language not in section["topic_languages"]:
                section["topic_languages"] = [*section["topic_languages"], run.topic_language]
            yield path, text
        # `load` gives a team's runs their priorities in this order.
        sorted_metadata = sorted(run_metadata, key=lambda metadata: metadata.get("priority", 0))
        section["runs"] = list(map(self._build_run_section, sorted_metadata))
        yield f"runs/{self.task.slug}.json", json.dumps(run_metadata, ensure_ascii=False, indent=1)

    def _build_run_section(self, metadata: dict[str, Any]) -> dict[str, Any]:
        if self.names.are_pseudonyms:
            # Teams are campaign-wide, so `load` would merge the "Team A" of different tasks.
            metadata = metadata | {"team": f"{metadata['team']} ({self.task.slug})"}
        # The site accepted the run, possibly while its task had other documents.
        metadata = metadata | {"allow_unknown_documents": True}
        metadata["file"] = metadata.get("submitted_file", metadata["file"])
        return {
            key: metadata[key] for key in RUN_SCHEMA.keys if metadata.get(key) not in ("", None, {})
        }

    def export_score_files(self) -> Iterator[ExportFile]:
        for leaderboard in self.leaderboards:
            assert leaderboard.scoring
            self.anonymity.hide_reference_names(leaderboard)
            statistics = LeaderboardStatistics(leaderboard)
            yield get_qrels_path(leaderboard), export_task_qrels(leaderboard.scoring)[0]
            for suffix in EXPORT_FORMATS:
                content, name, _content_type = export_leaderboard(statistics, suffix)
                yield f"tables/{name}", content
            yield from get_exporter(self.task.track).export_results(leaderboard, self.file_stems)


def get_qrels_path(leaderboard: Leaderboard) -> str:
    assert leaderboard.scoring
    return f"qrels/{leaderboard.scoring.version.build_file_name(leaderboard.task.slug)}"
