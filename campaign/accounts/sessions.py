"""The session engine: Django's database sessions, read with a prepared query."""

from datetime import datetime

from django.contrib.sessions.backends import db
from django.contrib.sessions.models import Session
from django.db.models import QuerySet
from django.utils import timezone

from campaign.common.prepared_queries import prepare_query


@prepare_query
def _select_unexpired_sessions(session_key: str | None, now: datetime) -> QuerySet[Session]:
    return Session.objects.filter(session_key=session_key, expire_date__gt=now)


# The class name is part of the salt that signs session data, so it must equal Django's.
class SessionStore(db.SessionStore):
    def _get_session_from_db(self) -> Session | None:
        if sessions := _select_unexpired_sessions(self.session_key, timezone.now()):
            return sessions[0]
        self._session_key = None
        return None
