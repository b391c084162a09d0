"""Defining a topic's subtopics, marking them, and the qrels that result."""

from uuid import uuid4

import pytest
from django.core.exceptions import ValidationError
from django.urls import reverse

from assessments.judgments.save import save_judgment
from assessments.judgments.snapshot import load_snapshot
from assessments.qrels.diff import diff_qrels_versions
from assessments.qrels.exports import export_qrels_version
from assessments.quality.adjudication import find_disagreements
from campaign.models import Job
from campaign.topics.imports import import_topics
from cranfield.formats.topics.subtopics import get_subtopics, replace_subtopics
from tests.support import factories
from tests.support.judgments import (
    create_qrels_version,
    get_or_create_pool_item,
    get_track_url,
    make_graded_track,
    make_judgment,
)

pytestmark = pytest.mark.django_db
WEB_TOPIC = (
    '<topic number="9"><query>herons</query><subtopic number="1" type="nav">A\n map.</subtopic>'
    '<subtopic number="2">Food</subtopic><subtopic number="3">Nests</subtopic></topic>'
)


@pytest.fixture
def track(client):
    track = make_graded_track(topics=())
    track.tasks.update(measures=["alpha_nDCG@10"])
    file = factories.make_uploaded_file("topics", WEB_TOPIC)
    import_topics(track, file, language="en", actor=None)
    client.force_login(factories.make_user_with_role(track.campaign, "organizer"))
    return track


def freeze_to_lines(track, **options):
    return export_qrels_version(create_qrels_version(track, **options))[0].decode().splitlines()


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ({"number": "4", "text": "a"}, {"4": "a"}),
        (["a", "b"], {"1": "a", "2": "b"}),
        ("3. a\n\n1984 as a film", {"3": "a", "4": "1984 as a film"}),
        ([{"number": 1, "text": "a"}, {"number": 1, "text": "b"}], {"1": "a", "2": "b"}),
    ],
)
def test_subtopics_are_read_from_each_form_of_the_field(value, expected):
    assert get_subtopics({"subtopic": value}) == expected


def test_repeated_number_is_refused():
    with pytest.raises(ValueError, match="Two subtopics have the number 1"):
        replace_subtopics({}, "1. a\n1. b")


def test_marks_follow_the_grade_that_counts(track):
    first, second, third = (get_or_create_pool_item(track, "9", name) for name in "abc")
    make_judgment(first, 1, subtopics=["3", "1"])
    make_judgment(first, 2, "second", subtopics=["2"])
    make_judgment(second, 0, subtopics=["1"])
    make_judgment(third, 1)
    assert freeze_to_lines(track) == ["9 1 a 1", "9 3 a 1", "9 0 b 0", "9 none c 1"]
    assert (
        "diversity measures: 1." in Job.objects.get(handler="assessments.freeze").result["summary"]
    )
    assert freeze_to_lines(track, rule="highest")[0] == "9 2 a 2"


def test_adjudicator_sets_the_marks_or_leaves_the_assessors(client, track):
    item = get_or_create_pool_item(track, "9", "a")
    make_judgment(item, 1, subtopics=["1"])
    url = get_track_url("adjudicate", track, item.pk)
    assert "Subtopics: 1" in client.get(url).text
    client.post(url, {"grade": 2})
    assert freeze_to_lines(track) == ["9 1 a 2"]
    replaces = item.judgments.get(seat="adjudicator").key
    client.post(url, {"grade": 2, "subtopics": ["2", "3"], "replaces": replaces})
    assert diff_qrels_versions(track.qrels_versions.get()).totals["changed"] == 1
    assert freeze_to_lines(track) == ["9 2 a 2", "9 3 a 2"]


def test_new_subtopic_does_not_inherit_the_marks_of_a_removed_one(client, track):
    make_judgment(get_or_create_pool_item(track, "9", "a"), 1, subtopics=["1", "3"])
    version, topic = create_qrels_version(track), track.topics.get()
    url = reverse("topic-text", args=topic.url_args)
    assert "1. A map.\n2. Food\n3. Nests" in client.get(url).text
    form = {"title": "herons", "version": 1, "original_version": 1}
    client.post(url, form | {"subtopics": "1. A map.\r\n2. Food\r\n3. Nests"})
    assert track.topics.get().revision == topic.revision
    client.post(url, form | {"subtopics": "1. Maps\nCalls"})
    assert track.topics.get().original.extra["subtopic"] == [
        {"number": "1", "type": "nav", "text": "Maps"},
        {"number": "4", "text": "Calls"},
    ]
    assert diff_qrels_versions(version).totals["changed"] == 1
    assert freeze_to_lines(track) == ["9 1 a 1"]
    assert export_qrels_version(version)[0] == b"9 1 a 1\n9 3 a 1\n"


def test_different_marks_reach_the_adjudication_queue(client, track):
    for name, marks in [("a", ["3", "1"]), ("b", ["1"]), ("c", [])]:
        item = get_or_create_pool_item(track, "9", name)
        make_judgment(item, 1, subtopics=["1", "3"])
        make_judgment(item, 1, "second", subtopics=marks)
    assert client.get(get_track_url("adjudication", track)).text.count("Subtopics differ") == 2
    queue = find_disagreements(load_snapshot(track, "test"))
    assert queue["document"].to_list() == ["b", "c"]


def test_key_cannot_be_reused_with_other_marks(track):
    item = get_or_create_pool_item(track, "9", "a")
    fields = {"assessor": factories.make_user(), "grade": 1, "key": uuid4(), "seat": "primary"}
    saved = save_judgment(item=item, subtopics=["1"], **fields)
    assert save_judgment(item=item, subtopics=["1"], **fields) == saved
    with pytest.raises(ValidationError, match="Another judgment has this key"):
        save_judgment(item=item, subtopics=["2"], **fields)
