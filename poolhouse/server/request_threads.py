"""Waitress's pool of request threads, changed to reuse the thread that ran last."""

import threading

from waitress.task import ThreadedTaskDispatcher


class _LastInFirstOutCondition(threading.Condition):
    def notify(self, n: int = 1) -> None:
        self._waiters.rotate(n)  # type: ignore[attr-defined]
        super().notify(n)


def start_request_threads(dispatcher: ThreadedTaskDispatcher, thread_count: int) -> None:
    """Start the threads of `dispatcher`, which has none yet. A request wakes the last one used.

    Each thread has a database connection. A light load then uses few, and their caches stay warm.
    Requests still start in their order of arrival.
    """
    dispatcher.queue_cv = _LastInFirstOutCondition(dispatcher.lock)
    dispatcher.set_thread_count(thread_count)
