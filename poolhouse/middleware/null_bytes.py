"""Middleware that rejects URLs with a null character."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.translation import gettext as _


def reject_null_characters(get_response: Callable[[HttpRequest], HttpResponse]) -> Callable:
    """Respond with 400, because PostgreSQL raises an error for a null character in a parameter."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if "\0" not in request.path and "%00" not in request.META.get("QUERY_STRING", ""):
            return get_response(request)
        return JsonResponse({"detail": _("Remove the null character from the URL.")}, status=400)

    return middleware
