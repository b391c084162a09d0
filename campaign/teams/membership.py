"""Teams and roles: registering, approving, granting, changing and ending them."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q, QuerySet
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from campaign.audit.log import record_event, save_and_record
from campaign.common.localization import use_source_language
from campaign.common.locks import lock_row
from campaign.common.validators import parse_language_codes
from campaign.mail.outbox import build_absolute_url, enqueue_mail
from campaign.models import Campaign, Invitation, Role, Team, Track, User
from campaign.models.teams import KINDS_WITH_LANGUAGES
from campaign.teams.conflicts_of_interest import (
    INDEPENDENT_KINDS,
    get_joining_refusal,
    require_independent_assessor,
)

Kind = Role.Kind


def normalize_name(name: str) -> str:
    """Return `name` in Unicode NFC, with whitespace stripped and collapsed."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def find_team_by_name(campaign: Campaign, name: str) -> Team | None:
    """Return the campaign's team whose name has the same `get_team_key` as `name`, or None."""
    key = get_team_key(name)
    return next((team for team in campaign.teams.all() if get_team_key(team.name) == key), None)


def get_team_key(name: str) -> str:
    """Return `name` normalized for comparison: case, whitespace and Unicode composition."""
    return normalize_name(name).casefold()


def require_approved_team(team: Team) -> None:
    """Raise ValidationError unless `team`, which a file refers to by name, is approved.

    Anyone may be able to register a name, so a pending or declined team may be a stranger's.
    """
    if team.state != Team.State.APPROVED:
        reason = _(
            "The team “%(name)s” exists already, with the state “%(state)s”. Under People, approve "
            "it if it is the same team, and otherwise rename or delete it."
        )
        raise ValidationError(reason % {"name": team.name, "state": team.get_state_display()})


@transaction.atomic
def save_team(team: Team, *, actor: User | None) -> Team:
    team.name = normalize_name(team.name)
    if find_team_by_name(team.campaign, team.name) not in (None, team):
        raise ValidationError({"name": _("This campaign already has a team of that name.")})
    is_new = team.pk is None
    if "state" in save_and_record(team, team.campaign, actor) and not is_new:
        subject = f"{team.campaign}, {team}: {team.get_state_display()}"
        url = build_absolute_url(reverse("my-team", args=[team.campaign.slug]))
        enqueue_mail(team.campaign, User.objects.filter(roles__team=team), subject, url)
    return team


def get_registration_refusal(campaign: Campaign, user: User) -> str | None:
    """Return the reason why `user` cannot register a team in `campaign`, or None."""
    if campaign.registration == Campaign.Registration.CLOSED:
        return _("This campaign takes teams by invitation only. Ask its organizers for one.")
    if Team.objects.joined_by(user).filter(campaign=campaign).exists():
        return _("You are on a team of this campaign already.")
    return get_joining_refusal(campaign, user)


@transaction.atomic
def register_team(team: Team, *, actor: User) -> Team:
    """Save a new `team` with `actor` as its first member.

    The team is approved if registration is open. Otherwise it is pending and the organizers are
    notified. Raise ValidationError if `get_registration_refusal` returns a reason.
    """
    campaign = team.campaign
    lock_row(campaign)
    if refusal := get_registration_refusal(campaign, actor):
        raise ValidationError(refusal)
    is_open = campaign.registration == Campaign.Registration.OPEN
    team.state = Team.State.APPROVED if is_open else Team.State.PENDING
    grant_role(campaign, actor, Kind.MEMBER, team=save_team(team, actor=actor), actor=actor)
    if not is_open:
        organizers = User.objects.filter(roles__campaign=campaign, roles__kind=Kind.ORGANIZER)
        subject = f"{campaign}, {team}: {team.get_state_display()}"
        url = build_absolute_url(reverse("people", args=[campaign.slug]))
        enqueue_mail(campaign, organizers, subject, url)
    return team


