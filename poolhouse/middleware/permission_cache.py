"""Middleware that caches the user's permissions for the duration of a GET or HEAD request."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

from campaign.models.permissions import cache_permissions


def cache_request_permissions(get_response: Callable[[HttpRequest], HttpResponse]) -> Callable:
    def middleware(request: HttpRequest) -> HttpResponse:
        if request.method not in ("GET", "HEAD"):
            return get_response(request)
        with cache_permissions():
            return get_response(request)

    return middleware
