"""Queries for judged and remaining pool items.

An item is done in a seat when it has a graded current judgment in that seat, by anyone, so a
reassignment loses nothing. The exception is a model's grade in a seat now assigned to a person.
An adjudication or an `imported_grade` of an item without a primary grade completes both seats.
"""

from collections.abc import Iterable
from typing import Any

from django.db.models import Count, Exists, OuterRef, Q, QuerySet

from assessments.judgments.precedence import Precedence
from assessments.models import Assignment, Judgment, PoolItem, Seat
from campaign.models import Topic

# A topic's id, a document language and a seat: the scope of one assignment.
SlotKey = tuple[int, str, str]
# (item count, done count) by slot.
SlotCounts = dict[SlotKey, tuple[int, int]]


def select_seat_grades(*seats: str) -> QuerySet[Judgment]:
    """Return the graded judgments in `seats` of the outer query's pool item."""
    return Judgment.objects.graded().filter(item=OuterRef("pk"), seat__in=seats)


def is_done_in_seat(seat: str, precedence: Precedence) -> Q:
    is_imported = Q(imported_grade__isnull=False)
    if seat == Seat.PRIMARY:
        grades = Judgment.objects.graded().filter(precedence.completes_item(), item=OuterRef("pk"))
        return is_imported | Q(Exists(grades))
    # With no primary grade, a second-seat grade has nothing to be compared with.
    is_decided_elsewhere = is_imported | Q(Exists(select_seat_grades(Seat.ADJUDICATOR)))
    has_seat_grade = Exists(select_seat_grades(seat).filter(~precedence.awaits_person()))
    return Q(has_seat_grade) | (is_decided_elsewhere & ~Q(Exists(select_seat_grades(Seat.PRIMARY))))


def get_assignment_items(assignment: Assignment) -> QuerySet[PoolItem]:
    """Return the assignment's items in judging order, except those completed by someone else.

    Each is annotated with `is_due_for_review`. An item whose grade by a former assignee is due for
    review is included.
    """
    precedence = Precedence.load(assignment.topic.track.campaign)
    items = PoolItem.objects.filter(topic=assignment.topic_id, language=assignment.language)
    if assignment.seat == Seat.SECOND:
        items = items.filter(is_judged_twice=True)
    grades = select_seat_grades(assignment.seat)
    # Most topics are never edited, and this query costs less than building the expression.
    is_edited = Topic.objects.filter(pk=assignment.topic_id, revision__gt=1).exists()
    due_grades = grades.filter(precedence.is_due_for_review()) if is_edited else grades.none()
    items = items.annotate(is_due_for_review=Exists(due_grades))
    is_own = Exists(grades.filter(assessor=assignment.assessor_id))
    is_listed = (
        ~is_done_in_seat(assignment.seat, precedence) | Q(is_own) | Q(is_due_for_review=True)
    )
    return items.filter(is_listed).order_by("order", "pk")


def count_due_for_review(topic_ids: list[int], precedence: Precedence) -> dict[SlotKey, int]:
    """Return the number of grades that are due for review in each seat that has any."""
    edited_topics = Topic.objects.filter(pk__in=topic_ids, revision__gt=1)
    due_grades = Judgment.objects.graded().filter(
        precedence.is_due_for_review(), item__topic__in=edited_topics
    )
    rows = due_grades.values_list("item__topic", "item__language", "seat").annotate(Count("pk"))
    return {(topic, language, seat): count for topic, language, seat, count in rows}


def count_items_by_slot(items: QuerySet[PoolItem], precedence: Precedence) -> SlotCounts:
    """Return (item count, done count) for each (topic, language, seat) of `items`."""
    is_double_judged = Q(is_judged_twice=True)
    rows = items.values_list("topic", "language").annotate(
        total=Count("pk"),
        judged=Count("pk", filter=is_done_in_seat(Seat.PRIMARY, precedence)),
        twice=Count("pk", filter=is_double_judged),
        seconded=Count("pk", filter=is_double_judged & is_done_in_seat(Seat.SECOND, precedence)),
    )
    counts: SlotCounts = {}
    for topic, language, total, judged, second_total, second_judged in rows:
        counts[topic, language, Seat.PRIMARY] = total, judged
        if second_total:
            counts[topic, language, Seat.SECOND] = second_total, second_judged
    return counts


def attach_progress_counts(
    assignments: Iterable[Assignment], counts: SlotCounts | None = None
) -> list[Any]:
    """Return `assignments` as a list, setting the item counts `total` and `judged` on each."""
    annotated_assignments: list[Any] = list(assignments)
    if not annotated_assignments:
        return annotated_assignments
    if counts is None:
        topics, languages = (
            {assignment.topic_id for assignment in annotated_assignments},
            {assignment.language for assignment in annotated_assignments},
        )
        items = PoolItem.objects.filter(topic__in=topics, language__in=languages)
        counts = count_items_by_slot(
            items, Precedence.load(annotated_assignments[0].topic.track.campaign)
        )
    for assignment in annotated_assignments:
        assignment.total, assignment.judged = counts.get(
            (assignment.topic_id, assignment.language, assignment.seat), (0, 0)
        )
    return annotated_assignments
