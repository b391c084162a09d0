"""No query's parameters grow with the number of topics: SQLite limits them."""

import sqlite3

import pytest
from django.db import connection

from assessments.assignments.allocation import assign_automatically
from assessments.models import Assignment, PoolItem
from assessments.pools.items import set_twice_percent
from campaign.models import Topic
from tests.support import factories
from tests.support.judgments import create_qrels_version, get_track_url
from tests.support.pools import (
    make_assessor,
    make_bilingual_track,
    make_judgments,
    make_run,
    run_pool_build,
)

pytestmark = pytest.mark.django_db
# The default before SQLite 3.32. It is 32,766 since then.
VARIABLE_LIMIT = 999
TOPIC_COUNT = 1_050


@pytest.fixture(autouse=True)
def lower_variable_limit(db):
    if connection.vendor != "sqlite":
        yield
        return
    category = sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER
    previous_limit = connection.connection.setlimit(category, VARIABLE_LIMIT)
    yield
    connection.connection.setlimit(category, previous_limit)


def make_large_track(identifiers):
    track = make_bilingual_track(topics=())
    Topic.objects.bulk_create(
        Topic(track=track, identifier=identifier, original_language="en", revision=2)
        for identifier in identifiers
    )
    return track


def test_long_in_list_matches_same_rows_as_short_list():
    special_identifiers = ["007", "7", "7.0", 'a"b', "a\\b", "%s", "ı", "🐝", "null"]
    topics = make_large_track(special_identifiers).topics
    padding = [f"absent{index}" for index in range(TOPIC_COUNT)]
    for identifier in special_identifiers:
        values = [identifier, None, *padding]
        assert [str(topic) for topic in topics.filter(identifier__in=values)] == [identifier]
        assert topics.exclude(identifier__in=values).count() == len(special_identifiers) - 1


def test_track_with_more_topics_than_sql_variables_is_pooled_judged_and_frozen():
    identifiers = [str(index) for index in range(TOPIC_COUNT)]
    track = make_large_track(identifiers)
    make_run(track, dict.fromkeys(identifiers, "en1 en2"))
    assert run_pool_build(track, depth=1).state == "done"
    first_assessor = make_assessor(track)
    assign_automatically(track, actor=None)
    make_judgments(first_assessor, PoolItem.objects.all(), grade=1)
    successor = make_assessor(track)
    assert (
        len(assign_automatically(track, taking_from=first_assessor, actor=None).assigned)
        == TOPIC_COUNT
    )
    Assignment.objects.update(done_at=factories.get_time_from_now(0))
    assert run_pool_build(track, depth=2).state == "done"
    assert not Assignment.objects.current().exclude(done_at=None).exists()
    set_twice_percent(track, 100, actor=None)
    make_judgments(make_assessor(track), PoolItem.objects.filter(document="en1"), seat="second")
    set_twice_percent(track, 0, actor=None)
    assert create_qrels_version(track, keep_unfinished=True).topics == TOPIC_COUNT
    organizer = factories.create_client(factories.make_user_with_role(track.campaign, "organizer"))
    for url_name in (
        "pool",
        "assignments",
        "progress",
        "quality",
        "adjudication",
        "qrels",
        "qrels-freeze",
    ):
        assert organizer.get(get_track_url(url_name, track)).status_code == 200
    assert "1,050 of 2,100" in factories.create_client(successor).get("/c/clef/judging/").text
