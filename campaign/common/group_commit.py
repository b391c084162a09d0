"""Group commit: concurrent small writes to SQLite share one transaction and one fsync."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from django.db import connection, transaction
from django.utils import translation

from campaign.common.transient_errors import is_transient_error

_pending_writes: deque[tuple[Callable[[], Any], Future]] = deque()
_commit_condition = threading.Condition()
_commit_in_progress = threading.Event()


def run_in_group_commit[Result](write: Callable[[], Result]) -> Result:
    """Call `write` in a transaction, possibly in another thread, and return its result.

    Returns only after the commit. If one write in a group raises, the transaction is rolled back
    and each write is retried in its own, so `write` must have no side effects outside the database.
    After a transient error, every write in the group fails without a retry.
    """
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        with transaction.atomic():
            return write()
    future: Future[Result] = Future()
    # The thread that commits the group may be serving a request in another language.
    write = translation.override(translation.get_language())(write)
    with _commit_condition:
        _pending_writes.append((write, future))
        _commit_condition.wait_for(lambda: future.done() or not _commit_in_progress.is_set())
        if future.done():
            return future.result()
        _commit_in_progress.set()
        group = [_pending_writes.popleft() for _ in range(len(_pending_writes))]
    try:
        _commit_group(group)
    finally:
        with _commit_condition:
            _commit_in_progress.clear()
            _commit_condition.notify_all()
    return future.result()


def _commit_group(group: list[tuple[Callable[[], Any], Future]]) -> None:
    try:
        with transaction.atomic():
            results = [write() for write, _future in group]
    except BaseException as error:
        if len(group) == 1 or is_transient_error(error):
            for _write, future in group:
                future.set_exception(error)
        else:
            for pending_write in group:
                _commit_group([pending_write])
    else:
        for (_write, future), result in zip(group, results, strict=True):
            future.set_result(result)