def validate_role_fields(role: Role | Invitation) -> None:
    """Normalize `role.languages`. Raise ValidationError if a field does not fit `role.kind`."""
    if role.kind not in Kind.values:
        message = _("“%(kind)s” is not a role. Use one of: %(kinds)s.")
        params = {"kind": role.kind, "kinds": ", ".join(Kind.values)}
        raise ValidationError({"kind": message % params})
    kind_by_field = {"team": Kind.MEMBER, "track": Kind.COORDINATOR}
    for field, kind in kind_by_field.items():
        related_object = getattr(role, field)
        params = {"kind": role.kind, "field": field}
        if role.kind == kind and (
            not related_object or related_object.campaign_id != role.campaign_id
        ):
            message = _("The role %(kind)s requires a %(field)s of this campaign.")
            raise ValidationError({field: message % params})
        if role.kind != kind and related_object:
            message = _("The role %(kind)s takes no %(field)s. Leave it empty.")
            raise ValidationError({field: message % params})
    if role.team and role.team.is_organizers:
        raise ValidationError({"team": _("This team holds the organizers' runs. Nobody joins it.")})
    if role.languages and role.kind not in KINDS_WITH_LANGUAGES:
        raise ValidationError({"languages": _("Only an assessor or a translator has languages.")})
    if role.kind == Kind.TRANSLATOR and not role.languages:
        reason = _("A translator needs at least one language to write in, such as de.")
        raise ValidationError({"languages": reason})
    role.languages = parse_language_codes(role.languages, "languages")


@transaction.atomic
def grant_role(
    campaign: Campaign,
    user: User,
    kind: str,
    *,
    team: Team | None = None,
    track: Track | None = None,
    languages: Iterable[str] = (),
    actor: User | None,
) -> Role:
    """Grant `user` a role. If it exists already, only update its `languages`, unless empty."""
    lock_row(campaign)
    role_fields = {"user": user, "kind": kind, "team": team, "track": track}
    if existing_role := campaign.roles.filter(**role_fields).first():
        existing_role.languages = list(languages) or existing_role.languages
        return change_role(existing_role, actor=actor)
    role = Role(campaign=campaign, languages=list(languages), **role_fields)
    validate_role_fields(role)
    if kind == Kind.ASSESSOR:
        deleted_count, _counts_by_model = campaign.former_models.filter(user=user).delete()
        role.is_model = bool(deleted_count)
    role.save()
    if kind in (Kind.MEMBER, *INDEPENDENT_KINDS):
        require_independent_assessor(campaign, user)
    details = {"languages": role.languages} if role.languages else {}
    with use_source_language():
        action, subject = ("role.taken", role.title) if actor == user else ("role.granted", role)
        record_event(campaign, actor, action, subject, email=user.email, **details)
        _record_overlaps(role, actor)
    return role


@transaction.atomic
def change_role(role: Role, *, actor: User | None) -> Role:
    """Validate and save changes to the role's `team`, `track`, `languages` and `is_model`."""
    lock_row(role.campaign)
    validate_role_fields(role)
    if role.is_model and role.kind != Kind.ASSESSOR:
        raise ValidationError({"is_model": _("Only an assessor can be a model.")})
    stored_role = Role.objects.filter(pk=role.pk).first()
    if stored_role is None:
        raise ValidationError(_("This role has just been ended."))
    other_roles = role.campaign.roles.filter(user=role.user, kind=role.kind).exclude(pk=role.pk)
    if other_roles.filter(team=role.team, track=role.track).exists():
        raise ValidationError(_("%(name)s has that role already.") % {"name": role.user})
    changes = {
        field: [
            _serialize_audit_value(getattr(stored_role, field)),
            _serialize_audit_value(getattr(role, field)),
        ]
        for field in ("team", "track", "languages", "is_model")
        if getattr(stored_role, field) != getattr(role, field)
    }
    if changes:
        role.save()
        record_event(role.campaign, actor, "role.changed", stored_role, **changes)
        _expire_unauthorized_invitations(role)
    return role


