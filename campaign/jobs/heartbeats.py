"""Worker heartbeats, and worker and job counts per queue."""

import os
import socket
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Count, Min, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from campaign.models import Heartbeat, Job

HEARTBEAT_INTERVAL_SECONDS = 10
HEARTBEAT_TIMEOUT = timedelta(seconds=3.5 * HEARTBEAT_INTERVAL_SECONDS)
QUEUE_DESCRIPTIONS = {
    Job.Queue.CHECKS: _("Checks of uploads"),
    Job.Queue.SCORING: _("Freezing and scoring"),
    Job.Queue.BULK: _("Imports, pools and exports"),
    Job.Queue.LABELLING: _("Model labels"),
}


@dataclass(frozen=True)
class QueueState:
    name: str
    purpose: str
    workers: int
    waiting: int = 0
    running: int = 0
    failed: int = 0
    waiting_since: datetime | None = None


def get_required_queues() -> list[str]:
    """Return the queues that need a worker. `labelling` does only if there is a model endpoint."""
    return [
        queue
        for queue in Job.Queue.values
        if queue != Job.Queue.LABELLING or settings.MODEL_ENDPOINT
    ]


def record_heartbeat(queues: Iterable[str]) -> None:
    Heartbeat.objects.bulk_create(
        [
            Heartbeat(worker=_get_worker_id(), queue=queue, seen_at=timezone.now())
            for queue in queues
        ],
        update_conflicts=True,
        update_fields=["seen_at"],
        unique_fields=["worker", "queue"],
    )


def delete_own_heartbeats() -> None:
    Heartbeat.objects.filter(worker=_get_worker_id()).delete()


def _get_worker_id() -> str:
    return f"{os.getpid()}@{socket.gethostname()}"


def count_workers_by_queue() -> dict[str, int]:
    recent_heartbeats = Heartbeat.objects.filter(seen_at__gt=timezone.now() - HEARTBEAT_TIMEOUT)
    worker_counts = dict(recent_heartbeats.values_list("queue").annotate(Count("pk")))
    return {queue: worker_counts.get(queue, 0) for queue in get_required_queues()}


def has_no_worker(queue: str) -> bool:
    return not count_workers_by_queue().get(queue)


def get_queue_states(jobs: QuerySet[Job]) -> list[QueueState]:
    """Return each queue's site-wide worker count and its counts of `jobs` by state."""
    is_waiting = Q(state=Job.State.QUEUED)
    jobs_by_queue = jobs.order_by().values("queue")
    count_rows = jobs_by_queue.annotate(
        waiting=Count("pk", filter=is_waiting),
        running=Count("pk", filter=Q(state=Job.State.RUNNING)),
        failed=Count("pk", filter=Q(state=Job.State.FAILED)),
        waiting_since=Min("created_at", filter=is_waiting),
    )
    counts_by_queue: dict[object, dict] = {row.pop("queue"): row for row in map(dict, count_rows)}
    worker_counts = count_workers_by_queue()
    return [
        QueueState(
            queue.value, str(purpose), worker_counts[queue], **counts_by_queue.get(queue, {})
        )
        for queue, purpose in QUEUE_DESCRIPTIONS.items()
        if queue in worker_counts
    ]
