"""Runs submitted after a scored topic is withdrawn: their scores, receipts and badges."""

import pytest

from campaign.deletion.plans import delete_object, plan_deletion
from campaign.jobs import run_pending_jobs
from campaign.models import Task, Track
from campaign.topics.workflow import move_topic, review_topic
from cranfield.diagnostics import Report
from runs.leaderboards.queries import get_leaderboard
from runs.models import Run, Submission
from tests.support import factories
from tests.support.leaderboards import (
    PERFECT_RUN,
    QRELS,
    add_run,
    import_and_freeze_qrels,
    release_tasks,
)

pytestmark = pytest.mark.django_db


@pytest.fixture
def task():
    track = factories.make_track(
        factories.make_campaign(is_public=True), grades=dict.fromkeys("012", "x")
    )
    task = factories.make_task(track, stays_open=True)
    task.team = add_run(task, "early", PERFECT_RUN)
    import_and_freeze_qrels(track, QRELS)
    return task


def reject_topic(topic):
    review_topic(topic, decision="rejected", actor=None)


def move_to_unreleased_split(topic):
    move_topic(topic, "training", actor=None)


def delete_topic(topic):
    delete_object(topic, topic.track.campaign, actor=None, confirmed=plan_deletion(topic).total)


def replace_with_proposal(topic):
    delete_topic(topic)
    factories.make_topic(topic.track, "2", "Secret", state="proposed")


def upload_run(task, rankings):
    """Return the upload's state and the text of its report."""
    add_run(Task.objects.get(), "late", rankings, task.team, exempt=False)
    submission = Submission.objects.first()
    return submission.state, "\n".join(Report.from_dict(submission.report).lines())


def get_rows(task):
    return {row.name: row for row in get_leaderboard(task, factories.make_member(task.team)).rows}


WITHDRAWALS = [reject_topic, move_to_unreleased_split, delete_topic, replace_with_proposal]


@pytest.mark.parametrize("withdraw", WITHDRAWALS)
def test_identical_run_gets_equal_score_after_withdrawal(task, withdraw):
    release_tasks(task)
    withdraw(task.track.topics.get(identifier="2"))
    state, report = upload_run(task, PERFECT_RUN)
    assert state == "accepted" and "topic 2 has been withdrawn" in report
    rows = get_rows(task)
    assert rows["late"].means["AP"] == rows["early"].means["AP"] == 1
    assert rows["late"].badges == ["Late"]


def test_receipt_names_missing_withdrawn_topic(task):
    release_tasks(task)
    reject_topic(task.track.topics.get(identifier="2"))
    assert "topic 2 is missing" in upload_run(task, {"1": "a"})[1]


@pytest.mark.parametrize("withdraw", WITHDRAWALS)
def test_topic_withdrawn_before_release_stays_unknown(task, withdraw):
    Track.objects.update(topics_release_at=None)
    withdraw(task.track.topics.get(identifier="2"))
    Track.objects.update(topics_release_at=factories.get_time_from_now(-1))
    state, report = upload_run(task, PERFECT_RUN)
    assert state == "rejected" and "topic 2 is not one of the topics" in report
    assert upload_run(task, {"1": "a"}) == ("accepted", "")


def test_reused_id_is_reported_on_receipt_and_row(task):
    release_tasks(task)
    delete_topic(task.track.topics.get(identifier="2"))
    factories.make_topic(task.track, "2", "Another question")
    assert "the id 2 now belongs to another topic" in upload_run(task, PERFECT_RUN)[1]
    rows = get_rows(task)
    assert (rows["late"].means["AP"], rows["early"].badges) == (1 / 2, [])
    visitor = factories.create_client(None)
    assert "Could not answer 1 topic" in visitor.get(task.get_absolute_url()).text
    body = visitor.get("/api/v1/campaigns/clef/tasks/mono/leaderboard/").json()
    assert [row["unanswerable_topics"] for row in body["rows"]] == [[], ["2"]]


def test_fusion_made_after_withdrawal_is_marked(task):
    add_run(task, "second", {"1": "a", "2": "d"})
    reject_topic(task.track.topics.get(identifier="2"))
    organizer = factories.make_user_with_role(task.campaign, "organizer")
    body = {
        "runs": list(Run.objects.values_list("pk", flat=True)),
        "name": "fused",
        "method": "rrf",
    }
    url = "/api/v1/campaigns/clef/tasks/mono/made-runs/fusions/"
    response = factories.create_client(organizer).post(url, body, format="json")
    assert response.status_code == 202, response.content
    run_pending_jobs()
    assert "omit the withdrawn topics 2" in str(task.campaign.jobs.values_list("result")[::1])
    rows = get_leaderboard(task, organizer).rows
    assert {row.name: list(row.unanswerable_topics) for row in rows} == {
        "early": [],
        "second": [],
        "fused": ["2"],
    }
