"""The template tag that links to a campaign's data-use agreement."""

from typing import Any

from django import template
from django.template.context import RequestContext

from campaign.models import Campaign
from campaign.teams.agreements import get_current_agreement, must_accept_agreement

register = template.Library()


@register.inclusion_tag("campaign/teams/agreement_link.html", takes_context=True)
def show_agreement_link(context: RequestContext, campaign: Campaign) -> dict[str, Any]:
    """Link to the agreement, if there is one, and say whether the user has yet to accept it."""
    user, agreement = context.request.user, get_current_agreement(campaign)
    return {
        "campaign": campaign,
        "agreement": agreement,
        "must_accept": agreement
        and user.is_authenticated
        and must_accept_agreement(user, campaign),
        "next_url": context.request.path,
    }
