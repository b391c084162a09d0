"""The request to stop a process, and the deadline for the work that it has in progress."""

import signal
import time
from types import FrameType

GRACE_SECONDS = 20
# How often loops check for a shutdown. A signal handler can safely do no more than set a flag.
POLL_SECONDS = 0.2


class Shutdown:
    """Handles SIGTERM and SIGINT from its creation on. A second SIGINT ends the grace period."""

    def __init__(self) -> None:
        self.deadline: float | None = None
        self.was_interrupted = False
        signal.signal(signal.SIGTERM, self._handle_signal)
        signal.signal(signal.SIGINT, self._handle_signal)

    @property
    def is_requested(self) -> bool:
        return self.deadline is not None

    def is_overdue(self, margin_seconds: float = 0) -> bool:
        return self.deadline is not None and time.monotonic() >= self.deadline + margin_seconds

    def request(self) -> None:
        if self.deadline is None:
            self.deadline = time.monotonic() + GRACE_SECONDS

    def wait_for_request(self) -> None:
        while not self.is_requested:
            time.sleep(POLL_SECONDS)

    def _handle_signal(self, signal_number: int, _frame: FrameType | None) -> None:
        self.request()
        if signal_number == signal.SIGINT:
            if self.was_interrupted:
                self.deadline = time.monotonic()
            self.was_interrupted = True
