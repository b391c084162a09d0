"""The mail outbox: one row per message and recipient."""

from datetime import datetime

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from campaign.models.campaigns import Campaign
from campaign.models.teams import Invitation


class MailDelivery(models.Model):
    class State(models.TextChoices):
        QUEUED = "queued", _("Waiting")
        # The relay may have accepted the message, so it must not be requeued without a reply.
        SENDING = "sending", _("Sending")
        SENT = "sent", _("Sent")
        FAILED = "failed", _("Not delivered")
        UNCONFIRMED = "unconfirmed", _("Not confirmed")

    campaign = models.ForeignKey(
        Campaign, models.CASCADE, null=True, related_name="mail_deliveries"
    )
    # Set if the message contains the invitation's current link.
    invitation = models.OneToOneField(
        Invitation, models.CASCADE, null=True, related_name="delivery"
    )
    recipient = models.TextField()
    subject = models.TextField()
    state = models.CharField(max_length=12, choices=State, default=State.QUEUED)
    # Every claim increments this, so it also identifies the holder of the lease.
    attempts = models.PositiveIntegerField(default=0)
    # The time of the next attempt, or the lease's expiry during one. Null in a final state.
    due_at = models.DateTimeField(null=True, default=timezone.now, db_index=True)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.subject} to {self.recipient}"

    @property
    def next_attempt_at(self) -> datetime | None:
        return self.due_at if self.state == self.State.QUEUED else None


class MailBody(models.Model):
    """The body of a message, which may contain a one-time link.

    It is excluded from backups, and deleted when the delivery reaches a final state.
    """

    delivery = models.OneToOneField(MailDelivery, models.CASCADE, primary_key=True)
    text = models.TextField()
