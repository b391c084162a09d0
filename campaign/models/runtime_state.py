"""Models for the runtime state of a site. They are excluded from backups."""

from uuid import uuid4

from django.db import models

from campaign.models.jobs import Job


class Installation(models.Model):
    """A singleton row for verifying that a process's storage and secret key match the database."""

    identity = models.UUIDField(default=uuid4)
    key_digest = models.CharField(max_length=64)


class Heartbeat(models.Model):
    """The last time at which `worker` was ready to claim jobs from `queue`."""

    worker = models.CharField(max_length=300)
    queue = models.CharField(max_length=10, choices=Job.Queue)
    seen_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["worker", "queue"], name="one_heartbeat")]


class DeletionHold(models.Model):
    """Blocks deletion of stored files before `until`, because a backup may reference them."""

    until = models.DateTimeField()
