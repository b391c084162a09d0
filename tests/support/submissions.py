"""Helpers that create a task and a team, and submit runs."""

import threading
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from django.core.exceptions import ValidationError
from django.db import connection
from knox.models import AuthToken

from assessments.judgments.imports import import_judgments
from assessments.qrels.versions import request_qrels_freeze
from campaign.jobs import run_pending_jobs
from runs.models import Run, Submission
from runs.releases.publish import release_results
from runs.submissions.upload import submit_run
from tests.support import factories

VALID_RUN = "1 Q0 a 1 2.5 bm25\n1 Q0 b 2 1.5 bm25\n2 Q0 c 1 1 bm25\n"
INVALID_RUN = "1 Q0 a 1 2.5 bm25\n1 Q0 b 2 high bm25\n2 Q0 c 1 1 bm25\n"


def make_submission_fixture(**task_fields):
    """Create a task on topics 1 and 2 with an empty collection, a team and an organizer."""
    campaign = factories.make_campaign()
    track = factories.make_track(campaign, topics_release_at=factories.get_time_from_now(-100))
    team = factories.make_team(campaign, "owls")
    return SimpleNamespace(
        campaign=campaign,
        track=track,
        task=factories.make_task(track, **task_fields),
        team=team,
        member=factories.make_member(team),
        organizer=factories.make_user_with_role(campaign, "organizer"),
    )


def upload_run(site, text=VALID_RUN, file_name="run.txt", details=None, **options):
    """Submit a run as the team's member, without running the validation job."""
    options = {"task": site.task, "team": site.team, "actor": site.member, **options}
    return submit_run(
        upload=factories.make_uploaded_file(file_name, text), details=details or {}, **options
    )


def submit_and_validate(site, *args, **kwargs):
    """Submit a run, run the validation job and return the refreshed submission."""
    submission = upload_run(site, *args, **kwargs)
    run_pending_jobs()
    submission.refresh_from_db()
    return submission


def update_instance(instance, **fields):
    for name, value in fields.items():
        setattr(instance, name, value)
    instance.save()


def get_rejection_message(site, *args, **kwargs):
    """Assert that the upload raises ValidationError and stores nothing; return the message."""
    count_before = Submission.objects.count()
    with pytest.raises(ValidationError) as exc_info:
        upload_run(site, *args, **kwargs)
    assert Submission.objects.count() == count_before
    return " ".join(exc_info.value.messages)


def get_active_run_names():
    return list(Run.objects.active().order_by("priority").values_list("name", flat=True))


def create_api_token(user):
    return AuthToken.objects.create(user)[1]


def freeze_qrels(site):
    """Freeze qrels in which document a is relevant to topic 1, and c to topic 2."""
    import_judgments(
        site.track,
        factories.make_uploaded_file("qrels", "1 0 a 1\n2 0 c 1\n"),
        name="old",
        actor=None,
    )
    request_qrels_freeze(site.track, actor=None)
    run_pending_jobs()


def release_to_participants(site):
    return release_results(site.track, [site.task], audience="participants", actor=None)


@contextmanager
def run_worker_thread():
    """Run pending jobs in a background thread, as `serve` does, until the context exits."""
    finished = threading.Event()

    def poll_jobs():
        while not finished.wait(0.05):
            run_pending_jobs()
        connection.close()

    thread = threading.Thread(target=poll_jobs)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
