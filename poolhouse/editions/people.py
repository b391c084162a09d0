"""Inviting the previous edition's people to the roles that they had."""

from collections.abc import Iterable

from django.db.models import Count, Q, QuerySet

from campaign.models import Campaign, Role, Team, User
from campaign.teams.roster_import import RosterImportResult, invite_roster_entries
from campaign.teams.roster_reader import RosterEntry
from cranfield.diagnostics import Report


def _filter_invitable_roles(source: Campaign, actor: User) -> QuerySet[Role]:
    """Omit model accounts, because an invitation would make their judgments count as a person's."""
    roles = source.roles.filter(user__is_active=True, is_model=False)
    roles = roles.filter(Q(team=None) | Q(team__state=Team.State.APPROVED))
    return roles.exclude(user=actor, kind=Role.Kind.ORGANIZER)


def count_invitable_roles(source: Campaign, actor: User) -> dict[str, int]:
    """Return the number of invitations that each kind of role would get."""
    roles = _filter_invitable_roles(source, actor).order_by()
    return dict(roles.values_list("kind").annotate(Count("pk")))


def invite_previous_people(
    source: Campaign, campaign: Campaign, kinds: Iterable[str], *, actor: User
) -> RosterImportResult:
    """Invite the holders of roles of `kinds` in `source`, and create the members' teams.

    As with a roster, someone who is invited or has joined already gets no new link.
    """
    tracks = {track.previous_edition_id: track for track in campaign.tracks.all()}
    roles = _filter_invitable_roles(source, actor).filter(kind__in=list(kinds))
    entries = [
        RosterEntry(
            email=role.user.email,
            name=role.user.name,
            kind=Role.Kind(role.kind),
            team=role.team.name if role.team else "",
            affiliation=role.team.affiliation if role.team else "",
            track=tracks[role.track_id] if role.track_id else None,
            languages=role.languages,
        )
        for role in roles.select_related("user", "team")
        if role.track_id is None or role.track_id in tracks
    ]
    return invite_roster_entries(campaign, entries, Report(f"people of {source.slug}"), actor=actor)
