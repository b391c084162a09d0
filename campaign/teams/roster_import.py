"""Atomic import of teams and invitations from a roster."""

from collections import defaultdict
from collections.abc import Callable, Container
from dataclasses import dataclass

from django.core.files import File
from django.db import transaction
from django.utils.translation import gettext as _

from campaign.audit.log import record_event
from campaign.common.csv_export import format_spreadsheet_csv
from campaign.common.locks import lock_row
from campaign.mail.outbox import enqueue_messages
from campaign.models import Campaign, Invitation, Role, Team, User
from campaign.teams.conflicts_of_interest import INDEPENDENT_KINDS
from campaign.teams.invitations import build_invitation_message, issue_invitation_link
from campaign.teams.membership import get_team_key, save_team
from campaign.teams.roster_reader import RosterEntry, read_roster
from cranfield.diagnostics import Report


@dataclass
class RosterEntryResult:
    """The import status of one entry. `path` is the URL path of its new link, or empty."""

    entry: RosterEntry
    status: str
    path: str = ""


@dataclass
class RosterImportResult:
    outcomes: list[RosterEntryResult]
    new_team_count: int
    report: Report

    @property
    def new_link_count(self) -> int:
        return sum(bool(result.path) for result in self.outcomes)

    def format_csv(self, build_url: Callable[[str], str]) -> str:
        header = ["email", "name", "role", "team", "track", "status", "link"]
        rows = [
            [entry.email, entry.name, entry.kind, entry.team, entry.track and entry.track.slug]
            + [result.status, result.path and build_url(result.path)]
            for result in self.outcomes
            for entry in [result.entry]
        ]
        return format_spreadsheet_csv(header, rows)


def import_roster(
    campaign: Campaign,
    upload: File,
    *,
    renew: bool = False,
    encoding: str | None = None,
    actor: User | None,
) -> RosterImportResult:
    """Create the teams and invitations that `upload` lists, in one transaction.

    Unexpired invitations keep their links unless `renew` is true, so an extended roster can be
    imported again. Raise InputError if any row is invalid.
    """
    entries, report = read_roster(campaign, upload, encoding)
    return invite_roster_entries(campaign, entries, report, renew=renew, actor=actor)


def invite_roster_entries(
    campaign: Campaign,
    entries: list[RosterEntry],
    report: Report,
    *,
    renew: bool = False,
    actor: User | None,
) -> RosterImportResult:
    """Create the teams and invitations of `entries`, or raise InputError through `report`."""
    with transaction.atomic():
        lock_row(campaign)
        initial_team_count = campaign.teams.count()
        invitations = campaign.invitations.select_related("team", "track")
        pending_by_key = {
            _get_entry_key(invitation.email, invitation): invitation
            for invitation in invitations.pending()
        }
        joined_keys = {
            _get_entry_key(invitation.email, invitation)
            for invitation in invitations.exclude(role=None)
        }
        roles = campaign.roles.select_related("team", "user")
        joined_keys |= {_get_entry_key(role.user.email, role) for role in roles}
        skipped_keys = joined_keys | {
            key
            for key, invitation in pending_by_key.items()
            if not (renew or invitation.has_expired)
        }
        _check_existing_teams(campaign, entries, skipped_keys, report)
        _check_assessing_members(campaign, entries, report)
        report.raise_errors()
        teams = _get_or_create_teams(campaign, entries, actor)
        entry_results, outgoing_messages = [], []
        for entry in entries:
            if not entry.email:
                continue
            team = teams.get(get_team_key(entry.team))
            entry.team = team.name if team else ""
            invitation = pending_by_key.get(entry.key)
            if entry.key in joined_keys:
                entry_results.append(RosterEntryResult(entry, _("already joined")))
            elif entry.key in skipped_keys:
                entry_results.append(RosterEntryResult(entry, _("already invited")))
            else:
                status = _("renewed") if invitation else _("invited")
                invitation = invitation or Invitation(
                    campaign=campaign,
                    email=entry.email,
                    kind=entry.kind,
                    team=team,
                    track=entry.track,
                )
                invitation.name, invitation.languages = entry.name, entry.languages
                entry_results.append(
                    RosterEntryResult(entry, status, issue_invitation_link(invitation, actor))
                )
                outgoing_messages.append(
                    build_invitation_message(invitation, entry_results[-1].path)
                )
        enqueue_messages(campaign, outgoing_messages)
        result = RosterImportResult(
            entry_results, campaign.teams.count() - initial_team_count, report
        )
        if result.new_team_count or outgoing_messages:
            counts = {"teams": result.new_team_count, "invitations": len(outgoing_messages)}
            record_event(campaign, actor, "roster.imported", report.file, **counts)
    return result


