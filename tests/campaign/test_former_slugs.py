"""A renamed campaign, track, task or collection keeps its URLs."""

from importlib import import_module

import pytest
from django.apps import apps
from django.db import transaction
from django.urls import reverse
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from campaign.models import Campaign, Task
from campaign.models.slugs import FormerSlug
from campaign.slugs import resolve_former_slugs
from runs.models import Submission
from tests.support import factories
from tests.support.judgments import GRADE_SCALE
from tests.support.leaderboards import (
    PERFECT_RUN,
    QRELS,
    add_run,
    import_and_freeze_qrels,
    release_tasks,
)

pytestmark = pytest.mark.django_db

API = "/api/v1/campaigns/"


@pytest.fixture
def task():
    return factories.make_task(
        factories.make_track(factories.make_campaign(is_public=True), grades=GRADE_SCALE)
    )


@pytest.fixture
def admin():
    return factories.create_client(factories.make_user(is_admin=True))


def patch_slug(client, path, slug):
    return client.patch(f"{API}{path}/", {"slug": slug}, "json")


def test_a_release_keeps_its_urls_through_renames_and_back(task, admin):
    add_run(task, "good", PERFECT_RUN)
    import_and_freeze_qrels(task.track, QRELS)
    page_url = release_tasks(task).get_absolute_url()
    api_url, visitor = f"{API}clef/tasks/mono/leaderboard/?release=1", factories.create_client(None)
    expected_rows = visitor.get(api_url).json()["rows"]
    assert visitor.get(page_url).status_code == 200

    for campaign_slug, task_slug in [("lab", "mono"), ("lab", "de"), ("x", "y"), ("clef", "mono")]:
        assert patch_slug(admin, "clef", campaign_slug).status_code == 200
        assert patch_slug(admin, "clef/tasks/mono", task_slug).status_code == 200
        page = visitor.get(page_url, follow=True)
        assert page.status_code == 200 and "good" in page.text
        assert page.request["PATH_INFO"].startswith(f"/c/{campaign_slug}/tasks/{task_slug}/")
        assert f'href="/c/{campaign_slug}/"' in page.text
        assert visitor.get(api_url).json()["rows"] == expected_rows
    assert visitor.get("/c/lab/tasks/y/").url == "/c/clef/tasks/mono/"


def test_former_slugs_resolve_for_tracks_collections_and_filters(task, admin):
    patch_slug(admin, "clef/tracks/adhoc", "robust")
    patch_slug(admin, "clef/collections/news", "wire")
    redirect = admin.get("/c/clef/tracks/adhoc/topics/?split=test")
    assert (redirect.status_code, redirect.url) == (302, "/c/clef/tracks/robust/topics/?split=test")
    assert admin.get(f"{API}clef/collections/news/").json()["slug"] == "wire"
    assert admin.get(f"{API}clef/tasks/?track=adhoc&collection=news").json()["count"] == 1
    patch_slug(admin, "clef/tasks/mono", "de")
    download = admin.get("/c/clef/tracks/adhoc/topics/download/?language=en&task=mono")
    assert "Topic 1" in download.text


def test_an_upload_to_a_former_url_is_stored_without_a_redirect(task, admin):
    team = factories.make_team(task.campaign)
    member = factories.create_client(factories.make_member(team))
    patch_slug(admin, "clef/tasks/mono", "de")
    patch_slug(admin, "clef", "lab")
    for url in (f"{API}clef/tasks/mono/submissions/", reverse("upload", args=["clef", "mono"])):
        body = {
            "file": factories.make_uploaded_file("run.txt", "1 Q0 a 1 1 tag\n"),
            "topic_language": "en",
        }
        form_values = {"construction": "automatic", "modality": "text", "team": team.pk}
        member.post(url, body if url.startswith(API) else body | form_values)
    assert Submission.objects.filter(task=task).count() == 2


def test_a_former_url_reveals_nothing_of_a_private_campaign(task, admin):
    Campaign.objects.update(is_public=False)
    patch_slug(admin, "clef", "hidden-name")
    for user in (None, factories.make_user()):
        client = factories.create_client(user)
        for url in ("/c/%s/", "/c/%s/people/", "/c/%s/tasks/mono/", API + "%s/tasks/"):
            former, unknown = client.get(url % "clef"), client.get(url % "none")
            assert former.status_code == unknown.status_code != 200
            assert "hidden-name" not in f"{former.headers}{former.text}"


def test_a_former_slug_is_not_given_to_another_object(task, admin):
    factories.make_task(task.track, "second")
    for path in ("clef/tasks/mono", "clef/tracks/adhoc", "clef/collections/news", "clef"):
        patch_slug(admin, path, "new")
    task_body = {"track": "new", "topic_languages": ["en"], "collections": ["new"]}
    for path, body in [
        ("", {"slug": "clef"}),
        ("new/tracks/", {"slug": "adhoc"}),
        ("new/collections/", {"slug": "news", "language": "en"}),
        ("new/tasks/", {"slug": "mono", **task_body}),
    ]:
        response = admin.post(API + path, {"title": "T", **body}, "json")
        assert "was renamed to “new”" in response.json()["slug"][0]
    assert patch_slug(admin, "new/tasks/second", "mono").status_code == 400


def test_former_slugs_are_scoped_to_their_campaign(task, admin):
    other_task = factories.make_task(factories.make_track(factories.make_campaign("other")), "bili")
    patch_slug(admin, "clef/tasks/mono", "bili")
    assert admin.get(f"{API}other/tasks/mono/").status_code == 404
    assert patch_slug(admin, "other/tasks/bili", "mono").status_code == 200
    assert admin.get("/c/other/tasks/mono/").context["task"] == other_task


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.sampled_from("ab"), st.sampled_from("abcde")), max_size=7))
def test_slug_resolves_to_first_owner_before_and_after_recovery(task, admin, renames):
    with transaction.atomic():
        pk_by_slug = {slug: factories.make_task(task.track, slug).pk for slug in "ab"}
        for slug, new_slug in renames:
            is_allowed = pk_by_slug.setdefault(new_slug, pk_by_slug[slug]) == pk_by_slug[slug]
            assert (
                patch_slug(admin, f"clef/tasks/{slug}", new_slug).status_code == 200
            ) == is_allowed
        for _source in ("recorded", "recovered"):
            for slug, pk in pk_by_slug.items():
                resolved_slug = admin.get(f"{API}clef/tasks/{slug}/").json()["slug"]
                assert resolved_slug == Task.objects.get(pk=pk).slug
            recover_from_audit_log()
        transaction.set_rollback(True)


def recover_from_audit_log():
    FormerSlug.objects.all().delete()
    import_module("campaign.migrations.0006_recover_former_slugs").recover_former_slugs(apps, None)


def test_recovery_skips_a_slug_in_use_and_the_renames_of_a_deleted_task(task):
    factories.make_task(task.track, "reused")
    for action, slugs in [
        ("task.changed", ["deleted", "mono"]),
        ("task.created", [None, "mono"]),
        ("task.changed", ["mono", "reused"]),
        ("task.changed", ["reused", "draft"]),
        ("task.created", [None, "reused"]),
        ("task.changed", ["draft", "mono"]),
        ("campaign.changed", ["lab", "clef"]),
    ]:
        task.campaign.events.create(action=action, details={"slug": slugs})
    recover_from_audit_log()
    assert sorted(FormerSlug.objects.values_list("slug", flat=True)) == ["draft", "lab"]
    expected_slugs = {"campaign": "clef", "task": "mono"}
    assert resolve_former_slugs({"campaign": "lab", "task": "draft"}) == expected_slugs
