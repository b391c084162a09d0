"""Supervised processes that each run one job at a time, with or without Celery.

A child reports each attempt through a pipe. A thread of the parent kills the child if the
attempt is cancelled or times out, records what a crash did to it, and starts a new child.
"""

import gc
import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from multiprocessing import Pipe
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any

from django.db import close_old_connections, connection
from django.utils.module_loading import import_string
from django.utils.translation import gettext as _

from campaign.jobs.runner import JobAttempt, attempt_changed
from campaign.jobs.watchdog import Watchdog
from poolhouse.server.job_priority import lower_native_thread_priority, lower_process_priority
from poolhouse.server.shutdown import POLL_SECONDS, Shutdown
from poolhouse.server.supervisor import get_import_path, start_child

RESTART_DELAY_SECONDS = 1

logger = logging.getLogger(__name__)


class JobSupervisor(threading.Thread):
    """Keeps one child running that calls `consume(queue, *args)`.

    While there is no child, `is_needed` is called in a loop, and may block briefly.
    """

    def __init__(
        self,
        shutdown: Shutdown,
        consume: Callable[..., None],
        queue: str,
        *args: object,
        is_needed: Callable[[], bool] = lambda: True,
    ) -> None:
        super().__init__(name=f"supervisor-{queue}", daemon=True)
        self.shutdown, self.queue, self.is_needed = shutdown, queue, is_needed
        self.has_child = False
        self.child_args = (get_import_path(consume), queue, *args)

    def run(self) -> None:
        while not self.shutdown.is_requested:
            try:
                close_old_connections()
                if self.is_needed():
                    self._run_one_child()
            except Exception:
                # A job that could not be settled is claimed again when its lease expires.
                logger.exception("Supervising the %s queue failed, and is retried", self.queue)
                time.sleep(RESTART_DELAY_SECONDS)
        connection.close()

    def _run_one_child(self) -> None:
        reader, writer = Pipe(duplex=False)
        watchdog = Watchdog()
        with reader:
            with writer:
                process = start_child(_consume_jobs, writer, *self.child_args)
            self.has_child = True
            try:
                has_exited = self._watch_child(process, reader, watchdog)
            finally:
                self.has_child = False
                process.kill()
                process.join()
            _read_attempts(reader, watchdog)
        close_old_connections()
        was_idle = watchdog.is_idle
        if not has_exited or (was_idle and (self.shutdown.is_requested or not process.exitcode)):
            watchdog.settle_attempts()
            return
        logger.error("A %s job process ended with %s", self.queue, process.exitcode)
        reason = _("Its worker stopped with exit code %(code)s, perhaps out of memory.")
        watchdog.settle_attempts(reason % {"code": process.exitcode})
        if was_idle:
            time.sleep(RESTART_DELAY_SECONDS)

    def _watch_child(self, process: BaseProcess, reader: Connection, watchdog: Watchdog) -> bool:
        """Return True once the child has exited, or False once it must be killed."""
        is_terminating = False
        while True:
            if process.sentinel in wait([reader, process.sentinel], POLL_SECONDS):
                return True
            if not _read_attempts(reader, watchdog):
                # The pipe closes before the process ends, so wait for its own exit code.
                process.join(RESTART_DELAY_SECONDS)
                return True
            if watchdog.find_attempt_to_stop() or self.shutdown.is_overdue():
                return False
            if is_terminating and watchdog.is_idle:
                return False
            if self.shutdown.is_requested and not is_terminating:
                process.terminate()
                is_terminating = True


@contextmanager
def run_supervisors(shutdown: Shutdown, supervisors: Sequence[JobSupervisor]) -> Iterator[None]:
    """Run the supervisors during the block. Then wait for running jobs until the deadline."""
    for supervisor in supervisors:
        supervisor.start()
    try:
        yield
    finally:
        shutdown.request()
        for supervisor in supervisors:
            supervisor.join()


def _read_attempts(reader: Connection, watchdog: Watchdog) -> bool:
    """Pass the child's reports to `watchdog`. Return False if the child has closed the pipe."""
    try:
        while reader.poll():
            watchdog.record_attempt(*reader.recv())
    except EOFError, BrokenPipeError:
        return False
    return True


def _consume_jobs(writer: Connection, consume_path: str, queue: str, *args: object) -> None:
    def report_attempt(attempt: JobAttempt, is_running: bool, **_kwargs: Any) -> None:
        writer.send((attempt, is_running))
        lower_native_thread_priority()

    attempt_changed.connect(report_attempt)
    gc.freeze()
    lower_process_priority(queue)
    import_string(consume_path)(queue, *args)
