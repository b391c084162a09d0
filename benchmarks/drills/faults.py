"""Fault scenarios. Each injects a fault under load and returns a note for the report.

A scenario restarts a killed process, as a service manager would. It makes no other repair.
"""

import os
import shutil
import signal
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from itertools import count

import redis
from django.db import connection

from benchmarks.fault_injection.client import Client
from benchmarks.fault_injection.environment import TestDeployment
from benchmarks.fault_injection.fixtures import CAMPAIGN_URL, TRACK_URL
from benchmarks.fault_injection.load_generator import LoadGenerator
from campaign.jobs.leases import filter_leased_job
from campaign.models import Job
from poolhouse.celery import job_publisher
from tests.support.servers import find_free_port, wait_until

OUTAGE_SECONDS = 8
MAX_ATTEMPTS = 6
JOB_START_TIMEOUT_SECONDS = 120
DEPTHS = count(32, 4)


class ScenarioUnavailable(Exception):
    """The scenario cannot run in this environment."""


@dataclass
class FaultScenario:
    deployment: TestDeployment
    load: LoadGenerator

    def request_job(self, path: str, **body: object) -> dict:
        organizer = Client(self.deployment.port, self.load.fixture.organizer_token)
        response = wait_until(
            lambda: (reply := organizer.send_request("POST", path, body)).status and reply
        )
        assert response.status == 202, response
        return response.json()

    def request_pool_build(self) -> None:
        self.request_job(f"{TRACK_URL}pool/builds/", depth=next(DEPTHS))

    def request_freeze(self) -> None:
        self.request_job(f"{TRACK_URL}qrels-versions/", keep_unfinished=True)

    def interrupt_job(
        self,
        trigger: Callable[[], None],
        inject: Callable[[], None],
        recover: Callable[[], None],
        **job_filter: object,
    ) -> Job:
        """Call `inject` while a job matching `job_filter` runs, then `recover`. Return that job.

        `trigger` enqueues the job. Raises AssertionError if no job is interrupted in MAX_ATTEMPTS
        attempts.
        """
        for _ in range(MAX_ATTEMPTS):
            new_jobs = Job.objects.filter(pk__gt=Job.objects.latest("pk").pk, **job_filter)
            trigger()
            if running_job := _wait_for_running_job(new_jobs):
                inject()
                was_interrupted = new_jobs.filter(pk=running_job.pk, state="running").exists()
                recover()
                if was_interrupted:
                    return running_job
        raise AssertionError("the job finished before the fault in every attempt")

    def kill_worker_during(self, trigger: Callable[[], None], **job_filter: object) -> Job:
        job_process = self.deployment.job_process
        return self.interrupt_job(
            trigger, lambda: self.deployment.kill(job_process), job_process.start, **job_filter
        )

    def get_rescoring_kwargs(self) -> dict[str, object]:
        return {
            "trigger": self.request_freeze,
            "handler": "runs.score",
            "title__contains": "earlier",
        }

    @contextmanager
    def expect_unavailable(self) -> Iterator[None]:
        """Assert that at least one request receives status 503 during the block."""
        statuses = self.load.results.statuses
        initial_count = statuses[503]
        yield
        assert statuses[503] > initial_count, "no request received status 503"


def _wait_for_running_job(jobs) -> Job | None:
    """Return the first of `jobs` that is seen running, or None if all finish unseen."""
    deadline = time.monotonic() + JOB_START_TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        if job := jobs.filter(state="running").first():
            return job
        if jobs.exists() and not jobs.unfinished().exists():
            return None
        time.sleep(0.003)
    # Another attempt would only add to the backlog, which then delays the following drills.
    raise AssertionError(
        f"no job started within {JOB_START_TIMEOUT_SECONDS} s. Workers yield to other processes, "
        "so run the drills on an idle machine"
    )


