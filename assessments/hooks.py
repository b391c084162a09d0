"""This app's implementations of `campaign.hooks`."""

from collections.abc import Iterable, Iterator

import polars as pl
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from assessments.adaptive.rounds import sweep_plans
from assessments.judgments.document_changes import find_judged_documents, mark_documents_changed
from assessments.judgments.imported_grades import sync_imported_grades
from assessments.judgments.imports import hash_judgments
from assessments.models import (
    AdaptivePlan,
    AdaptiveRound,
    Assignment,
    Judgment,
    JudgmentImport,
    Pool,
    PoolBuild,
    PoolItem,
    RoundEstimate,
)
from assessments.models.labelling import Labelling, LabellingPermission, ModelReply
from campaign import hooks
from campaign.hooks import CategoriesByModel, DeletionCategory
from campaign.models import Collection, Topic, Track
from campaign.storage.files import load_table, save_table
from cranfield.qa.answers import decode_item_names

SAMPLE_ID_COUNT = 1000

hooks.find_judged_documents.register(find_judged_documents)
hooks.handle_document_changes.register(mark_documents_changed)


@hooks.read_used_document_ids.register
def read_judged_ids(collection: Collection) -> Iterator[pl.Series]:
    tracks = collection.tasks.values("track")
    items = PoolItem.objects.filter(topic__track__in=tracks).values_list("document", flat=True)
    # A sample comes first, because a caller that looks for any match can stop after it.
    for ids in items[:SAMPLE_ID_COUNT], items.distinct():
        yield pl.Series(list(ids), dtype=pl.String)
    for source in JudgmentImport.objects.filter(track__in=tracks, is_current=True):
        yield decode_item_names(load_table(source.file, ["document"]))["document"]


@hooks.count_imported_judgments.register
def count_imported_judgments(track: Track, identifiers: list[str]) -> int:
    return _count_rows(JudgmentImport.objects.filter(track=track, is_current=True), identifiers)


@hooks.count_imported_split_judgments.register
def count_imported_split_judgments(topic: Topic) -> int:
    return _count_rows(JudgmentImport.objects.current(topic.track, topic.split), [topic.identifier])


def _count_rows(sources: Iterable[JudgmentImport], identifiers: list[str]) -> int:
    return sum(
        int(load_table(source.file, ["topic"])["topic"].is_in(identifiers).sum())
        for source in sources
    )


@hooks.remove_imported_judgments.register
def remove_imported_judgments(track: Track, identifiers: list[str]) -> None:
    """Rewrite each source's file without the topics in `identifiers`. Withdraw emptied sources."""
    for source in JudgmentImport.objects.filter(track=track, is_current=True):
        remaining_judgments = load_table(source.file).filter(~pl.col("topic").is_in(identifiers))
        if remaining_judgments.height == source.judgments:
            continue
        # The earlier file becomes an orphan. A freezing job may still be reading it.
        source.file = save_table("judgments", remaining_judgments)
        source.sha256 = hash_judgments(remaining_judgments)
        source.judgments, source.topics = (
            remaining_judgments.height,
            remaining_judgments["topic"].n_unique(),
        )
        source.is_current = remaining_judgments.height > 0
        source.save()


@hooks.handle_topic_move.register
def sync_moved_topic_grades(topic: Topic) -> None:
    sync_imported_grades(topic.track, topic.split)


@hooks.enqueue_due_jobs.register
def enqueue_due_jobs() -> None:
    sweep_plans()


@hooks.count_assessed_judgments.register
def count_assessed_judgments(topic: Topic) -> int:
    return Judgment.objects.graded().filter(item__topic=topic).count()


@hooks.get_used_grades.register
def get_used_grades(track: Track) -> set[int]:
    judgments = Judgment.objects.graded().filter(item__topic__track=track)
    grades = {grade for grade in judgments.values_list("grade", flat=True) if grade is not None}
    for source in JudgmentImport.objects.filter(track=track, is_current=True):
        grades.update(load_table(source.file, ["grade"])["grade"].unique())
    return grades


@hooks.get_deletion_categories.register
def get_deletion_categories() -> CategoriesByModel:
    return {
        Judgment: [DeletionCategory(20, _("judgments"), counts_toward_total=True)],
        JudgmentImport: [
            DeletionCategory(30, _("imported sets of judgments"), counts_toward_total=True)
        ],
        Pool: [DeletionCategory(250, _("pools"))],
        PoolItem: [DeletionCategory(260, _("pooled documents"))],
        Assignment: [DeletionCategory(270, _("assignments"), Q(ended_at=None))],
        Labelling: [DeletionCategory(280, _("labellings by a model"))],
        ModelReply: [DeletionCategory(290, _("cached replies of a model"))],
        LabellingPermission: [DeletionCategory(300, _("permissions to send data to a model"))],
        # Derived data, which is meaningless without the rows above and is not listed.
        PoolBuild: [],
        AdaptivePlan: [],
        AdaptiveRound: [],
        RoundEstimate: [],
    }
