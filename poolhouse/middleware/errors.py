"""Responses with a Retry-After header: 503 during an outage, and 429 past a rate limit."""

import sys
from collections.abc import Callable

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.utils.translation import gettext as _
from django.views import defaults

from campaign.common.transient_errors import is_transient_error

OUTAGE_RETRY_AFTER_SECONDS = 5
# django-allauth does not report when a limit expires. Most of its windows are at most this long.
RATE_LIMIT_RETRY_AFTER_SECONDS = 300


def handle_server_error(request: HttpRequest) -> HttpResponse:
    """Return 503 for a transient error, and otherwise Django's 500 page.

    Django calls this inside its `except` block, for exceptions from views and from middleware.
    """
    if not is_transient_error(sys.exception()):
        return defaults.server_error(request)
    reason = _("The site cannot reach its data or store more just now. Try again in a moment.")
    headers = {"Retry-After": str(OUTAGE_RETRY_AFTER_SECONDS)}
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": reason}, status=503, headers=headers)
    page = render_to_string("503.html", {"reason": reason})
    return HttpResponse(page, status=503, headers=headers)


def add_retry_after_header(get_response: Callable[[HttpRequest], HttpResponse]) -> Callable:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if response.status_code == 429:
            response.setdefault("Retry-After", str(RATE_LIMIT_RETRY_AFTER_SECONDS))
        return response

    return middleware
