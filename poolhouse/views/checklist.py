"""The organizer's checklist."""

from django.http import HttpResponse
from django.shortcuts import get_list_or_404, get_object_or_404
from django.views.decorators.http import require_safe

from campaign.models import Campaign
from campaign.views.base import AuthenticatedHttpRequest, render_page
lazy from poolhouse.overview.checklist import (
    build_campaign_steps,
    build_track_phases,
    find_next_step,
    find_next_track_step,
)


@require_safe
def show_checklist(request: AuthenticatedHttpRequest, campaign_slug: str) -> HttpResponse:
    campaign = get_object_or_404(Campaign.objects.organized_by(request.user), slug=campaign_slug)
    tracks = [
        (track, build_track_phases(track)) for track in campaign.tracks.prefetch_related("tasks")
    ]
    steps = build_campaign_steps(campaign)
    return render_page(request, "poolhouse/checklist.html", campaign, steps=steps, tracks=tracks)


@require_safe
def show_next_step(request: AuthenticatedHttpRequest, campaign_slug: str) -> HttpResponse:
    """Render the next step, for a coordinator that of their tracks. The home page loads it."""
    campaign = get_object_or_404(Campaign.objects.visible_to(request.user), slug=campaign_slug)
    if campaign.is_organized_by(request.user):
        next_step = find_next_step(campaign)
    else:
        next_step = find_next_track_step(get_list_or_404(campaign.tracks.overseen_by(request.user)))
    track, step = next_step or (None, None)
    return render_page(request, "poolhouse/next_step.html", campaign, step=step, step_track=track)
