"""Reviewing, correcting, superseding and retracting a release."""

import pytest
from django.core import mail
from lxml import html

from campaign.mail.delivery import deliver_due_messages
from campaign.models import AuditEvent
from runs.models import Release
from runs.releases.publish import retract_release
from runs.views import page_cache
from tests.support import factories
from tests.support.leaderboards import (
    PERFECT_RUN,
    POOR_RUN,
    QRELS,
    add_run,
    import_and_freeze_qrels,
    release_tasks,
)

pytestmark = pytest.mark.django_db

FORM_URL, API_URL = (
    "/c/clef/tracks/adhoc/releases/",
    "/api/v1/campaigns/clef/tracks/adhoc/releases/",
)
PAGE_URL, TASK_API_URL = "/c/clef/tasks/mono/", "/api/v1/campaigns/clef/tasks/mono/"


@pytest.fixture
def task():
    grades = {"0": "a", "1": "b", "2": "c"}
    task = factories.make_task(
        factories.make_track(factories.make_campaign(is_public=True), grades=grades)
    )
    task.member = factories.make_member(add_run(task, "our-run", POOR_RUN))
    task.organizer = factories.create_client(
        factories.make_user_with_role(task.campaign, "organizer")
    )
    import_and_freeze_qrels(task.track, QRELS)
    return task


def submit_form(client, response, button=None, **values):
    """Post the form in `response` as a browser would, with `values` changed."""
    form = html.fromstring(response.text).xpath("//main//form[@method='post']")[-1]
    data = {}
    for name, value in form.form_values():
        data.setdefault(name, []).append(value)
    if button:
        data[button] = form.xpath(f".//button[@name='{button}']/@value")
    return client.post(response.request["PATH_INFO"], data | values)


def get_release_settings(release):
    return release.audience, release.is_anonymous, release.with_qrels


def test_form_releases_all_tasks_after_review(task):
    add_run(factories.make_task(task.track, "bili"), "other", POOR_RUN)
    client = task.organizer
    review = submit_form(client, client.get(FORM_URL))
    assert "Closes now" in review.text and "All participants" in review.text
    assert not Release.objects.exists()
    review = submit_form(client, submit_form(client, review, "edit"))
    assert submit_form(client, review, "digest").status_code == 302
    expected = [("participants", False, False)] * 2
    assert list(map(get_release_settings, Release.objects.all())) == expected


@pytest.mark.parametrize(
    "with_qrels, expected_message",
    [
        ("on", "The training qrels and scores are released."),
        ("", "The training scores are released."),
    ],
)
def test_training_release_does_not_announce_results(settings, with_qrels, expected_message):
    settings.SENDS_MAIL = True
    track = factories.make_track(factories.make_campaign(), grades={"0": "a", "1": "b", "2": "c"})
    task = factories.make_task(track)
    factories.make_member(add_run(task, "our-run", POOR_RUN))
    track.topics.update(split="training")
    import_and_freeze_qrels(track, QRELS, split="training")
    client = factories.create_client(factories.make_user_with_role(task.campaign, "organizer"))
    review = submit_form(client, client.get(FORM_URL), split="training", with_qrels=with_qrels)
    submit_form(client, review, "digest")
    page_text = client.get(FORM_URL).text
    assert expected_message in page_text and "The results are released" not in page_text
    deliver_due_messages()
    assert "Training release of" in mail.outbox[-1].subject
    assert "released results" not in mail.outbox[-1].body


def test_correction_defaults_to_settings_of_last_release(task):
    release_tasks(task, audience="public", is_anonymous=True, with_qrels=True)
    client = task.organizer
    submit_form(client, submit_form(client, client.get(FORM_URL)), "digest")
    assert client.post(API_URL, {}, format="json").status_code == 201
    assert client.post(API_URL, {"tasks": "mono"}, format="multipart").status_code == 201
    assert list(map(get_release_settings, Release.objects.all())) == [("public", True, True)] * 4


def test_organizer_is_warned_of_changes_since_freeze(task):
    client, expected = task.organizer, "Freeze a new version to apply that."
    assert expected not in client.get(PAGE_URL).text
    task.track.topics.filter(identifier="2").update(state="rejected")
    assert expected in client.get(PAGE_URL).text
    assert expected in submit_form(client, client.get(FORM_URL)).text


def test_first_release_requires_audience(task):
    assert "audience" in task.organizer.post(API_URL, {}, format="json").json()


