"""`poolhouse worker`: supervised Celery processes for each queue, and the sweep.

Each queue has its own processes, so that a long import never delays the validation of an upload.
"""

import os
import socket
from contextlib import suppress
from functools import partial

from django.db import Error

from campaign.jobs import heartbeats
from campaign.jobs.periodic import start_periodic_cleanup, start_periodic_thread
from campaign.mail.delivery import start_mail_delivery
from campaign.models import Job
from poolhouse import celery
from poolhouse.server.job_processes import JobSupervisor, run_supervisors
from poolhouse.server.shutdown import Shutdown


def consume_queue(queue: str) -> None:
    celery.app.Worker(
        hostname=f"{queue}.{os.getpid()}@{socket.gethostname()}",
        queues=[queue],
        # One job at a time, so that stopping a job's process stops no other job.
        pool="solo",
        concurrency=1,
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    ).start()


def run_workers(queues: list[str], process_count: int) -> None:
    """Keep `process_count` consumers running for each queue, until a shutdown is requested."""
    shutdown = Shutdown()
    supervisors = [
        JobSupervisor(shutdown, consume_queue, queue)
        for queue in queues
        for _ in range(process_count)
    ]

    def record_worker_heartbeat() -> None:
        # A worker that cannot reach the broker receives no jobs, so it reports no heartbeat.
        if celery.is_broker_reachable():
            heartbeats.record_heartbeat(
                {supervisor.queue for supervisor in supervisors if supervisor.has_child}
            )

    start_periodic_thread(partial(celery.sweep_queues, queues), celery.SWEEP_INTERVAL_SECONDS)
    start_periodic_thread(
        record_worker_heartbeat, heartbeats.HEARTBEAT_INTERVAL_SECONDS, initial_delay_seconds=1
    )
    if Job.Queue.BULK in queues:
        start_periodic_cleanup()
        start_mail_delivery()
    with run_supervisors(shutdown, supervisors):
        shutdown.wait_for_request()
    with suppress(Error):
        heartbeats.delete_own_heartbeats()
