"""The page for browsing and trying the API."""

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from campaign.views.base import render_page


@login_not_required
@require_safe
def show_api_docs(request: HttpRequest) -> HttpResponse:
    # drf-spectacular's own page has an inline style, which the content security policy forbids.
    return render_page(request, "poolhouse/api_docs.html", None)
