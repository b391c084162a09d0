"""The redirect to the data-use agreement page."""

from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from campaign.models import Campaign


def redirect_to_agreement(campaign: Campaign, next_url: str) -> HttpResponse:
    """Redirect to the agreement page, which redirects to `next_url` after acceptance.

    `next_url` must be an HTML page: after a download, the browser would still show the agreement.
    """
    return redirect(reverse("agreement", args=[campaign.slug], query={"next": next_url}))
