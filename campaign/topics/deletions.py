"""Topic deletion records, so that a topic that reuses an id inherits no judgments.

Imported judgments, qrels versions and runs reference topics by `identifier`, not by foreign key, so
deleting the topic's row does not cascade to them.
"""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from django.db.models import QuerySet

from campaign import hooks
from campaign.common.locks import lock_row
from campaign.common.prepared_queries import prepare_query
from campaign.models import QrelsVersion, Topic, Track
from campaign.models.qrels import TopicDeletion
from campaign.topics.withdrawals import record_topic_withdrawals


def _group_by_track(topics: QuerySet[Topic]) -> Iterable[tuple[Track, list[str]]]:
    for track in Track.objects.filter(pk__in=topics.values("track")):
        yield track, list(topics.filter(track=track).values_list("identifier", flat=True))


def count_imported_judgments(topics: QuerySet[Topic]) -> int:
    """Return the number of imported judgments that would be deleted with `topics`."""
    return sum(
        sum(hooks.count_imported_judgments.call(track, identifiers))
        for track, identifiers in _group_by_track(topics)
    )


def record_topic_deletions(topics: QuerySet[Topic]) -> None:
    """Record the withdrawal and deletion of `topics`. Remove their imports and candidates.

    Call this in the transaction that deletes `topics`, before the deletion.
    """
    for track, identifiers in _group_by_track(topics):
        lock_row(track)
        record_topic_withdrawals(topics.filter(track=track))
        hooks.remove_imported_judgments.call(track, identifiers)
        hooks.remove_topic_candidates.call(track, identifiers)
        if track.qrels_versions.exists():
            TopicDeletion.objects.bulk_create(
                TopicDeletion(track=track, identifier=identifier) for identifier in identifiers
            )


@prepare_query
def _select_deletions(track_id: int, after: datetime) -> QuerySet[Any, tuple[str, datetime]]:
    deletions = TopicDeletion.objects.filter(track=track_id, deleted_at__gt=after)
    # The earliest deletion of an id comes last, and so is the one that a dict keeps.
    return deletions.order_by("-deleted_at").values_list("identifier", "deleted_at")


def get_deletion_times(version: QrelsVersion) -> dict[str, datetime]:
    """Map each topic id of `version` that was deleted after freezing to its deletion time."""
    deletion_times = dict(_select_deletions(version.track_id, version.created_at))
    return {
        topic: deletion_times[topic]
        for topic in version.topic_identifiers
        if topic in deletion_times
    }
