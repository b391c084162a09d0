"""The low-priority child process in which `serve` runs `poolhouse.precompute`."""

import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.core.cache import caches
from django.db import close_old_connections

from poolhouse.server.job_priority import raise_oom_score
from poolhouse.server.supervisor import start_child
lazy from poolhouse.api.schema import precompute_schemas
lazy from poolhouse.precompute import Precomputer

# The child must not compete with the start of the web and job processes.
START_DELAY_SECONDS = 10
# The delay doubles after each crash, because the same data would exhaust the memory again.
MAX_START_DELAY_SECONDS = 3600
POLL_SECONDS = 2
MAINTENANCE_INTERVAL_SECONDS = 3600
LOWEST_PRIORITY = 19

logger = logging.getLogger(__name__)


@contextmanager
def run_precompute_process() -> Iterator[None]:
    """Keep the child running during the block. It writes only to the cache, so it can be killed."""
    stop_event = threading.Event()

    def supervise_child() -> None:
        delay_seconds = START_DELAY_SECONDS
        while not stop_event.wait(delay_seconds):
            process = start_child(run_precompute_loop)
            while process.is_alive() and not stop_event.wait(POLL_SECONDS):
                pass
            process.kill()
            process.join()
            if not stop_event.is_set():
                delay_seconds = min(2 * delay_seconds, MAX_START_DELAY_SECONDS)
                logger.warning(
                    "The precompute process ended with %s, and restarts in %s s",
                    process.exitcode,
                    delay_seconds,
                )

    thread = threading.Thread(target=supervise_child, name="precompute", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop_event.set()
        thread.join()


def run_precompute_loop() -> None:
    raise_oom_score()
    if hasattr(os, "nice"):
        os.nice(LOWEST_PRIORITY)
    precomputer, next_maintenance_time = Precomputer(), time.monotonic()
    while True:
        try:
            close_old_connections()
            precomputer.run_due_steps()
            if time.monotonic() >= next_maintenance_time:
                next_maintenance_time = time.monotonic() + MAINTENANCE_INTERVAL_SECONDS
                precompute_schemas()
                caches["derived"].files.evict_excess_files()  # type: ignore[attr-defined]
        except Exception as error:
            logger.warning("Precomputing failed, and is tried again: %s", error)
        time.sleep(POLL_SECONDS)
