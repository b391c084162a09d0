"""Conversation and subtopic fields on the judging screen and in topic downloads."""

import json

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from assessments.assignments.manual import create_assignment
from assessments.models import PoolItem
from campaign.topics.imports import import_topics
from tests.support import factories
from tests.support.assignments import get_judging_url, make_assignment_fixture

TURNS = [
    {"turn_id": 1, "utterance": "What is a <b>heron</b>?", "response": "A wading bird."},
    {"turn_id": 2, "utterance": "Is it rare?", "resolved_utterance": "Are herons rare?"},
    {"turn_id": 3, "utterance": "Where does it nest?"},
]
CONVERSATION = json.dumps([{"number": 3, "title": "Herons", "turns": TURNS}])
WEB_TOPIC = (
    '<topic number="9"><query>herons</query><subtopic number="1" type="nav">Find a map.</subtopic>'
    '<subtopic number="2" type="inf">What do they eat?</subtopic></topic>'
)


@pytest.mark.parametrize(
    ("content", "topic_id", "expected_text"),
    [
        (CONVERSATION, "3_2", "• User: What is a <b>heron</b>?\n• System: A wading bird."),
        (WEB_TOPIC, "9", "• 1. Find a map. (type: nav)\n• 2. What do they eat? (type: inf)"),
    ],
    ids=["conversation", "subtopics"],
)
def test_nested_topic_fields_render_as_lines(page_factory, content, topic_id, expected_text):
    assignment_fixture = make_assignment_fixture()
    import_topics(
        assignment_fixture.track,
        factories.make_uploaded_file("topics", content),
        language="en",
        actor=None,
    )
    topic = assignment_fixture.track.topics.get(identifier=topic_id)
    PoolItem.objects.create(topic=topic, document="d1", language="en", order=0)
    page = page_factory(assignment_fixture.assessor)
    page.goto(
        get_judging_url(create_assignment(topic, "en", assignment_fixture.assessor, actor=None))
    )
    expect(page.get_by_text("Bees visit flower 1.")).to_be_visible()
    topic_text = page.locator("#topic").inner_text()
    assert expected_text in topic_text
    assert "Where does it nest?" not in topic_text


def test_conversation_turns_download_as_queries(page_factory):
    track = factories.make_track(factories.make_campaign(), topics=())
    import_topics(
        track, factories.make_uploaded_file("topics", CONVERSATION), language="en", actor=None
    )
    page = page_factory(factories.make_member(factories.make_team(track.campaign)))
    page.goto(reverse("topics", args=track.url_args))
    page.get_by_label("Format").select_option(label="Queries, for PyTerrier and Anserini")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert download.value.suggested_filename == f"{track.slug}-test-en.queries.txt"
    assert download.value.path().read_text().splitlines()[1] == "3_2\tIs it rare?"
