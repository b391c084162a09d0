"""An assessor's assignments, readable items and judgments, and marking an assignment done."""

from collections.abc import Iterable
from datetime import timedelta
from itertools import accumulate, pairwise
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from assessments.judgments.postgresql_jit import disable_jit
from assessments.judgments.precedence import Precedence
from assessments.judgments.topic_languages import sort_texts
from assessments.models import AdaptivePlan, Assignment, Judgment, Pool, PoolItem, Seat
from assessments.progress.queries import (
    attach_progress_counts,
    count_due_for_review,
    get_assignment_items,
    is_done_in_seat,
)
from assessments.track_types import get_judging_scheme
from campaign.audit.log import record_event
from campaign.models import Campaign, RequestUser, Role, User

# Assignments that are created at most this far apart were handed out together.
MAX_BATCH_GAP = timedelta(seconds=5)
# The fields of their own judgments that assessors see. `seat` is deliberately omitted.
OWN_JUDGMENT_FIELDS = [
    "key",
    "grade",
    "comment",
    "passage",
    "is_flagged",
    "subtopics",
    "topic_revision",
    "topic_language",
]


def get_user_assignments(campaign: Campaign, user: RequestUser) -> QuerySet[Assignment]:
    assignments = Assignment.objects.held_by(user).filter(topic__track__campaign=campaign)
    return assignments.select_related("topic__track__campaign").prefetch_related("topic__texts")


def get_own_judgments(user: RequestUser) -> QuerySet[Judgment]:
    """Return the current judgments of `user`, excluding adjudications."""
    return Judgment.objects.current().filter(assessor=user.pk).exclude(seat=Seat.ADJUDICATOR)


def has_own_grade() -> Exists:
    """Return whether the outer query's assignment has a grade by its assessor."""
    # Nested and graded, to use the index `current_grades`. A join scans the assessor's judgments.
    judgments = Judgment.objects.graded().filter(
        item=OuterRef("pk"),
        assessor=OuterRef(OuterRef("assessor")),
        seat=OuterRef(OuterRef("seat")),
    )
    items = PoolItem.objects.filter(topic=OuterRef("topic"), language=OuterRef("language"))
    return Exists(items.filter(Exists(judgments)))


def has_open_items(campaign: Campaign) -> Q:
    """Return whether the outer query's assignment has an item that nobody has completed."""
    precedence = Precedence.load(campaign)
    items = PoolItem.objects.filter(topic=OuterRef("topic"), language=OuterRef("language"))
    primary_items = items.filter(~is_done_in_seat(Seat.PRIMARY, precedence))
    second_items = items.filter(~is_done_in_seat(Seat.SECOND, precedence), is_judged_twice=True)
    return Q(Exists(primary_items), seat=Seat.PRIMARY) | Q(Exists(second_items), seat=Seat.SECOND)


def list_annotated_assignments(user: RequestUser, campaign: Campaign) -> list[Assignment]:
    """Return the assignments of `user` that have items for them, the most urgent first.

    Open ones come first: those that were topped up or handed over, and then the newest batch, led
    by what is under way. Each is annotated by `annotate_assignments`, and has the flags
    `is_started`, `is_handed_over` and `is_new`. Starting an assignment clears the last two.
    """
    predecessors = Assignment.objects.filter(
        topic=OuterRef("topic"), language=OuterRef("language"), seat=OuterRef("seat")
    ).exclude(assessor=user.pk)
    queryset = get_user_assignments(campaign, user).annotate(
        is_started=has_own_grade(), has_predecessor=Exists(predecessors)
    )
    assignments: list[Any] = annotate_assignments(queryset, user, campaign)
    batch_numbers = _number_batches(assignments)
    for assignment in assignments:
        is_waiting = not assignment.is_started and not assignment.done_at
        assignment.is_handed_over = is_waiting and assignment.has_predecessor
        assignment.is_new = is_waiting and batch_numbers[assignment.pk] > 0
    return sorted(
        (
            assignment
            for assignment in assignments
            if assignment.total and (assignment.is_started or not is_fully_judged(assignment))
        ),
        key=lambda assignment: (
            bool(assignment.done_at),
            is_fully_judged(assignment),
            not (assignment.has_new_items or assignment.is_handed_over),
            -batch_numbers[assignment.pk],
            not assignment.is_started,
        ),
    )


def _number_batches(assignments: list[Assignment]) -> dict[int, int]:
    """Return a batch number, from 0, by primary key. `assignments` must be in order of creation."""
    batch_starts = (
        later.created_at - earlier.created_at > MAX_BATCH_GAP
        for earlier, later in pairwise(assignments)
    )
    numbers = accumulate(batch_starts, initial=0)
    return {assignment.pk: next(numbers) for assignment in assignments}


