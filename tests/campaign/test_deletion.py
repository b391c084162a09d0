"""Deletion lists every affected row and leaves tasks and releases consistent."""

import sqlite3
from collections import Counter

import pytest
from django.apps import apps
from django.core.exceptions import ValidationError
from django.db import connection, transaction
from django.urls import reverse
from django.utils import timezone

from campaign.deletion import categories
from campaign.deletion.cascades import find_cascaded_rows
from campaign.deletion.plans import delete_object, plan_deletion
from campaign.models import Campaign, Invitation, Task, Team, Topic, TopicText, Track
from campaign.teams.invitations import create_invitation
from poolhouse.campaign_file.loader import load_campaign_file
from poolhouse.exports.jobs import export_to_directory
from runs.models import Entry, Release, StoredIndex
from tests.access.fixtures import build_released_fixture
from tests.access.test_every_url import RULE_MODULES
from tests.support import factories
from tests.support.form_posts import submit_form
from tests.support.judgments import GRADE_SCALE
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

API = "/api/v1/campaigns/clef/"
STOCK_SQLITE_VARIABLE_LIMIT = 32_766


@pytest.fixture
def task():
    track = factories.make_track(
        factories.make_campaign(is_public=True), topics="123", grades=GRADE_SCALE
    )
    return factories.make_task(track)


@pytest.fixture
def client(task):
    return factories.create_client(factories.make_user(is_admin=True))


def get_topic_url(identifier):
    return f"{API}tracks/adhoc/topics/{Topic.objects.get(identifier=identifier).pk}/"


def count_rows_by_model():
    models = apps.get_models(include_auto_created=True)
    # A signal receiver deletes search indexes, which are rebuilt on demand.
    return Counter(
        {model: model._base_manager.count() for model in models if model is not StoredIndex}
    )


def test_deleting_a_team_names_its_members_invitations_and_extensions(task, client):
    team = factories.make_team(task.campaign)
    ada = factories.make_member(team, factories.make_user("ada"))
    factories.make_user_with_role(task.campaign, "coordinator", ada, track=task.track)
    create_invitation(
        Invitation(campaign=task.campaign, kind="member", team=team, email="b@x.org"), actor=None
    )
    Entry.objects.create(task=task, team=team, extended_to=factories.get_time_from_now(1))

    page = client.get(reverse("team-delete", args=["clef", team.pk]))
    api_response = client.delete(f"{API}teams/{team.pk}/")

    for response in (page, api_response):
        for expected in ("team members", "b@x.org", "deadline extensions", "ada coordinates"):
            assert expected in response.text.lower()
    assert "total, 3" in api_response.text and Team.objects.exists()
    assert client.delete(f"{API}teams/{team.pk}/?confirm=3").status_code == 204


def test_deleting_a_track_without_topics_names_its_tasks_and_coordinators(task, client):
    Topic.objects.all().delete()
    factories.make_user_with_role(
        task.campaign, "coordinator", factories.make_user("kim"), track=task.track
    )
    api_response = client.delete(f"{API}tracks/adhoc/")
    assert "tasks: 1 (mono), coordinators: 1 (kim)" in api_response.text

    page = client.get(reverse("track-delete", args=task.track.url_args))
    factories.make_task(task.track, "added-meanwhile")
    page = submit_form(client, page)
    assert "has changed" in page.text and "added-meanwhile" in page.text
    assert submit_form(client, page).status_code == 302 and not Track.objects.exists()


def test_find_cascaded_rows_matches_django_delete():
    site = build_released_fixture(RULE_MODULES.values())
    Release.objects.update(retracted_at=timezone.now())
    roots = [site.campaign, site.track, site.task, site.topic, site.pending_team]
    counts_before = count_rows_by_model()
    for root in [*roots, site.open_collection, site.open_collection.batches.get()]:
        rows = type(root).objects.filter(pk=root.pk)
        cascade_counts = Counter(
            {model: queryset.count() for model, queryset in find_cascaded_rows(rows).items()}
        )
        with transaction.atomic():
            rows.delete()
            assert cascade_counts == counts_before - count_rows_by_model()
            transaction.set_rollback(True)


def test_every_model_in_a_cascade_has_a_label_or_is_declared_bookkeeping():
    models = find_cascaded_rows(Campaign.objects.all()).keys()
    undeclared = models - categories.collect_declared_categories().keys()
    assert undeclared == {Campaign}, "Add the model to its app's deletion categories"


def test_an_undeclared_model_is_listed_under_its_own_name(task, monkeypatch):
    monkeypatch.setattr(categories, "collect_declared_categories", dict)
    assert "topic texts: 3" in plan_deletion(task.track).format_confirmation_request()


