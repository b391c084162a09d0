"""Sending one message over SMTP, and classifying delivery failures."""

import email.policy
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from email.errors import MessageError
from smtplib import SMTP, SMTPDataError, SMTPResponseException
from typing import Any

from django.conf import settings
from django.core.mail import EmailMessage, mailers
from django.core.mail.backends import smtp
from django.core.mail.backends.base import BaseEmailBackend
from django.utils.translation import gettext as _

# A relay may scan a message before it replies, and a timeout there leaves the outcome unknown.
DATA_TIMEOUT_SECONDS = 120


class DeliveryError(Exception):
    """The message was not confirmed as sent. The argument is the reason, for organizers."""


class TemporaryError(DeliveryError):
    """The mail server did not accept the message, and a retry may succeed."""


class ServerUnavailableError(TemporaryError):
    """No SMTP session could be opened, so every other message would fail too."""


class PermanentError(DeliveryError):
    """The message cannot be delivered, and is not retried."""


class UnconfirmedError(DeliveryError):
    """The mail server may have accepted the message, so another attempt could duplicate it."""


@contextmanager
def open_mailer() -> Iterator[BaseEmailBackend]:
    if not settings.SENDS_MAIL:
        raise ServerUnavailableError(_("POOLHOUSE_EMAIL_URL is not set."))
    mailer = mailers.default
    try:
        try:
            mailer.open()
        except OSError as error:  # Includes smtplib's and ssl's errors, and a failed login.
            reason = _("The connection to the mail server failed: %s") % _describe_error(error)
            raise ServerUnavailableError(reason) from error
        yield mailer
    finally:
        with suppress(OSError):
            mailer.close()


def transmit_message(
    mailer: BaseEmailBackend, message: EmailMessage, before_data: Callable[[], None]
) -> None:
    """Send `message` to its one recipient, or raise a DeliveryError.

    `before_data` is called at the last point at which the server cannot have the message.
    """
    if not isinstance(mailer, smtp.EmailBackend):
        before_data()
        mailer.send_messages([message])
        return
    # Django's send_messages has no SMTPUTF8, and does not report which command failed.
    backend: Any = mailer
    needs_utf8 = not message.to[0].rpartition("@")[0].isascii()
    try:
        sender = backend.prep_address(message.from_email)
        recipient = backend.prep_address(message.to[0], force_ascii=not needs_utf8)
        policy = email.policy.SMTP.clone(utf8=needs_utf8, cte_type="7bit")
        content = message.message(policy=policy).as_bytes()
    except (ValueError, MessageError) as error:
        raise PermanentError(_("The message cannot be encoded: %s") % error) from error
    _send_envelope(backend.connection, sender, recipient, needs_utf8)
    before_data()
    _send_content(backend.connection, content)


def _send_envelope(session: SMTP, sender: str, recipient: str, needs_utf8: bool) -> None:
    try:
        session.ehlo_or_helo_if_needed()
        if needs_utf8 and not session.has_extn("smtputf8"):
            raise PermanentError(
                _("The address is not ASCII, and the mail server does not support SMTPUTF8.")
            )
        _require_success(*session.mail(sender, ["SMTPUTF8"] if needs_utf8 else []))
        _require_success(*session.rcpt(recipient))
    except OSError as error:
        reason = _("The connection to the mail server failed: %s") % _describe_error(error)
        raise TemporaryError(reason) from error


def _send_content(session: SMTP, content: bytes) -> None:
    try:
        assert session.sock is not None
        session.sock.settimeout(DATA_TIMEOUT_SECONDS)
        code, text = session.data(content)
    except SMTPDataError as error:  # The reply to the DATA command itself.
        raise _build_reply_error(error.smtp_code, error.smtp_error) from error
    except OSError as error:
        reason = _("The connection ended before the mail server confirmed the message: %s")
        raise UnconfirmedError(reason % _describe_error(error)) from error
    if not 200 <= code < 600:
        raise UnconfirmedError(_("The mail server's reply to the message has no status code."))
    _require_success(code, text)


def _require_success(code: int, text: bytes) -> None:
    if not 200 <= code < 300:
        raise _build_reply_error(code, text)


def _build_reply_error(code: int, text: bytes | str) -> DeliveryError:
    reason = _("The mail server replied: %s") % _format_reply(code, text)
    return PermanentError(reason) if 500 <= code < 600 else TemporaryError(reason)


def _describe_error(error: OSError) -> str:
    if isinstance(error, SMTPResponseException):
        return _format_reply(error.smtp_code, error.smtp_error)
    return error.strerror or str(error)


def _format_reply(code: int, text: bytes | str) -> str:
    return f"{code} {text.decode(errors='replace') if isinstance(text, bytes) else text}"
