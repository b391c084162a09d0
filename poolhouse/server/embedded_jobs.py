"""Running jobs for a site without Redis: `serve` supervises one process for each queue."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from django.db import close_old_connections

from campaign.jobs import heartbeats
from campaign.jobs.periodic import start_periodic_cleanup, start_periodic_thread
from campaign.jobs.runner import find_next_job_id, run_next_job
from campaign.mail.delivery import start_mail_delivery
from campaign.models import Job
from poolhouse.server.job_processes import JobSupervisor, run_supervisors
from poolhouse.server.shutdown import Shutdown
from poolhouse.server.wakeups import Wakeups

# The polling interval for jobs that send no wakeup: retries, and those that a command queued.
POLL_SECONDS = 0.5
# Teams wait for run validation, so this queue always has a process. The others get one on demand,
# which frees its memory by exiting when it has been idle for IDLE_TIMEOUT_SECONDS.
RESIDENT_QUEUE = Job.Queue.CHECKS
IDLE_TIMEOUT_SECONDS = 1800

logger = logging.getLogger(__name__)


@contextmanager
def run_embedded_jobs(shutdown: Shutdown) -> Iterator[Wakeups]:
    """Run jobs during the block. A web process in a child must `connect` the yielded object."""
    wakeups = Wakeups(Job.Queue.values)
    wakeups.connect()
    supervisors = [
        JobSupervisor(
            shutdown, consume_queue, queue, wakeups, is_needed=partial(_is_needed, queue, wakeups)
        )
        for queue in Job.Queue.values
    ]
    start_periodic_thread(
        partial(heartbeats.record_heartbeat, Job.Queue.values),
        heartbeats.HEARTBEAT_INTERVAL_SECONDS,
    )
    start_periodic_cleanup()
    start_mail_delivery()
    with run_supervisors(shutdown, supervisors):
        yield wakeups


def _is_needed(queue: str, wakeups: Wakeups) -> bool:
    if queue == RESIDENT_QUEUE or find_next_job_id(queue):
        return True
    wakeups.wait(queue, POLL_SECONDS)
    return False


def consume_queue(queue: str, wakeups: Wakeups) -> None:
    shutdown, idle_since = Shutdown(), time.monotonic()
    wakeups.connect()
    while not shutdown.is_requested:
        try:
            close_old_connections()
            if run_next_job(queue):
                idle_since = time.monotonic()
                continue
        except Exception:
            logger.exception("The %s queue cannot reach its jobs, and will retry", queue)
        if queue != RESIDENT_QUEUE and time.monotonic() - idle_since > IDLE_TIMEOUT_SECONDS:
            return
        wakeups.wait(queue, POLL_SECONDS)