def is_fully_judged(assignment: Any) -> bool:
    """`assignment` must come from `annotate_assignments`."""
    return assignment.judged == assignment.total and not assignment.to_review


def expects_more_items(assignments: Iterable[Assignment]) -> bool:
    """Return whether rounds of adaptive judging may add items to one of `assignments`."""
    pools = {(assignment.topic.track_id, assignment.topic.split) for assignment in assignments}
    plans = AdaptivePlan.objects.filter(
        track__in={track for track, _split in pools}, expected_count__gt=0
    )
    return not pools.isdisjoint(plans.values_list("track", "split"))


@disable_jit()
def annotate_assignments(
    queryset: QuerySet[Assignment], user: RequestUser, campaign: Campaign
) -> list[Assignment]:
    """Return the assignments with `total`, `judged`, `to_review` and `texts` set on each.

    `texts` is in the order of `sort_texts`.
    """
    assignments = attach_progress_counts(queryset)
    edited_ids = [
        assignment.topic_id for assignment in assignments if assignment.topic.revision > 1
    ]
    due_counts = count_due_for_review(edited_ids, Precedence.load(campaign)) if edited_ids else {}
    role = Role.objects.held_by(user, Role.Kind.ASSESSOR).filter(campaign=campaign).first()
    for assignment in assignments:
        assignment.to_review = due_counts.get(
            (assignment.topic_id, assignment.language, assignment.seat), 0
        )
        assignment.texts = sort_texts(assignment, role.languages if role else [])
    return assignments


@disable_jit()
def list_assignment_documents(assignment: Assignment) -> list[dict[str, Any]]:
    """Return one dictionary per item of `assignment`, in judging order.

    The keys are "document", "judgment" (the assessor's, or None), "is_due_for_review", "answer" and
    "suggestion". The last two are empty in a ranking track. The caller shows the list to the
    assessor, so `has_new_items` is cleared.
    """
    # Before the items are read, so that a concurrent pool build sets it again.
    if assignment.has_new_items:
        Assignment.objects.filter(pk=assignment.pk).update(has_new_items=False)
    own_judgments = get_own_judgments(assignment.assessor).filter(item__topic=assignment.topic_id)
    judgments_by_item = {
        judgment.pop("item"): judgment
        for judgment in own_judgments.values("item", *OWN_JUDGMENT_FIELDS)
    }
    columns = ["pk", "document", "answer", "is_due_for_review"]
    items: list[Any] = list(get_assignment_items(assignment).values(*columns))
    hints = get_judging_scheme(assignment.topic.track).compute_hints(
        assignment.assessor,
        assignment.topic,
        assignment.language,
        [item["answer"] for item in items],
    )
    for item, hint in zip(items, hints, strict=True):
        item.update(suggestion=hint, judgment=judgments_by_item.get(item.pop("pk")))
    return items


@transaction.atomic
def set_assignment_done(
    assignment: Assignment, is_done: bool, *, max_ungraded: int | None = None, actor: User
) -> None:
    """Mark an assignment done, or reopen it. Only items that the assessor knows of may remain.

    `max_ungraded` is the number of ungraded items that the assessor saw. None accepts any number,
    unless items were added since the assessor last read the list.
    """
    if is_done:
        # A pool build holds this lock, so it is either seen here or reopens the assignment later.
        Pool.objects.get_for_update(assignment.topic.track, assignment.topic.split)
        _require_no_unseen_items(assignment, max_ungraded)
    changed = Assignment.objects.filter(pk=assignment.pk, done_at__isnull=is_done)
    if changed.update(done_at=timezone.now() if is_done else None):
        action = "assignment.done" if is_done else "assignment.reopened"
        record_event(assignment.topic.track.campaign, actor, action, assignment)


def _require_no_unseen_items(assignment: Assignment, max_ungraded: int | None) -> None:
    if max_ungraded is None and not Assignment.objects.filter(has_new_items=True).contains(
        assignment
    ):
        return
    own_grade = get_own_judgments(assignment.assessor).filter(
        item=OuterRef("pk"), grade__isnull=False
    )
    ungraded_count = get_assignment_items(assignment).filter(~Exists(own_grade)).count()
    if ungraded_count > (max_ungraded or 0):
        message = _(
            "The assignment has changed, and the number of items without a grade is now %d. "
            "Load its items again before you mark it done."
        )
        raise ValidationError(message % ungraded_count)


def compute_outbox_owner(user: User) -> str:
    """Return the key that identifies the unsent judgments of `user` in browser storage.

    The primary key alone could match a user of another site that is later served at the same URL.
    """
    identity = f"{user.pk} {user.joined_at.timestamp()}"
    return salted_hmac("outbox", identity, "-", algorithm="sha256").hexdigest()[:16]
