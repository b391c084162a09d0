"""Waking a queue's job process from any process of the same `serve` command."""

import select
import socket
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

# A child process unpickles Wakeups before it can import models.
lazy from campaign.jobs.queue import job_queued


class Wakeups:
    """A socket pair for each queue, which children get as an argument.

    A multiprocessing.Event would stay locked if a process were killed while using it.
    """

    def __init__(self, queues: Iterable[str]) -> None:
        self.sockets = {queue: socket.socketpair() for queue in queues}

    def connect(self) -> None:
        """Send a wakeup for each job that this process queues from now on."""
        for reader, writer in self.sockets.values():
            reader.setblocking(False)
            writer.setblocking(False)
        job_queued.connect(self._send_wakeup)

    def wait(self, queue: str, timeout: float) -> None:
        reader, _writer = self.sockets[queue]
        select.select([reader], [], [], timeout)
        with suppress(BlockingIOError):
            reader.recv(4096)

    def _send_wakeup(self, job: Any, **_kwargs: Any) -> None:
        _reader, writer = self.sockets[job.queue]
        with suppress(BlockingIOError):  # A full buffer already holds a wakeup.
            writer.send(b"\0")
