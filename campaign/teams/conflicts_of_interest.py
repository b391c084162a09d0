"""Checks that prevent team members from influencing how their team is scored.

A coordinator on a team, in any state, fails `Track.is_overseen_by` and can change only
`NEUTRAL_FIELDS`. Organizers are exempt, because they can change every role and setting.
"""

from collections.abc import Iterable

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from campaign.models import Campaign, Collection, Invitation, Role, Task, Track, User

Kind = Role.Kind

# The roles that exclude team membership, unless the campaign has `members_may_assess`. A
# translator reads the topics before their release, and writes the texts that assessors judge.
INDEPENDENT_KINDS = (Kind.ASSESSOR, Kind.TRANSLATOR)
# An allow-list of the track and task fields that cannot favour a team.
NEUTRAL_FIELDS = frozenset({"title"})
RESTRICTION_REASON = gettext_lazy(
    "You are on a team, so you can change only the titles of this track and its tasks. Other "
    "settings, new tasks and topics could favour your team: ask an organizer."
)


def is_competing_coordinator(user: User | None, track: Track) -> bool:
    """Return whether `user` coordinates `track`, is on a team, and is no organizer."""
    return user is not None and track.is_coordinated_by(user) and not track.is_overseen_by(user)


def require_neutral_changes(
    instance: Track | Task, collections: Iterable[Collection] = (), *, actor: User | None
) -> None:
    """Raise ValidationError if `actor` is a competing coordinator and changed a restricted field.

    `collections` is the new value of a task's `collections`. Call this before any other
    validation, whose messages could name secret topics.
    """
    track = instance if isinstance(instance, Track) else instance.track
    if not is_competing_coordinator(actor, track):
        return
    if instance.pk is None:
        raise ValidationError(RESTRICTION_REASON)
    stored_instance = type(instance).objects.get(pk=instance.pk)
    changed_fields = {
        field.name
        for field in instance._meta.fields
        if field.value_from_object(instance) != field.value_from_object(stored_instance)
    }
    if isinstance(instance, Task) and set(collections) != set(instance.collections.all()):
        changed_fields.add("collections")
    if restricted_fields := sorted(changed_fields - NEUTRAL_FIELDS):
        raise ValidationError(dict.fromkeys(restricted_fields, RESTRICTION_REASON))


def get_joining_refusal(campaign: Campaign, user: User) -> str | None:
    """Return why `user` can join a team only through an organizer's invitation, or None.

    Otherwise they could change settings or read secret topics first, and join afterwards.
    """
    if campaign.is_organized_by(user):
        return None
    kinds = [Kind.ORGANIZER, Kind.COORDINATOR]
    if not campaign.members_may_assess:
        kinds += INDEPENDENT_KINDS
    for roles in (campaign.roles, campaign.former_roles):
        if roles.filter(user=user, kind__in=kinds).exists():
            return _(
                "You organize, coordinate, assess or translate in this campaign, or did so "
                "earlier, which could favour a team. Only an organizer's invitation can put you "
                "on one."
            )
    return None


def require_authorized_invitation(invitation: Invitation, user: User) -> None:
    """Raise ValidationError if `user` needs an organizer's invitation, and this is a team's."""
    campaign, inviter = invitation.campaign, invitation.invited_by
    if invitation.team is None or inviter is None or campaign.is_organized_by(inviter):
        return
    is_member = invitation.team.roles.filter(user=user).exists()
    if not is_member and (refusal := get_joining_refusal(campaign, user)):
        raise ValidationError(refusal)


def get_assessing_members(campaign: Campaign) -> list[User]:
    """Return the team members who have a role of `INDEPENDENT_KINDS`, except organizers."""
    roles = campaign.roles.all()
    users = User.objects.filter(pk__in=roles.filter(kind=Kind.MEMBER).values("user"))
    users = users.filter(pk__in=roles.filter(kind__in=INDEPENDENT_KINDS).values("user"))
    return [user for user in users if not campaign.is_organized_by(user)]


def require_independent_assessor(campaign: Campaign, user: User) -> None:
    """Raise ValidationError if `user` now assesses and competes. Call it inside the transaction."""
    is_allowed = Campaign.objects.filter(pk=campaign.pk, members_may_assess=True).exists()
    if not is_allowed and user in get_assessing_members(campaign):
        reason = _(
            "%(name)s would be both an assessor and a team member, and could judge in favour of "
            "their team. An organizer can end one of these roles, or select “Team members may be "
            "assessors” in the campaign's settings."
        )
        if not campaign.roles.filter(user=user, kind=Kind.ASSESSOR).exists():
            reason = _(
                "%(name)s would be both a translator and a team member, and could read the topics "
                "before the other teams. An organizer can end one of these roles, or select “Team "
                "members may be assessors” in the campaign's settings."
            )
        raise ValidationError(reason % {"name": user})


def require_independent_assessors(campaign: Campaign) -> None:
    """Raise ValidationError if `members_may_assess` is being cleared while a member assesses."""
    was_allowed = Campaign.objects.filter(pk=campaign.pk, members_may_assess=True).exists()
    if (
        was_allowed
        and not campaign.members_may_assess
        and (users := get_assessing_members(campaign))
    ):
        reason = _(
            "These assessors or translators are on a team: %(names)s. End one of their roles first."
        )
        names = ", ".join(map(str, users))
        raise ValidationError({"members_may_assess": reason % {"names": names}})
