"""Queueing, cancelling and retrying jobs."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import F
from django.dispatch import Signal
from django.utils import timezone
from django.utils.translation import gettext as _

from campaign.audit.log import record_event
from campaign.jobs.handlers import JobHandler
from campaign.jobs.runner import end_job
from campaign.models import Campaign, Job, Track, User

# Sent with `job` once its row has committed. Receivers only reduce latency: the periodic
# sweep finds the job without them.
job_queued = Signal()


def enqueue_job(
    handler: JobHandler,
    arguments: dict[str, Any],
    *,
    scope: Campaign | Track | None,
    title: str,
    actor: User | None = None,
    link: str = "",
    key: str | None = None,
) -> Job:
    """Create a queued job in the caller's transaction, or return the existing job with `key`."""
    fields = {
        "handler": handler.name,
        "queue": handler.queue,
        "arguments": arguments,
        "campaign": scope.campaign if isinstance(scope, Track) else scope,
        "track": scope if isinstance(scope, Track) else None,
        "title": title,
        "actor": actor,
        "link": link,
    }
    if key is None:
        job, created = Job.objects.create(**fields), True
    else:
        job, created = Job.objects.get_or_create(key=key, defaults=fields)
    if created:
        _notify_on_commit(job)
    return job


@transaction.atomic
def retry_job(job: Job, *, actor: User | None) -> None:
    updated_count = (
        Job.objects.filter(pk=job.pk)
        .retryable()
        .update(
            state=Job.State.QUEUED,
            attempts_allowed=F("attempts") + Job().attempts_allowed,
            available_at=timezone.now(),
            finished_at=None,
            error="",
        )
    )
    if not updated_count:
        raise ValidationError(_("Only a job that has failed or was cancelled can be tried again."))
    job.refresh_from_db()
    record_event(job.campaign, actor, "job.retried", job)
    _notify_on_commit(job)


@transaction.atomic
def cancel_job(job: Job, *, actor: User | None) -> None:
    """Cancel a queued or running `job`. A running attempt can no longer commit, and is stopped.

    Raises ValidationError if `job` has already ended.
    """
    reason = _("The job was cancelled. It can be tried again from the campaign's Jobs page.")
    if not end_job(job, Job.objects.filter(pk=job.pk).unfinished(), Job.State.CANCELLED, reason):
        raise ValidationError(_("The job has already ended, so it cannot be cancelled."))
    record_event(job.campaign, actor, "job.cancelled", job)


def _notify_on_commit(job: Job) -> None:
    transaction.on_commit(lambda: job_queued.send_robust(Job, job=job))
