"""Absolute URLs for links that a response shows."""

from django.conf import settings
from django.http import HttpRequest

from campaign.mail.outbox import build_absolute_url


def build_display_url(path: str, request: HttpRequest) -> str:
    """Fall back to the request's host if PUBLIC_URL is not set. Never mail the result."""
    return build_absolute_url(path) if settings.PUBLIC_URL else request.build_absolute_uri(path)
