"""The organizers' judging dashboard: progress, forecast and topics that need attention."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date, timedelta

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from assessments.models import AdaptivePlan, Judgment, Seat
from assessments.progress.assignment_slots import (
    AssignmentSlot,
    ProgressCount,
    get_assignment_slots,
)
from assessments.progress.counts import get_min_relevance_level, get_pool_statistics
from assessments.progress.timing import DEFAULT_SECONDS_PER_JUDGMENT, JudgingTime, sum_judging_times
from campaign.common.time_zones import get_time_zone
from campaign.models import Topic, Track, User

# Where more than a third of the pool is relevant, the topic is too broad or the pool too shallow.
MAX_RELEVANT_FRACTION = 1 / 3
MIN_JUDGED_COUNT = 30
# No finish date is forecast beyond this number of days.
MAX_FORECAST_DAYS = 3650


@dataclass(kw_only=True)
class TopicProgressRow(ProgressCount):
    """`total` and `judged` count both seats, and `primary` each document once."""

    topic: Topic
    primary: ProgressCount = field(default_factory=ProgressCount)
    left_by_language: dict[str, int] = field(default_factory=dict)
    relevant: int = 0
    # Judgments made on an earlier wording of the topic.
    to_review: int = 0
    # The pool's plan, unless it has none or is complete.
    plan: AdaptivePlan | None = None

    def add_slot(self, slot: AssignmentSlot) -> None:
        self.add(slot)
        if slot.seat == Seat.PRIMARY:
            self.primary.add(slot)
        if slot.left:
            remaining_counts = self.left_by_language
            remaining_counts[slot.language] = remaining_counts.get(slot.language, 0) + slot.left

    @property
    def has_none_relevant(self) -> bool:
        can_grow = self.plan and self.plan.expected_count
        has_relevance = not self.topic.track.type.grading.has_opaque_grades
        return has_relevance and not (self.relevant or self.primary.left or can_grow)

    @property
    def has_many_relevant(self) -> bool:
        # Only the fraction of relevant documents indicates a topic that is too broad, and
        # not if adaptive judging has selected them.
        if self.plan or not self.topic.track.type.judges_documents:
            return False
        judged = self.primary.judged
        return judged >= MIN_JUDGED_COUNT and self.relevant > MAX_RELEVANT_FRACTION * judged


@dataclass(kw_only=True)
class LanguageProgressRow(ProgressCount):
    language: str
    relevant: int = 0


@dataclass(kw_only=True)
class AssessorProgressRow(ProgressCount):
    """`total` and `judged` cover the assessor's current slots, regardless of who judged them."""

    assessor: User
    judging_time: JudgingTime


@dataclass(kw_only=True)
class Dashboard(ProgressCount):
    relevance_level: int
    topics: list[TopicProgressRow]
    languages: list[LanguageProgressRow]
    assessors: list[AssessorProgressRow]
    # The number of remaining judgments in slots without an assignee.
    unassigned: int
    seconds_each: float | None
    daily_rate: float
    today: date
    # Whether only part of the pool is issued, and the judgments that later rounds will issue.
    is_adaptive: bool = False
    expected_count: int = 0

    @property
    def remaining_count(self) -> int:
        return self.left + self.expected_count

    @property
    def hours_left(self) -> float:
        return self.remaining_count * (self.seconds_each or DEFAULT_SECONDS_PER_JUDGMENT) / 3600

    @property
    def expected_finish(self) -> date | None:
        if not 0 < self.remaining_count <= self.daily_rate * MAX_FORECAST_DAYS:
            return None
        return self.today + timedelta(days=round(self.remaining_count / self.daily_rate))

    @property
    def topics_with_no_relevant(self) -> list[TopicProgressRow]:
        return [row for row in self.topics if row.has_none_relevant]

    @property
    def topics_with_many_relevant(self) -> list[TopicProgressRow]:
        return [row for row in self.topics if row.has_many_relevant]

    @property
    def topics_to_review(self) -> list[TopicProgressRow]:
        return [row for row in self.topics if row.to_review]


def build_dashboard(track: Track, split: str) -> Dashboard:
    statistics = get_pool_statistics(track, split)
    slots = [slot for slot in get_assignment_slots(track, split, statistics) if slot.total]
    plans = AdaptivePlan.objects.in_split(track, split)
    plan = plans.exclude(state=AdaptivePlan.State.COMPLETED).first()
    topics = {slot.topic.pk: TopicProgressRow(topic=slot.topic, plan=plan) for slot in slots}
    languages = {slot.language: LanguageProgressRow(language=slot.language) for slot in slots}
    for slot in slots:
        topics[slot.topic.pk].add_slot(slot)
        languages[slot.language].add(slot)
    for (topic_id, _language, _seat), count in statistics.review_counts.items():
        topics[topic_id].to_review += count
    for (topic_id, language), count in statistics.imported_relevant_counts.items():
        topics[topic_id].relevant += count
        languages[language].relevant += count
    times_by_assessor = defaultdict(list)
    for stats in statistics.assessor_stats:
        topic = topics[stats.topic]
        topic.relevant += stats.relevant
        languages[stats.language].relevant += stats.relevant
        times_by_assessor[stats.assessor].append(stats.judging_time)
    total_time = sum_judging_times(stats.judging_time for stats in statistics.assessor_stats)
    return Dashboard(
        sum(slot.total for slot in slots),
        sum(slot.judged for slot in slots),
        relevance_level=get_min_relevance_level(track),
        topics=list(topics.values()),
        languages=[languages[code] for code in sorted(languages)],
        assessors=_build_assessor_progress(slots, times_by_assessor),
        unassigned=sum(slot.left for slot in slots if slot.needs_assessor),
        seconds_each=total_time.measured_seconds,
        daily_rate=total_time.daily_rate,
        today=timezone.localdate(timezone=get_time_zone(track.campaign.time_zone)),
        is_adaptive=plan is not None,
        expected_count=plan.expected_count if plan else 0,
    )


def get_flagged_judgments(track: Track, split: str) -> QuerySet[Judgment]:
    # Flags are few. With a join, SQLite would look up the judgments of every item.
    topics = track.topics.accepted().filter(split=split, pk=OuterRef("item__topic"))
    flagged = Judgment.objects.current().filter(Exists(topics), is_flagged=True)
    decision = Judgment.objects.graded().filter(item=OuterRef("item"), seat=Seat.ADJUDICATOR)
    flagged = flagged.annotate(is_adjudicated=Exists(decision))
    return flagged.prefetch_related("item__topic", "assessor").order_by("-pk")


def _build_assessor_progress(
    slots: list[AssignmentSlot], times_by_assessor: dict[int, list[JudgingTime]]
) -> list[AssessorProgressRow]:
    users = User.objects.filter(
        pk__in={*times_by_assessor, *(slot.assignee.pk for slot in slots if slot.assignee)}
    )
    rows = {
        user.pk: AssessorProgressRow(
            assessor=user, judging_time=sum_judging_times(times_by_assessor.get(user.pk, []))
        )
        for user in users.order_by("name", "pk")
    }
    for slot in slots:
        if slot.assignee:
            rows[slot.assignee.pk].add(slot)
    return list(rows.values())
