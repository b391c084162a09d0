"""The scheduling priority of job processes, which keeps them from delaying requests."""

import os
import sys
import threading
from contextlib import suppress
from pathlib import Path

import polars as pl
from django.db import connection

lazy from campaign.models import Job

JOB_NICENESS = 10


def raise_oom_score() -> None:
    """Make Linux kill this process rather than the web server when memory runs out."""
    if sys.platform == "linux":
        with suppress(OSError):
            Path("/proc/self/oom_score_adj").write_text("500")


def lower_process_priority(queue: str) -> None:
    """Lower the priority of this process, which runs the jobs of `queue`, as far as is safe."""
    raise_oom_score()
    # Requests come before scoring, but not before checks, whose results teams poll for.
    # On SQLite, a deprioritized thread would hold the write lock that requests wait for.
    if sys.platform != "win32" and queue != Job.Queue.CHECKS and connection.vendor != "sqlite":
        os.nice(JOB_NICENESS)
    pl.thread_pool_size()  # Starts the thread pool, so that the next call finds it.
    lower_native_thread_priority()


def lower_native_thread_priority() -> None:
    """Deprioritize the threads that Python did not start, such as Polars' thread per core.

    They never hold a database lock. On Linux, each thread has its own niceness.
    """
    if sys.platform != "linux":
        return
    with suppress(OSError):
        # Listed first, so that a Python thread that starts meanwhile is not taken for a native one.
        thread_ids = {int(path.name) for path in Path("/proc/self/task").iterdir()}
        for thread_id in thread_ids - {thread.native_id for thread in threading.enumerate()}:
            with suppress(OSError):  # The thread has ended.
                if os.getpriority(os.PRIO_PROCESS, thread_id) < JOB_NICENESS:
                    os.setpriority(os.PRIO_PROCESS, thread_id, JOB_NICENESS)
