"""Every scheduled time keeps the zone that it was entered in, and reopening it moves nothing."""

from datetime import UTC, datetime

import pytest
from django.core import mail
from lxml import html

from campaign.mail.delivery import deliver_due_messages
from campaign.models import AuditEvent, Task
from poolhouse.campaign_file.loader import load_campaign_file
from tests.support import factories
from tests.support.leaderboards import add_run

pytestmark = pytest.mark.django_db

PAGE_URL, API_URL = "/c/clef/tasks/mono/", "/api/v1/campaigns/clef/tasks/mono/"
TRACK_URL = "/c/clef/tracks/adhoc/"
END_OF_MAY_DAY_AOE = datetime(2090, 5, 2, 11, 59, tzinfo=UTC)


@pytest.fixture
def task():
    campaign = factories.make_campaign(time_zone="Europe/Rome")
    return factories.make_task(factories.make_track(campaign, topics=["1"]))


@pytest.fixture
def organizer(task):
    return factories.create_client(factories.make_user_with_role(task.campaign, "organizer"))


def get_form_values(client, url):
    (form,) = html.fromstring(client.get(url).text).xpath("//main//form[@method='post']")
    return dict(form.form_values())


@pytest.mark.parametrize(
    "name", ["deadline", "opens_at", "topics_release_at", "training_release_at"]
)
def test_form_reopens_in_entered_zone(task, organizer, name):
    instance, page_url = (task, PAGE_URL) if hasattr(task, name) else (task.track, TRACK_URL)
    url = page_url + "settings/"
    entered_values = {f"{name}_0": "2090-05-01T23:59:00", f"{name}_1": "AoE"}
    assert organizer.post(url, get_form_values(organizer, url) | entered_values).status_code == 302
    reopened_values, event_count = get_form_values(organizer, url), AuditEvent.objects.count()
    assert entered_values.items() <= reopened_values.items()
    assert organizer.post(url, reopened_values | {f"{name}_1": "AoE"}).status_code == 302
    instance.refresh_from_db()
    assert getattr(instance, name) == END_OF_MAY_DAY_AOE
    assert AuditEvent.objects.count() == event_count
    assert "1 May 2090, 23:59 AoE" in organizer.get("/c/clef/").text


@pytest.mark.parametrize("utc_hour", [0, 1])
def test_saved_time_converts_into_a_repeated_hour(task, organizer, utc_hour):
    deadline = datetime(2027, 10, 31, utc_hour, 30, tzinfo=UTC)
    Task.objects.update(deadline=deadline, deadline_zone="UTC")
    url = PAGE_URL + "settings/"
    converted_values = {"deadline_0": "2027-10-31T02:30:00", "deadline_1": "Europe/Rome"}
    response = organizer.post(url, get_form_values(organizer, url) | converted_values)
    assert response.status_code == 302
    task.refresh_from_db()
    assert (task.deadline, task.deadline_zone) == (deadline, "Europe/Rome")


@pytest.mark.parametrize(
    ("body", "expected_text"),
    [
        ({"deadline": "2090-05-01T23:59-12:00"}, "1 May 2090, 23:59 AoE"),
        ({"deadline": "2090-05-02T13:59+02:00"}, "2 May 2090, 13:59 CEST"),
        ({"deadline": "2090-05-02T17:29+05:30"}, "2 May 2090, 17:29 UTC+05:30"),
        ({"deadline": "2090-05-02T11:59Z"}, "2 May 2090, 13:59 CEST"),
        ({"deadline": "2090-05-02T11:59Z", "deadline_zone": "Asia/Tokyo"}, "2 May 2090, 20:59 JST"),
    ],
)
def test_api_takes_zone_from_offset_or_name(task, organizer, body, expected_text):
    stored_body = organizer.patch(API_URL, body, format="json").json()
    assert stored_body["deadline"] == "2090-05-02T11:59:00Z"
    # Neither sending the response back nor saving the form changes the time or its zone.
    assert organizer.patch(API_URL, stored_body, format="json").json() == stored_body
    form_values = get_form_values(organizer, PAGE_URL + "settings/")
    assert organizer.post(PAGE_URL + "settings/", form_values).status_code == 302
    assert organizer.get(API_URL).json() == stored_body
    assert expected_text in organizer.get(PAGE_URL).text


