"""Exporting the full test collection, with a campaign.toml that loads it again."""

from collections.abc import Callable, Iterator
from typing import Any

import polars as pl
import tomli_w
from django.db.models import Model

from assessments.track_types import get_judging_scheme
from campaign.documents.catalogs import Catalog, build_catalog
from campaign.models import Campaign, Collection, QrelsVersion, Split, Track
from campaign.storage.files import load_table
from campaign.tracks.qrels_drift import count_relocated_documents
from poolhouse.campaign_file.schema import (
    CAMPAIGN_SCHEMA,
    COLLECTION_SCHEMA,
    SPLIT_KEYS,
    TASK_SCHEMA,
    TRACK_SCHEMA,
    TableSchema,
)
from poolhouse.exports.anonymity import AnonymityPolicy
from poolhouse.exports.documents_and_topics import export_documents, export_topics
from poolhouse.exports.id_mappings import export_id_mapping
from poolhouse.exports.readme import build_readme
from poolhouse.exports.results import TaskExport
from poolhouse.exports.static_site import export_static_pages
from poolhouse.exports.topic_selection import ExportedTopics, select_exported_topics
from poolhouse.exports.track_types import get_exporter
from poolhouse.exports.writers import ExportFile
from runs.releases.citation_formats import build_citation_files
from runs.releases.citations import build_campaign_citation

Section = dict[str, Any]
# Stored ids have their prefix already, and a loaded copy should take no registrations.
EXCLUDED_FIELDS = {"id_prefix", "registration"}
MAX_SOURCE_NAME_LENGTH = 100


def _build_section(instance: Model, schema: TableSchema) -> Section:
    """Return the non-empty field values of `instance` whose names are keys of `schema`."""
    fields = {field.name for field in instance._meta.fields} - EXCLUDED_FIELDS
    values = {key: getattr(instance, key) for key in schema.keys if key in fields}
    return {key: value for key, value in values.items() if value not in ("", None, [])}


def export_test_collection(
    campaign: Campaign,
    *,
    with_names: bool = False,
    print_message: Callable[[str], None] = lambda line: None,
) -> Iterator[ExportFile]:
    """Yield the export's files, using each track's newest qrels version, released or not."""
    tasks = []
    topics = {track.pk: select_exported_topics(track) for track in campaign.tracks.all()}
    for task in campaign.tasks.select_related("campaign", "track__campaign"):
        # To `load`, an empty list of topics means all of the track's.
        if task.only_topics and not topics[task.track_id].get_task_ids(task):
            print_message(
                f"{task.slug}: The task is left out, because none of its topics is accepted."
            )
        else:
            tasks.append(task)
    anonymity = AnonymityPolicy(campaign, with_names=with_names)
    exports = [TaskExport(task, topics[task.track_id], anonymity) for task in tasks]
    campaign_section: Section = _build_section(campaign, CAMPAIGN_SCHEMA) | {
        "collections": {},
        "tracks": {},
    }
    if organizers_team := campaign.teams.filter(is_organizers=True).first():
        campaign_section["organizers_team"] = organizers_team.name
    for collection in campaign.collections.all():
        section = campaign_section["collections"][collection.slug] = _build_section(
            collection, COLLECTION_SCHEMA
        )
        section["is_partial"] |= _is_partial_in_pinned_catalog(collection)
        yield from export_documents(collection, section)
    for track in campaign.tracks.all():
        section = campaign_section["tracks"][track.slug] = _build_section(track, TRACK_SCHEMA)
        track_exports = [
            task_export for task_export in exports if task_export.task.track_id == track.pk
        ]
        yield from export_topics(track, topics[track.pk], section)
        yield from get_exporter(track).export_topic_data(track, topics[track.pk], section)
        yield from _export_judgments(track, topics[track.pk], track_exports, section)
        yield from export_id_mapping(track, section)
        section["tasks"] = {
            task_export.task.slug: _build_task_section(task_export) for task_export in track_exports
        }
        for task_export in track_exports:
            print_message(f"Writing the runs of {task_export.task.slug}: {len(task_export.runs)}")
            for omission in task_export.omissions:
                print_message(f"{task_export.task.slug}: {omission}")
            yield from task_export.export_run_files(section["tasks"][task_export.task.slug])
            yield from task_export.export_score_files()
    for path, page in export_static_pages(campaign, with_names=with_names):
        yield f"leaderboards/{path}", page
    yield "campaign.toml", tomli_w.dumps(campaign_section)
    yield from build_citation_files(build_campaign_citation(campaign))
    yield "README.md", build_readme(campaign, exports)


