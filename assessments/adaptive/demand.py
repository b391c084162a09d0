"""Reads from the assignments how much work each assessor has, and how much a round may add."""

from collections import Counter

from assessments.adaptive.batches import (
    AssessorDemand,
    Demand,
    TopicLanguage,
    get_default_backlog_size,
)
from assessments.assignments.manual import can_read_language
from assessments.models import AdaptivePlan, Seat
from assessments.progress.assignment_slots import AssignmentSlot
from campaign.teams.membership import get_assessor_roles


def is_marked_done(slot: AssignmentSlot) -> bool:
    return bool(slot.assignment and slot.assignment.done_at)


def is_abandoned(slot: AssignmentSlot, batch_size: int) -> bool:
    """Return whether the assessor marked `slot` done with a whole batch unjudged."""
    return is_marked_done(slot) and slot.left >= batch_size


def count_backlogs(slots: list[AssignmentSlot]) -> Counter[int]:
    """Return each assignee's number of unjudged items, in both seats.

    Items that were skipped in an assignment that is marked done are not counted.
    """
    backlogs: Counter[int] = Counter()
    for slot in slots:
        if slot.assignee and not is_marked_done(slot):
            backlogs[slot.assignee.pk] += slot.left
    return backlogs


def build_demand(
    plan: AdaptivePlan,
    slots: list[AssignmentSlot],
    candidate_pairs: set[TopicLanguage],
    batch_size: int,
    unassigned_backlog_size: int,
) -> Demand:
    """Return the demand of the people who hold a primary seat among `slots`."""
    roles = {role.user_id: role for role in get_assessor_roles(plan.track.campaign)}
    primary_slots = {
        (slot.topic.pk, slot.language): slot
        for slot in slots
        if slot.seat == Seat.PRIMARY and slot.total
    }
    holders = {pair: slot.assignee.pk for pair, slot in primary_slots.items() if slot.assignee}
    # A model account's grades do not train the model, so its batches would waste the budget.
    blocked_pairs = {
        pair
        for pair, user_id in holders.items()
        if roles[user_id].is_model or is_abandoned(primary_slots[pair], batch_size)
    }
    holders = {pair: user_id for pair, user_id in holders.items() if not roles[user_id].is_model}
    # A pair that has items and no assignee is for an organizer to assign.
    new_pairs = candidate_pairs - {(slot.topic.pk, slot.language) for slot in slots}
    pair_counts = Counter(holders.values())
    backlog_size = plan.backlog_size or get_default_backlog_size(
        plan.budget, batch_size, len(pair_counts)
    )
    backlogs = count_backlogs(slots)
    item_counts: Counter[int] = Counter()
    for pair, user_id in holders.items():
        item_counts[user_id] += primary_slots[pair].total
    final_item_count = sum(slot.total for slot in primary_slots.values()) + plan.remaining_budget
    assessors = {
        user_id: AssessorDemand(
            capacity=backlog_size - backlogs[user_id],
            share_deficit=final_item_count * pair_count / len(primary_slots) - item_counts[user_id],
            eligible_pairs={
                pair for pair in new_pairs if can_read_language(roles[user_id], pair[1])
            },
        )
        for user_id, pair_count in pair_counts.items()
    }
    pending_pairs = {
        pair for pair, slot in primary_slots.items() if slot.left and not is_marked_done(slot)
    }
    unassigned_count = sum(slot.left for slot in primary_slots.values() if not slot.assignee)
    return Demand(
        assessors,
        holders,
        blocked_pairs,
        pending_pairs - blocked_pairs,
        unassigned_backlog_size - unassigned_count,
    )
