"""The embargo across tracks, splits and extensions, and what a retraction hides or reopens."""

import pytest
from django.core.exceptions import ValidationError
from django.urls import reverse

from campaign.deletion.plans import plan_deletion
from campaign.models import Task
from campaign.topics.workflow import move_topic
from runs.leaderboards.queries import (
    get_full_release_leaderboard,
    get_leaderboard_or_none,
    wait_for_leaderboard,
)
from runs.models import Entry, Release
from runs.releases.plans import Visibility, plan_releases
from runs.releases.publish import describe_retraction, retract_release
from tests.support import factories
from tests.support.leaderboards import (
    POOR_RUN,
    QRELS,
    add_run,
    import_and_freeze_qrels,
    release_tasks,
)
from tests.support.qa import judge_and_freeze, make_qa_fixture

pytestmark = pytest.mark.django_db

GRADES = dict.fromkeys("012", "x")


@pytest.fixture
def task():
    task = factories.make_task(
        factories.make_track(factories.make_campaign(is_public=True), grades=GRADES)
    )
    task.team = add_run(task, "poor", POOR_RUN)
    task.member = factories.make_member(task.team)
    import_and_freeze_qrels(task.track, QRELS)
    return task


def make_second_track(task, topic, title, qrels):
    track = factories.make_track(task.campaign, "second", topics=(), grades=GRADES)
    factories.make_topic(track, topic, title)
    other_task = factories.make_task(track, "round-two")
    if qrels:
        import_and_freeze_qrels(track, qrels)
    return other_task


@pytest.mark.parametrize(
    ("topic", "title", "qrels", "is_withheld"),
    [
        ("1", "Topic 1", "", True),
        ("901", "topic  1", "", True),
        ("1", "Reworded", "1 0 a 1\n", True),
        ("1", "Unrelated", "1 0 a 0\n1 0 z 1\n", False),
    ],
)
def test_open_task_of_another_track_withholds_equal_topics(task, topic, title, qrels, is_withheld):
    make_second_track(task, topic, title, qrels)
    (plan,) = plan_releases(task.track.qrels_versions.get(), [task], Visibility("public"))
    assert ("“round-two” shares the judgments" in " ".join(plan.warnings)) == is_withheld
    release_tasks(task)
    assert (get_leaderboard_or_none(task, task.member) is None) == is_withheld


def test_tracks_that_share_judgments_can_be_released_in_turn(task):
    other_task = make_second_track(task, "1", "Topic 1", "1 0 a 1\n")
    add_run(other_task, "run", POOR_RUN, task.team)
    release_tasks(task)
    release_tasks(other_task)
    assert get_leaderboard_or_none(task, task.member).rows
    assert get_leaderboard_or_none(other_task, task.member).rows


@pytest.mark.parametrize(("language", "is_withheld"), [("en", True), ("de", False)])
def test_qa_tasks_with_one_target_language_share_nil_verdicts(language, is_withheld):
    campaign = factories.make_campaign()
    team = factories.make_team(campaign)
    qa = make_qa_fixture(campaign, team, factories.make_user_with_role(campaign, "assessor"))
    judge_and_freeze(qa)
    release_tasks(qa.task)
    # The collection contains none of the judged documents.
    factories.make_task(
        qa.track, "other", [factories.make_collection(campaign, "other", language, size=1)]
    )
    assert (get_leaderboard_or_none(qa.task, factories.make_member(team)) is None) == is_withheld


@pytest.mark.parametrize("with_qrels", [False, True])
def test_training_results_do_not_reveal_topic_that_a_release_scores(task, with_qrels):
    Task.objects.update(stays_open=True, live_training_scores=True)
    release_tasks(task, with_qrels=with_qrels)
    move_topic(task.track.topics.get(identifier="1"), "training", actor=None)
    import_and_freeze_qrels(task.track, "1 0 a 1\n", "training")
    import_and_freeze_qrels(task.track, "2 0 d 1\n")
    assert (get_leaderboard_or_none(task, task.member, "training") is not None) == with_qrels
    if not with_qrels:
        with pytest.raises(ValidationError, match="still scored as test topics in “mono”"):
            release_tasks(task, split="training", with_qrels=True)
    release_tasks(task)
    assert get_leaderboard_or_none(task, task.member, "training").rows


