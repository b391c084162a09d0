"""Password checks and rate limits, which django-allauth applies per request."""

from typing import Any

from allauth.account.adapter import DefaultAccountAdapter, get_adapter
from allauth.core import ratelimit
from django.conf import settings
from django.contrib.sites.shortcuts import get_current_site
from django.core.exceptions import ValidationError
from django.db import transaction
from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from campaign.accounts.sign_in_links import (
    LINK_LIFETIME,
    Purpose,
    create_sign_in_link,
)
from campaign.accounts.users import EMAIL_TAKEN_MESSAGE, build_account, change_password
from campaign.http.recent_sign_in import require_recent_sign_in
from campaign.mail.outbox import build_absolute_url, enqueue_mail
from campaign.models import User

TOO_MANY_ATTEMPTS_MESSAGE = gettext_lazy("Too many attempts. Wait a few minutes, then try again.")
# django-allauth's error code, so that one check covers its rate limits and `consume_rate_limit`.
THROTTLED_ERROR_CODE = "too_many_login_attempts"


class AccountAdapter(DefaultAccountAdapter):
    error_messages = DefaultAccountAdapter.error_messages | {
        "email_taken": EMAIL_TAKEN_MESSAGE,
        "email_password_mismatch": gettext_lazy("The e-mail address or the password is wrong."),
        THROTTLED_ERROR_CODE: TOO_MANY_ATTEMPTS_MESSAGE,
    }

    def send_mail(self, template_prefix: str, email: str, context: dict[str, Any]) -> None:
        """Enqueue the message. django-allauth would contact the mail server during the request."""
        site_context = {"email": email, "current_site": get_current_site(self.request)}
        message = self.render_mail(template_prefix, email, site_context | context)
        enqueue_mail(None, [email], message.subject, message.body)

    def set_password(self, user: User, password: str) -> None:
        change_password(user, password)

    def get_password_change_redirect_url(self, request: HttpRequest) -> str:
        return reverse("account")

    def add_message(
        self,
        request: HttpRequest,
        level: int,
        message_template: str = "",
        *args: Any,
        **kwargs: Any,
    ) -> None:
        # The page header already shows who is signed in.
        if message_template != "account/messages/logged_in.txt":
            super().add_message(request, level, message_template, *args, **kwargs)


def consume_rate_limit(request: HttpRequest, action: str, **kwargs: Any) -> None:
    """Count one `action` against ACCOUNT_RATE_LIMITS. Raise ValidationError above the limit.

    Call it outside a transaction, because a rollback would undo the count.
    """
    if not ratelimit.consume(request, action=action, **kwargs):
        raise ValidationError(TOO_MANY_ATTEMPTS_MESSAGE, THROTTLED_ERROR_CODE)


def authenticate_user(request: HttpRequest, email: str, password: str) -> User:
    """Return the active user with these credentials, under the sign-in page's rate limits.

    Raise ValidationError if the credentials are wrong or a limit is exceeded.
    """
    consume_rate_limit(request, "login")
    adapter = get_adapter(request)
    user = adapter.authenticate(request, email=email.lower(), password=password)
    if user is None or not user.is_active:
        raise adapter.validation_error("email_password_mismatch")
    return user


def authenticate_or_build_account(
    request: HttpRequest, email: str, name: str, password: str
) -> User:
    """Authenticate the user with `email` if one exists, and otherwise return an unsaved user."""
    if User.objects.filter(email=email.lower()).exists():
        try:
            return authenticate_user(request, email, password)
        except ValidationError as error:
            if error.code == THROTTLED_ERROR_CODE:
                raise
            message = _("An account has this address. Give its password, or use another address.")
            raise ValidationError({"password": message}) from error
    consume_rate_limit(request, "signup")
    return build_account(email, name, password)


def confirm_password(request: HttpRequest, user: User, password: str) -> None:
    """Raise ValidationError if `user` has a password and `password` does not match it.

    This prevents an account takeover with only a session or an API token. A user who signs in only
    through a provider must have done so recently instead.
    """
    consume_rate_limit(request, "change_password", user=user)
    if user.has_usable_password():
        authenticate_user(request, user.email, password)
    else:
        require_recent_sign_in(request, user)


def send_reset_link(request: HttpRequest, email: str) -> None:
    """Mail a reset link if an active account has `email`, without revealing whether one does."""
    if not settings.SENDS_MAIL:
        raise ValidationError(_("This site sends no mail. Ask an organizer for a reset link."))
    consume_rate_limit(request, "reset_password", key=email.lower())
    if user := User.objects.filter(email=email.lower(), is_active=True).first():
        body = _(
            "Open this link to choose a new password:\n\n%(link)s\n\n"
            "It works once, within %(days)d days. If you did not ask for it, ignore this mail."
        )
        with transaction.atomic():
            link = build_absolute_url(create_sign_in_link(Purpose.RESET_PASSWORD, user))
            body %= {"link": link, "days": LINK_LIFETIME.days}
            enqueue_mail(None, [user], _("Choose a new password"), body)
