"""The state of each topic's nuggets, for lists of topics."""

from typing import Any

from django.db.models import Count, Exists, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce

from campaign.models import Topic, Track
from cranfield.rag.nuggets import OKAY, VITAL
from poolhouse.track_types.rag.models import NuggetBrief, PooledTexts, StoredNugget


def _count_nuggets(**conditions: Any) -> Coalesce:
    nuggets = StoredNugget.objects.filter(topic=OuterRef("pk"), **conditions).order_by()
    return Coalesce(
        Subquery(nuggets.values("topic").annotate(count=Count("pk")).values("count")), 0
    )


def annotate_nugget_counts(topics: QuerySet[Topic]) -> Any:
    """Add `vital_count`, `okay_count` and `draft_count` to each topic."""
    return topics.annotate(
        vital_count=_count_nuggets(is_draft=False, importance=VITAL),
        okay_count=_count_nuggets(is_draft=False, importance=OKAY),
        draft_count=_count_nuggets(is_draft=True),
    )


def attach_briefs(topics: list[Any]) -> list[Any]:
    """Set `writer` and `relevant_count` on each of `topics`, and return them."""
    briefs = NuggetBrief.objects.filter(topic__in=topics).select_related("writer")
    briefs_by_topic = {brief.topic_id: brief for brief in briefs}
    for topic in topics:
        brief = briefs_by_topic.get(topic.pk) or NuggetBrief()
        topic.writer, topic.relevant_count = brief.writer, len(brief.documents)
    return topics


def count_nuggets(topics: QuerySet[Topic]) -> dict[str, int]:
    nuggets = StoredNugget.objects.filter(topic__in=topics)
    return {
        "nuggets": nuggets.accepted().count(),
        "topics": nuggets.accepted().order_by().values("topic").distinct().count(),
        "drafts": nuggets.filter(is_draft=True).count(),
    }


def count_pooled_topics_without_nuggets(track: Track, split: str) -> int:
    is_pooled = Exists(PooledTexts.objects.filter(topic=OuterRef("pk")))
    has_nuggets = Exists(StoredNugget.objects.accepted().filter(topic=OuterRef("pk")))
    return track.topics.accepted().filter(is_pooled, ~has_nuggets, split=split).count()
