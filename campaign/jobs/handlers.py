"""The job handler registry. Define a handler in the module that enqueues its jobs.

That module must be listed in REGISTERING_MODULES, in the `apps.py` of its app.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from campaign.models import Job

# Runs in the transaction that marks the job done, and returns the job's result, if it has one.
CommitCallback = Callable[[], dict[str, Any] | None]


class JobPaused(Exception):
    """Raised by a handler that has saved its progress, to be requeued without using an attempt."""

    def __init__(self, delay_seconds: float = 0) -> None:
        super().__init__(delay_seconds)
        self.delay_seconds = delay_seconds


@dataclass
class JobContext:
    """The running job and its progress, passed to the handler as its first argument."""

    job: Job
    done: int = 0
    total: int | None = None

    def report_progress(self, done: int, total: int | None = None) -> None:
        """Set `done` and `total` in memory. Lease renewal writes them to the database."""
        self.done, self.total = done, total


@dataclass(frozen=True)
class JobHandler:
    name: str
    queue: Job.Queue
    compute: Callable[..., CommitCallback]
    on_failure: Callable[[Job], None] | None


JOB_HANDLERS: dict[str, JobHandler] = {}


def register_job_handler(
    name: str, queue: Job.Queue, on_failure: Callable[[Job], None] | None = None
) -> Callable[[Callable[..., CommitCallback]], JobHandler]:
    """Return a decorator that registers `compute(context, **arguments)` as handler `name`.

    Job rows store `name`, so it must not change. `compute` runs outside any transaction and returns
    the callback that writes its results. A ValidationError or InputError from either marks the job
    refused; any other error causes a retry.

    `on_failure` runs in the transaction that marks the job refused, failed or cancelled. It may run
    in a different process from `compute`, which can be killed at any point.
    """

    def register_handler(compute: Callable[..., CommitCallback]) -> JobHandler:
        JOB_HANDLERS[name] = JobHandler(name, queue, compute, on_failure)
        return JOB_HANDLERS[name]

    return register_handler
