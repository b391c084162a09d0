"""Scoring, leaderboards and releases. Expected values are computed by hand."""

import pytest
from django.core.exceptions import ValidationError
from django.db import connection
from django.test.utils import CaptureQueriesContext

from campaign.deletion.plans import delete_object
from campaign.documents.imports import import_documents
from campaign.jobs import run_pending_jobs
from campaign.models import Job, Task
from runs.leaderboards.queries import get_leaderboard_or_none, get_live_leaderboard
from runs.models import Entry, Score
from runs.scores import jobs
from tests.support import factories
from tests.support.leaderboards import (
    PERFECT_RUN,
    POOR_RUN,
    POOR_RUN_AP,
    QRELS,
    add_run,
    import_and_freeze_qrels,
    release_tasks,
)

pytestmark = pytest.mark.django_db


def get_ranked_scores(leaderboard, measure="AP"):
    return [(row.rank, row.run.name, pytest.approx(row.means[measure])) for row in leaderboard.rows]


def compute_live_scores(task, measure="AP"):
    task = Task.objects.get(pk=task.pk)
    get_live_leaderboard(task, "test")
    run_pending_jobs()
    return get_ranked_scores(get_live_leaderboard(task, "test"), measure)


@pytest.fixture
def task():
    track = factories.make_track(
        factories.make_campaign(is_public=True), grades={"0": "a", "1": "b", "2": "c"}
    )
    task = factories.make_task(track)
    task.good_team, task.poor_team = (
        add_run(task, "good", PERFECT_RUN),
        add_run(task, "poor", POOR_RUN),
    )
    import_and_freeze_qrels(track, QRELS)
    return task


def test_freezing_scores_existing_and_later_runs(task):
    assert Score.objects.count() == 2
    add_run(task, "also", PERFECT_RUN)
    assert get_ranked_scores(get_live_leaderboard(task, "test")) == [
        (1, "also", 1),
        (1, "good", 1),
        (3, "poor", POOR_RUN_AP),
    ]


def test_changed_setting_invalidates_scores(task):
    Task.objects.update(relevance_level=2)
    task.refresh_from_db()
    leaderboard = get_live_leaderboard(task, "test")
    assert not leaderboard.is_complete and not leaderboard.rows
    # Only b is relevant now, and topic 2 counts as 0.
    assert compute_live_scores(task) == [(1, "good", 1 / 2), (2, "poor", 1 / 6)]
    Task.objects.update(drop_topics_without_relevant=True)
    assert compute_live_scores(task) == [(1, "good", 1), (2, "poor", 1 / 3)]


def test_task_is_scored_on_its_own_topics(task):
    Task.objects.update(only_topics=["1"])
    assert compute_live_scores(task) == [(1, "good", 1), (2, "poor", 7 / 12)]


def test_task_is_scored_on_its_own_collections():
    track = factories.make_track(factories.make_campaign())
    english, german = (
        factories.make_collection(track.campaign),
        factories.make_collection(track.campaign, "de", "de"),
    )
    import_documents(
        english, factories.make_uploaded_file("en.tsv", "e1\tone\ne2\ttwo\n"), actor=None
    )
    import_documents(german, factories.make_uploaded_file("de.tsv", "d1\teins\n"), actor=None)
    run_pending_jobs()
    mono, multi = factories.make_task(track, "mono", [english]), factories.make_task(track, "multi")
    add_run(mono, "mono", {"1": "e1 e2"})
    add_run(multi, "multi", {"1": "e1 d1 e2"})
    import_and_freeze_qrels(track, "1 0 e1 1\n1 0 d1 1\n2 0 d1 1\n")
    assert compute_live_scores(mono) == [(1, "mono", 1)]
    assert compute_live_scores(multi) == [(1, "multi", 1 / 2)]
    # Topic 1: English spans ranks 1 to 3 and German rank 2, with one relevant document each.
    assert compute_live_scores(multi, "P_LD@10") == [(1, "multi", (1 / 3 + 1) / 10 / 2)]


def test_judgments_outside_track_collections_are_ignored():
    track = factories.make_track(factories.make_campaign())
    english = factories.make_collection(track.campaign)
    import_documents(english, factories.make_uploaded_file("en.tsv", "e1\tone\n"), actor=None)
    run_pending_jobs()
    mono = factories.make_task(track)
    add_run(mono, "mono", {"1": "e1"})
    import_and_freeze_qrels(track, "1 0 e1 1\n1 0 d1 1\n2 0 d1 1\n")
    assert compute_live_scores(mono) == [(1, "mono", 1)]


def test_scoring_is_split_into_jobs_and_not_enqueued_twice(task, monkeypatch):
    monkeypatch.setattr(jobs, "RUNS_PER_JOB", 1)
    Task.objects.update(measures=["RR"])
    task.refresh_from_db()
    for _ in range(3):
        get_live_leaderboard(task, "test")
    assert Job.objects.unfinished().count() == 2
    assert compute_live_scores(task, "RR") == [(1, "good", 1), (2, "poor", 1 / 4)]


