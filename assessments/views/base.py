"""Track lookup and split context shared by the views for a track's overseers."""

from typing import Any

from django.shortcuts import get_object_or_404

from campaign.models import Split, Track
from campaign.views.base import AuthenticatedHttpRequest


def get_track_and_split_or_404(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> tuple[Track, str]:
    track = get_object_or_404(
        Track.objects.overseen_by(request.user).filter_by_slugs(campaign_slug, track_slug)
    )
    return track, Split.TRAINING if request.GET.get("split") == Split.TRAINING else Split.TEST


def build_split_context(track: Track, split: str) -> dict[str, Any]:
    """Return the context for includes/splits.html and for links that preserve `split`."""
    return {
        "split": split,
        "in_split": "" if split == Split.TEST else f"?split={split}",
        "has_training": track.topics.accepted().filter(split=Split.TRAINING).exists(),
    }
