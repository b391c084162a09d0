"""The state of adaptive judging as organizers see it, and what completing the pool would cost."""

from dataclasses import dataclass
from typing import NamedTuple

from assessments.adaptive.batches import get_batch_size
from assessments.adaptive.demand import count_backlogs, is_abandoned, is_marked_done
from assessments.adaptive.rounds import get_round_jobs
from assessments.judgments.imported_grades import load_applied_grades
from assessments.judgments.precedence import Precedence
from assessments.models import AdaptivePlan, Pool, Seat
from assessments.pools.items import load_pool_items
from assessments.pools.pace import Pace, get_pace
from assessments.pools.task_pools import ITEM_COLUMNS, get_model_source, load_plan_candidates
from assessments.progress.assignment_slots import get_assignment_slots
from campaign.models import Job, User


@dataclass(frozen=True)
class PlanStatus:
    plan: AdaptivePlan
    pace: Pace
    round_count: int
    # Judgments that are issued and not made, except in assignments that are marked done.
    outstanding_count: int
    # How many of those have no assessor.
    unassigned_count: int
    # The assessors who have unjudged items, with their number, largest first.
    backlogs: list[tuple[User, int]]
    # The topics of which a language gets no batches: a model holds it, or it was abandoned.
    blocked_topics: list[str]
    # Whether `plan.model_source` has been withdrawn, so that rounds do without it.
    is_model_source_missing: bool
    # The last round's job, if it was refused, failed or was cancelled.
    failed_job: Job | None

    @property
    def budget_hours(self) -> float:
        return self.pace.to_hours(self.plan.budget)

    @property
    def is_finished(self) -> bool:
        """Return whether all issued work is done and no round would issue more."""
        return bool(self.round_count) and not (self.outstanding_count or self.plan.expected_count)


class CompletionCost(NamedTuple):
    item_count: int
    # Second opinions are included.
    hours: float


def get_plan_status(plan: AdaptivePlan) -> PlanStatus:
    slots = [slot for slot in get_assignment_slots(plan.track, plan.split) if slot.total]
    open_slots = [slot for slot in slots if not (slot.assignee and is_marked_done(slot))]
    assignees = {slot.assignee.pk: slot.assignee for slot in slots if slot.assignee}
    model_ids = Precedence.load(plan.track.campaign).model_ids
    batch_size = get_batch_size(plan.budget, len({slot.topic for slot in slots}))
    blocked_topics = {
        slot.topic.identifier: None
        for slot in slots
        if slot.seat == Seat.PRIMARY
        and slot.assignee
        and (slot.assignee.pk in model_ids or is_abandoned(slot, batch_size))
    }
    last_job = get_round_jobs(plan).first()
    has_failed = last_job and last_job.is_finished and last_job.state != Job.State.DONE
    return PlanStatus(
        plan,
        get_pace(plan.track, plan.fallback_seconds),
        round_count=plan.rounds.count(),
        outstanding_count=sum(slot.left for slot in open_slots),
        unassigned_count=sum(slot.left for slot in slots if not slot.assignee),
        backlogs=[(assignees[pk], n) for pk, n in count_backlogs(slots).most_common() if n],
        blocked_topics=list(blocked_topics) if plan.expected_count else [],
        is_model_source_missing=bool(plan.model_source) and not get_model_source(plan),
        failed_job=last_job if has_failed else None,
    )


def compute_completion_cost(plan: AdaptivePlan) -> CompletionCost:
    """Return the work that `request_completion` would hand out now."""
    track, split = plan.track, plan.split
    new_items = (
        load_plan_candidates(plan)
        .select("document", topic="topic_id")
        .join(load_pool_items(track, split), ITEM_COLUMNS, "anti")
        .join(load_applied_grades(track, split), ITEM_COLUMNS, "anti")
    )
    judgment_count = new_items.height * (1 + Pool.objects.get_twice_percent(track, split) / 100)
    pace = get_pace(track, plan.fallback_seconds)
    return CompletionCost(new_items.height, pace.to_hours(judgment_count))