def test_release_is_immutable(task):
    first_release = release_tasks(task)
    add_run(task, "later", PERFECT_RUN)
    import_and_freeze_qrels(task.track, "1 0 c 1\n")
    visitor = factories.create_client(None)
    url = "/api/v1/campaigns/clef/tasks/mono/leaderboard/"
    before = visitor.get(url).json()
    assert [(row["run"], row["scores"]["AP"]) for row in before["rows"]] == [
        ("good", 1),
        ("poor", pytest.approx(POOR_RUN_AP)),
    ]
    release_tasks(task)
    assert visitor.get(url).json()["rows"][0]["run"] == "poor"
    assert visitor.get(url, {"release": first_release.number}).json() == before
    with pytest.raises(ValidationError, match="Released results"):
        delete_object(task.good_team, task.campaign, actor=None, confirmed=1)


def test_audience_controls_visibility(task):
    member, outsider = factories.make_member(task.poor_team), factories.make_user()
    assert get_leaderboard_or_none(task, member) is None
    release_tasks(task, audience="team")
    assert get_ranked_scores(get_leaderboard_or_none(task, member)) == [(None, "poor", POOR_RUN_AP)]
    assert (
        "good"
        not in factories.create_client(member).get("/c/clef/tasks/mono/recall-precision.svg").text
    )
    release_tasks(task, audience="participants")
    assert len(get_leaderboard_or_none(task, member).rows) == 2
    assert get_leaderboard_or_none(task, outsider) is None
    assert factories.create_client(member).get("/c/clef/tasks/mono/qrels.txt").status_code == 404


def test_release_is_rejected_until_every_extension_ends(task):
    Task.objects.update(deadline=factories.get_time_from_now(-1))
    Entry.objects.update_or_create(
        task=task, team=task.poor_team, defaults={"extended_to": factories.get_time_from_now(1)}
    )
    with pytest.raises(ValidationError, match="takes runs until"):
        release_tasks(task)


def test_unscored_run_blocks_release(task):
    Score.objects.filter(run__name="poor").delete()
    with pytest.raises(ValidationError, match="not fully scored"):
        release_tasks(task)
    task.refresh_from_db()
    assert task.deadline is None


@pytest.mark.parametrize("deadline", [None, 1, -1])
def test_release_is_rejected_while_embargoed_task_shares_judgments(task, deadline):
    other_task = factories.make_task(
        task.track, "bili", deadline=deadline and factories.get_time_from_now(deadline)
    )
    add_run(other_task, "other-run", POOR_RUN)
    for with_qrels in (True, False):
        with pytest.raises(ValidationError, match="bili.*shares"):
            release_tasks(task, with_qrels=with_qrels)


def test_qrels_are_released_if_open_task_has_disjoint_topics(task):
    Task.objects.update(only_topics=["1"])
    compute_live_scores(task)
    task.refresh_from_db()
    factories.make_task(task.track, "bili", only_topics=["2"])
    release_tasks(task, with_qrels=True)
    qrels = factories.create_client(None).get("/c/clef/tasks/mono/qrels.txt").text
    assert sorted(qrels.splitlines()) == ["1 0 a 1", "1 0 b 2", "1 0 c 0"]


def test_training_scores_are_live_while_test_scores_stay_hidden(task):
    factories.make_topic(task.track, "T1", split="training")
    task.track.training_release_at = factories.get_time_from_now(-1)
    task.track.save()
    import_and_freeze_qrels(task.track, "T1 0 x 1\n", "training")
    member = factories.make_member(add_run(task, "both", POOR_RUN | {"T1": "y x"}))
    assert get_leaderboard_or_none(task, member, "training") is None
    task.live_training_scores = True
    assert get_ranked_scores(get_leaderboard_or_none(task, member, "training")) == [
        (1, "both", 1 / 2)
    ]
    assert get_leaderboard_or_none(task, member, "test") is None
    assert get_leaderboard_or_none(task, factories.make_user(), "training") is None


def test_open_benchmark_flags_late_runs_and_reports_judged_fraction(task):
    Task.objects.update(stays_open=True)
    release = release_tasks(task)
    import_and_freeze_qrels(task.track, "1 0 c 1\n")
    add_run(task, "newcomer", {"1": "a x y z", "2": "d"}, exempt=False)
    visitor = factories.create_client(None)
    row = visitor.get("/c/clef/tasks/mono/").context["leaderboard"].rows[1]
    assert (row.run.name, row.run.is_late, row.judged) == ("newcomer", True, 2 / 5)
    assert row.means["AP"] == 3 / 4
    assert "newcomer" not in visitor.get(release.get_absolute_url()).text


def test_run_name_is_escaped_in_table_and_plot(task):
    add_run(task, "_$x^$<b>", PERFECT_RUN)
    release_tasks(task)
    visitor = factories.create_client(None)
    assert "_$x^$&lt;b&gt;" in visitor.get("/c/clef/tasks/mono/").text
    assert "_$x^$&lt;b&gt;" in visitor.get("/c/clef/tasks/mono/recall-precision.svg").text


@pytest.mark.parametrize(
    "url",
    ["/", "/c/clef/", "/c/clef/tasks/mono/", "/api/v1/campaigns/clef/tasks/mono/leaderboard/"],
)
def test_query_count_is_independent_of_run_count(task, url):
    client = factories.create_client(factories.make_user_with_role(task.campaign, "organizer"))

    def count_queries():
        with CaptureQueriesContext(connection) as queries:
            assert client.get(url).status_code == 200
        return len(queries)

    expected_count = count_queries()
    for number in range(4):
        add_run(task, f"run{number}", POOR_RUN)
    assert count_queries() == expected_count
