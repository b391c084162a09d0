"""Pool top-ups, topic rejections and split changes during an active assignment."""

from uuid import uuid4

import pytest
from django.urls import reverse

from assessments.assignments.manual import create_assignment
from assessments.judgments.save import save_judgment
from assessments.models import Assignment, Judgment
from campaign.topics.workflow import move_topic, review_topic
from tests.support import factories
from tests.support.judgments import create_qrels_version, get_track_url, read_version_grades
from tests.support.pools import (
    get_pool_items,
    make_assessor,
    make_bilingual_track,
    make_run,
    run_pool_build,
)

API_ROOT = "/api/v1/campaigns/clef/"


@pytest.fixture
def assignment(db):
    """Return an assignment with one graded document. The run has a second, unpooled one."""
    track = make_bilingual_track(topics=["1"])
    make_run(track, {"1": "en1 en2"})
    run_pool_build(track, depth=1)
    assignment = create_assignment(track.topics.get(), "en", make_assessor(track), actor=None)
    save_judgment(assessor=assignment.assessor, item=get_pool_items().get(), grade=1, key=uuid4())
    return assignment


def post_done(assignment, **body):
    client = factories.create_client(assignment.assessor)
    return client.post(f"{API_ROOT}my-assignments/{assignment.pk}/done/", body, format="json")


def post_replacement_grade(assignment):
    judgment = {"assignment": assignment.pk, "document": "en1", "grade": 0, "key": str(uuid4())}
    judgment["replaces"] = str(Judgment.objects.current().get().key)
    client = factories.create_client(assignment.assessor)
    response = client.post(API_ROOT + "my-judgments/", {"judgments": [judgment]}, format="json")
    return response.json()["results"][0]


def test_marking_done_is_rejected_until_new_items_are_fetched(assignment):
    run_pool_build(assignment.topic.track, depth=2)
    response = post_done(assignment)
    assert response.status_code == 400 and "without a grade is now 1" in response.text
    assert Assignment.objects.get().done_at is None
    factories.create_client(assignment.assessor).get(
        f"{API_ROOT}my-assignments/{assignment.pk}/items/"
    )
    # Another client fetched the items; this client still expects 0 ungraded items.
    assert post_done(assignment, max_ungraded=0).status_code == 400
    assert post_done(assignment).json()["done_at"]


def test_rejected_topic_is_hidden_and_rejects_grades_until_accepted_again(assignment):
    client = factories.create_client(assignment.assessor)
    review_topic(assignment.topic, decision="rejected", actor=None)
    assert client.get(API_ROOT + "my-assignments/").json()["count"] == 0
    assert "Nothing is assigned to you" in client.get("/c/clef/judging/").text
    assert client.get(reverse("judging", args=["clef", assignment.pk])).status_code == 302
    assert post_done(assignment).status_code == 404
    result = post_replacement_grade(assignment)
    assert result["status"] == "refused" and "no longer accepted" in result["reason"]
    review_topic(assignment.topic, decision="accepted", actor=None)
    assert client.get(API_ROOT + "my-assignments/").json()["results"][0]["judged"] == 1
    assert post_replacement_grade(assignment)["status"] == "saved"


def test_rejected_topic_can_be_unassigned(assignment):
    track = assignment.topic.track
    organizer = factories.create_client(factories.make_user_with_role(track.campaign, "organizer"))
    review_topic(assignment.topic, decision="rejected", actor=None)
    assert "Topic not accepted" in organizer.get(get_track_url("assignments", track)).text
    assert organizer.get(get_track_url("progress", track)).status_code == 200
    [row] = organizer.get(get_track_url("api:track-assignments", track)).json()["results"]
    assert (row["id"], row["total"]) == (assignment.pk, 0)
    form = {"posts": f"{assignment.topic_id}:en:primary", "unassign": ""}
    organizer.post(get_track_url("assignments", track), form)
    assert Assignment.objects.get().ended_at


def test_assignment_and_grades_move_with_topic_to_another_split(assignment):
    track = assignment.topic.track
    organizer = factories.create_client(factories.make_user_with_role(track.campaign, "organizer"))

    def get_judged_counts_by_split():
        path = get_track_url("api:assignments-seats", track)
        pages = [organizer.get(path, {"split": split}).json() for split in ("test", "training")]
        return [[row["judged"] for row in page["results"]] for page in pages]

    assert get_judged_counts_by_split() == [[1], []]
    move_topic(assignment.topic, "training", actor=None)
    assert post_replacement_grade(assignment)["status"] == "saved"
    assert get_judged_counts_by_split() == [[], [1]]
    assert read_version_grades(create_qrels_version(track, split="training")) == {("1", "en1"): 0}
