"""Termination of a command whose in-process job is cancelled or times out."""

import _thread
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.core.exceptions import ValidationError
from django.db import connection
from django.utils.translation import gettext as _

from campaign.jobs.runner import JobAttempt, attempt_changed
from campaign.jobs.watchdog import CHECK_INTERVAL_SECONDS, Watchdog
from campaign.models import Job

# A blocking call or native code does not see the interrupt. The process then exits after this.
INTERRUPT_TIMEOUT_SECONDS = 2
EXIT_CODE = 2


@contextmanager
def watch_inline_jobs() -> Iterator[None]:
    """Raise ValidationError in the main thread if a job that the block runs must be stopped."""
    watchdog, block_ended = Watchdog(), threading.Event()
    stopped_attempts: list[JobAttempt] = []

    def record_attempt(attempt: JobAttempt, is_running: bool, **_kwargs: Any) -> None:
        # Other connections cannot see a claim that has not committed.
        if not connection.in_atomic_block:
            watchdog.record_attempt(attempt, is_running)

    def watch_attempts() -> None:
        while not stopped_attempts and not block_ended.wait(CHECK_INTERVAL_SECONDS):
            if attempt := watchdog.find_attempt_to_stop():
                stopped_attempts.append(attempt)
                _thread.interrupt_main()
        if not block_ended.wait(INTERRUPT_TIMEOUT_SECONDS):
            try:
                watchdog.settle_attempts()
                print(f"Error: {_describe_stop(stopped_attempts[0])}", file=sys.stderr, flush=True)
            finally:
                os._exit(EXIT_CODE)
        connection.close()

    attempt_changed.connect(record_attempt)
    threading.Thread(target=watch_attempts, name="watchdog", daemon=True).start()
    try:
        yield
    except KeyboardInterrupt:
        block_ended.set()
        watchdog.settle_attempts()
        if stopped_attempts:
            raise ValidationError(_describe_stop(stopped_attempts[0])) from None
        raise
    finally:
        block_ended.set()
        attempt_changed.disconnect(record_attempt)


def _describe_stop(attempt: JobAttempt) -> str:
    if job := Job.objects.retryable().filter(pk=attempt.job_id).first():
        return f"{job.title}: {job.error}"
    return _("Job %(id)d was deleted, or another process took it over.") % {"id": attempt.job_id}
