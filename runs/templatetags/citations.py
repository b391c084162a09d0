"""The template tag that says how to cite a campaign or a release."""

from typing import Any

from django import template

from campaign.models import Campaign
from runs.models import Release
from runs.releases.citation_formats import format_bibtex, format_citation_text
from runs.releases.citations import build_campaign_citation, build_release_citation

register = template.Library()


@register.inclusion_tag("runs/releases/citation.html", takes_context=True)
def render_citation(context: dict[str, Any], subject: Campaign | Release) -> dict[str, Any]:
    """Link the files beside the page if the context has `is_static`."""
    if isinstance(subject, Release):
        campaign, citation = subject.task.campaign, build_release_citation(subject)
    else:
        campaign, citation = subject, build_campaign_citation(subject)
    is_static = context.get("is_static", False)
    return {
        "campaign": campaign,
        "text": format_citation_text(citation),
        "bibtex": format_bibtex(citation),
        "is_static": is_static,
        "base_url": "" if is_static else subject.get_absolute_url(),
        "should_add_authors": not (is_static or campaign.authors)
        and campaign.is_organized_by(context["request"].user),
    }
