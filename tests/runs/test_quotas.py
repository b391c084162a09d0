"""Quotas under withdrawals, replacements, validation failures and concurrent uploads."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from unittest import mock

import pytest
from django.core.exceptions import ValidationError
from django.db import connection, transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from assessments.judgments.imports import import_judgments
from assessments.qrels.versions import request_qrels_freeze
from campaign.jobs import run_pending_jobs
from campaign.jobs.queue import retry_job
from campaign.jobs.runner import run_job
from campaign.models import Job
from runs.models import Run, Score, Submission
from runs.submissions.updates import withdraw_run
from tests.support import factories
from tests.support.submissions import (
    INVALID_RUN,
    VALID_RUN,
    freeze_qrels,
    get_rejection_message,
    make_submission_fixture,
    release_to_participants,
    submit_and_validate,
    update_instance,
    upload_run,
)


@contextmanager
def patch_validation_to_fail():
    with (
        mock.patch(
            "runs.submissions.validation_job.validate_upload",
            side_effect=OSError("simulated I/O error"),
        ),
        mock.patch("campaign.jobs.runner.RETRY_DELAY", timedelta(0)),
    ):
        yield


def retry_submission(submission):
    retry_job(Job.objects.get(key=submission.job_key), actor=None)
    run_pending_jobs()
    submission.refresh_from_db()
    return submission


def test_upload_counts_against_quota_from_arrival_until_withdrawal(db):
    site = make_submission_fixture(quota=1)
    upload_run(site)
    assert "quota" in get_rejection_message(site)
    run_pending_jobs()
    assert "quota" in get_rejection_message(site)
    assert upload_run(site, team=factories.make_team(site.campaign), actor=None)
    withdraw_run(Run.objects.get(), actor=site.member)
    assert submit_and_validate(site).state == "accepted"


def test_withdrawing_or_replacing_does_not_bypass_daily_quota(db):
    site = make_submission_fixture(quota=1, daily_quota=2)
    second_run = submit_and_validate(site, replaces=submit_and_validate(site).run).run
    assert "daily quota" in get_rejection_message(site, replaces=second_run)
    withdraw_run(second_run, actor=site.member)
    assert "daily quota" in get_rejection_message(site)


def test_withdrawing_run_with_pending_replacement_frees_no_slot(db):
    site = make_submission_fixture(quota=1)
    old_run = submit_and_validate(site).run
    upload_run(site, replaces=old_run)
    withdraw_run(old_run, actor=site.member)
    assert "quota" in get_rejection_message(site)


@pytest.mark.parametrize(
    ("zone", "day_start", "day_end"),
    [
        ("AoE", "2030-05-01T12:00:00Z", "2030-05-02T11:59:59Z"),
        # Daylight saving time ends, so this day has 25 hours.
        ("Europe/Rome", "2030-10-26T22:00:00Z", "2030-10-27T22:59:59Z"),
    ],
)
def test_daily_quota_uses_campaign_time_zone(db, zone, day_start, day_end):
    site = make_submission_fixture(daily_quota=1)
    update_instance(site.campaign, time_zone=zone)
    day_start, day_end, one_second = (
        *map(datetime.fromisoformat, (day_start, day_end)),
        timedelta(seconds=1),
    )
    upload_run(site, arrived=day_start)
    assert "daily quota" in get_rejection_message(site, arrived=day_end)
    assert upload_run(site, arrived=day_start - one_second) and upload_run(
        site, arrived=day_end + one_second
    )


def test_failed_validation_uses_no_slot_and_retry_respects_quota(db):
    site = make_submission_fixture(quota=1, daily_quota=1)
    with patch_validation_to_fail():
        failed = submit_and_validate(site)
    assert failed.state == "failed"
    assert submit_and_validate(site).state == "accepted"
    assert retry_submission(failed).state == "rejected" and "quota" in str(failed.report)
    assert Run.objects.count() == 1


def test_retry_after_deadline_keeps_arrival_time(db):
    site = make_submission_fixture(quota=1)
    with patch_validation_to_fail():
        failed = submit_and_validate(site, arrived=factories.get_time_from_now(-2))
        dry_run = submit_and_validate(site, dry_run=True)
    update_instance(site.task, deadline=factories.get_time_from_now(-1))
    assert not retry_submission(failed).run.is_late
    assert retry_submission(dry_run).state == "failed" and not dry_run.upload


def test_retry_after_release_is_rejected(db):
    site = make_submission_fixture()
    with patch_validation_to_fail():
        failed = submit_and_validate(site)
    freeze_qrels(site)
    release_to_participants(site)
    assert retry_submission(failed).state == "rejected"


STEPS = ["good", "good", "bad", "replace", "withdraw", "check", "fault", "retry"]


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(STEPS), min_size=8, max_size=12))
def test_no_action_sequence_exceeds_quota(db, steps):
    with transaction.atomic():
        site, arrival_time = (
            make_submission_fixture(quota=2, daily_quota=4),
            factories.get_time_from_now(-1),
        )
        for step in [*steps, "check"]:
            run, failed = Run.objects.active().first(), Job.objects.filter(state="failed").first()
            with suppress(ValidationError):
                if step in ("good", "bad", "replace"):
                    replaces = run if step == "replace" else None
                    upload_run(
                        site,
                        INVALID_RUN if step == "bad" else VALID_RUN,
                        replaces=replaces,
                        arrived=arrival_time,
                    )
                elif step == "withdraw" and run:
                    withdraw_run(run, actor=site.member)
                elif step == "retry" and failed:
                    retry_job(failed, actor=None)
                elif step == "check":
                    run_pending_jobs()
                elif step == "fault":
                    with patch_validation_to_fail():
                        run_pending_jobs()
            assert Run.objects.active().count() <= 2 and Run.objects.count() <= 4
        transaction.set_rollback(True)


def run_concurrently(actions):
    """Run each action in its own thread. Return the results, with None for a ValidationError."""
    barrier = threading.Barrier(len(actions))

    def run_action(action):
        barrier.wait()
        try:
            return action()
        except ValidationError:
            return None
        finally:
            connection.close()

    with ThreadPoolExecutor(len(actions)) as executor:
        return list(executor.map(run_action, actions))


@pytest.mark.concurrency
@pytest.mark.parametrize("limit", ["quota", "daily_quota"])
def test_twenty_concurrent_uploads_respect_quota_of_two(transactional_db, limit):
    site = make_submission_fixture(**{limit: 2})
    clients = [factories.create_client(site.member) for _ in range(20)]

    def build_upload_action(client):
        url = "/api/v1/campaigns/clef/tasks/mono/submissions/"
        return lambda: (
            client.post(
                url, {"file": factories.make_uploaded_file("run.txt", VALID_RUN)}
            ).status_code
        )

    assert (
        sorted(run_concurrently([build_upload_action(client) for client in clients]))
        == [202] * 2 + [400] * 18
    )
    run_concurrently([run_pending_jobs] * 2)
    assert Submission.objects.count() == 2
    assert sorted(Run.objects.values_list("name", flat=True)) == ["bm25", "run"]
    assert sorted(Run.objects.values_list("priority", flat=True)) == [1, 2]


@pytest.mark.concurrency
def test_concurrent_uploads_with_same_name_accept_one(transactional_db):
    site = make_submission_fixture()
    assert (
        sum(map(bool, run_concurrently([lambda: upload_run(site, details={"name": "best"})] * 8)))
        == 1
    )


@pytest.mark.concurrency
def test_upload_blocks_on_uncommitted_release_and_is_rejected(transactional_db):
    site = make_submission_fixture()
    submit_and_validate(site)
    freeze_qrels(site)
    released, uploaded = threading.Event(), threading.Event()

    def release_with_delayed_commit():
        with transaction.atomic():
            releases = release_to_participants(site)
            released.set()
            uploaded.wait(0.5)
            return releases

    def upload_after_release():
        released.wait(20)
        try:
            return upload_run(site, arrived=factories.get_time_from_now(-1))
        finally:
            uploaded.set()

    releases, submission = run_concurrently([release_with_delayed_commit, upload_after_release])
    assert releases and submission is None


@pytest.mark.concurrency
def test_run_accepted_during_freeze_is_scored_on_new_version(transactional_db):
    site = make_submission_fixture()
    import_judgments(
        site.track, factories.make_uploaded_file("qrels", "1 0 a 1\n"), name="old", actor=None
    )
    validation_job = Job.objects.get(key=upload_run(site).job_key)
    freeze_job = request_qrels_freeze(site.track, actor=None)
    accepted, frozen = threading.Event(), threading.Event()

    def send_receipt_after_freeze(submission):
        accepted.set()
        frozen.wait(1)

    def freeze_after_acceptance():
        accepted.wait(20)
        run_job(freeze_job.pk)
        frozen.set()

    with mock.patch("runs.submissions.validation_job.send_receipt", send_receipt_after_freeze):
        run_concurrently([lambda: run_job(validation_job.pk), freeze_after_acceptance])
    run_pending_jobs()
    assert Score.objects.get().run == Run.objects.get()
