import errno
import threading
from datetime import timedelta

import pytest
from django.core.exceptions import ValidationError
from django.db import connection
from django.utils import timezone

from campaign.jobs import Queue, enqueue_job, leases, register_job_handler, run_pending_jobs
from campaign.jobs.queue import retry_job
from campaign.jobs.runner import run_job
from campaign.models import Job, Team
from cranfield.diagnostics import build_input_error
from tests.support.factories import make_campaign

pytestmark = pytest.mark.django_db


def enqueue_test_job(compute, on_failure=None, **options):
    """Enqueue a job that calls `compute` and then creates a team in its commit step."""
    campaign = make_campaign(f"c{Job.objects.count()}")

    def add_team(context):
        compute(context)
        return lambda: {
            "team": Team.objects.create(campaign=campaign, name=str(context.job.attempts)).name
        }

    return enqueue_job(
        register_job_handler("test", Queue.BULK, on_failure)(add_team),
        {},
        scope=campaign,
        title="t",
        **options,
    )


def make_jobs_due():
    Job.objects.update(available_at=timezone.now() - timedelta(seconds=1))


def make_failing_compute(error):
    def compute(context):
        raise error

    return compute


def test_a_job_delivered_twice_writes_once():
    job = enqueue_test_job(lambda context: context.report_progress(3, 3))
    run_job(job.pk)
    run_job(job.pk)
    job.refresh_from_db()
    assert (job.state, job.result, job.done, Team.objects.count()) == ("done", {"team": "1"}, 3, 1)


def test_leased_job_is_skipped_until_lease_expires():
    job = enqueue_test_job(lambda context: None)
    leases.claim_job(job.pk)
    run_job(job.pk)
    assert not Team.objects.exists()
    make_jobs_due()
    run_job(job.pk)
    assert Team.objects.get().name == "2"


def test_a_worker_that_lost_its_lease_writes_nothing():
    def lose_lease(context):
        if context.job.attempts == 1:
            make_jobs_due()
            run_job(context.job.pk)

    run_job(enqueue_test_job(lose_lease).pk)
    assert Team.objects.get().name == "2"


def test_a_failing_job_is_tried_three_times_and_can_then_be_retried():
    failure_states = []
    job = enqueue_test_job(
        make_failing_compute(OSError("disk full")),
        on_failure=lambda job: failure_states.append(job.state),
    )
    for _ in range(5):
        make_jobs_due()
        run_pending_jobs()
    job.refresh_from_db()
    assert (job.state, job.attempts, job.error) == ("failed", 3, "OSError: disk full")
    assert failure_states == ["failed"]
    register_job_handler("test", Queue.BULK)(lambda context: lambda: None)
    retry_job(job, actor=None)
    run_pending_jobs()
    job.refresh_from_db()
    assert (job.state, job.error) == ("done", "")


def test_job_fails_after_three_expired_leases():
    job = enqueue_test_job(lambda context: None)
    for _ in range(3):
        leases.claim_job(job.pk)
        make_jobs_due()
    run_pending_jobs()
    job.refresh_from_db()
    assert job.state == "failed" and "worker stopped" in job.error
    assert not Team.objects.exists()


@pytest.mark.parametrize(
    ("error", "expected_message"),
    [
        (ValidationError("No."), "No."),
        (build_input_error("f", "kind", "bad", "Mend it.", 7), "f:7: bad. Mend it."),
    ],
)
def test_input_error_refuses_job_without_retry(error, expected_message):
    job = enqueue_test_job(make_failing_compute(error))
    run_pending_jobs()
    job.refresh_from_db()
    assert (job.state, job.attempts, job.error) == ("refused", 1, expected_message)


def test_failed_commit_is_rolled_back():
    campaign = make_campaign()

    def commit():
        Team.objects.create(campaign=campaign, name="half")
        raise ValidationError("No.")

    job = enqueue_job(
        register_job_handler("test", Queue.BULK)(lambda context: commit),
        {},
        scope=campaign,
        title="t",
    )
    run_pending_jobs()
    job.refresh_from_db()
    assert job.state == "refused" and not Team.objects.exists()


def test_enqueue_with_same_key_returns_same_job():
    assert enqueue_test_job(lambda context: None, key="k") == enqueue_test_job(
        lambda context: None, key="k"
    )


@pytest.mark.concurrency
@pytest.mark.django_db(transaction=True)
def test_eight_workers_given_one_job_compute_it_once():
    computed, barrier = [], threading.Barrier(8)
    job = enqueue_test_job(computed.append)

    def run_worker():
        barrier.wait()
        run_job(job.pk)
        connection.close()

    workers = [threading.Thread(target=run_worker) for _ in range(8)]
    [worker.start() for worker in workers]
    [worker.join() for worker in workers]
    assert (len(computed), Team.objects.count()) == (1, 1)


def test_disk_full_error_does_not_count_toward_attempt_limit():
    def raise_disk_full(context):
        if context.job.attempts <= 5:
            raise OSError(errno.ENOSPC, "No space left on device")

    job = enqueue_test_job(raise_disk_full)
    for _ in range(6):
        make_jobs_due()
        run_pending_jobs()
    job.refresh_from_db()
    assert (job.state, job.attempts, Team.objects.count()) == ("done", 6, 1)
