"""Jobs that hang or crash, in real processes: embedded, under Celery, and in a command."""

import os
import signal
import sys
from contextlib import contextmanager
from urllib.request import urlopen

import pytest

from campaign.jobs.queue import cancel_job, retry_job
from campaign.models import Job
from tests.support import factories
from tests.support.live_site import (
    find_job_pid,
    get_child_pids,
    is_process_running,
    make_live_site,
    queue_blocked_import,
    queue_small_import,
    wait_for_job,
)
from tests.support.servers import BackgroundProcess, run_redis_server, wait_until

WAIT_FOR_JOBS = """
import click
from poolhouse.cli.site import enter_site

@click.command()
def main():
    with enter_site():
        from campaign.jobs.synchronous import run_jobs_to_completion
        from campaign.models import Job
        run_jobs_to_completion(Job.objects.all())

main()
"""


@pytest.fixture
def collection(transactional_db):
    return factories.make_collection(factories.make_campaign())


@contextmanager
def start_job_runner(mode, **variables):
    """Yield a server or worker with one process for the bulk queue, so its jobs run serially."""
    if mode == "embedded":
        with make_live_site(**variables).run_server() as server:
            yield server
        return
    with run_redis_server() as redis_url:
        site = make_live_site(REDIS_URL=redis_url, **variables)
        with site.start("worker", "--queue", "bulk", "--processes", "1") as worker:
            yield worker


@pytest.mark.parametrize("mode", ["embedded", "celery"])
def test_cancel_stops_blocked_job_and_retry_runs_it(collection, tmp_path, mode):
    blocked_job = queue_blocked_import(collection, path := tmp_path / "a.tsv")
    next_job = queue_small_import(collection, tmp_path / "b.tsv")
    with start_job_runner(mode):
        wait_for_job(blocked_job, state="running")
        cancel_job(blocked_job, actor=None)
        wait_for_job(next_job, state="done", attempts=1)
        wait_for_job(blocked_job, state="cancelled")
        path.unlink()
        path.write_text("a\ta heron\n")
        retry_job(blocked_job, actor=None)
        wait_for_job(blocked_job, state="done")
    assert collection.batches.count() == 2


@pytest.mark.parametrize("mode", ["embedded", "celery"])
def test_timeout_stops_job_in_unresponsive_process(collection, tmp_path, mode):
    blocked_job = queue_blocked_import(collection, tmp_path / "a.tsv")
    with start_job_runner(mode, POOLHOUSE_JOB_TIMEOUT_SECONDS="3") as runner:
        wait_for_job(blocked_job, state="running")
        # As when native code holds the GIL, no thread of the process runs.
        os.kill(find_job_pid(runner), signal.SIGSTOP)
        failed_job = wait_for_job(blocked_job, state="failed", attempts=1)
        assert "timeout of 3 s" in failed_job.error
        next_job = queue_small_import(collection, tmp_path / "b.tsv")
        wait_for_job(next_job, attempts=1)


def test_crashing_job_fails_without_stopping_server_or_queue(collection, tmp_path):
    crashing_job = queue_blocked_import(collection, tmp_path / "a.tsv")
    Job.objects.update(attempts_allowed=2)
    # Only the supervisor can requeue the job in time: its lease outlasts the test.
    with start_job_runner("embedded", POOLHOUSE_LEASE_SECONDS="600") as server:
        for attempt in (1, 2):
            wait_for_job(crashing_job, state="running", attempts=attempt)
            os.kill(find_job_pid(server), signal.SIGKILL)
            assert urlopen(f"{server.url}/healthz").status == 200
        assert "exit code -9" in wait_for_job(crashing_job, state="failed").error
        wait_for_job(queue_small_import(collection, tmp_path / "b.tsv"), state="done")


def test_child_processes_exit_when_server_is_killed(collection, tmp_path):
    blocked_job = queue_blocked_import(collection, tmp_path / "a.tsv")
    with start_job_runner("embedded") as server:
        wait_for_job(blocked_job, state="running")
        pids = get_child_pids(server)
        server.popen.kill()
        # The scoring queue has had no job, and so has no process.
        assert len(pids) == 2
        wait_until(lambda: not any(map(is_process_running, pids)), 10)


@pytest.mark.parametrize("mode", ["embedded", "celery"])
def test_forced_stop_requeues_job_without_consuming_an_attempt(collection, tmp_path, mode):
    blocked_job = queue_blocked_import(collection, tmp_path / "a.tsv")
    with start_job_runner(mode) as runner:
        wait_for_job(blocked_job, state="running")
        find_job_pid(runner)

        def interrupt_runner():
            runner.popen.send_signal(signal.SIGINT)
            return Job.objects.filter(state="queued").exists()

        wait_until(interrupt_runner, 15)
    blocked_job.refresh_from_db()
    assert blocked_job.attempts_allowed - blocked_job.attempts == 3


@pytest.mark.parametrize("cause", ["cancelled", "timeout"])
def test_command_exits_when_its_job_is_stopped(collection, tmp_path, cause):
    blocked_job = queue_blocked_import(collection, tmp_path / "a.tsv")
    site = make_live_site(POOLHOUSE_JOB_TIMEOUT_SECONDS="1" if cause == "timeout" else "")
    with BackgroundProcess([sys.executable, "-c", WAIT_FOR_JOBS], env=site.env) as command:
        if cause == "cancelled":
            wait_for_job(blocked_job, state="running")
            cancel_job(blocked_job, actor=None)
        assert command.popen.wait(60) == 2
        assert cause in command.output
    assert Job.objects.get().can_retry
