"""Child processes that open the site, and that die with their parent.

They are spawned, because Polars hangs in a forked child.
"""

import ctypes
import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from multiprocessing.process import BaseProcess

from django.utils.module_loading import import_string

from poolhouse.server.shutdown import POLL_SECONDS, Shutdown
from poolhouse.server.startup import open_site

# A child's grace period starts a little after its parent's.
KILL_MARGIN_SECONDS = 2
PR_SET_PDEATHSIG = 1

logger = logging.getLogger(__name__)


def get_import_path(function: Callable[..., None]) -> str:
    """Return the dotted path of `function`. A child can import it only after `open_site`."""
    return f"{function.__module__}.{function.__name__}"


def start_child(target: Callable[..., None], *args: object) -> BaseProcess:
    """Start a process that calls `target(*args)`. The calling thread must outlive it."""
    spawn_context = multiprocessing.get_context("spawn")
    process = spawn_context.Process(target=_run_child, args=[get_import_path(target), *args])
    process.start()
    return process


class ChildProcessGroup:
    """`count` processes that each call `target(*args)`."""

    def __init__(self, count: int, target: Callable[..., None], *args: object) -> None:
        self.target, self.args = target, args
        self.processes = [start_child(target, *args) for _ in range(count)]

    def supervise(self, shutdown: Shutdown) -> None:
        """Replace each child that dies, until a shutdown is requested."""
        while not shutdown.is_requested:
            for index, process in enumerate(self.processes):
                if (exit_code := process.exitcode) is not None:
                    logger.error(
                        "Process %s ended with %d, and is replaced", process.pid, exit_code
                    )
                    self.processes[index] = start_child(self.target, *self.args)
            time.sleep(POLL_SECONDS)

    def stop(self, shutdown: Shutdown) -> None:
        shutdown.request()
        for process in self.processes:
            process.terminate()
        for process in self.processes:
            while process.is_alive() and not shutdown.is_overdue(KILL_MARGIN_SECONDS):
                process.join(POLL_SECONDS)
            process.kill()


def _run_child(target_path: str, *args: object) -> None:
    # Ctrl-C reaches the whole process group. The parent stops a child that is still starting.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform == "linux":
        # Unlike the thread below, this also works while native code holds the GIL.
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    open_site()
    import_string(target_path)(*args)


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