def test_unknown_zone_is_rejected(task, organizer):
    for zone_name in "Mars/Olympus", "UTC+24:00", "../etc":
        response = organizer.patch(API_URL, {"deadline_zone": zone_name}, format="json")
        assert response.status_code == 400 and "deadline_zone" in response.text


def test_extension_keeps_zone_in_pages_api_and_mail(task, organizer, settings):
    settings.SENDS_MAIL = True
    Task.objects.update(deadline=END_OF_MAY_DAY_AOE, deadline_zone="AoE")
    team = factories.make_team(task.campaign)
    user = factories.make_user_with_role(task.campaign, "member", team=team)
    member, url = factories.create_client(user), PAGE_URL + "extensions/"
    assert get_form_values(organizer, url)["extended_to_1"] == "AoE"
    fields = {"team": team.pk, "extended_to_0": "2090-05-09T09:00", "extended_to_1": "Asia/Tokyo"}
    organizer.post(url, fields)
    for client, page_url in (organizer, url), (member, PAGE_URL + "upload/"):
        assert "9 May 2090, 09:00 JST" in client.get(page_url).text
    (entry,) = member.get("/api/v1/campaigns/clef/entries/").json()["results"]
    assert (entry["deadline"], entry["deadline_zone"]) == ("2090-05-09T00:00:00Z", "Asia/Tokyo")
    body = {"team": team.name, "extended_to": "2090-05-10T23:59-12:00"}
    extension = organizer.post(API_URL + "extensions/", body, format="json").json()
    assert extension["extended_to_zone"] == "AoE"
    organizer.delete(f"{API_URL}extensions/{extension['id']}/")
    deliver_due_messages()
    expected_texts = ["9 May 2090, 09:00 JST", "10 May 2090, 23:59 AoE", "1 May 2090, 23:59 AoE"]
    for message, expected_text in zip(mail.outbox, expected_texts, strict=True):
        assert message.to == [user.email] and f"is now {expected_text}." in message.body


def test_campaign_file_keeps_zones(tmp_path):
    path = tmp_path / "campaign.toml"
    path.write_text(
        """
        slug = "clef"
        collections.news.language = "en"
        [tracks.adhoc]
        topics_release_at = 2090-01-01T00:00:00Z
        topics_release_at_zone = "Asia/Tokyo"
        [tracks.adhoc.tasks.mono]
        topic_languages = ["en"]
        collections = ["news"]
        deadline = 2090-05-01T23:59:00-12:00
        """
    )
    task = load_campaign_file(path).tasks.get()
    assert (task.deadline, task.deadline_zone) == (END_OF_MAY_DAY_AOE, "AoE")
    assert task.track.topics_release_at_zone == "Asia/Tokyo"
    Task.objects.update(deadline_zone="Europe/Rome")
    assert load_campaign_file(path).tasks.get().deadline_zone == "Europe/Rome"


def test_edited_campaign_file_changes_the_zone_without_a_conflict(tmp_path):
    path = tmp_path / "campaign.toml"
    header = 'slug = "clef"\ntime_zone = "Europe/Rome"\n[tracks.adhoc]\ntopics_release_at = '
    for value, expected_zone in [
        ("2090-05-01T23:59:00-12:00", "AoE"),
        ("2090-05-02T13:59:00+02:00", "Europe/Rome"),
        ('2090-05-02T13:59:00+02:00\ntopics_release_at_zone = "Asia/Tokyo"', "Asia/Tokyo"),
        ("2090-05-01T23:59:00-12:00", "AoE"),
    ]:
        path.write_text(header + value)
        track = load_campaign_file(path).tracks.get()
        assert track.topics_release_at == END_OF_MAY_DAY_AOE
        assert track.topics_release_at_zone == expected_zone


def test_mailed_receipt_has_arrival_in_zone_of_deadline(task, settings):
    settings.SENDS_MAIL = True
    Task.objects.update(deadline=END_OF_MAY_DAY_AOE, deadline_zone="AoE")
    team = factories.make_team(task.campaign)
    factories.make_member(team)
    arrived = datetime(2090, 5, 2, 11, 58, tzinfo=UTC)
    add_run(task, "run", {"1": "a"}, team, exempt=False, arrived=arrived)
    deliver_due_messages()
    assert "Arrived: 2090-05-01 23:58:00-12:00 (AoE)" in mail.outbox[0].body
