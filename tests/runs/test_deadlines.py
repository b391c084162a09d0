"""Submission windows, deadline extensions, and changes to runs before and after the deadline."""

from datetime import timedelta

import pytest
from django.core.exceptions import ValidationError

from campaign.jobs import run_pending_jobs
from campaign.models import AuditEvent
from runs.submissions.deadlines import set_deadline_extension
from runs.submissions.updates import set_run_priority, withdraw_run
from tests.support import factories
from tests.support.submissions import (
    INVALID_RUN,
    freeze_qrels,
    get_active_run_names,
    get_rejection_message,
    make_submission_fixture,
    release_to_participants,
    submit_and_validate,
    update_instance,
    upload_run,
)

BASELINE_DETAILS = {"origin": "baseline"}


@pytest.fixture
def site(db):
    return make_submission_fixture()


def test_uploads_open_at_opens_at_and_not_before_topic_release(site):
    update_instance(site.task, opens_at=factories.get_time_from_now(1))
    assert "Uploads open on" in get_rejection_message(site)
    assert submit_and_validate(site, arrived=site.task.opens_at).state == "accepted"
    update_instance(site.task, opens_at=factories.get_time_from_now(-1))
    update_instance(site.track, topics_release_at=None)
    assert get_rejection_message(site) == "Uploads open once the topics are released."
    assert "topics are released" in get_rejection_message(site, dry_run=True)


def test_training_release_opens_only_tasks_with_training_topics(site):
    update_instance(
        site.track,
        topics_release_at=factories.get_time_from_now(5),
        training_release_at=factories.get_time_from_now(-1),
    )
    assert "Uploads open on" in get_rejection_message(site)
    factories.make_topic(site.track, "t1", split="training")
    assert submit_and_validate(site, "t1 Q0 a 1 1 t\n").state == "accepted"
    update_instance(site.task, only_topics=["1"])
    assert "Uploads open on" in get_rejection_message(site)


def test_deadline_applies_to_arrival_time_not_validation_time(site):
    deadline = factories.get_time_from_now(-1)
    update_instance(site.task, deadline=deadline)
    assert not submit_and_validate(site, arrived=deadline).run.is_late
    assert "deadline passed" in get_rejection_message(
        site, arrived=deadline + timedelta(microseconds=1)
    )


def test_late_runs_of_open_benchmark_count_only_against_daily_quota(site):
    update_instance(
        site.task, deadline=factories.get_time_from_now(-1), stays_open=True, quota=0, daily_quota=1
    )
    assert submit_and_validate(site).run.is_late
    assert "daily quota" in get_rejection_message(site)


def test_extension_applies_to_one_team_and_is_audited(site):
    update_instance(site.task, deadline=factories.get_time_from_now(-1))
    set_deadline_extension(
        site.task, site.team, factories.get_time_from_now(1), actor=site.organizer
    )
    assert not submit_and_validate(site).run.is_late
    assert "deadline passed" in get_rejection_message(
        site, team=factories.make_team(site.campaign), actor=None
    )
    set_deadline_extension(site.task, site.team, None, actor=site.organizer)
    assert "deadline passed" in get_rejection_message(site)
    events = AuditEvent.objects.filter(action__startswith="extension", actor=site.organizer)
    assert [event.action for event in events] == ["extension.revoked", "extension.granted"]


def test_extension_never_shortens_deadline(site):
    with pytest.raises(ValidationError, match="no deadline"):
        set_deadline_extension(site.task, site.team, factories.get_time_from_now(1), actor=None)
    update_instance(site.task, deadline=factories.get_time_from_now(-3))
    with pytest.raises(ValidationError, match="after the task"):
        set_deadline_extension(site.task, site.team, factories.get_time_from_now(-4), actor=None)
    set_deadline_extension(site.task, site.team, factories.get_time_from_now(-2), actor=None)
    update_instance(site.task, deadline=factories.get_time_from_now(1))
    assert submit_and_validate(site).state == "accepted"


def test_release_closes_task_regardless_of_deadline(site):
    run = submit_and_validate(site).run
    freeze_qrels(site)
    release_to_participants(site)
    update_instance(site.task, deadline=factories.get_time_from_now(5))
    assert "have been released" in get_rejection_message(site)
    with pytest.raises(ValidationError, match="no longer be changed"):
        withdraw_run(run, actor=site.member)
    update_instance(site.task, stays_open=True)
    assert submit_and_validate(site, arrived=factories.get_time_from_now(-2)).run.is_late
    assert "no longer be replaced" in get_rejection_message(site, replaces=run)
    assert submit_and_validate(site, details=BASELINE_DETAILS, actor=site.organizer).run.is_late
    assert not submit_and_validate(site, exempt=True, actor=None).run.is_late


def test_baseline_uses_no_quota_and_team_cannot_change_it(site):
    update_instance(site.task, quota=1, daily_quota=1)
    baseline = submit_and_validate(site, details=BASELINE_DETAILS, actor=site.organizer).run
    team_run = submit_and_validate(site).run
    assert "baseline" in get_rejection_message(site, replaces=baseline)
    assert "baseline" in get_rejection_message(
        site, replaces=team_run, details=BASELINE_DETAILS, actor=site.organizer
    )
    with pytest.raises(ValidationError, match="baseline"):
        withdraw_run(baseline, actor=site.member)
    update_instance(site.task, deadline=factories.get_time_from_now(-1))
    assert (
        submit_and_validate(site, replaces=baseline, actor=site.organizer).run.origin == "baseline"
    )
    assert "deadline passed" in get_rejection_message(site, actor=site.organizer)


def test_old_run_stays_active_until_replacement_is_accepted(site):
    old_run = submit_and_validate(site, details={"name": "first", "description": "BM25"}).run
    submit_and_validate(site, details={"name": "second"})
    assert submit_and_validate(site, INVALID_RUN, replaces=old_run).state == "rejected"
    pending_submission = upload_run(site, "1 Q0 z 1 1 t\n", replaces=old_run)
    assert "Another replacement" in get_rejection_message(site, replaces=old_run)
    old_run.refresh_from_db()
    assert old_run.state == "standing"
    run_pending_jobs()
    old_run.refresh_from_db()
    assert (old_run.state, get_active_run_names()) == ("replaced", ["first", "second"])
    assert (pending_submission.run.lines, pending_submission.run.description) == (1, "BM25")
    assert "withdrawn or replaced" in get_rejection_message(site, replaces=old_run)


def test_team_cannot_replace_run_of_another_team(site):
    other_team_run = submit_and_validate(
        site, team=factories.make_team(site.campaign), actor=None
    ).run
    assert "not one of the team's runs" in get_rejection_message(site, replaces=other_team_run)


def test_priorities_stay_consecutive_and_are_locked_at_deadline(site):
    a, b, c = (submit_and_validate(site, details={"name": name}).run for name in "abc")
    set_run_priority(c, 1, actor=site.member)
    assert get_active_run_names() == ["c", "a", "b"]
    withdraw_run(a, actor=site.member)
    b.refresh_from_db()
    assert b.priority == 2
    with pytest.raises(ValidationError, match="from 1 to 2"):
        set_run_priority(b, 3, actor=site.member)
    update_instance(site.task, deadline=factories.get_time_from_now(-1))
    with pytest.raises(ValidationError, match="deadline passed"):
        set_run_priority(b, 1, actor=site.member)
    withdraw_run(c, actor=site.organizer)
    assert get_active_run_names() == ["b"]
