"""The Celery application. Jobs are database rows; a message only triggers a queue's next job."""

import logging
import os
import threading
import time
from typing import Any

from celery import Celery
from celery.signals import setup_logging
from django.conf import settings
from django.db import close_old_connections

from campaign.jobs.runner import get_due_jobs, run_next_job
from campaign.models import Job
from poolhouse.config.broker import build_broker_settings

SWEEP_INTERVAL_SECONDS = 5
# A queue's first few jobs are enough to keep its workers busy until the next sweep.
MAX_MESSAGES_PER_SWEEP = 100
SOCKET_TIMEOUT_SECONDS = 1
# After a failure, publishing pauses so that requests do not block on the broker. The sweep
# publishes the skipped messages.
BACKOFF_SECONDS = 10

logger = logging.getLogger(__name__)

# Celery prefers these to its configuration, whenever it reads it: another application's
# CELERY_BROKER_URL, CELERY_RESULT_BACKEND or CELERY_CONFIG_MODULE must not redirect this site.
for variable in [name for name in os.environ if name.startswith("CELERY_")]:
    del os.environ[variable]

app = Celery("poolhouse")
app.conf.update(
    build_broker_settings(settings.REDIS_URL) if settings.REDIS_URL else {},
    task_ignore_result=True,
    task_publish_retry=False,
    # Without timeouts, publishing to an unresponsive broker blocks indefinitely.
    broker_connection_timeout=SOCKET_TIMEOUT_SECONDS,
    broker_transport_options={
        "socket_timeout": SOCKET_TIMEOUT_SECONDS * 2,
        "socket_connect_timeout": SOCKET_TIMEOUT_SECONDS,
        "global_keyprefix": "poolhouse:",
    },
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    # A busy worker must not reserve a message that an idle worker could consume.
    task_acks_late=True,
    worker_prefetch_multiplier=1,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
)
# Celery does not configure logging if this signal has a receiver.
setup_logging.connect(lambda **_kwargs: None, weak=False)


@app.task(name="poolhouse.run_next_job")
def run_next_job_task(queue: str) -> None:
    close_old_connections()
    run_next_job(queue)


def _connect_to_broker() -> Any:
    return app.connection_for_write(transport_options={"max_retries": 0})


class JobPublisher:
    """A `job_queued` receiver that publishes one message per job, and logs broker errors."""

    def __init__(self) -> None:
        self.backoff_until = 0.0
        # Connecting costs more than publishing. A kombu connection is not thread-safe.
        self.broker: Any = None
        self.lock = threading.Lock()

    def __call__(self, job: Job, **_kwargs: Any) -> None:
        with self.lock:
            if time.monotonic() < self.backoff_until:
                return
            try:
                self.broker = self.broker or _connect_to_broker()
                run_next_job_task.apply_async([job.queue], queue=job.queue, connection=self.broker)
            except Exception as error:
                self.broker, self.backoff_until = None, time.monotonic() + BACKOFF_SECONDS
                logger.warning("Redis cannot be reached (%s). Job %d waits for it.", error, job.pk)


job_publisher = JobPublisher()


def is_broker_reachable() -> bool:
    try:
        with app.connection_for_write() as broker:
            broker.ensure_connection(max_retries=0)
    except Exception as error:
        logger.warning("Redis cannot be reached (%s). Jobs wait for it.", error)
        return False
    return True


def sweep_queues(queues: list[str]) -> None:
    """Ensure that each of `queues` has one message per due job, to replace lost messages."""
    for queue in queues:
        if due_count := get_due_jobs(queue)[:MAX_MESSAGES_PER_SWEEP].count():
            try:
                _publish_missing_messages(queue, due_count)
            except Exception as error:
                logger.warning("Redis cannot be reached (%s). Jobs wait for it.", error)
                return


def _publish_missing_messages(queue: str, expected_count: int) -> None:
    with _connect_to_broker() as broker:
        # Not a passive declaration, which raises for an empty queue: Redis has no empty lists.
        message_count = broker.default_channel.queue_declare(queue).message_count
        for _ in range(expected_count - message_count):
            run_next_job_task.apply_async([queue], queue=queue, connection=broker)
