"""A fair lock that the threads and processes of one data directory take before they write."""

import threading
import time
from functools import cached_property
from typing import BinaryIO

from django.conf import settings
from django.core.files import locks

# A blocking file lock has no timeout, so a waiting process polls.
POLL_SECONDS = 0.001


class WriteLock:
    """Has the `acquire` and `release` of `threading.Lock`.

    A process waits for the write lock while it holds the turnstile lock. The process that has
    just written needs the turnstile too, so it cannot starve the other with back-to-back writes.
    The operating system releases both file locks if their process dies.
    """

    def __init__(self) -> None:
        self.thread_lock = threading.Lock()

    @cached_property
    def turnstile_file(self) -> BinaryIO:
        return (settings.HOME / "write-turnstile.lock").open("ab")

    @cached_property
    def write_file(self) -> BinaryIO:
        return (settings.HOME / "write.lock").open("ab")

    def acquire(self, timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        if not self.thread_lock.acquire(timeout=timeout):
            return False
        is_acquired = False
        try:
            if _lock_file(self.turnstile_file, deadline):
                try:
                    is_acquired = _lock_file(self.write_file, deadline)
                finally:
                    locks.unlock(self.turnstile_file)
        finally:
            if not is_acquired:
                self.thread_lock.release()
        return is_acquired

    def release(self) -> None:
        locks.unlock(self.write_file)
        self.thread_lock.release()


def _lock_file(file: BinaryIO, deadline: float) -> bool:
    while not locks.lock(file, locks.LOCK_EX | locks.LOCK_NB):
        if time.monotonic() >= deadline:
            return False
        time.sleep(POLL_SECONDS)
    return True
