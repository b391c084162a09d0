"""Job leases, which ensure that only one worker can commit a job."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from django.conf import settings
from django.db import Error, connection
from django.db.models import QuerySet
from django.utils import timezone

from campaign.common.prepared_queries import prepare_query
from campaign.jobs.handlers import JobContext
from campaign.models import Job

LEASE_DURATION = timedelta(seconds=settings.LEASE_SECONDS)
PROGRESS_INTERVAL_SECONDS = 1.0

logger = logging.getLogger(__name__)


@prepare_query
def _select_due_job(pk: int, now: datetime) -> QuerySet[Job]:
    return Job.objects.due(now).filter(pk=pk)


def claim_job(pk: int) -> Job | None:
    """Lease job `pk` and return it, or None if it is finished, not due or already leased."""
    now = timezone.now()
    if (job := next(iter(_select_due_job(pk, now)), None)) is None:
        return None
    unclaimed_job = Job.objects.due(now).filter(pk=pk, attempts=job.attempts)
    updated_count = unclaimed_job.update(
        state=Job.State.RUNNING, attempts=job.attempts + 1, available_at=now + LEASE_DURATION
    )
    job.attempts += 1
    return job if updated_count else None


def filter_leased_job(job: Job) -> QuerySet[Job]:
    """Return a queryset that matches `job` only while its current attempt holds the lease."""
    return Job.objects.filter(pk=job.pk, state=Job.State.RUNNING, attempts=job.attempts)


@contextmanager
def keep_lease_alive(context: JobContext) -> Iterator[None]:
    """Renew the lease of `context.job` and store its progress in a thread while the block runs."""
    block_ended = threading.Event()

    def renew_lease() -> None:
        stored_progress, renewed_at = (context.done, context.total), time.monotonic()
        while not block_ended.wait(PROGRESS_INTERVAL_SECONDS):
            progress = context.done, context.total
            if (
                progress == stored_progress
                and time.monotonic() - renewed_at < LEASE_DURATION.total_seconds() / 4
            ):
                continue
            try:
                filter_leased_job(context.job).update(
                    available_at=timezone.now() + LEASE_DURATION,
                    done=context.done,
                    total=context.total,
                )
                stored_progress, renewed_at = progress, time.monotonic()
            except Error:
                logger.warning("Could not renew the lease of job %d", context.job.pk, exc_info=True)
                connection.close()
        connection.close()

    threading.Thread(target=renew_lease, name=f"lease-{context.job.pk}", daemon=True).start()
    try:
        yield
    finally:
        block_ended.set()