def _serialize_audit_value(value: Team | Track | list[str] | bool) -> str | list[str] | bool:
    return value if isinstance(value, list | bool) else str(value)


def get_model_accounts(campaign: Campaign) -> QuerySet[User]:
    """Return the users who have or had an assessor role with `is_model` in `campaign`."""
    has_model_role = Q(pk__in=campaign.roles.filter(is_model=True).values("user"))
    return User.objects.filter(has_model_role | Q(pk__in=campaign.former_models.values("user")))


def get_team_names_by_user(campaign: Campaign) -> dict[int, str]:
    names_by_user = defaultdict(list)
    for user_id, team_name in campaign.roles.exclude(team=None).values_list("user", "team__name"):
        names_by_user[user_id].append(team_name)
    return {user_id: ", ".join(team_names) for user_id, team_names in names_by_user.items()}


def get_overlapping_roles(campaign: Campaign) -> QuerySet[Role]:
    """Return the other roles of the users who are team members."""
    member_ids = campaign.roles.filter(kind=Kind.MEMBER).values("user")
    return campaign.roles.exclude(kind=Kind.MEMBER).filter(user__in=member_ids)


def _record_overlaps(role: Role, actor: User | None) -> None:
    team_names = [
        team.name for team in Team.objects.joined_by(role.user).filter(campaign=role.campaign)
    ]
    for overlapping_role in (
        get_overlapping_roles(role.campaign).filter(user=role.user) if team_names else ()
    ):
        if role.kind == Kind.MEMBER or overlapping_role == role:
            record_event(
                role.campaign, actor, "role.overlapped", overlapping_role, teams=team_names
            )


@transaction.atomic
def end_role(role: Role, *, actor: User | None) -> None:
    """Delete `role`, keeping the user's runs and judgments.

    Raise ValidationError for the last organizer, and if a non-organizer removes a coordinator from
    a team, or the last member from a team that is not declined.
    """
    campaign = role.campaign
    lock_row(campaign)
    is_last_holder = (
        not campaign.roles.filter(kind=role.kind, team=role.team).exclude(pk=role.pk).exists()
    )
    if role.kind == Kind.ORGANIZER and is_last_holder:
        raise ValidationError(_("A campaign keeps its last organizer. Invite another one first."))
    if actor and role.team and not campaign.is_organized_by(actor):
        if campaign.roles.filter(user=role.user, kind=Kind.COORDINATOR).exists():
            # A coordinator who leaves their team gains access to all teams' runs.
            raise ValidationError(
                _("%(name)s coordinates a track, so only an organizer can take them off a team.")
                % {"name": role.user}
            )
        if is_last_holder and role.team.state != Team.State.DECLINED:
            raise ValidationError(
                _("You are the team's last member. Invite another first, or ask an organizer.")
            )
    action, subject = ("role.left", role.title) if actor == role.user else ("role.ended", str(role))
    record_event(campaign, actor, action, subject, email=role.user.email)
    if role.is_model:
        campaign.former_models.create(user=role.user)
    role.delete()
    if role.kind != Kind.MEMBER:
        campaign.former_roles.get_or_create(user=role.user, kind=role.kind)
    if role.kind == Kind.ORGANIZER:
        require_independent_assessor(campaign, role.user)
    _expire_unauthorized_invitations(role)


def _expire_unauthorized_invitations(role: Role) -> None:
    """Expire the invitations that `role.user` sent and may no longer manage.

    The sender saw those links and could use them to regain access. Others can renew them.
    """
    sent_invitations = role.campaign.invitations.unexpired().filter(invited_by=role.user)
    sent_invitations.exclude(pk__in=sent_invitations.managed_by(role.user)).update(
        expires_at=timezone.now()
    )


def get_assessor_roles(campaign: Campaign) -> QuerySet[Role]:
    roles = campaign.roles.filter(kind=Role.Kind.ASSESSOR, user__is_active=True)
    return roles.select_related("user")