def kill_web_in_upload(scenario: FaultScenario) -> str:
    deployment, file = scenario.deployment, scenario.load.fixture.files[0]
    # Each delay targets a later phase of the request: reading, storing the file, committing.
    delays = (0.005, 0.03, 0.06, 0.12)
    for delay in delays:
        wait_until(deployment.is_ready)
        # Wait for earlier jobs: three interrupted attempts would correctly fail a job.
        earlier_jobs = Job.objects.filter(pk__lte=Job.objects.latest("pk").pk, attempts__gt=0)
        wait_until(lambda earlier_jobs=earlier_jobs: not earlier_jobs.unfinished())
        offset = time.monotonic() - scenario.load.start
        scenario.load.start_user(
            scenario.load.run_team, scenario.load.fixture.team_tokens[-1], [(offset, file)]
        )
        time.sleep(delay)
        deployment.kill(deployment.web)
        deployment.web.start()
    return f"killed {len(delays)} times"


def kill_in_check(scenario: FaultScenario) -> str:
    return f"job {scenario.kill_worker_during(lambda: None, handler='runs.check').pk} interrupted"


def kill_in_pooling(scenario: FaultScenario) -> str:
    job = scenario.kill_worker_during(scenario.request_pool_build, handler="assessments.pool")
    return f"job {job.pk} interrupted"


def kill_in_scoring(scenario: FaultScenario) -> str:
    return f"job {scenario.kill_worker_during(**scenario.get_rescoring_kwargs()).pk} interrupted"


def job_that_kills(scenario: FaultScenario) -> str:
    """Simulate the OOM killer, which kills each worker that runs the same job."""
    scenario.load.stop()
    job = scenario.kill_worker_during(scenario.request_pool_build, handler="assessments.pool")
    job_query = Job.objects.filter(pk=job.pk)
    for attempt in (2, 3):
        while not job_query.filter(attempts=attempt).exists():
            assert time.monotonic() < scenario.load.end + 120, "the job was not retried"
            time.sleep(0.003)
        scenario.deployment.kill(scenario.deployment.job_process)
        scenario.deployment.job_process.start()
    wait_until(lambda: job_query.get().is_finished)
    response = Client(scenario.deployment.port, scenario.load.fixture.organizer_token).send_request(
        "GET", f"{CAMPAIGN_URL}jobs/{job.pk}/"
    )
    assert response.json()["state"] == "failed" and "worker stopped" in response.json()["error"], (
        response
    )
    scenario.request_job(f"{CAMPAIGN_URL}jobs/{job.pk}/retry/")
    return "failed after 3 kills; retried"


def deliver_twice(scenario: FaultScenario) -> str:
    deployment, last_job_id = scenario.deployment, Job.objects.latest("pk").pk
    if deployment.redis:
        second_process = deployment.add_worker()
        second_process.wait_for_output("Working on")
    else:
        second_process = deployment.start(
            "serve", "--port", str(find_free_port()), machine="second"
        )
        second_process.wait_for_output("Poolhouse is at")
    time.sleep(OUTAGE_SECONDS)
    scenario.request_pool_build()
    scenario.request_freeze()
    for _ in range(5 if deployment.redis else 0):
        for job in Job.objects.filter(pk__gt=last_job_id):
            job_publisher(job)
        time.sleep(0.2)
    wait_until(lambda: not Job.objects.filter(handler__startswith="assessments.").unfinished())
    second_process.popen.terminate()
    second_process.popen.wait(60)
    return "each message 6 times, 2 workers" if deployment.redis else "2 servers on one database"


def frozen_worker(scenario: FaultScenario) -> str:
    """Suspend a worker past its lease. After it resumes, it must write nothing."""
    deployment, extra_workers = scenario.deployment, []

    def resume_worker() -> None:
        extra_workers.append(deployment.add_worker())
        running_jobs = list(Job.objects.filter(state="running", handler="runs.score"))
        try:
            # If it was suspended inside a transaction, PostgreSQL ends that after two minutes.
            wait_until(
                lambda: not any(filter_leased_job(job).exists() for job in running_jobs), 180
            )
        finally:
            deployment.send_signal(deployment.job_process, signal.SIGCONT)
        time.sleep(OUTAGE_SECONDS)

    job = scenario.interrupt_job(
        inject=lambda: deployment.send_signal(deployment.job_process, signal.SIGSTOP),
        recover=resume_worker,
        **scenario.get_rescoring_kwargs(),
    )
    wait_until(lambda: Job.objects.get(pk=job.pk).is_finished)
    for worker in extra_workers:
        worker.popen.terminate()
        worker.popen.wait(60)
    assert Job.objects.get(pk=job.pk).attempts > job.attempts, "no other worker took the job"
    return f"job {job.pk} passed to another worker"


