"""Periodic background tasks of the processes that run jobs."""

import logging
import threading
import time
from collections.abc import Callable

from django.core.management import call_command
from django.db import close_old_connections
from django.utils import timezone

from campaign import hooks
from campaign.models import DeletionHold, Heartbeat
from campaign.storage.orphans import ORPHAN_GRACE_PERIOD, delete_orphaned_files

CLEANUP_INITIAL_DELAY_SECONDS = 600
CLEANUP_INTERVAL_SECONDS = 6 * 3600
DUE_JOBS_INTERVAL_SECONDS = 2

logger = logging.getLogger(__name__)


def start_periodic_thread(
    function: Callable[[], object], interval_seconds: float, initial_delay_seconds: float = 0
) -> None:
    """Call `function` every `interval_seconds` in a daemon thread, after an initial delay.

    Exceptions are logged and do not end the loop.
    """

    def run_loop() -> None:
        time.sleep(initial_delay_seconds)
        while True:
            try:
                close_old_connections()
                function()
            except Exception:
                logger.exception(
                    "Periodic task %r failed; retrying in %s s", function, interval_seconds
                )
            time.sleep(interval_seconds)

    threading.Thread(target=run_loop, name="periodic-task", daemon=True).start()


def run_cleanup() -> None:
    call_command("clearsessions")
    Heartbeat.objects.filter(seen_at__lt=timezone.now() - ORPHAN_GRACE_PERIOD).delete()
    DeletionHold.objects.filter(until__lt=timezone.now()).delete()
    for name in delete_orphaned_files():
        logger.info("Deleted orphaned file %s", name)


def start_periodic_cleanup() -> None:
    """Start the cleanup, and the sweep that enqueues jobs when they become due."""
    start_periodic_thread(hooks.enqueue_due_jobs.call, DUE_JOBS_INTERVAL_SECONDS)
    start_periodic_thread(run_cleanup, CLEANUP_INTERVAL_SECONDS, CLEANUP_INITIAL_DELAY_SECONDS)
