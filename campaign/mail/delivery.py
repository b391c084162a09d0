"""Delivering the outbox, one message at a time and at most once each.

This runs in its own thread and not in a job queue, so that a slow mail server delays only mail.
"""

import atexit
import logging
import re
import threading
from datetime import timedelta
from functools import partial

from django.conf import settings
from django.core.mail import EmailMessage
from django.db import close_old_connections, transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from campaign.mail.transport import (
    DeliveryError,
    PermanentError,
    ServerUnavailableError,
    TemporaryError,
    UnconfirmedError,
    open_mailer,
    transmit_message,
)
from campaign.models import Invitation, MailBody, MailDelivery

State = MailDelivery.State

FIRST_RETRY_DELAY = timedelta(seconds=5)
MAX_RETRY_DELAY = timedelta(minutes=15)
# Shorter than the lifetime of any link in a message.
RETRY_PERIOD = timedelta(hours=48)
# Longer than the timeouts of the SMTP commands that one lease covers.
DELIVERY_LEASE_DURATION = timedelta(minutes=5)
RETENTION_PERIOD = timedelta(days=30)
POLL_SECONDS = 1
SHUTDOWN_TIMEOUT_SECONDS = 5
MAX_ERROR_LENGTH = 500
# A spam filter's reply may quote a link, or a part of its token.
TOKEN_FRAGMENT = re.compile(r"[0-9a-f]{16,}", re.IGNORECASE)

logger = logging.getLogger(__name__)


class LeaseLostError(Exception):
    """The delivery was deleted, or another process has claimed it."""


def start_mail_delivery() -> None:
    """Deliver mail until this process exits. Any number of processes may do so at once."""
    stop_requested = threading.Event()

    def poll_outbox() -> None:
        while not stop_requested.wait(POLL_SECONDS):
            try:
                close_old_connections()
                while not stop_requested.is_set() and deliver_next_message():
                    pass
            except Exception:
                logger.exception("Mail delivery failed, and will be retried")

    def stop_thread() -> None:
        # A message that is interrupted after DATA would stay unconfirmed.
        stop_requested.set()
        thread.join(SHUTDOWN_TIMEOUT_SECONDS)

    thread = threading.Thread(target=poll_outbox, name="mail-delivery", daemon=True)
    thread.start()
    atexit.register(stop_thread)


def deliver_due_messages() -> None:
    while deliver_next_message():
        pass


def deliver_next_message() -> bool:
    """Process the delivery that has been due longest. Return False if none is due."""
    delivery = _get_due_deliveries().first()
    if delivery is None:
        return False
    if delivery.state == State.SENDING:
        reason = _("The sending process stopped before the mail server confirmed the message.")
        _record_failure(delivery, UnconfirmedError(reason))
    elif _claim_delivery(delivery):
        try:
            _send_delivery(delivery)
        except LeaseLostError:
            logger.info("Message %d was withdrawn or claimed by another process", delivery.pk)
        except ServerUnavailableError as error:
            _record_failure(delivery, error)
            _defer_due_deliveries(error)
        except DeliveryError as error:
            _record_failure(delivery, error)
    return True


def _get_due_deliveries() -> QuerySet[MailDelivery]:
    return MailDelivery.objects.filter(due_at__lte=timezone.now()).order_by("due_at", "pk")


def _filter_unchanged(delivery: MailDelivery) -> QuerySet[MailDelivery]:
    """Return the delivery's row, unless another process has claimed or finished it."""
    return MailDelivery.objects.filter(
        pk=delivery.pk, state=delivery.state, attempts=delivery.attempts
    )


def _claim_delivery(delivery: MailDelivery) -> bool:
    now = timezone.now()
    due_row = _filter_unchanged(delivery).filter(due_at__lte=now)
    delivery.attempts += 1
    return bool(due_row.update(attempts=delivery.attempts, due_at=now + DELIVERY_LEASE_DURATION))


def _mark_sending(delivery: MailDelivery) -> None:
    if not _filter_unchanged(delivery).update(
        state=State.SENDING, due_at=timezone.now() + DELIVERY_LEASE_DURATION
    ):
        raise LeaseLostError
    delivery.state = State.SENDING


def _send_delivery(delivery: MailDelivery) -> None:
    body = MailBody.objects.filter(delivery=delivery).first()
    if body is None:
        raise UnconfirmedError(_("The site was restored from a backup, which has no message text."))
    if (
        delivery.invitation_id
        and not Invitation.objects.unexpired().filter(delivery=delivery).exists()
    ):
        raise PermanentError(_("The link stopped working before the message was sent."))
    subject = " ".join(f"{settings.EMAIL_SUBJECT_PREFIX}{delivery.subject}".split())
    message = EmailMessage(subject, body.text, to=[delivery.recipient])
    with open_mailer() as mailer:
        transmit_message(mailer, message, before_data=partial(_mark_sending, delivery))
        _finish_delivery(delivery, State.SENT)


@transaction.atomic
def _defer_due_deliveries(error: ServerUnavailableError) -> None:
    """Count `error` against every due message, instead of waiting for a timeout for each."""
    for delivery in _get_due_deliveries().filter(state=State.QUEUED).order_by("pk"):
        if _claim_delivery(delivery):
            _record_failure(delivery, error)


def _record_failure(delivery: MailDelivery, error: DeliveryError) -> None:
    reason = " ".join(str(error).replace("\0", " ").split())
    reason = TOKEN_FRAGMENT.sub("…", reason)[:MAX_ERROR_LENGTH]
    now = timezone.now()
    if isinstance(error, TemporaryError) and now < delivery.created_at + RETRY_PERIOD:
        due_at = now + get_retry_delay(delivery.attempts)
        _filter_unchanged(delivery).update(state=State.QUEUED, due_at=due_at, error=reason)
        if delivery.attempts == 1:
            logger.warning("Message %d will be retried. %s", delivery.pk, reason)
        return
    state = State.UNCONFIRMED if isinstance(error, UnconfirmedError) else State.FAILED
    _finish_delivery(delivery, state, reason)
    logger.warning("Message %d ended as %s. %s", delivery.pk, state, reason)


def get_retry_delay(attempts: int) -> timedelta:
    return min(FIRST_RETRY_DELAY * 2 ** min(attempts - 1, 20), MAX_RETRY_DELAY)


@transaction.atomic
def _finish_delivery(delivery: MailDelivery, state: str, error: str = "") -> None:
    if _filter_unchanged(delivery).update(state=state, due_at=None, error=error):
        MailBody.objects.filter(delivery=delivery).delete()
    # An invitation keeps its delivery's state. Other rows remain only to report a failure.
    finished_deliveries = MailDelivery.objects.filter(due_at=None, invitation=None)
    finished_deliveries.filter(pk=delivery.pk, state=State.SENT).delete()
    finished_deliveries.filter(created_at__lt=timezone.now() - RETENTION_PERIOD).delete()
