"""Case-insensitive lookups outside ASCII. The expected results are PostgreSQL's in C.UTF-8."""

import pytest
from django.urls import reverse

from campaign.models import Topic
from tests.support import factories

pytestmark = pytest.mark.django_db

TITLES = {"1": "Über Straßen", "2": "МОСКВА", "3": "οδός", "4": "100% a_b", "Ж5": "Plain"}


@pytest.fixture
def track():
    track = factories.make_track(factories.make_campaign(), topics=())
    for identifier, title in TITLES.items():
        factories.make_topic(track, identifier, title)
    return track


def test_topic_search_ignores_case_in_every_script(track):
    client = factories.create_client(factories.make_user_with_role(track.campaign, "organizer"))
    url = reverse("api:topic-list", args=track.url_args)
    expected = {
        "über": ["1"],
        "ÜBER STRAßEN": ["1"],
        "strassen": [],
        "uber": [],
        "москва": ["2"],
        "ΟΔΌΣ": ["3"],
        "οδόσ": ["3"],
        "%": ["4"],
        "_": ["4"],
        "ж": ["Ж5"],
    }
    actual = {
        query: [row["identifier"] for row in client.get(url, {"search": query}).json()["results"]]
        for query in expected
    }
    assert actual == expected
    assert client.get(url, {"search": "x" * 60_000}).status_code == 400


@pytest.mark.parametrize(
    ("lookup", "value"), [("iexact", "ж5"), ("istartswith", "ж"), ("iendswith", "ж5")]
)
def test_other_case_insensitive_lookups_match(track, lookup, value):
    assert Topic.objects.get(**{f"identifier__{lookup}": value}).identifier == "Ж5"