def stop_redis(scenario: FaultScenario) -> str:
    server = scenario.deployment.redis
    server.popen.kill()
    server.popen.wait()
    scenario.request_freeze()
    time.sleep(OUTAGE_SECONDS)
    pending_count = Job.objects.unfinished().count()
    server.start()
    return f"{pending_count} jobs waited"


def flush_redis(scenario: FaultScenario) -> str:
    scenario.request_freeze()
    with closing(redis.Redis.from_url(scenario.deployment.redis.url)) as server:
        for _ in range(20 * OUTAGE_SECONDS):
            server.flushall()
            time.sleep(0.05)
    return f"flushed {20 * OUTAGE_SECONDS} times"


def restart_postgresql(scenario: FaultScenario) -> str:
    server = scenario.deployment.postgresql
    with scenario.expect_unavailable():
        scenario.request_freeze()
        _wait_for_running_job(Job.objects.filter(handler="runs.score"))
        # SIGQUIT is an immediate shutdown without a checkpoint, which forces crash recovery.
        server.popen.send_signal(signal.SIGQUIT)
        server.popen.wait()
        time.sleep(OUTAGE_SECONDS)
        server.start()
        server.wait_for_output("ready to accept connections")
        connection.close()
    return "immediate shutdown"


def stop_s3(scenario: FaultScenario) -> str:
    if not (server := scenario.deployment.s3):
        raise ScenarioUnavailable("no S3 server")
    with scenario.expect_unavailable():
        server.popen.terminate()
        server.popen.wait(60)
        scenario.request_freeze()
        time.sleep(OUTAGE_SECONDS)
        server.start()
        wait_until(server.accepts_writes)
    return "stopped and started"


def fill_disk(scenario: FaultScenario) -> str:
    if not os.path.ismount(scenario.deployment.home):
        raise ScenarioUnavailable("mounting a tmpfs takes root")
    filler_path, last_job_id = scenario.deployment.home / "ballast", Job.objects.latest("pk").pk
    # With S3 the data directory is only a cache, so uploads still succeed.
    expectation = nullcontext() if scenario.deployment.s3 else scenario.expect_unavailable()
    with expectation, filler_path.open("wb", buffering=0) as file:
        # Fill most of the disk first, so that it is full before the job writes.
        os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(filler_path).free - 2**25)
        file.seek(0, os.SEEK_END)
        scenario.request_freeze()
        deadline = time.monotonic() + 2 * OUTAGE_SECONDS
        # Keep filling, because the site deletes its incomplete files.
        while time.monotonic() < deadline:
            with suppress(OSError):
                while file.write(bytes(2**20)):
                    pass
            time.sleep(0.2)
        filler_path.unlink()
    delayed_count = Job.objects.filter(
        pk__gt=last_job_id, attempts_allowed__gt=Job().attempts_allowed
    ).count()
    assert delayed_count or not scenario.deployment.s3, "no job was affected by the full disk"
    return f"tmpfs full; {delayed_count} jobs delayed"


def lock_sqlite(scenario: FaultScenario) -> str:
    database = connection.settings_dict
    with (
        scenario.expect_unavailable(),
        closing(sqlite3.connect(database["NAME"], timeout=60)) as locking_connection,
    ):
        locking_connection.execute("BEGIN EXCLUSIVE")
        time.sleep(database["OPTIONS"]["timeout"] + 5)
    return "locked past its time-out"


COMMON_DRILLS = [
    kill_web_in_upload,
    kill_in_check,
    kill_in_pooling,
    kill_in_scoring,
    job_that_kills,
]
COMMON_DRILLS += [deliver_twice, fill_disk]
DRILLS = {
    "embedded": [*COMMON_DRILLS, lock_sqlite],
    "production": [
        *COMMON_DRILLS,
        frozen_worker,
        stop_redis,
        flush_redis,
        restart_postgresql,
        stop_s3,
    ],
}
