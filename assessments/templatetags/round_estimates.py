"""The template tag that summarizes each task's estimates on the Pool tab."""

from typing import Any

from django import template

from assessments.adaptive.estimate_report import get_estimate_reports
from campaign.models import Track

register = template.Library()


@register.inclusion_tag("assessments/estimates/summary.html")
def estimate_summary(track: Track, split: str) -> dict[str, Any]:
    """Use it only on a page for the overseers of `track`."""
    return {"track": track, "split": split, "reports": get_estimate_reports(track, split)}
