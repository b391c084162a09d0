"""Differences between two qrels versions, or between a version and the current judgments."""

from dataclasses import dataclass

import polars as pl
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from assessments.judgments.snapshot import (
    JudgmentSnapshot,
    get_cached_snapshot,
    sort_by_topic_order,
)
from assessments.models import JudgmentImport
from assessments.models.judgment_imports import ASSESSORS
from assessments.qrels.aggregation import (
    TOPIC_DOCUMENT_COLUMNS,
    QrelsSources,
    aggregate_grades,
    find_unfinished_topics,
)
from assessments.qrels.details import UNSAMPLED_SOURCE, add_subtopics
from campaign.models import QrelsVersion
from campaign.storage.files import load_table
from campaign.tracks.qrels_drift import count_relocated_documents
from cranfield.judgment_details import DETAIL_SCHEMA

CHANGE_TYPES = ["added", "removed", "changed"]


@dataclass(frozen=True)
class QrelsDiff:
    # Topic, document, change, and the grades `before` and `after`, of which one may be null.
    judgments: pl.DataFrame
    # The topics whose excluded languages differ between the two sides.
    left_out: list[str]
    model_sources: list[str]
    # The judged documents that have another collection or language, or none, on one side.
    relocated_document_count: int

    @property
    def totals(self) -> dict[str, int]:
        return self.judgments.select(_build_count_expressions()).row(0, named=True)

    @property
    def by_topic(self) -> pl.DataFrame:
        return self.judgments.group_by("topic", maintain_order=True).agg(_build_count_expressions())

    def filter_by_topic(self, topic: str) -> pl.DataFrame:
        return self.judgments.filter(topic=topic) if topic else self.judgments


def diff_qrels_versions(before: QrelsVersion, after: QrelsVersion | None = None) -> QrelsDiff:
    """Return the changes from `before` to `after`. Raises ValidationError if the splits differ.

    If `after` is None, compare with what freezing again with the same options would produce.
    """
    if after is None:
        return diff_against_snapshot(before, get_cached_snapshot(before.track, before.split))
    if before.split != after.split:
        raise ValidationError(_("One version is of test topics and one of training topics."))
    topics = list(before.track.topics.values_list("identifier", flat=True))
    return QrelsDiff(
        sort_by_topic_order(
            _diff_judgments(load_table(before.file), load_table(after.file)), topics
        ),
        _diff_excluded_topics(before, after.left_out),
        list(dict.fromkeys(before.model_sources + after.model_sources)),
        count_relocated_documents(before, after),
    )


def diff_against_snapshot(version: QrelsVersion, snapshot: JudgmentSnapshot) -> QrelsDiff:
    sources = _get_current_sources(version)

    def compute_changes(partial_snapshot: JudgmentSnapshot) -> pl.DataFrame:
        # Exclude only cached topics: the version may have topics since removed from the track.
        cached_topics = list(
            snapshot.topic_versions.keys() - partial_snapshot.topic_versions.keys()
        )
        before = load_table(version.file).filter(~pl.col("topic").is_in(cached_topics))
        after = aggregate_grades(partial_snapshot, sources, version.rule)
        return _diff_judgments(
            before, add_subtopics(after, partial_snapshot, sources, version.rule)
        )

    import_files = [source.file.name for source in sources.imports]
    inputs = version.file.name, import_files, snapshot.track.id_mapping_key
    changes = snapshot.get_derived_table("changes", inputs, compute_changes)
    unfinished_topics = {} if version.kept_unfinished else find_unfinished_topics(snapshot, sources)
    return QrelsDiff(
        changes,
        _diff_excluded_topics(version, unfinished_topics),
        version.model_sources,
        count_relocated_documents(version),
    )


def _get_current_sources(version: QrelsVersion) -> QrelsSources:
    """Return the current imports of the version's sources, plus later human imports."""
    source_keys = {(source["name"], source["kind"]) for source in version.sources}
    imports = [
        judgment_import
        for judgment_import in JudgmentImport.objects.current(version.track, version.split)
        if (judgment_import.name, judgment_import.kind) in source_keys
        or (not judgment_import.is_model and judgment_import.created_at > version.created_at)
    ]
    return QrelsSources((ASSESSORS, ASSESSORS) in source_keys, imports)


def _diff_judgments(before: pl.DataFrame, after: pl.DataFrame) -> pl.DataFrame:
    old, new = pl.col("before"), pl.col("after")
    change = pl.when(old.is_null()).then(pl.lit("added")).when(new.is_null())
    return (
        _select_side(before, "before")
        .join(
            _select_side(after, "after"),
            on=TOPIC_DOCUMENT_COLUMNS,
            how="full",
            coalesce=True,
        )
        .filter(
            old.ne_missing(new) | pl.col("before_subtopics").ne_missing(pl.col("after_subtopics"))
        )
        .drop("before_subtopics", "after_subtopics")
        .with_columns(change=change.then(pl.lit("removed")).otherwise(pl.lit("changed")))
        .sort("document")
    )


def _select_side(qrels: pl.DataFrame, name: str) -> pl.DataFrame:
    """Return the judgments of `qrels`, with the grade as `name` and subtopics as NAME_subtopics."""
    if "stratum" in qrels:
        qrels = qrels.filter(pl.col("source") != UNSAMPLED_SOURCE)
    subtopics = (
        pl.col("subtopics") if "subtopics" in qrels else pl.lit(None, DETAIL_SCHEMA["subtopics"])
    )
    return qrels.select(
        *TOPIC_DOCUMENT_COLUMNS, pl.col("grade").alias(name), subtopics.alias(f"{name}_subtopics")
    )


def _diff_excluded_topics(before: QrelsVersion, after: dict[str, list[str]]) -> list[str]:
    return [
        topic for topic in before.left_out | after if before.left_out.get(topic) != after.get(topic)
    ]


def _build_count_expressions() -> list[pl.Expr]:
    return [(pl.col("change") == change).sum().alias(change) for change in CHANGE_TYPES]
