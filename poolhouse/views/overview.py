"""The home page, and the overview pages of a campaign and a track."""

from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_safe

from assessments.assignments.queries import list_annotated_assignments
from assessments.views.judging import summarize_assignments
from campaign.models import Campaign, Role, Team, Track
from campaign.teams.conflicts_of_interest import RESTRICTION_REASON
from campaign.views.base import render_page
from runs.submissions.team_status import get_user_task_statuses
lazy from poolhouse.overview.schedule import (
    build_language_matrix,
    build_schedule,
    compute_task_counts,
)

# The maximum number of assignments per campaign on the home page. "My judging" lists all.
MAX_HOME_ASSIGNMENTS = 5


@login_not_required
@require_safe
def show_home(request: HttpRequest) -> HttpResponse:
    campaigns = Campaign.objects.visible_to(request.user)
    user = request.user
    organized_campaigns = set(campaigns.organized_by(user))
    member_campaigns = set(campaigns.joined_by(user, Role.Kind.MEMBER))
    assessor_campaigns = set(campaigns.joined_by(user, Role.Kind.ASSESSOR))
    roles = Role.objects.held_by(user, Role.Kind.COORDINATOR)
    coordinated_tracks = list(
        Track.objects.filter(pk__in=roles.values("track")).select_related("campaign")
    )
    teams = list(Team.objects.joined_by(user))
    cards: list[dict[str, Any]] = [
        {
            "campaign": campaign,
            "is_organizer": campaign in organized_campaigns,
            "tracks": [track for track in coordinated_tracks if track.campaign_id == campaign.pk],
            "oversees_track": any(
                track.campaign_id == campaign.pk and track.is_overseen_by(user)
                for track in coordinated_tracks
            ),
            "task_statuses": get_user_task_statuses(user, campaign)
            if campaign in member_campaigns
            else None,
            "unapproved_teams": [
                team
                for team in teams
                if team.campaign_id == campaign.pk and team.state != Team.State.APPROVED
            ],
        }
        for campaign in campaigns
    ]
    for card in cards:
        if card["campaign"] in assessor_campaigns:
            assignments = list_annotated_assignments(user, card["campaign"])
            card |= {
                "assignment_summary": summarize_assignments(assignments),
                "assignments": assignments[:MAX_HOME_ASSIGNMENTS],
            }
    return render_page(request, "poolhouse/home.html", None, cards=cards)


@login_not_required
@require_safe
def show_campaign(request: HttpRequest, campaign_slug: str) -> HttpResponse:
    campaign = get_object_or_404(Campaign.objects.visible_to(request.user), slug=campaign_slug)
    task_counts, counts_by_language = compute_task_counts(campaign.tasks.all(), request.user)
    return render_page(
        request,
        "poolhouse/campaign.html",
        campaign,
        tracks=[
            (track, [counts for counts in task_counts if counts.task.track_id == track.pk])
            for track in campaign.tracks.all()
        ],
        matrix=build_language_matrix(counts_by_language),
        schedule=build_schedule(campaign),
        is_organizer=campaign.is_organized_by(request.user),
        can_register=campaign.registration != Campaign.Registration.CLOSED
        and not Team.objects.joined_by(request.user).filter(campaign=campaign).exists(),
    )


@login_not_required
@require_safe
def show_track(request: HttpRequest, campaign_slug: str, track_slug: str) -> HttpResponse:
    track = get_object_or_404(
        Track.objects.visible_to(request.user).filter_by_slugs(campaign_slug, track_slug)
    )
    task_counts, _by_language = compute_task_counts(track.tasks.all(), request.user)
    is_manager = track.is_managed_by(request.user)
    is_restricted = not is_manager and track.is_coordinated_by(request.user)
    restriction_reason = RESTRICTION_REASON if is_restricted else ""
    return render_page(
        request,
        "poolhouse/track.html",
        track,
        task_counts=task_counts,
        is_manager=is_manager,
        restriction_reason=restriction_reason,
    )
