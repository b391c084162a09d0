"""Ids of topics that teams received, and that were rejected, moved or deleted afterwards."""

from typing import Any

from django.db.models import QuerySet

from campaign.common.prepared_queries import prepare_query
from campaign.models import Task, Topic
from campaign.models.qrels import TopicWithdrawal


def record_topic_withdrawals(topics: QuerySet[Topic]) -> None:
    """Record the released ones among `topics`. Call it before rejecting, moving or deleting."""
    released_topics = Topic.objects.released().filter(pk__in=topics.values("pk"))
    TopicWithdrawal.objects.bulk_create(
        TopicWithdrawal(track_id=track_id, identifier=identifier, split=split)
        for track_id, identifier, split in released_topics.values_list(
            "track", "identifier", "split"
        )
    )


@prepare_query
def _select_withdrawals(track_id: int) -> QuerySet[Any, tuple[str, str]]:
    withdrawals = TopicWithdrawal.objects.filter(track=track_id).order_by("pk")
    return withdrawals.values_list("identifier", "split")


def get_withdrawn_topic_splits(task: Task) -> dict[str, str]:
    """Map each id of `task` that was ever withdrawn to the split in which teams last saw it."""
    splits = dict(_select_withdrawals(task.track_id))
    if not task.only_topics:
        return splits
    return {topic: splits[topic] for topic in task.only_topics if topic in splits}
