"""The reason that an empty leaderboard reports, and termination of `wait_for_leaderboard`."""

from itertools import count

import pytest
from click.testing import CliRunner
from django.core.exceptions import ValidationError
from django.utils.html import escape

from campaign.models import Job, Task
from poolhouse.cli import export, results, site
from runs.leaderboards import queries
from runs.leaderboards.queries import get_live_leaderboard, wait_for_leaderboard
from tests.support import factories
from tests.support.leaderboards import POOR_RUN, add_run, import_and_freeze_qrels, release_tasks

pytestmark = pytest.mark.django_db


@pytest.fixture
def task(monkeypatch):
    """Return a task with no runs. Limit job waits to 20, so an infinite loop fails the test."""
    run_jobs, call_counter = queries.run_jobs_to_completion, count()

    def run_jobs_with_limit(jobs):
        assert next(call_counter) < 20
        return run_jobs(jobs)

    monkeypatch.setattr(queries, "run_jobs_to_completion", run_jobs_with_limit)
    monkeypatch.setattr(site, "open_site", lambda: None)
    return factories.make_task(factories.make_track(factories.make_campaign()))


def assert_empty_reason(task, expected, user=None):
    client = factories.create_client(
        user or factories.make_user_with_role(task.campaign, "organizer")
    )
    body = client.get("/api/v1/campaigns/clef/tasks/mono/leaderboard/").json()
    assert expected in body["empty_reason"] and body["rows"] == []
    assert escape(expected) in client.get(task.get_absolute_url()).text


def test_each_cause_of_empty_leaderboard_is_reported(task):
    client = factories.create_client(factories.make_user_with_role(task.campaign, "organizer"))
    body = client.get("/api/v1/campaigns/clef/tasks/mono/leaderboard/").json()
    assert "Freeze a version" in body["detail"]
    import_and_freeze_qrels(task.track, "2 0 d 1\n")
    assert_empty_reason(task, "This task has no runs")
    add_run(task, "poor", POOR_RUN)
    assert_empty_reason(task, "No run has results for any of the judged test topics")
    release_tasks(task, audience="team")
    assert_empty_reason(
        task, "no run of your team", factories.make_member(factories.make_team(task.campaign))
    )
    Task.objects.update(measures=["RR"])
    assert_empty_reason(task, "Scoring is in progress")
    Job.objects.unfinished().update(state="failed")
    assert_empty_reason(task, "failed or was cancelled")


def test_results_and_export_terminate_if_task_has_runs_but_no_judgments(task, tmp_path):
    add_run(task, "poor", POOR_RUN)
    Task.objects.update(only_topics=["1"])
    import_and_freeze_qrels(task.track, "2 0 d 1\n")
    expected = "Qrels version 1 has no judgments for this task's test topics"
    result = CliRunner().invoke(results.command, ["clef", "mono"])
    assert result.exit_code == 2 and expected in result.stderr
    result = CliRunner().invoke(export.command, ["clef", str(tmp_path)])
    assert result.exit_code == 0 and expected in result.stderr
    assert expected in (tmp_path / "README.md").read_text()
    assert (tmp_path / "runs/mono/poor.txt").exists()
    assert_empty_reason(task, expected)


@pytest.mark.parametrize("state", ["failed", "refused", "cancelled", "done"])
def test_wait_for_leaderboard_terminates_for_every_final_job_state(task, monkeypatch, state):
    add_run(task, "poor", POOR_RUN)
    import_and_freeze_qrels(task.track, "1 0 a 1\n")
    task.measures = ["RR"]
    get_live_leaderboard(task, "test")
    monkeypatch.setattr(
        "campaign.jobs.synchronous.run_pending_jobs",
        lambda jobs: jobs.update(state=state, error="Ended."),
    )
    with pytest.raises(ValidationError, match="Jobs page"):
        wait_for_leaderboard(task, "test")


def test_export_omits_task_with_no_accepted_topic(task, tmp_path):
    Task.objects.update(only_topics=["1"])
    task.track.topics.filter(identifier="1").update(state="rejected")
    result = CliRunner().invoke(export.command, ["clef", str(tmp_path)])
    assert "none of its topics is accepted" in result.stderr
    assert "mono" not in (tmp_path / "campaign.toml").read_text()
