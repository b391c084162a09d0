"""The rate limit for requests that authenticate with an API token."""

from typing import Any

from django.conf import settings
from django.core.cache import caches
from rest_framework.request import Request
from rest_framework.throttling import SimpleRateThrottle


class TokenThrottle(SimpleRateThrottle):
    """Counts requests per user in process memory, so that reads cause no database writes.

    Session requests are exempt, because the judging screen's outbox may send a day's backlog.
    """

    cache = caches["requests"]

    def get_rate(self) -> str:
        return f"{settings.TOKEN_REQUESTS_PER_MINUTE}/minute"

    def get_cache_key(self, request: Request, view: Any) -> str | None:
        return f"token:{request.user.pk}" if request.auth else None