def test_extension_that_withholds_results_needs_confirmation(task):
    factories.make_task(task.track, "bili", deadline=factories.get_time_from_now(-1))
    release_tasks(task)
    organizer = factories.create_client(factories.make_user_with_role(task.campaign, "organizer"))
    api_url, page_url = (
        "/api/v1/campaigns/clef/tasks/bili/extensions/",
        reverse("extensions", args=["clef", "bili"]),
    )
    body = {"team": task.team.name, "extended_to": "2090-01-01T00:00:00Z"}
    form = {"team": task.team.pk, "extended_to_0": "2090-01-01T00:00", "extended_to_1": "UTC"}
    assert "“mono”" in organizer.post(api_url, body, format="json").json()["withhold_results"][0]
    assert "withhold_results" not in organizer.get(page_url).text
    assert 'name="withhold_results"' in organizer.post(page_url, form).text
    assert not Entry.objects.exclude(extended_to=None)
    assert "Results out" in organizer.get("/c/clef/").text

    assert organizer.post(page_url, form | {"withhold_results": "on"}).status_code == 302
    assert get_leaderboard_or_none(task, task.member) is None
    overview = organizer.get("/c/clef/").text
    assert "Withheld" in overview and "Results out" not in overview


@pytest.mark.parametrize("is_anonymous", [True, False])
def test_retraction_hides_monolingual_reference(task, is_anonymous):
    bilingual = factories.make_task(task.track, "bili", topic_languages=["de"])
    # The same run name and team as in the monolingual task.
    add_run(bilingual, "poor", POOR_RUN, task.team, {"topic_language": "de"})
    wait_for_leaderboard(bilingual, "test")
    release_tasks(task, bilingual, audience="participants")
    source_release = release_tasks(task, bilingual, is_anonymous=is_anonymous)
    release = Release.objects.filter(task=bilingual).first()
    assert get_full_release_leaderboard(release).reference.task == "mono"
    retract_release(source_release, actor=None)
    assert get_full_release_leaderboard(release).reference is None


@pytest.mark.parametrize(("hours", "reopens"), [(5, True), (-5, False)])
def test_retraction_says_whether_uploads_reopen(task, hours, reopens):
    release_tasks(task)
    Task.objects.update(deadline=factories.get_time_from_now(hours))
    text = " ".join(describe_retraction(Release.objects.get()))
    assert ("will accept runs again until" in text) == reopens


def test_review_shows_a_shared_warning_once(task):
    other_task = factories.make_task(task.track, "bili")
    wait_for_leaderboard(other_task, "test")
    release_tasks(task, other_task)
    organizer = factories.create_client(factories.make_user_with_role(task.campaign, "organizer"))
    form = {"tasks": [task.pk, other_task.pk], "split": "test", "audience": "participants"}
    text = organizer.post("/c/clef/tracks/adhoc/releases/", form).text
    assert text.count("The public stays on release 1") == 1


def test_new_task_says_that_it_has_no_runs(task):
    other_task = factories.make_task(task.track, "bili")
    organizer = factories.create_client(factories.make_user_with_role(task.campaign, "organizer"))
    text = organizer.get(other_task.get_absolute_url()).text
    assert "This task has no runs" in text and "being scored" not in text


def test_deletion_refusal_names_the_object_and_its_releases(task):
    release_tasks(task)
    for instance in (task.team, task.track):
        with pytest.raises(ValidationError, match=f"“{instance}”.*mono, release 1"):
            plan_deletion(instance)