def _is_partial_in_pinned_catalog(collection: Collection) -> bool:
    """Return whether a newest version counts judgments in `collection` that it no longer lists."""
    tracks = Track.objects.filter(tasks__collections=collection).distinct()
    # A track can have only one collection that owns unlisted ids.
    if any(build_catalog(track.get_collections()).default_collection for track in tracks):
        return False
    for track in tracks:
        for split in Split:
            version = QrelsVersion.objects.get_latest_frozen(track, split)
            if version and count_relocated_documents(version):
                defaults = (Catalog.from_dict(data).default_collection for data in version.catalogs)
                if any(default and default.id == collection.pk for default in defaults):
                    return True
    return False


def _drop_unscored_judgments(qrels: pl.DataFrame, version: QrelsVersion) -> pl.DataFrame:
    """Drop the judgments that count in no task on `version`, but would in a loaded copy."""
    if not count_relocated_documents(version):
        return qrels
    current_catalog = build_catalog(version.track.get_collections())
    pinned_locations = pl.concat(
        Catalog.from_dict(data).locate_items(qrels["document"]) for data in version.catalogs
    )
    scored_locations = pinned_locations.filter(
        pl.col("collection").is_in([entry.id for entry in current_catalog.collections])
    )
    current_locations = current_catalog.locate_items(qrels["document"]).drop_nulls("collection")
    added_documents = current_locations.join(scored_locations, on="document", how="anti")[
        "document"
    ]
    return qrels.filter(~pl.col("document").cast(pl.String).is_in(added_documents.implode()))


def _build_task_section(export: TaskExport) -> Section:
    task = export.task
    section = _build_section(task, TASK_SCHEMA) | {
        "collections": [collection.slug for collection in task.collections.all()]
    }
    if task.only_topics:
        section["topics"] = export.topic_ids
    return section


def _export_judgments(
    track: Track, topics: ExportedTopics, exports: list[TaskExport], section: Section
) -> Iterator[ExportFile]:
    """Yield the track's full qrels for each split. `load` derives each task's qrels from them."""
    versions_by_split = {
        leaderboard.split: leaderboard.scoring.version
        for task_export in exports
        for leaderboard in task_export.leaderboards
        if leaderboard.scoring
    }
    for split, (_topics, key) in SPLIT_KEYS.items():
        version = versions_by_split.get(split) or QrelsVersion.objects.get_latest_frozen(
            track, split
        )
        if version is None:
            continue
        qrels = load_table(version.file).filter(pl.col("topic").is_in(topics.get_split_ids(split)))
        qrels = _drop_unscored_judgments(qrels, version)
        if qrels.is_empty():
            continue
        used_grades = {
            str(grade): str(grade) for grade in qrels["grade"].unique().sort() if grade >= 0
        }
        if track.type.grading.is_ordered:
            section["grades"] = used_grades | section["grades"]
        section[key] = f"judgments/{version.build_file_name(track.slug)}"
        source = ", ".join(version.model_sources) or f"{track.campaign.slug}, {version}"
        section[f"{key}_source"] = source[:MAX_SOURCE_NAME_LENGTH].strip()
        section[f"{key}_by_model"] = bool(version.model_sources)
        if version.left_out:
            section["left_out"] = section.get("left_out", {}) | version.left_out
        yield section[key], get_judging_scheme(track).write_version_qrels(qrels, version)
