"""The cache backend in which django-allauth counts sign-ins, sign-ups and password resets."""

from datetime import datetime

from django.core.cache.backends.db import DatabaseCache
from django.db import connections
from django.db.backends.utils import CursorWrapper


class RateLimitCache(DatabaseCache):
    """Past MAX_ENTRIES, deletes expired entries only. Evicting a live one would end a lockout.

    Every counter expires with its window, and the per-IP limit of an action is checked before its
    per-account counter is created. That bounds the entries that one client can hold.
    """

    def _cull(self, db: str, cursor: CursorWrapper, now: datetime, num: int) -> None:
        operations = connections[db].ops
        table = operations.quote_name(self._table)  # type: ignore[attr-defined]
        cursor.execute(
            f"DELETE FROM {table} WHERE expires < %s", [operations.adapt_datetimefield_value(now)]
        )