def _check_existing_teams(
    campaign: Campaign, entries: list[RosterEntry], skipped_keys: Container[object], report: Report
) -> None:
    """Report the rows that name an existing team which may be a stranger's.

    Rows whose key is in `kept_keys` get no new link, and so pass.
    """
    entries_by_team = defaultdict(list)
    for entry in entries:
        entries_by_team[get_team_key(entry.team)].append(entry)
    for team in campaign.teams.all():
        team_entries = entries_by_team.get(get_team_key(team.name), [])
        new_entries = [entry for entry in team_entries if entry.key not in skipped_keys]
        if new_entries and (problem := _get_team_problem(team, team_entries)):
            for entry in new_entries:
                report.error("team name in use", *problem, entry.line)


def _check_assessing_members(
    campaign: Campaign, entries: list[RosterEntry], report: Report
) -> None:
    """Report each person listed as a member and in `INDEPENDENT_KINDS`: one link would fail."""
    if campaign.members_may_assess:
        return
    member_emails = {entry.email for entry in entries if entry.kind == Role.Kind.MEMBER}
    for entry in entries:
        if entry.kind in INDEPENDENT_KINDS and entry.email in member_emails:
            title = Invitation(kind=entry.kind).title
            reason = f"{entry.email} is listed as both {title} and a team member"
            remedy = (
                "Keep one role, or select “Team members may be assessors” in the campaign's "
                "settings."
            )
            report.error("assessor on a team", reason, remedy, entry.line)


def _get_team_problem(team: Team, team_entries: list[RosterEntry]) -> tuple[str, str] | None:
    """Return the reason why a roster may not add people to `team`, and the remedy."""
    if team.is_organizers:
        return f"the team “{team}” holds the organizers' runs", "Use another name."
    if team.state != Team.State.APPROVED:
        return (
            f"the team “{team}” exists already, with the state “{team.get_state_display()}”",
            "Approve it under People if it is the same team. Otherwise use another name.",
        )
    if _is_unvetted(team):
        member_emails = set(team.roles.values_list("user__email", flat=True))
        if member_emails.isdisjoint(entry.email for entry in team_entries):
            return (
                f"the team “{team}” registered itself, and the roster lists none of its members",
                "Add a row for one of them if it is the same team. Otherwise use another name.",
            )
    return None


def _is_unvetted(team: Team) -> bool:
    """Return whether `team` has members and no organizer had to approve or invite any of them."""
    campaign = team.campaign
    if campaign.registration != Campaign.Registration.OPEN or not team.roles.exists():
        return False
    inviters = {
        invitation.invited_by for invitation in team.invitations.select_related("invited_by")
    }
    return not any(user is None or campaign.is_organized_by(user) for user in inviters)


def _get_or_create_teams(
    campaign: Campaign, entries: list[RosterEntry], actor: User | None
) -> dict[str, Team]:
    """Create the missing teams of `entries`, and return all teams by `get_team_key`."""
    teams = {get_team_key(team.name): team for team in campaign.teams.all()}
    new_teams: dict[str, Team] = {}
    for entry in entries:
        if entry.team and (team_key := get_team_key(entry.team)) not in teams:
            team = new_teams.setdefault(team_key, Team(campaign=campaign, name=entry.team))
            team.affiliation = team.affiliation or entry.affiliation
    return teams | {team_key: save_team(team, actor=actor) for team_key, team in new_teams.items()}


def _get_entry_key(email: str, role: Role | Invitation) -> tuple[str, str, str, int | None]:
    team_key = get_team_key(role.team.name) if role.team else ""
    return email, role.kind, team_key, role.track_id
