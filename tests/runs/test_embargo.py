"""Scores are withheld from teams while an open or unreleased task shares their judgments."""

import pytest
from django.core.exceptions import ValidationError
from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from campaign.documents.imports import import_documents
from campaign.jobs import run_pending_jobs
from campaign.models import Task
from runs.leaderboards.queries import get_leaderboard_or_none, wait_for_leaderboard
from runs.models import Release, Run
from runs.releases.publish import retract_release
from runs.submissions.deadlines import set_deadline_extension
from runs.views import page_cache
from tests.support import factories
from tests.support.leaderboards import (
    POOR_RUN,
    QRELS,
    add_run,
    import_and_freeze_qrels,
    release_tasks,
)

pytestmark = pytest.mark.django_db

PAGE_URL, API_URL = "/c/clef/tasks/mono/", "/api/v1/campaigns/clef/tasks/mono/"
# The AP of POOR_RUN is 7/24.
POOR_RUN_SCORE = "0.2917"


@pytest.fixture
def task():
    grades = {"0": "a", "1": "b", "2": "c"}
    task = factories.make_task(
        factories.make_track(factories.make_campaign(is_public=True), grades=grades)
    )
    task.team = add_run(task, "poor", POOR_RUN)
    task.member = factories.make_member(task.team)
    import_and_freeze_qrels(task.track, QRELS)
    return task


def test_benchmark_release_is_rejected_while_sibling_task_is_open(task):
    Task.objects.update(stays_open=True)
    factories.make_task(task.track, "bili", deadline=factories.get_time_from_now(1))
    with pytest.raises(ValidationError, match="“bili” shares the judgments.*Release “bili” too"):
        release_tasks(task)
    assert not Release.objects.exists() and Task.objects.get(slug="mono").deadline is None


def test_new_sibling_task_withholds_all_release_views_until_released(task, monkeypatch):
    monkeypatch.setattr(page_cache, "CACHE_TIMEOUT_SECONDS", 600)
    release_tasks(task, with_qrels=True)
    run = Run.objects.get()
    suffixes = ["", "table.csv", "qrels.txt", "plots/", "boxes-by-run.svg", f"reports/r{run.pk}/"]
    urls = [base + suffix for base in (PAGE_URL, PAGE_URL + "releases/1/") for suffix in suffixes]
    suffixes = ["leaderboard/", "leaderboard/?release=1", "qrels/", f"reports/r{run.pk}/"]
    urls += [API_URL + suffix for suffix in suffixes]
    member, visitor = factories.create_client(task.member), factories.create_client(None)
    assert POOR_RUN_SCORE in visitor.get(PAGE_URL).text

    sibling = factories.make_task(task.track, "bili")
    for client, url in [(member, run.get_absolute_url()), (visitor, PAGE_URL)] + [
        (member, url) for url in urls
    ]:
        text = client.get(url).text
        assert "“bili” shares the judgments" in text and POOR_RUN_SCORE not in text, url
    assert visitor.get(PAGE_URL + "releases/1/").status_code == 200
    assert visitor.get(API_URL + "leaderboard/").json()["code"] == "withheld"
    organizer = factories.create_client(factories.make_user_with_role(task.campaign, "organizer"))
    text = organizer.get(PAGE_URL).text
    assert POOR_RUN_SCORE in text and "Withheld from teams and the public" in text
    assert "cannot see the released scores of “mono”" in organizer.get("/c/clef/tasks/bili/").text
    assert "Under embargo" in organizer.get("/c/clef/tracks/adhoc/releases/").text

    run_pending_jobs()
    release_tasks(sibling)
    assert POOR_RUN_SCORE in visitor.get(PAGE_URL).text
    assert [url for url in urls if member.get(url).status_code != 200] == []


@pytest.mark.parametrize("change", ["deadline", "extension", "stays_open", "topics", "collection"])
def test_sibling_change_after_release_withholds_late_scores(task, change):
    Task.objects.update(only_topics=["1"])
    task.refresh_from_db()
    wait_for_leaderboard(task, "test")
    other_collection = factories.make_collection(task.campaign, "other", size=1)
    initial_fields = {
        "topics": {"only_topics": ["2"], "collections": task.collections.all()},
        "collection": {"collections": [other_collection]},
    }.get(
        change, {"deadline": factories.get_time_from_now(-1), "collections": task.collections.all()}
    )
    sibling = factories.make_task(task.track, "bili", **initial_fields)
    wait_for_leaderboard(task, "test")
    release_tasks(task)
    Task.objects.filter(pk=task.pk).update(stays_open=True)
    task.refresh_from_db()
    add_run(task, "late", POOR_RUN, task.team, exempt=False)
    assert len(get_leaderboard_or_none(task, task.member).rows) == 2

    siblings = Task.objects.filter(pk=sibling.pk)
    {
        "deadline": lambda: siblings.update(deadline=factories.get_time_from_now(1)),
        "extension": lambda: set_deadline_extension(
            sibling, task.team, factories.get_time_from_now(1), withhold_results=True, actor=None
        ),
        "stays_open": lambda: siblings.update(stays_open=True),
        "topics": lambda: siblings.update(only_topics=[]),
        "collection": lambda: sibling.collections.add(*task.collections.all()),
    }[change]()
    assert get_leaderboard_or_none(task, task.member) is None


