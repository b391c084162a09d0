"""Copying the previous edition's topics and newest qrels into a track's training split."""

from dataclasses import dataclass, field
from typing import Any

import polars as pl
from django.apps import apps
from django.db import transaction
from django.utils.translation import gettext as _

from assessments.judgments.imports import (
    attach_judgments,
    build_source,
    hash_judgments,
    replace_source,
)
from assessments.models import JudgmentImport
from assessments.qrels.versions import request_qrels_freeze
from assessments.track_types import get_judging_scheme
from campaign.common.locks import lock_row
from campaign.models import (
    AnswerKey,
    QrelsVersion,
    Split,
    Topic,
    TopicImage,
    TopicText,
    Track,
    User,
)
from campaign.models.source_kinds import DEFAULT_SOURCE_KIND, is_model_kind
from campaign.storage.files import delete_file, load_table, save_table
from campaign.topics.deletions import get_deletion_times
from cranfield.diagnostics import Report
from poolhouse.editions.rows import clone_row

# The rows that belong to a topic's definition. Its review, pool items and judgments do not.
TOPIC_PART_MODELS = (TopicText, TopicImage, AnswerKey)
MAX_SOURCE_NAME_LENGTH = 100
BULK_BATCH_SIZE = 500


@dataclass
class TrainingJudgments:
    """A track's newest qrels of both splits, as unsaved sources whose files are stored."""

    sources: list[JudgmentImport] = field(default_factory=list)
    # As `QrelsVersion.left_out`.
    left_out: dict[str, list[str]] = field(default_factory=dict)
    is_adaptive: bool = False


def prepare_training_judgments(source_track: Track, *, actor: User) -> TrainingJudgments:
    """Write the files of the sources. This reads whole tables, so call it outside a transaction."""
    judgments = TrainingJudgments()
    for split in Split:
        if (version := QrelsVersion.objects.get_latest_frozen(source_track, split)) is None:
            continue
        topics = source_track.topics.accepted().filter(split=split)
        # After a deletion, the id may name a topic that these judgments were not made for.
        topic_ids = set(topics.values_list("identifier", flat=True)) - set(
            get_deletion_times(version)
        )
        qrels = load_table(version.file).filter(pl.col("topic").is_in(list(topic_ids)))
        for (name, kind), rows in _split_by_origin(qrels, version).items():
            source = build_source(source_track, name=name, kind=kind, split=split, actor=actor)
            attach_judgments(source, rows.with_row_index("line", 1), Report(name))
            judgments.sources.append(source)
        judgments.left_out |= {
            topic: codes for topic, codes in version.left_out.items() if topic in topic_ids
        }
        judgments.is_adaptive |= version.is_adaptive
    return judgments


def _split_by_origin(
    qrels: pl.DataFrame, version: QrelsVersion
) -> dict[tuple[str, str], pl.DataFrame]:
    """Return the non-empty human and model parts of `qrels`, by (source name, source kind).

    If a model judged through an assessor's account, all assessors' rows count as model-labelled,
    because a version does not record who gave each grade.
    """
    model_source_names = [
        source["name"]
        for source in version.sources
        if is_model_kind(source["kind"]) or source.get("models")
    ]
    is_model_row = pl.col("source").cast(pl.String).is_in(model_source_names)
    label = f"{version.track.campaign.slug}, {version}"
    model_names = ", ".join(version.model_sources)[: MAX_SOURCE_NAME_LENGTH - len(label) - 3]
    parts = {
        (label, DEFAULT_SOURCE_KIND): qrels.filter(~is_model_row),
        (f"{model_names} ({label})", "model"): qrels.filter(is_model_row),
    }
    return {key: rows for key, rows in parts.items() if rows.height}


def find_training_obstacle(source_track: Track, track: Track) -> str:
    """Return why `track` cannot take the topics and qrels of `source_track`, or an empty string."""
    # An opaque grade means nothing without its label, whereas a label of a scale may be reworded.
    get_grades = dict.items if track.type.grading.has_opaque_grades else dict.keys
    if (track.kind, track.type_settings) != (source_track.kind, source_track.type_settings) or not (
        get_grades(source_track.grades) <= get_grades(track.grades)
    ):
        return _("“%s” gets no training data, because its kind or grade scale has changed.") % track
    source_ids = source_track.topics.accepted().values("identifier")
    if topic := track.topics.filter(identifier__in=source_ids).first():
        reason = _("“%(track)s” gets no training data, because it has a topic %(id)s already.")
        return reason % {"track": track, "id": topic.identifier}
    return ""


@transaction.atomic
def copy_training_data(
    source_track: Track, track: Track, judgments: TrainingJudgments, *, actor: User
) -> list[str]:
    """Store the accepted topics of `source_track` and `judgments`. Return notes on the result.

    The caller must hold the lock of `track`, and have checked `find_training_obstacle`.
    """
    has_own_topics = track.topics.filter(split=Split.TRAINING).exists()
    topic_count = _copy_topics(source_track, track)
    new_grades = get_judging_scheme(track).copy_training_data(source_track, track)
    for source in judgments.sources:
        if new_grades:
            _replace_grades(source, new_grades)
        source.track, source.split = track, Split.TRAINING
        replace_source(source)
    summary = _("“%(track)s” has %(topics)s new training topics, with %(judgments)s judgments.")
    judgment_count = sum(source.judgments for source in judgments.sources)
    params = {"track": track, "topics": f"{topic_count:,}", "judgments": f"{judgment_count:,}"}
    notes = [summary % params]
    if judgments.is_adaptive:
        notes.append(_("Its pool was judged adaptively, in part. The estimates are not copied."))
    if judgments.sources and has_own_topics:
        notes.append(_("It had training topics of its own, so freeze its training qrels yourself."))
    elif judgments.sources:
        request_qrels_freeze(
            track,
            split=Split.TRAINING,
            sources=[source.name for source in judgments.sources],
            left_out=judgments.left_out,
            actor=actor,
        )
        notes.append(_("A job is freezing them as its training qrels."))
    return notes


def _replace_grades(source: JudgmentImport, new_grades: dict[int, int]) -> None:
    rows = load_table(source.file).with_columns(pl.col("grade").replace(new_grades))
    delete_file(source.file)
    source.file, source.sha256 = save_table("judgments", rows), hash_judgments(rows)


def _copy_topics(source_track: Track, track: Track) -> int:
    lock_row(source_track)
    topics = {
        topic.pk: clone_row(topic, track=track, split=Split.TRAINING, revision=1)
        for topic in source_track.topics.accepted()
    }
    Topic.objects.bulk_create(topics.values(), BULK_BATCH_SIZE)
    model: Any
    for model in [*TOPIC_PART_MODELS, *map(apps.get_model, track.type.topic_models)]:
        # The row locks keep an image's file from being deleted before its copy commits.
        rows = model.objects.filter(topic__in=list(topics)).order_by("pk").select_for_update()
        model.objects.bulk_create(
            (clone_row(row, topic=topics[row.topic_id]) for row in rows), BULK_BATCH_SIZE
        )
    return len(topics)
