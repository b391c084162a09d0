"""The background job model. The row is authoritative; a broker only reduces latency."""

from datetime import datetime
from typing import Self

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from campaign.models.accounts import RequestUser, User
from campaign.models.campaigns import Campaign
from campaign.models.tracks import Track


class JobQuerySet(models.QuerySet["Job"]):
    def visible_to(self, user: RequestUser) -> Self:
        return self.filter(
            Q(campaign__in=Campaign.objects.organized_by(user))
            | Q(track__in=Track.objects.overseen_by(user))
        )

    def unfinished(self) -> Self:
        return self.filter(state__in=[Job.State.QUEUED, Job.State.RUNNING])

    def retryable(self) -> Self:
        return self.filter(state__in=[Job.State.FAILED, Job.State.CANCELLED])

    def due(self, now: datetime) -> Self:
        """Return the queued jobs available at `now`, and running jobs with an expired lease."""
        return self.unfinished().filter(available_at__lte=now)


class Job(models.Model):
    class Queue(models.TextChoices):
        CHECKS = "checks"
        SCORING = "scoring"
        BULK = "bulk"
        LABELLING = "labelling"

    class State(models.TextChoices):
        QUEUED = "queued", _("Waiting")
        RUNNING = "running", _("Running")
        DONE = "done", _("Done")
        REFUSED = "refused", _("Refused")
        FAILED = "failed", _("Failed")
        CANCELLED = "cancelled", _("Cancelled")

    campaign = models.ForeignKey(Campaign, models.CASCADE, null=True, related_name="jobs")
    track = models.ForeignKey(Track, models.CASCADE, null=True, related_name="jobs")
    actor = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    handler = models.CharField(max_length=60)
    queue = models.CharField(max_length=10, choices=Queue)
    arguments = models.JSONField(default=dict)
    title = models.TextField()
    # The URL of the page that shows the result.
    link = models.TextField(blank=True)
    # An idempotency key: enqueuing the same key again creates no second job.
    key = models.CharField(max_length=200, null=True, unique=True)  # noqa: DJ001

    state = models.CharField(max_length=10, choices=State, default=State.QUEUED)
    # Every claim increments this, so it also distinguishes the current lease from earlier ones.
    attempts = models.PositiveIntegerField(default=0)
    attempts_allowed = models.PositiveIntegerField(default=3)
    # The lease's expiry time while running, and the earliest start time while queued.
    available_at = models.DateTimeField(default=timezone.now)
    done = models.PositiveBigIntegerField(default=0)
    total = models.PositiveBigIntegerField(null=True)
    result = models.JSONField(default=dict)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True)

    objects = JobQuerySet.as_manager()

    class Meta:
        ordering = ["-pk"]
        indexes = [models.Index(fields=["state", "queue"])]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("job", args=[self.campaign.slug, self.pk]) if self.campaign else "/"

    @property
    def is_finished(self) -> bool:
        return self.state not in (Job.State.QUEUED, Job.State.RUNNING)

    @property
    def can_retry(self) -> bool:
        return self.state in (Job.State.FAILED, Job.State.CANCELLED)
