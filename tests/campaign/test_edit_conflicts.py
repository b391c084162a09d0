"""No edit form reverts what someone else saved while it was open."""

from datetime import UTC, datetime

import pytest
from django.urls import reverse

from campaign.models import Role
from campaign.teams.agreements import get_current_agreement, set_agreement
from tests.support import factories
from tests.support.form_posts import read_form_values, submit_form

pytestmark = pytest.mark.django_db


@pytest.fixture
def task():
    campaign = factories.make_campaign(guidelines="Line one\nLine two", time_zone="Europe/Rome")
    return factories.make_task(
        factories.make_track(campaign), deadline=factories.get_time_from_now(5)
    )


@pytest.fixture
def client(task):
    return factories.create_client(factories.make_user_with_role(task.campaign, "organizer"))


@pytest.fixture
def urls(task):
    campaign = task.campaign
    set_agreement(campaign, "Old terms.\nSecond line.", actor=None)
    role = Role.objects.get(
        user=factories.make_user_with_role(campaign, "assessor", languages=["en"])
    )
    return {
        "agreement": reverse("agreement-edit", args=["clef"]),
        "campaign": reverse("campaign-settings", args=["clef"]),
        "track": reverse("track-settings", args=task.track.url_args),
        "task": reverse("task-settings", args=task.url_args),
        "collection": reverse("collection-settings", args=["clef", "news"]),
        "team": reverse("team-settings", args=["clef", factories.make_team(campaign).pk]),
        "role": reverse("role", args=["clef", role.pk]),
    }


EDITS = [
    ("agreement", "text", "First <b>terms</b>", "Second terms"),
    ("campaign", "guidelines", "First rules", "Second rules"),
    ("track", "grades", "0 No\r\n1 Yes", "0 Bad\r\n1 Good"),
    ("task", "measures", "P@20", "RR"),
    ("collection", "title", "First title", "Second title"),
    ("team", "state", "declined", "pending"),
    ("role", "languages", "de", "fr"),
]


@pytest.mark.parametrize(("page", "field", "first_value", "_second_value"), EDITS)
def test_an_unedited_field_is_refreshed(client, urls, page, field, first_value, _second_value):
    stale_page = client.get(urls[page])
    assert submit_form(client, client.get(urls[page]), **{field: first_value}).status_code == 302

    conflict = submit_form(client, stale_page)

    assert list(conflict.context["form"].errors) == [field]
    assert submit_form(client, conflict).status_code == 302
    assert read_form_values(client.get(urls[page]))[field] == [first_value]


@pytest.mark.parametrize(("page", "field", "first_value", "second_value"), EDITS)
def test_an_edited_field_keeps_its_input(client, urls, page, field, first_value, second_value):
    stale_page = client.get(urls[page])
    submit_form(client, client.get(urls[page]), **{field: first_value})

    conflict = submit_form(client, stale_page, **{field: second_value})

    shown_value = first_value.split()[-1].replace("<", "&lt;").replace(">", "&gt;")
    assert shown_value.lower() in str(conflict.context["form"].errors[field]).lower()
    assert read_form_values(conflict)[field] == [second_value]
    assert read_form_values(client.get(urls[page]))[field] == [first_value]
    assert submit_form(client, conflict).status_code == 302
    assert read_form_values(client.get(urls[page]))[field] == [second_value]


def test_deadlines_checkboxes_and_collections_survive_a_stale_form(client, task, urls):
    other_collection = factories.make_collection(task.campaign, "other", id_prefix="o")
    stale_page = client.get(urls["task"])
    changes = {"deadline_0": "2030-05-01T12:00", "deadline_1": "UTC", "stays_open": "on"}
    submit_form(client, client.get(urls["task"]), collections=[other_collection.pk], **changes)

    conflict = submit_form(client, stale_page, title="Mine")
    assert set(conflict.context["form"].errors) == {"deadline", "stays_open", "collections"}
    submit_form(client, conflict)

    task.refresh_from_db()
    assert (task.title, task.stays_open) == ("Mine", True)
    assert task.deadline == datetime(2030, 5, 1, 12, tzinfo=UTC)
    assert list(task.collections.all()) == [other_collection]


def test_a_resubmitted_identical_edit_is_no_conflict(client, urls):
    page = client.get(urls["agreement"])
    for _attempt in range(2):
        assert submit_form(client, page, text="New\r\nterms").status_code == 302


def test_the_api_refuses_an_edit_of_an_outdated_agreement(client, task, urls):
    url = reverse("api:agreement", args=["clef"])
    stale_body = client.get(url).json()
    assert client.patch(url, stale_body | {"text": "New"}, "json").status_code == 200
    assert client.patch(url, stale_body, "json").status_code == 400
    assert get_current_agreement(task.campaign).text == "New"
    assert client.patch(url, {"text": "Newer"}, "json").json()["version"] == 3
