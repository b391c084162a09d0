"""Requiring a recent sign-in from a user who has a provider and no password to confirm."""

import time
from typing import Any

from django.contrib.auth.signals import user_logged_in
from django.core.exceptions import ValidationError
from django.dispatch import receiver
from django.http import HttpRequest
from django.utils.translation import gettext as _

from campaign.accounts.identities import list_connections
from campaign.models import User

SESSION_KEY = "last_sign_in"
MAX_AGE_MINUTES = 10


@receiver(user_logged_in)
def store_sign_in_time(request: HttpRequest, user: User, **_kwargs: Any) -> None:
    request.session[SESSION_KEY] = [user.pk, time.time()]


def require_recent_sign_in(request: HttpRequest, user: User) -> None:
    """Raise ValidationError if `user` has an enabled provider and did not just sign in.

    Otherwise a leaked API token or an old session could add a password, and so keep the account.
    """
    user_id, signed_in_at = request.session.get(SESSION_KEY, [None, 0])
    if user_id == user.pk and time.time() - signed_in_at < 60 * MAX_AGE_MINUTES:
        return
    if any(connection.is_enabled for connection in list_connections(user)):
        message = _(
            "To confirm that it is you, sign out, sign in again in the browser, and repeat this "
            "within %(minutes)d minutes."
        )
        raise ValidationError(message % {"minutes": MAX_AGE_MINUTES})
