"""Assignment slots, one per (topic, document language, seat), and assessor workloads."""

from dataclasses import dataclass

from django.db.models import QuerySet

from assessments.models import Assignment
from assessments.progress.counts import PoolStatistics, get_pool_statistics
from assessments.progress.queries import SlotKey
from campaign.models import Role, Team, Topic, Track, User
from campaign.teams.membership import get_assessor_roles


@dataclass
class ProgressCount:
    total: int = 0
    judged: int = 0

    @property
    def left(self) -> int:
        return self.total - self.judged

    @property
    def percent(self) -> int:
        """Return the judged percentage, rounded down so that 100 means finished."""
        return 100 * self.judged // self.total if self.total else 100

    def add(self, other: ProgressCount) -> None:
        self.total += other.total
        self.judged += other.judged


@dataclass(kw_only=True)
class AssignmentSlot(ProgressCount):
    topic: Topic
    language: str
    seat: str
    assignment: Assignment | None
    # None if there is no assignment, or its user is no longer an assessor.
    assignee: User | None
    # The number of grades that were given for an earlier wording of the topic.
    to_review: int

    @property
    def key(self) -> SlotKey:
        return self.topic.pk, self.language, self.seat

    @property
    def name(self) -> str:
        """Return `key` serialized as a form value."""
        return ":".join(map(str, self.key))

    @property
    def remaining_count(self) -> int:
        return self.left + self.to_review

    @property
    def needs_assessor(self) -> bool:
        return self.assignee is None and self.remaining_count > 0


@dataclass(kw_only=True)
class Workload(ProgressCount):
    """Totals over an assessor's current slots, regardless of who made the judgments."""

    assessor: User
    # None for someone who is no longer an assessor.
    role: Role | None
    teams: list[Team]
    slot_count: int = 0
    remaining_count: int = 0


def get_assignment_slots(
    track: Track, split: str, statistics: PoolStatistics | None = None
) -> list[AssignmentSlot]:
    """Return one slot per (topic, language, seat), sorted, in a constant number of queries.

    An assignment of a topic that is no longer accepted is listed with no items, so it can be ended.
    """
    statistics = statistics or get_pool_statistics(track, split)
    counts = statistics.counts
    current_assignments = (
        Assignment.objects.in_split(track, split).current().prefetch_related("assessor")
    )
    assignments_by_slot = {
        (assignment.topic_id, assignment.language, assignment.seat): assignment
        for assignment in current_assignments
    }
    assessors = {role.user_id: role.user for role in get_assessor_roles(track.campaign)}
    topics = {topic.pk: topic for topic in track.topics.all()}
    slots = []
    for key in sorted(counts.keys() | assignments_by_slot.keys()):
        topic, language, seat = key
        assignment = assignments_by_slot.get(key)
        slots.append(
            AssignmentSlot(
                *counts.get(key, (0, 0)),
                topic=topics[topic],
                language=language,
                seat=seat,
                assignment=assignment,
                assignee=assessors.get(assignment.assessor_id) if assignment else None,
                to_review=statistics.review_counts.get(key, 0),
            )
        )
    return slots


def get_assignees(track: Track) -> QuerySet[User]:
    """Return the users with a current or ended assignment in `track`."""
    return User.objects.filter(
        pk__in=Assignment.objects.filter(topic__track=track).values("assessor")
    )


def filter_assignment_slots(
    slots: list[AssignmentSlot],
    *,
    language: str = "",
    assessor: int | None = None,
    needy: bool = False,
) -> list[AssignmentSlot]:
    return [
        slot
        for slot in slots
        if (not language or slot.language == language)
        and (not assessor or (slot.assignment and slot.assignment.assessor_id == assessor))
        and (not needy or slot.needs_assessor)
    ]


def compute_workloads(track: Track, slots: list[AssignmentSlot]) -> list[Workload]:
    """Return the workloads of all assessors, and of former ones with assignments, by name."""
    roles = {role.user_id: role for role in get_assessor_roles(track.campaign)}
    users = {role.user for role in roles.values()}
    users |= {slot.assignment.assessor for slot in slots if slot.assignment}
    workloads = {
        user.pk: Workload(assessor=user, role=roles.get(user.pk), teams=[])
        for user in sorted(users, key=lambda user: (str(user).casefold(), user.pk))
    }
    for role in track.campaign.roles.filter(user__in=users).select_related("team"):
        if role.team:
            workloads[role.user_id].teams.append(role.team)
    for slot in slots:
        if slot.assignment:
            workloads[slot.assignment.assessor_id].add(slot)
            workloads[slot.assignment.assessor_id].slot_count += 1
            workloads[slot.assignment.assessor_id].remaining_count += slot.remaining_count
    return list(workloads.values())