@pytest.mark.parametrize(("document", "is_withheld"), [("a", True), ("unjudged", False)])
def test_new_collection_shares_only_judgments_of_its_documents(task, document, is_withheld):
    release_tasks(task)
    collection = factories.make_collection(task.campaign, "german", "de")
    import_documents(
        collection, factories.make_uploaded_file("de.tsv", f"{document}\tein Wort\n"), actor=None
    )
    run_pending_jobs()
    factories.make_task(task.track, "mono-de", [collection])
    assert (get_leaderboard_or_none(task, task.member) is None) == is_withheld


def test_judged_test_topic_moved_to_training_has_no_live_score(task):
    task.live_training_scores = True
    task.track.topics.filter(identifier="1").update(split="training")
    import_and_freeze_qrels(task.track, "1 0 a 1\n", "training")
    assert get_leaderboard_or_none(task, task.member, "training") is None
    import_and_freeze_qrels(task.track, "2 0 d 1\n")
    assert get_leaderboard_or_none(task, task.member, "training").rows[0].means["AP"] == 1 / 2


def test_released_training_topic_moved_to_test_is_withheld(task):
    topic = factories.make_topic(task.track, "T1", split="training")
    import_and_freeze_qrels(task.track, "T1 0 x 1\n", "training")
    release_tasks(task, split="training", with_qrels=True)
    client, url = factories.create_client(task.member), PAGE_URL + "releases/1/qrels.txt"
    assert client.get(url).text == "T1 0 x 1\n"
    topic.split = "test"
    topic.save()
    assert client.get(url).status_code == 404


ACTIONS = st.tuples(st.sampled_from(["retract", "release"]), st.integers(0, 2))


def test_scores_are_visible_exactly_when_all_overlapping_tasks_are_released(task):
    other_tasks = [
        factories.make_task(task.track, f"t{topic}", only_topics=[topic]) for topic in "12"
    ]
    for other_task in other_tasks:
        add_run(other_task, "run", {other_task.only_topics[0]: "a d"}, task.team)
    tasks, overlapping = [task, *other_tasks], [{0, 1, 2}, {0, 1}, {0, 2}]
    release_tasks(*tasks)

    @settings(max_examples=10)
    @given(st.lists(ACTIONS, min_size=3, max_size=5))
    @transaction.atomic
    def check_actions(actions):
        released = {0, 1, 2}
        for action, index in actions:
            if action == "retract":
                for release in Release.objects.active().filter(task=tasks[index]):
                    retract_release(release, actor=None)
                released.discard(index)
            elif overlapping[index] <= released | {index}:
                release_tasks(tasks[index])
                released.add(index)
            else:
                with pytest.raises(ValidationError, match="the judgments"):
                    release_tasks(tasks[index])
            visible = [
                get_leaderboard_or_none(checked_task, task.member) is not None
                for checked_task in tasks
            ]
            assert visible == [indexes <= released for indexes in overlapping]
        transaction.set_rollback(True)

    check_actions()


def test_task_that_would_withhold_a_release_needs_confirmation(task):
    release_tasks(task)
    organizer = factories.create_client(factories.make_user_with_role(task.campaign, "organizer"))
    fields = {"title": "Rerun", "slug": "rerun", "depth": 10, "relevance_level": 1}
    form = fields | {"topic_languages": "en", "measures": "AP"}
    form["collections"] = task.collections.get().pk
    body = fields | {"track": "adhoc", "topic_languages": ["en"], "collections": ["news"]}
    page_url, api_url = "/c/clef/tracks/adhoc/new-task/", "/api/v1/campaigns/clef/tasks/"
    assert "withhold_results" not in organizer.get(page_url).text

    assert 'name="withhold_results"' in organizer.post(page_url, form).text
    assert "“mono”" in organizer.post(api_url, body, format="json").json()["withhold_results"][0]
    assert (
        Task.objects.count() == 1
        and POOR_RUN_SCORE in factories.create_client(None).get(PAGE_URL).text
    )

    assert organizer.post(page_url, form | {"withhold_results": "on"}).status_code == 302
    assert organizer.patch(f"{api_url}rerun/", {"title": "Later"}).status_code == 200
    body |= {"slug": "another", "withhold_results": True}
    assert organizer.post(api_url, body, format="json").status_code == 201
