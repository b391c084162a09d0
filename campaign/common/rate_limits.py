"""Per-user rate limits, computed from the timestamps of existing rows."""

import math
from datetime import timedelta

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

RATE_LIMIT_WINDOW = timedelta(minutes=1)


class RateLimitExceeded(ValidationError):
    """Pages and the API respond with status 429 and `retry_after_seconds` in Retry-After."""

    def __init__(self, message: str, retry_after_seconds: int) -> None:
        super().__init__(f"{message} {_('Try again in %d s.') % retry_after_seconds}")
        self.retry_after_seconds = retry_after_seconds


def enforce_rate_limit(queryset: QuerySet, timestamp_field: str, limit: int, message: str) -> None:
    """Raise RateLimitExceeded if `queryset` has at least `limit` rows in RATE_LIMIT_WINDOW.

    `timestamp_field` is the name of the field to compare. `message` is formatted with `limit`.
    """
    now = timezone.now()
    recent_rows = queryset.filter(**{f"{timestamp_field}__gt": now - RATE_LIMIT_WINDOW}).order_by(
        f"-{timestamp_field}"
    )
    for timestamp in recent_rows.values_list(timestamp_field, flat=True)[limit - 1 : limit]:
        raise RateLimitExceeded(
            message % limit, math.ceil((timestamp + RATE_LIMIT_WINDOW - now).total_seconds())
        )
