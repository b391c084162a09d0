"""Cancelling a job, and what that does to the state that its handler owns."""

import pytest
from django.core.exceptions import ValidationError
from django.urls import reverse

from campaign.documents.imports import import_documents
from campaign.jobs import Queue, enqueue_job, register_job_handler, run_pending_jobs
from campaign.jobs.queue import cancel_job, retry_job
from campaign.jobs.synchronous import run_jobs_to_completion
from campaign.models import AuditEvent, DocumentUpload, Job, Team
from runs.baselines.corpus import Corpus
from runs.baselines.index_job import request_index
from runs.leaderboards.queries import get_live_leaderboard, wait_for_leaderboard
from runs.models import Run
from tests.support import factories
from tests.support.submissions import (
    freeze_qrels,
    make_submission_fixture,
    submit_and_validate,
    upload_run,
)

pytestmark = pytest.mark.django_db


def test_cancelled_validation_frees_quota_and_can_be_retried_through_api():
    site = make_submission_fixture(quota=1)
    submission = upload_run(site)
    job, client = Job.objects.get(), factories.create_client(site.organizer)
    cancel_url = reverse("api:job-cancel", args=["clef", job.pk])

    assert factories.create_client(site.member).post(cancel_url).status_code == 404
    assert client.post(cancel_url).json()["state"] == "cancelled"
    assert client.post(cancel_url).status_code == 400
    run_pending_jobs()
    submission.refresh_from_db()
    assert submission.state == "failed" and not Run.objects.exists()
    assert AuditEvent.objects.get(action="job.cancelled").actor == site.organizer

    assert client.post(reverse("api:job-retry", args=["clef", job.pk])).status_code == 202
    run_pending_jobs()
    assert Run.objects.get().submission == submission


def test_retrying_cancelled_validation_cannot_exceed_quota():
    site = make_submission_fixture(quota=1)
    upload_run(site)
    job = Job.objects.get()
    cancel_job(job, actor=None)
    replacement = submit_and_validate(site)
    retry_job(job, actor=None)
    run_pending_jobs()
    assert Run.objects.get().submission == replacement


def test_a_cancelled_import_stores_nothing_until_it_is_retried(client):
    campaign = factories.make_campaign()
    collection = factories.make_collection(campaign)
    job = import_documents(
        collection, factories.make_uploaded_file("d.tsv", "a\tan otter\n"), actor=None
    )
    client.force_login(factories.make_user_with_role(campaign, "organizer"))
    cancel_url, retry_url = (
        reverse(name, args=["clef", job.pk]) for name in ("job-cancel", "job-retry")
    )
    assert cancel_url in client.get(job.get_absolute_url()).text

    page = client.post(cancel_url, follow=True).text
    run_pending_jobs()
    assert retry_url in page and cancel_url not in page
    assert not collection.batches.exists()
    assert job.title not in client.get(collection.get_absolute_url()).text

    client.post(retry_url)
    run_pending_jobs()
    assert collection.batches.get().size == 1 and not DocumentUpload.objects.exists()


def test_an_attempt_that_was_cancelled_cannot_commit_even_after_a_retry():
    campaign = factories.make_campaign()

    def compute(context):
        if context.job.attempts == 1:
            cancel_job(Job.objects.get(), actor=None)
            retry_job(Job.objects.get(), actor=None)
        return lambda: {"id": Team.objects.create(campaign=campaign, name=context.job.attempts).pk}

    enqueue_job(register_job_handler("test", Queue.BULK)(compute), {}, scope=campaign, title="t")
    run_pending_jobs()
    assert Team.objects.get().name == "2"


def test_waiting_for_cancelled_scoring_raises_and_does_not_queue_it_again():
    site = make_submission_fixture()
    submit_and_validate(site)
    freeze_qrels(site)
    site.task.relevance_level = 2
    site.task.save()
    (job,) = get_live_leaderboard(site.task, "test").jobs
    cancel_job(job, actor=None)
    with pytest.raises(ValidationError, match="was cancelled"):
        wait_for_leaderboard(site.task, "test")
    assert not Job.objects.unfinished().exists()


def test_polling_a_cancelled_index_does_not_queue_it_again():
    track, scope = make_submission_fixture().track, Corpus("en", [])
    cancel_job(request_index(scope, track, actor=None), actor=None)
    assert request_index(scope, track, actor=None).state == "cancelled"


def test_a_job_ends_although_its_on_failure_callback_raises():
    def raise_validation_error(context):
        raise ValidationError("No.")

    handler = register_job_handler("test", Queue.BULK, on_failure=lambda job: 1 / 0)(
        raise_validation_error
    )
    job = enqueue_job(handler, {}, scope=factories.make_campaign(), title="t")
    with pytest.raises(ValidationError, match="t: No"):
        run_jobs_to_completion([job])
