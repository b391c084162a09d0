from datetime import UTC, datetime

import pytest
from django.urls import reverse

from campaign.audit.log import record_event, save_and_record
from campaign.teams.membership import grant_role, save_team
from tests.support import factories
from tests.support.factories import create_client


@pytest.fixture
def campaign(db):
    return factories.make_campaign(time_zone="AoE")


@pytest.fixture
def ada(campaign):
    return factories.make_user_with_role(campaign, "organizer", factories.make_user("ada"))


def list_events(user, **filters):
    return (
        create_client(user).get(reverse("api:audit-log", args=["clef"]), filters).json()["results"]
    )


def test_deadline_change_is_formatted_with_old_and_new_time(campaign, ada):
    task = factories.make_task(
        factories.make_track(campaign), deadline=datetime(2027, 5, 2, 11, tzinfo=UTC)
    )
    task.deadline = datetime(2027, 5, 9, 11, tzinfo=UTC)
    save_and_record(task, campaign, ada)
    [event] = list_events(ada)
    assert event["sentence"] == "ada changed the task “mono”."
    change = {"label": "Deadline", "old": "1 May 2027, 23:00 AoE", "new": "8 May 2027, 23:00 AoE"}
    assert event["values"] == [change]


def test_two_element_list_is_not_formatted_as_change(campaign, ada):
    grant_role(campaign, ada, "assessor", languages=["de", "en"], actor=None)
    [event] = list_events(ada)
    assert event["sentence"] == "A command on the server added ada as an assessor."
    assert {"label": "Languages", "old": None, "new": "de, en"} in event["values"]


def test_user_input_is_escaped_and_not_interpreted(campaign, ada):
    team = factories.make_team(campaign, "<b>%(actor)s</b>")
    team.affiliation = "2027-99-99T00:00:00Z"
    save_team(team, actor=ada)
    html = create_client(ada).get(reverse("audit-log", args=["clef"])).text
    assert "&lt;b&gt;%(actor)s&lt;/b&gt;" in html and "2027-99-99T00:00:00Z" in html


@pytest.mark.parametrize(
    ("filters", "subjects"),
    [
        ({}, "cb"),
        ({"judgments": "true"}, "cba"),
        ({"kind": "judgment"}, "a"),
        ({"kind": "judgments"}, "b"),
        ({"kind": "nothing"}, ""),
        ({"action": "judgment.saved"}, "a"),
        ({"actor": "ADA@example.org"}, "b"),
        ({"actor": "command"}, "c"),
    ],
)
def test_page_and_api_apply_same_filters(campaign, ada, filters, subjects):
    record_event(campaign, ada, "judgment.saved", "a")
    record_event(campaign, ada, "judgments.imported", "b")
    record_event(campaign, None, "pool.built", "c")
    record_event(factories.make_campaign("trec"), ada, "pool.built", "d")
    page = create_client(ada).get(reverse("audit-log", args=["clef"]), filters).context["paged"]
    assert "".join(event.subject for event in page) == subjects
    assert "".join(event["subject"] for event in list_events(ada, **filters)) == subjects