def test_task_stays_editable_and_restricted_after_listed_topic_is_deleted(task, client):
    Task.objects.update(only_topics=["1", "2"])
    url = get_topic_url("1")
    assert "The task “mono” loses these topics: 1." in client.delete(url).text
    assert client.delete(f"{url}?confirm=1").status_code == 204

    assert client.patch(f"{API}tasks/mono/", {"title": "New"}, "json").status_code == 200
    page = client.get(reverse("task-settings", args=task.url_args))
    assert submit_form(client, page, depth=10).status_code == 302
    assert "no topic 9" in client.patch(f"{API}tasks/mono/", {"only_topics": ["9"]}, "json").text
    assert "no topic left" in client.delete(f"{get_topic_url('2')}?confirm=1").text
    assert [topic.identifier for topic in Task.objects.get().get_topics()] == ["2"]


@pytest.mark.parametrize("path", ["", "tracks/adhoc/", "tasks/mono/"])
def test_a_release_blocks_deletion_and_then_reserves_its_url(task, client, path):
    team = add_run(task, "good", PERFECT_RUN)
    import_and_freeze_qrels(task.track, QRELS)
    release_url = release_tasks(task).get_absolute_url()
    client.patch(f"{API}tasks/mono/", {"slug": "renamed"}, "json")
    root = {"": task.campaign, "tracks/adhoc/": task.track, "tasks/mono/": Task.objects.get()}[path]

    assert "first retract: mono, release 1" in client.delete(f"{API}{path}").text
    with pytest.raises(ValidationError, match="Released results"):
        plan_deletion(team)
    assert factories.create_client(None).get(release_url, follow=True).status_code == 200

    Release.objects.update(retracted_at=timezone.now())
    delete_object(root, task.campaign, actor=None, confirmed=plan_deletion(root).total)
    assert factories.create_client(None).get(release_url).status_code == 404
    if not path:
        assert "reserved" in client.post("/api/v1/campaigns/", {"slug": "clef", "title": "T"}).text
        return
    factories.make_task(factories.make_track(task.campaign, "other"), "next")
    for slug in ("mono", "renamed"):
        assert "reserved" in client.patch(f"{API}tasks/next/", {"slug": slug}, "json").text


def test_deleting_an_unreleased_task_frees_its_slugs(task, client):
    client.patch(f"{API}tasks/mono/", {"slug": "renamed"}, "json")
    assert client.delete(f"{API}tasks/renamed/").status_code == 204
    factories.make_task(task.track, "next")
    assert client.patch(f"{API}tasks/next/", {"slug": "mono"}, "json").status_code == 200


def test_deleting_topic_changes_no_score(task, client):
    add_run(task, "poor", POOR_RUN)
    import_and_freeze_qrels(task.track, QRELS)
    release_tasks(task)
    url = get_topic_url("2")
    assert "judgments: 1" in client.delete(url).text
    assert client.delete(f"{url}?confirm=1").status_code == 204
    for reader in (client, factories.create_client(None)):
        rows = reader.get(f"{API}tasks/mono/leaderboard/").json()["rows"]
        assert rows[0]["scores"]["AP"] == pytest.approx(POOR_RUN_AP)


def test_a_task_is_exported_and_loaded_after_a_listed_topic_is_deleted(task, client, tmp_path):
    Task.objects.update(only_topics=["1", "2"])
    assert client.delete(f"{get_topic_url('1')}?confirm=1").status_code == 204
    export_to_directory(task.campaign, tmp_path / "export")
    Campaign.objects.update(slug="exported")
    loaded_task = load_campaign_file(tmp_path / "export" / "campaign.toml").tasks.get()
    assert [topic.identifier for topic in loaded_task.get_topics()] == ["2"]


@pytest.fixture
def stock_variable_limit():
    if connection.vendor != "sqlite":
        yield
        return
    connection.ensure_connection()
    category, database = sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, connection.connection
    previous_limit = database.setlimit(category, STOCK_SQLITE_VARIABLE_LIMIT)
    yield
    database.setlimit(category, previous_limit)


def test_33000_topics_are_deleted_in_one_request(task, client, stock_variable_limit):
    identifiers = [f"t{index}" for index in range(33_000)]
    Topic.objects.bulk_create(
        Topic(track=task.track, identifier=identifier, split="training")
        for identifier in identifiers
    )
    TopicText.objects.create(topic=Topic.objects.last(), language="de", title="Otter")
    Task.objects.update(only_topics=["1", *identifiers])
    url = f"{API}tracks/adhoc/topics/delete/?split=training"
    assert "translations: 1" in client.post(url).text
    assert client.post(url, {"confirm": 33_000}).status_code == 204
    assert Task.objects.get().get_topics().count() == 1
