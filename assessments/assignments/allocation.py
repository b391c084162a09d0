"""Automatic allocation of slots to assessors, balancing their remaining item counts."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from assessments.assignments.manual import (
    OTHER_SEAT,
    can_read_language,
    get_assignment_warnings,
    get_ineligible_assessor_ids,
)
from assessments.models import AdaptivePlan, Assignment, Pool, Seat
from assessments.progress.assignment_slots import AssignmentSlot, get_assignment_slots
from campaign.audit.log import record_event
from campaign.models import Role, Split, Track, User
from campaign.teams.membership import get_assessor_roles
from cranfield import languages


class UnassignedSlot(NamedTuple):
    slot: AssignmentSlot
    reason: str


@dataclass
class Allocation:
    assigned: list[Assignment]
    unassigned: list[UnassignedSlot]
    warnings: list[str]


@transaction.atomic
def assign_automatically(
    track: Track,
    *,
    split: str = Split.TEST,
    among: Collection[User] | None = None,
    taking_from: User | None = None,
    actor: User | None,
) -> Allocation:
    """Assign the slots that need an assessor, or reassign the unfinished ones of `taking_from`.

    The candidates are `among`, by default all assessors. A slot with no eligible candidate is
    unchanged. A model gets a primary seat only if all candidates are models. Raises ValidationError
    if there is no candidate or no slot.
    """
    Pool.objects.get_for_update(track, split)
    roles = [
        role
        for role in get_assessor_roles(track.campaign)
        if role.user != taking_from and (among is None or role.user in among)
    ]
    if not roles:
        raise ValidationError(_("There is no assessor to give this to. Add one under People."))
    if not (slots := get_assignment_slots(track, split)):
        raise ValidationError(_("There is nothing to assign. Build the pool first."))
    can_grow = AdaptivePlan.objects.in_split(track, split).active().exists()
    open_slots = [slot for slot in slots if _needs_allocation(slot, taking_from, can_grow)]
    allocations, unassigned = _allocate_slots(track, open_slots, slots, roles)
    new_assignments = _save_allocations(track, allocations, taking_from, actor)
    return Allocation(
        new_assignments, unassigned, get_assignment_warnings(track.campaign, new_assignments)
    )


def assign_new_slots(
    track: Track, split: str, previous_slots: list[AssignmentSlot], *, actor: User | None
) -> None:
    """Assign the slots that are not among `previous_slots`. The pool must be locked.

    The candidates are the assessors whom an organizer has already given work in this pool, and for
    a primary seat the people who hold one. A slot with no eligible candidate stays unassigned.
    """
    previous_keys = {slot.key for slot in previous_slots}
    for seat in OTHER_SEAT:
        slots = get_assignment_slots(track, split)
        new_slots = [
            slot
            for slot in slots
            if slot.seat == seat and slot.needs_assessor and slot.key not in previous_keys
        ]
        if not new_slots:
            continue
        is_second = seat == Seat.SECOND
        holders = {slot.assignee for slot in slots if is_second or slot.seat == seat}
        roles = [
            role
            for role in get_assessor_roles(track.campaign)
            if role.user in holders and (is_second or not role.is_model)
        ]
        allocations, _unassigned = _allocate_slots(track, new_slots, slots, roles)
        _save_allocations(track, allocations, None, actor)


def _save_allocations(
    track: Track,
    allocations: list[tuple[AssignmentSlot, Role]],
    taking_from: User | None,
    actor: User | None,
) -> list[Assignment]:
    ended_ids = [slot.assignment.pk for slot, _role in allocations if slot.assignment]
    Assignment.objects.filter(pk__in=ended_ids).update(ended_at=timezone.now())
    new_assignments = Assignment.objects.bulk_create(
        Assignment(topic=slot.topic, language=slot.language, seat=slot.seat, assessor=role.user)
        for slot, role in sorted(allocations, key=lambda pair: pair[0].key)
    )
    if new_assignments:
        details = {"taken_from": str(taking_from)} if taking_from else {}
        counts_by_email = Counter(assignment.assessor.email for assignment in new_assignments)
        record_event(
            track.campaign, actor, "assignments.made", track, given=counts_by_email, **details
        )
    return new_assignments


def _needs_allocation(slot: AssignmentSlot, taking_from: User | None, can_grow: bool) -> bool:
    """`can_grow` means that a fully judged slot may get more items, and so is unfinished too."""
    if not (slot.remaining_count or (can_grow and slot.total)):
        return False
    if taking_from is None:
        return slot.assignee is None
    return bool(slot.assignment and slot.assignment.assessor_id == taking_from.pk)


def _allocate_slots(
    track: Track, open_slots: list[AssignmentSlot], slots: list[AssignmentSlot], roles: list[Role]
) -> tuple[list[tuple[AssignmentSlot, Role]], list[UnassignedSlot]]:
    """Allocate each of `open_slots` to the eligible assessor with the fewest remaining items.

    Slots are processed by fewest assessors for the language, then primary seat first, then largest
    first. Return the (slot, role) pairs and the unassigned slots.
    """
    remaining_by_assessor: Counter[int] = Counter()
    for slot in slots:
        if slot.assignee:
            remaining_by_assessor[slot.assignee.pk] += slot.remaining_count
    ineligible_ids = get_ineligible_assessor_ids(
        track.topics.filter(pk__in={slot.topic.pk for slot in open_slots})
    )
    language_codes = {slot.language for slot in open_slots}
    roles_by_language = {
        code: [role for role in roles if can_read_language(role, code)] for code in language_codes
    }

    has_human_assessors = any(not role.is_model for role in roles)

    def get_priority(slot: AssignmentSlot) -> tuple[int, bool, int]:
        return (
            len(roles_by_language[slot.language]),
            slot.seat == Seat.SECOND,
            -slot.remaining_count,
        )

    allocations, unassigned = [], []
    for slot in sorted(open_slots, key=get_priority):
        candidates = [
            candidate
            for candidate in roles_by_language[slot.language]
            if candidate.user_id not in ineligible_ids[slot.key]
        ]
        excludes_models = has_human_assessors and slot.seat == Seat.PRIMARY
        if eligible_roles := [
            candidate for candidate in candidates if not (excludes_models and candidate.is_model)
        ]:
            role = min(
                eligible_roles, key=lambda candidate: remaining_by_assessor[candidate.user_id]
            )
            allocations.append((slot, role))
            # A fully judged slot counts as one item, so that such slots are spread too.
            remaining_by_assessor[role.user_id] += slot.remaining_count or 1
            ineligible_ids[slot.topic.pk, slot.language, OTHER_SEAT[slot.seat]].add(role.user_id)
        elif candidates:
            reason = _("Only a model is free to judge %s, and primary seats go to people.")
            unassigned.append(
                UnassignedSlot(slot, reason % languages.get_language_name(slot.language))
            )
        else:
            reason = (
                _("Those who read %s hold or have judged in the other seat.")
                if roles_by_language[slot.language]
                else _("None of these assessors reads %s.")
            )
            unassigned.append(
                UnassignedSlot(slot, reason % languages.get_language_name(slot.language))
            )
    return allocations, sorted(unassigned, key=lambda pair: pair[0].key)
