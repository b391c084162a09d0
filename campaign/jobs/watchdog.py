"""Detection of timed-out and revoked job attempts, and recording of their outcome.

A job that is in native code or never reports progress can be stopped only with its process.
"""

import logging
import time
from dataclasses import dataclass

from django.conf import settings
from django.db import Error, connection
from django.db.models import F, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from campaign.jobs.runner import RETRY_DELAY, JobAttempt, end_job
from campaign.models import Job

DEFAULT_TIMEOUT_SECONDS: dict[str, int] = {
    Job.Queue.CHECKS: 15 * 60,
    Job.Queue.SCORING: 3600,
    Job.Queue.BULK: 6 * 3600,
    Job.Queue.LABELLING: 6 * 3600,
}
CHECK_INTERVAL_SECONDS = 0.5

logger = logging.getLogger(__name__)


def get_timeout_seconds(queue: str) -> int:
    return settings.JOB_TIMEOUT_SECONDS or DEFAULT_TIMEOUT_SECONDS[queue]


@dataclass
class _AttemptState:
    started_at: float
    checked_at: float
    is_revoked: bool = False


class Watchdog:
    """Tracks the attempts of one process: several if a job runs the jobs that it waits for."""

    def __init__(self) -> None:
        self.attempt_states: dict[JobAttempt, _AttemptState] = {}

    @property
    def is_idle(self) -> bool:
        return not self.attempt_states

    def record_attempt(self, attempt: JobAttempt, is_running: bool) -> None:
        if is_running:
            self.attempt_states[attempt] = _AttemptState(time.monotonic(), time.monotonic())
        else:
            self.attempt_states.pop(attempt, None)

    def find_attempt_to_stop(self) -> JobAttempt | None:
        """Return an attempt that has timed out, or whose job was cancelled, deleted or reclaimed.

        A revoked attempt has one more interval to end by itself, which saves a process restart.
        """
        for attempt, attempt_state in self.attempt_states.copy().items():
            if _has_timed_out(attempt, attempt_state):
                return attempt
            if time.monotonic() - attempt_state.checked_at >= CHECK_INTERVAL_SECONDS:
                if attempt_state.is_revoked:
                    return attempt
                attempt_state.is_revoked, attempt_state.checked_at = (
                    _is_revoked(attempt),
                    time.monotonic(),
                )
        return None

    def settle_attempts(self, crash_reason: str = "") -> None:
        """Fail or requeue the jobs that the stopped process still had leased.

        `crash_reason` is the error message if the process exited unexpectedly. A crash counts
        against `attempts_allowed` of the innermost job only.
        """
        while self.attempt_states:
            attempt, attempt_state = self.attempt_states.popitem()
            queryset = _get_job_row(attempt).filter(state=Job.State.RUNNING)
            if job := queryset.first():
                if _has_timed_out(attempt, attempt_state):
                    _fail_job(job, queryset, _describe_timeout(attempt))
                elif not crash_reason:
                    queryset.update(
                        state=Job.State.QUEUED,
                        available_at=timezone.now(),
                        attempts_allowed=F("attempts_allowed") + 1,
                    )
                elif job.attempts >= job.attempts_allowed:
                    _fail_job(job, queryset, crash_reason)
                else:
                    retry_at = timezone.now() + RETRY_DELAY
                    queryset.update(
                        state=Job.State.QUEUED, available_at=retry_at, error=crash_reason
                    )
            crash_reason = ""


def _get_job_row(attempt: JobAttempt) -> QuerySet[Job]:
    return Job.objects.filter(pk=attempt.job_id, attempts=attempt.number)


def _has_timed_out(attempt: JobAttempt, attempt_state: _AttemptState) -> bool:
    return time.monotonic() - attempt_state.started_at >= get_timeout_seconds(attempt.queue)


def _is_revoked(attempt: JobAttempt) -> bool:
    unrevoked_states = [Job.State.RUNNING, Job.State.DONE, Job.State.REFUSED]
    try:
        return not _get_job_row(attempt).filter(state__in=unrevoked_states).exists()
    except Error:
        # A database outage is no reason to stop a job, and its timeout still applies.
        connection.close()
        return False


def _describe_timeout(attempt: JobAttempt) -> str:
    return _(
        "The job was stopped at its timeout of %(seconds)d s. If it needs longer, ask the site's "
        "operator to raise POOLHOUSE_JOB_TIMEOUT_SECONDS, and try it again."
    ) % {"seconds": get_timeout_seconds(attempt.queue)}


def _fail_job(job: Job, queryset: QuerySet[Job], reason: str) -> None:
    if end_job(job, queryset, Job.State.FAILED, reason):
        logger.error("Job %d (%s) failed: %s", job.pk, job.handler, reason)
