"""Finding the judgments of changed documents, and marking them for review."""

import polars as pl
from django.db.models import QuerySet

from assessments.judgments.outdated_imports import record_changed_documents
from assessments.judgments.precedence import Precedence
from assessments.models import Judgment, JudgmentImport, PoolItem
from campaign.common.locks import lock_row
from campaign.hooks import JudgedDocuments
from campaign.models import Collection, Topic, Track
from campaign.models.topics import TranslationChange
from campaign.storage.files import load_table
from cranfield.qa.answers import decode_item_names


def find_judged_documents(collection: Collection, ids: pl.Series) -> JudgedDocuments:
    """Return those of `ids` that have a grade which counts, in a track that uses `collection`."""
    grades = Judgment.objects.graded().filter(
        Precedence.load(collection.campaign).has_vote(), item__in=_select_items(collection, ids)
    )
    assessed_ids = pl.Series(list(grades.values_list("item__document", flat=True)), dtype=pl.String)
    imported_ids = assessed_ids.clear()
    for source in _select_sources(collection):
        rows = load_table(source.file, ["document", "grade"]).filter(pl.col("grade") >= 0)
        documents = decode_item_names(rows)["document"]
        imported_ids.append(documents.filter(documents.is_in(ids.implode())))
    judged_ids = pl.concat([assessed_ids, imported_ids]).unique().sort()
    return JudgedDocuments(judged_ids, len(assessed_ids), len(imported_ids))


def mark_documents_changed(collection: Collection, ids: pl.Series) -> None:
    """Give each topic that pools one of `ids` a new revision, which outdates only those items.

    Unjudged items are marked too, because a browser may hold a grade for the earlier text.
    Imported grades need no pool item, so each source records its own changed documents.
    """
    for track in _select_tracks(collection).order_by("pk"):
        lock_row(track)
    for source in _select_sources(collection):
        record_changed_documents(source, ids)
    items = _select_items(collection, ids)
    item_ids_by_topic: dict[int, list[int]] = {}
    for item_id, topic_id in items.values_list("pk", "topic"):
        item_ids_by_topic.setdefault(topic_id, []).append(item_id)
    for topic in Topic.objects.filter(pk__in=list(item_ids_by_topic)):
        revision = topic.revision + 1
        Topic.objects.filter(pk=topic.pk).update(revision=revision)
        TranslationChange.objects.create(
            topic=topic, revision=revision, language=TranslationChange.NO_LANGUAGE
        )
        topic_items = PoolItem.objects.filter(pk__in=item_ids_by_topic[topic.pk])
        topic_items.update(document_revision=revision)


def _select_tracks(collection: Collection) -> QuerySet[Track]:
    return Track.objects.filter(pk__in=collection.tasks.values("track"))


def _select_sources(collection: Collection) -> QuerySet[JudgmentImport]:
    return JudgmentImport.objects.filter(track__in=_select_tracks(collection), is_current=True)


def _select_items(collection: Collection, ids: pl.Series) -> QuerySet[PoolItem]:
    items = PoolItem.objects.filter(topic__track__in=_select_tracks(collection))
    # `ids` may have millions of values, of which only the pooled ones go into the query.
    pooled_ids = pl.Series(list(items.values_list("document", flat=True)), dtype=pl.String)
    return items.filter(document__in=set(pooled_ids.filter(pooled_ids.is_in(ids.implode()))))
