"""Teams never read a conversational turn's own response or provenance."""

import pytest

from campaign.models import TopicText
from campaign.topics.downloads import build_topic_download, get_topic_format_choices
from poolhouse.exports.collection import export_test_collection
from tests.support import factories

pytestmark = pytest.mark.django_db


def test_turn_answers_reach_organizers_but_not_teams():
    track = factories.make_track(factories.make_campaign(), topics=["31_2"])
    factories.make_task(track)
    extra = {"response": "secret-text", "response_provenance": ["secret-id"], "ptkb": "persona"}
    TopicText.objects.update(extra=extra)
    topic, member = track.topics.get(), factories.make_member(factories.make_team(track.campaign))
    organizer = factories.make_user_with_role(track.campaign, "organizer")
    for name, _label in get_topic_format_choices(track):
        content = build_topic_download(track, member, language="en", format=name).content
        assert b"secret" not in content and (name != "jsonl" or b"persona" in content)
    api_url = "/api/v1/campaigns/clef/tracks/adhoc/topics/"
    for url in (topic.get_absolute_url(), api_url, f"{api_url}{topic.pk}/"):
        text = factories.create_client(member).get(url).text
        assert "persona" in text and "secret-" not in text
        assert "secret-text" in factories.create_client(organizer).get(url).text
    exported = dict(export_test_collection(track.campaign))
    assert b"secret-text" in exported["topics/adhoc/test-en.jsonl"]
