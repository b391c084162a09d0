"""Enqueuing mail in the outbox, and building absolute URLs for its links."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from django.conf import settings
from django.db import transaction
from django.utils.translation import gettext as _

from campaign.common.tokens import hash_token
from campaign.jobs import CommitCallback, JobContext, Queue, register_job_handler
from campaign.models import Campaign, Invitation, Job, MailBody, MailDelivery, User

INVITATION_TOKEN_PATTERN = re.compile(r"/invitation/([0-9a-f]+)/")


class OutgoingMessage(NamedTuple):
    to: str
    subject: str
    body: str
    # The invitation whose current link is in `body`.
    invitation: Invitation | None = None


def build_absolute_url(path: str) -> str:
    """Return `path` below PUBLIC_URL, for a link in mail."""
    return settings.PUBLIC_URL + path


def enqueue_mail(
    campaign: Campaign | None, recipients: Iterable[User | str], subject: str, body: str
) -> None:
    """Enqueue one message per distinct e-mail address in `recipients`, if SENDS_MAIL is set."""
    emails = dict.fromkeys(
        recipient if isinstance(recipient, str) else recipient.email for recipient in recipients
    )
    enqueue_messages(
        campaign, [OutgoingMessage(email, str(subject), str(body)) for email in emails]
    )


def enqueue_messages(campaign: Campaign | None, messages: list[OutgoingMessage]) -> None:
    """Store `messages` in the outbox, if SENDS_MAIL is set."""
    if settings.SENDS_MAIL and messages:
        _store_messages(campaign, messages)


@transaction.atomic
def _store_messages(campaign: Campaign | None, messages: list[OutgoingMessage]) -> None:
    # PostgreSQL cannot store a null character, and a receipt may quote one from a run file.
    deliveries = MailDelivery.objects.bulk_create(
        MailDelivery(
            campaign=campaign,
            invitation=message.invitation,
            recipient=message.to,
            subject=message.subject.replace("\0", "\ufffd"),
        )
        for message in messages
    )
    MailBody.objects.bulk_create(
        MailBody(delivery=delivery, text=message.body.replace("\0", "\ufffd"))
        for delivery, message in zip(deliveries, messages, strict=True)
    )


@register_job_handler("mail.send", Queue.BULK)
def move_job_to_outbox(context: JobContext, letters: list[list[str]]) -> CommitCallback:
    """Move the messages of a job queued by 0.1.0 to the outbox, except the first `job.done`.

    `letters` holds [recipient, subject, body] lists. Its name is a key of stored job arguments.
    """
    context.report_progress(context.job.done, len(letters))

    def commit() -> dict[str, Any]:
        messages = [
            OutgoingMessage(recipient, subject, body, _find_linked_invitation(recipient, body))
            for recipient, subject, body in letters[context.job.done :]
        ]
        _store_messages(context.job.campaign, messages)
        # The arguments contain one-time links.
        Job.objects.filter(pk=context.job.pk).update(arguments={}, done=len(letters))
        summary = _("Messages moved to the outbox: %d.") % len(messages)
        return {"summary": summary, "refused": context.job.result.get("refused", [])}

    return commit


def _find_linked_invitation(recipient: str, body: str) -> Invitation | None:
    digests = [hash_token(token) for token in INVITATION_TOKEN_PATTERN.findall(body)]
    return Invitation.objects.filter(email=recipient, digest__in=digests, delivery=None).first()
