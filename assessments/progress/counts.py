"""Pool statistics, cached per topic. Only changed topics are recounted."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from django.db.models import Count, Exists, Max, Min, OuterRef, Q
from django.utils import timezone

from assessments.judgments.postgresql_jit import disable_jit
from assessments.judgments.precedence import Precedence
from assessments.judgments.topic_cache import (
    CacheEntry,
    confirm_topic_versions,
    get_cache_entry,
    get_topic_versions,
    set_cache_entry,
)
from assessments.models import Judgment, PoolItem, Seat
from assessments.progress.queries import (
    SlotCounts,
    SlotKey,
    count_due_for_review,
    count_items_by_slot,
    select_seat_grades,
)
from assessments.progress.timing import ACTIVE_SECONDS, GRADED, RECENT_PERIOD, JudgingTime
from campaign.models import Track


class AssessorTopicStats(NamedTuple):
    """One assessor's judgment statistics for a (topic, document language, seat)."""

    topic: int
    language: str
    seat: str
    assessor: int
    # The number of documents that these judgments make relevant under the `primary` rule.
    relevant: int
    judging_time: JudgingTime


@dataclass
class PoolStatistics:
    counts: SlotCounts = field(default_factory=dict)
    assessor_stats: list[AssessorTopicStats] = field(default_factory=list)
    # The number of grades that are due for review, in each slot that has any.
    review_counts: dict[SlotKey, int] = field(default_factory=dict)
    # By (topic, language), the items that are relevant by `imported_grade` and by no assessor's.
    imported_relevant_counts: dict[tuple[int, str], int] = field(default_factory=dict)


class _CachedTopicStatistics(NamedTuple):
    # The start of the period that counted as recent.
    since: datetime
    statistics: PoolStatistics

    def has_expired(self, since: datetime) -> bool:
        """Return whether a judgment that was counted as recent may be older than `since`."""
        times = (stats.judging_time for stats in self.statistics.assessor_stats)
        return since != self.since and any(
            time.recent and (time.first_at or since) < since for time in times
        )


def get_min_relevance_level(track: Track) -> int:
    """Return the lowest `relevance_level` of the track's tasks, or 1 if it has none."""
    return track.tasks.aggregate(lowest=Min("relevance_level", default=1))["lowest"]


def get_pool_statistics(track: Track, split: str) -> PoolStatistics:
    """Return the split's current statistics. Only changed topics are counted again."""
    relevant_grades = track.type.grading.get_relevant_grades(get_min_relevance_level(track))
    since = timezone.now().replace(minute=0, second=0, microsecond=0) - RECENT_PERIOD
    versions = get_topic_versions(track, split, "pk")
    key = "statistics", track.pk, split
    cached = get_cache_entry(key, relevant_grades)
    by_topic: dict[int, _CachedTopicStatistics] = {
        topic_id: cached.value[topic_id]
        for topic_id in cached.find_unchanged_topics(versions)
        if not cached.value[topic_id].has_expired(since)
    }
    if changed_ids := [topic_id for topic_id in versions if topic_id not in by_topic]:
        precedence = Precedence.load(track.campaign)
        computed = _compute_topic_statistics(changed_ids, relevant_grades, since, precedence)
        by_topic |= {pk: _CachedTopicStatistics(since, computed[pk]) for pk in changed_ids}
        confirmed_versions = confirm_topic_versions(track, split, "pk", versions)
        set_cache_entry(key, CacheEntry(by_topic, confirmed_versions, relevant_grades))
    total = PoolStatistics()
    for topic_id in versions:
        statistics = by_topic[topic_id].statistics
        total.counts |= statistics.counts
        total.assessor_stats += statistics.assessor_stats
        total.review_counts |= statistics.review_counts
        total.imported_relevant_counts |= statistics.imported_relevant_counts
    return total


@disable_jit()
def _compute_topic_statistics(
    topic_ids: list[int], relevant_grades: list[int], since: datetime, precedence: Precedence
) -> dict[int, PoolStatistics]:
    statistics_by_topic: dict[int, PoolStatistics] = defaultdict(PoolStatistics)
    for slot, counts in count_items_by_slot(
        PoolItem.objects.filter(topic__in=topic_ids), precedence
    ).items():
        statistics_by_topic[slot[0]].counts[slot] = counts
    for slot, count in count_due_for_review(topic_ids, precedence).items():
        statistics_by_topic[slot[0]].review_counts[slot] = count
    imported_items = PoolItem.objects.filter(
        ~Exists(select_seat_grades(Seat.PRIMARY, Seat.ADJUDICATOR)),
        topic__in=topic_ids,
        imported_grade__in=relevant_grades,
    )
    for topic, code, count in imported_items.values_list("topic", "language").annotate(Count("pk")):
        statistics_by_topic[topic].imported_relevant_counts[topic, code] = count
    # A second-seat grade is excluded until its item is judged in the primary seat.
    primary = Judgment.objects.graded().filter(item=OuterRef("item"), seat=Seat.PRIMARY)
    is_deciding = (~Q(seat=Seat.SECOND) | Q(Exists(primary))) & precedence.is_first()
    rows = (
        Judgment.objects.filter(item__topic__in=topic_ids)
        .values_list("item__topic", "item__language", "seat", "assessor")
        .annotate(
            relevant=Count(
                "pk", filter=Q(grade__in=relevant_grades, is_current=True) & is_deciding
            ),
            graded=Count("pk", filter=GRADED),
            timed=Count("pk", filter=GRADED & Q(seconds__gt=0)),
            recent=Count("pk", filter=GRADED & Q(created_at__gte=since)),
            active=ACTIVE_SECONDS,
            first=Min("created_at"),
            last=Max("created_at"),
        )
    )
    for topic, language, seat, assessor, relevant, *time_fields in rows:
        stats = AssessorTopicStats(
            topic, language, seat, assessor, relevant, JudgingTime(*time_fields)
        )
        statistics_by_topic[topic].assessor_stats.append(stats)
    return statistics_by_topic