def test_change_after_review_blocks_release(task):
    review = submit_form(task.organizer, task.organizer.get(FORM_URL))
    add_run(task, "unreviewed", PERFECT_RUN)
    assert "Review again" in submit_form(task.organizer, review, "digest").text
    assert not Release.objects.exists()


def test_correction_warns_of_narrower_audience_or_lost_anonymity(task):
    release_tasks(task, audience="public", is_anonymous=True)
    import_and_freeze_qrels(task.track, "1 0 c 1\n")
    client, expected = task.organizer, "The public stays on release 1 (qrels version 1)"
    assert expected in submit_form(client, client.get(FORM_URL), audience="participants").text
    values = {"audience": "participants", "is_anonymous": False}
    (plan,) = client.post(API_URL, values | {"dry_run": True}, format="json").json()
    assert Release.objects.count() == 1
    (release,) = client.post(API_URL, values, format="json").json()
    assert release["warnings"] == plan["warnings"]
    assert expected in plan["warnings"][0] and "names the teams" in plan["warnings"][1]


def test_superseded_release_links_only_visible_successor(task, monkeypatch):
    monkeypatch.setattr(page_cache, "CACHE_TIMEOUT_SECONDS", 600)
    url = release_tasks(task).get_absolute_url()
    visitor, member = factories.create_client(None), factories.create_client(task.member)
    assert "superseded" not in visitor.get(PAGE_URL).text
    release_tasks(task, audience="participants")
    for page_url in (PAGE_URL, url, url + "plots/"):
        text = visitor.get(page_url).text
        assert "Release 1 is superseded" in text and "releases/2/" not in text
    assert f'<a href="{PAGE_URL}releases/2/">See release 2.' in member.get(url).text
    assert "superseded" not in member.get(PAGE_URL).text
    assert "release=2" in member.get(TASK_API_URL + "leaderboard/?release=1")["Link"]
    assert [release["is_superseded"] for release in visitor.get(API_URL).json()["results"]] == [
        True
    ]


def test_retracted_release_keeps_url_and_shows_no_scores(task, settings):
    release_tasks(task, is_anonymous=True)
    url = release_tasks(task, is_anonymous=False, with_qrels=True).get_absolute_url()
    settings.SENDS_MAIL = True
    confirmation = task.organizer.get(url + "retract/")
    assert "Visitors will see release 1" in confirmation.text
    submit_form(task.organizer, confirmation, reason="<b>Named</b> by mistake.")
    visitor = factories.create_client(None)
    for suffix, status in [("", 200), ("table.csv", 410), ("qrels.txt", 410), ("plots/", 410)]:
        response = visitor.get(url + suffix)
        assert response.status_code == status and "our-run" not in response.text
        assert "retracted release 2" in response.text and "&lt;b&gt;Named" in response.text
    assert visitor.get(TASK_API_URL + "leaderboard/?release=2").json()["code"] == "retracted"
    assert visitor.get(TASK_API_URL + "leaderboard/").json()["rows"][0]["run"] == "A1"
    assert "superseded" not in visitor.get(PAGE_URL).text
    assert "our-run" in task.organizer.get(url).text
    assert AuditEvent.objects.get(action="release.retracted").actor is not None
    deliver_due_messages()
    assert "by mistake" in mail.outbox[-1].body

    retraction_url = TASK_API_URL + "releases/1/retract/"
    assert task.organizer.post(retraction_url).json()["retracted_at"]
    assert task.organizer.post(retraction_url).status_code == 400
    assert "retracted release 2" in visitor.get(PAGE_URL).text
    assert "Results out" not in visitor.get("/c/clef/").text


def test_retraction_removes_names_from_monolingual_reference(task):
    bili = factories.make_task(task.track, "bili", topic_languages=["de"])
    add_run(bili, "crossed", POOR_RUN, details={"topic_language": "de"})
    named_release = release_tasks(task, bili)
    visitor = factories.create_client(None)
    assert "our-run" in visitor.get(bili.get_absolute_url()).text
    assert (
        "scores of “bili”" in task.organizer.get(named_release.get_absolute_url() + "retract/").text
    )
    retract_release(named_release, actor=None)
    release_tasks(task, is_anonymous=True)
    text = visitor.get(bili.get_absolute_url()).text
    assert "crossed" in text and "our-run" not in text
