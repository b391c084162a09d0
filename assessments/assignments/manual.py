"""Creating and ending individual assignments, and the eligibility rules for them."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from assessments.models import Assignment, Judgment, Pool, PoolItem, Seat
from assessments.progress.queries import SlotKey
from campaign.audit.log import record_event
from campaign.models import Campaign, Role, Topic, User
from campaign.teams.membership import get_assessor_roles
from cranfield import languages

OTHER_SEAT: dict[str, str] = {Seat.PRIMARY: Seat.SECOND, Seat.SECOND: Seat.PRIMARY}


def get_assessors(campaign: Campaign) -> QuerySet[User]:
    return User.objects.filter(pk__in=get_assessor_roles(campaign).values("user")).order_by("name")


def can_read_language(role: Role, language: str) -> bool:
    return not role.languages or language in role.languages


def get_ineligible_assessor_ids(topics: Iterable[Topic]) -> defaultdict[SlotKey, set[int]]:
    """Return, by slot, the ids of users who are assigned to or have judged in the other seat."""
    assignments = Assignment.objects.current().filter(topic__in=topics)
    judgments = Judgment.objects.filter(item__topic__in=topics, seat__in=OTHER_SEAT)
    ineligible_ids = defaultdict(set)
    for topic, language, seat, assessor in [
        *assignments.values_list("topic", "language", "seat", "assessor"),
        *judgments.values_list("item__topic", "item__language", "seat", "assessor").distinct(),
    ]:
        ineligible_ids[topic, language, OTHER_SEAT[seat]].add(assessor)
    return ineligible_ids


@transaction.atomic
def create_assignment(
    topic: Topic, language: str, assessor: User, *, seat: str = Seat.PRIMARY, actor: User | None
) -> Assignment:
    """Assign `seat` to `assessor`. The previous assignment ends, and its judgments are kept.

    Raises ValidationError if `seat` is not assignable, the pool has no items for `topic` and
    `language`, or `assessor` is ineligible.
    """
    campaign = topic.track.campaign
    Pool.objects.get_for_update(topic.track, topic.split)
    message_params = {"assessor": assessor, "topic": topic, "language": language}
    with suppress(ValueError):
        message_params["language"] = languages.get_language_name(language)
    if seat not in OTHER_SEAT:
        raise ValidationError(
            _("Only the primary and the second seat are assigned, got seat “%s”.") % seat
        )
    if not get_assessor_roles(campaign).filter(user=assessor).exists():
        raise ValidationError(
            _("%(assessor)s is not an assessor. Give them that role under People first.")
            % message_params
        )
    items = PoolItem.objects.filter(topic=topic, language=language)
    if topic.state != Topic.State.ACCEPTED or not items.exists():
        raise ValidationError(
            _("The pool has no %(language)s documents for topic %(topic)s.") % message_params
        )
    if assessor.pk in get_ineligible_assessor_ids([topic])[topic.pk, language, seat]:
        raise ValidationError(
            _(
                "%(assessor)s holds or has judged in the other seat of topic %(topic)s in "
                "%(language)s. Choose someone else, so that the two opinions are independent."
            )
            % message_params
        )
    current_assignments = Assignment.objects.current().filter(
        topic=topic, language=language, seat=seat
    )
    previous_assignment = current_assignments.first()
    if previous_assignment and previous_assignment.assessor_id == assessor.pk:
        return previous_assignment
    current_assignments.update(ended_at=timezone.now())
    assignment = Assignment.objects.create(
        topic=topic, language=language, assessor=assessor, seat=seat
    )
    details = {"taken_from": str(previous_assignment.assessor)} if previous_assignment else {}
    record_event(campaign, actor, "assignment.created", assignment, seat=seat, **details)
    return assignment


@transaction.atomic
def end_assignment(assignment: Assignment, *, actor: User | None) -> None:
    """End `assignment`. Its judgments are kept, and count for the seat's next assignee."""
    track = assignment.topic.track
    Pool.objects.get_for_update(track, assignment.topic.split)
    if Assignment.objects.current().filter(pk=assignment.pk).update(ended_at=timezone.now()):
        record_event(track.campaign, actor, "assignment.ended", assignment, seat=assignment.seat)


def get_assignment_warnings(campaign: Campaign, assignments: Iterable[Assignment]) -> list[str]:
    """Return warnings about assignees: model accounts, team members and language mismatches."""
    assignments = list(assignments)
    assessor_languages = {
        (assignment.assessor_id, assignment.language) for assignment in assignments
    }
    primary_ids = {
        assignment.assessor_id for assignment in assignments if assignment.seat == Seat.PRIMARY
    }
    roles = campaign.roles.filter(user__in={user for user, _language in assessor_languages})
    warnings = []
    for role in roles.select_related("user", "team"):
        if role.is_model and role.user_id in primary_ids:
            warnings.append(
                _("%(assessor)s is a model. Its grades count only where no person gave one.")
                % {"assessor": role.user}
            )
        if role.team:
            warnings.append(
                _("%(assessor)s is on the team %(team)s, and may judge documents of its own runs.")
                % {"assessor": role.user, "team": role.team}
            )
        elif role.kind == Role.Kind.ASSESSOR:
            warnings += [
                _("%(language)s is not among the languages of %(assessor)s.")
                % {"assessor": role.user, "language": languages.get_language_name(language)}
                for user, language in sorted(assessor_languages)
                if user == role.user_id and not can_read_language(role, language)
            ]
    return warnings
