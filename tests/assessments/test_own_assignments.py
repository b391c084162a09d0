"""An assessor's access to assignments, documents and media."""

from uuid import uuid4

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from assessments.assignments.manual import create_assignment
from assessments.assignments.queries import list_annotated_assignments
from assessments.judgments.save import save_judgment
from assessments.models import Assignment, PoolItem
from assessments.views.judging import get_next_assignment
from campaign.models import Role, Topic
from campaign.teams.agreements import accept_agreement, set_agreement
from tests.support import factories
from tests.support.assignments import (
    get_judging_url,
    make_assignment_fixture,
    make_png,
    reassign_seat,
)

pytestmark = pytest.mark.django_db
API_ROOT = "/api/v1/campaigns/clef/"


def request_media(user, assignment_fixture, document):
    url = reverse("document-media", args=[*assignment_fixture.track.url_args, "image"])
    return factories.create_client(user).get(url, {"document": document})


def get_readable_ids(user, kind):
    query = {"topic": "401", "document": ["d1", "d2", "d3"]}
    response = factories.create_client(user).get(f"{API_ROOT}tracks/adhoc/pooled-{kind}/", query)
    return [row["id"] for row in response.json()] if response.status_code == 200 else []


def test_documents_and_media_are_visible_only_to_organizers_and_assignees():
    assignment_fixture = make_assignment_fixture([{"text": "A bee", "image": "picture.png"}] * 3)
    PoolItem.objects.filter(document="d2").update(is_judged_twice=True)
    PoolItem.objects.filter(document="d3").update(language="de")
    expected_ids_by_user = {
        factories.make_user_with_role(assignment_fixture.campaign, "organizer"): ["d1", "d2", "d3"],
        reassign_seat(assignment_fixture).assessor: ["d1", "d2"],
        reassign_seat(assignment_fixture, seat="second").assessor: ["d2"],
        assignment_fixture.assessor: [],
        factories.make_member(factories.make_team(assignment_fixture.campaign)): [],
        None: [],
    }
    for user, expected_ids in expected_ids_by_user.items():
        assert (
            get_readable_ids(user, "documents")
            == get_readable_ids(user, "displays")
            == expected_ids
        )
        assert [
            document
            for document in ("d1", "d2", "d3")
            if request_media(user, assignment_fixture, document).content == make_png()
        ] == expected_ids


def test_documents_require_accepted_agreement():
    assignment_fixture = make_assignment_fixture([{"text": "A bee", "image": "picture.png"}])
    set_agreement(assignment_fixture.campaign, "Research only.", actor=None)
    assert (
        "agreement"
        in factories.create_client(assignment_fixture.assessor).get(assignment_fixture.url)[
            "Location"
        ]
    )
    assert get_readable_ids(assignment_fixture.assessor, "displays") == []
    assert request_media(assignment_fixture.assessor, assignment_fixture, "d1").status_code == 403
    accept_agreement(assignment_fixture.campaign, 1, actor=assignment_fixture.assessor)
    assert get_readable_ids(assignment_fixture.assessor, "displays") == ["d1"]


def test_responses_hide_seat_and_other_assessors_judgments():
    assignment_fixture = make_assignment_fixture()
    PoolItem.objects.update(is_judged_twice=True)
    save_judgment(
        assessor=assignment_fixture.assessor,
        item=assignment_fixture.items[0],
        grade=2,
        key=uuid4(),
        comment="first-view",
    )
    second_assignment = reassign_seat(assignment_fixture, seat="second")
    assignment_url = f"{API_ROOT}my-assignments/{second_assignment.pk}/"
    client = factories.create_client(second_assignment.assessor)
    for url in (
        get_judging_url(second_assignment),
        "/c/clef/judging/",
        assignment_url,
        assignment_url + "items/",
        API_ROOT + "my-judgments/",
    ):
        response = client.get(url)
        assert response.status_code == 200
        for word in ("first-view", "second", "seat", "twice", assignment_fixture.assessor.email):
            assert word not in response.content.decode().lower()
    assert client.get(assignment_url).json()["judged"] == 0


@pytest.mark.parametrize(
    "assessor_languages, stale_language, expected_language",
    [(["it", "fr", "de"], "", "fr"), (["it"], "", "de"), (["fr"], "fr", "de"), ([], "de", "en")],
)
def test_topic_text_prefers_assessor_language_then_document_language(
    assessor_languages, stale_language, expected_language
):
    assignment_fixture = make_assignment_fixture(1, language="de")
    for language in ("es", "de", "fr"):
        state = "stale" if language == stale_language else "final"
        assignment_fixture.topic.texts.create(language=language, title=language, state=state)
    Role.objects.update(languages=assessor_languages)
    assert (
        list_annotated_assignments(assignment_fixture.assessor, assignment_fixture.campaign)[0]
        .texts[0]
        .language
        == expected_language
    )


def test_marking_done_reports_remaining_items_and_can_be_undone():
    assignment_fixture = make_assignment_fixture(3)
    save_judgment(
        assessor=assignment_fixture.assessor, item=assignment_fixture.items[0], grade=2, key=uuid4()
    )
    save_judgment(
        assessor=assignment_fixture.assessor,
        item=assignment_fixture.items[1],
        grade=None,
        key=uuid4(),
        is_flagged=True,
    )
    Topic.objects.update(revision=2)
    client, url = (
        factories.create_client(assignment_fixture.assessor),
        f"{API_ROOT}my-assignments/{assignment_fixture.assignment.pk}/done/",
    )
    body = client.post(url).json()
    assert body["done_at"] and (body["judged"], body["total"], body["to_review"]) == (1, 3, 1)
    assert b"Done, but not all judged" in client.get("/c/clef/judging/").content
    assert client.get(API_ROOT + "my-assignments/?is_done=false").json()["count"] == 0
    assert client.delete(url).json()["done_at"] is None


def test_query_count_is_independent_of_assignment_count():
    assignment_fixture = make_assignment_fixture(8)
    client = factories.create_client(assignment_fixture.assessor)
    items_url = f"{API_ROOT}my-assignments/{assignment_fixture.assignment.pk}/items/"
    urls = [
        assignment_fixture.url,
        "/c/clef/judging/",
        API_ROOT + "my-assignments/",
        API_ROOT + "my-judgments/",
        items_url,
    ]

    def count_queries():
        with CaptureQueriesContext(connection) as captured:
            assert {client.get(url).status_code for url in urls} == {200}
        return len(captured)

    save_judgment(
        assessor=assignment_fixture.assessor, item=assignment_fixture.items[0], grade=1, key=uuid4()
    )
    count_queries()
    baseline_count = count_queries()
    for number in range(1, 4):
        topic = factories.make_topic(assignment_fixture.track, str(number))
        item = PoolItem.objects.create(topic=topic, document="d1", language="en", order=0)
        create_assignment(topic, "en", assignment_fixture.assessor, actor=None)
        for pool_item in (item, assignment_fixture.items[number]):
            save_judgment(
                assessor=assignment_fixture.assessor, item=pool_item, grade=1, key=uuid4()
            )
    assert count_queries() == baseline_count


def test_arrived_work_is_listed_first_and_empty_assignments_are_omitted():
    fixture = make_assignment_fixture(1)
    assessor, colleague = (
        fixture.assessor,
        factories.make_user_with_role(fixture.campaign, "assessor"),
    )

    def assign_topic(identifier, assignee=assessor, graded_count=0):
        topic = factories.make_topic(fixture.track, identifier)
        items = [
            PoolItem.objects.create(topic=topic, document=f"d{order}", language="en", order=order)
            for order in range(2)
        ]
        create_assignment(topic, "en", assignee, actor=None)
        for item in items[:graded_count]:
            save_judgment(assessor=assignee, item=item, grade=1, key=uuid4())
        return create_assignment(topic, "en", assessor, actor=None)

    PoolItem.objects.filter(topic=assign_topic("emptied").topic).delete()
    assign_topic("finished-by-colleague", colleague, graded_count=2)
    finished = assign_topic("finished", graded_count=2)
    assign_topic("started", graded_count=1)
    topped_up = assign_topic("topped-up", graded_count=1)
    Assignment.objects.reopen("primary", {(topped_up.topic_id, "en")})
    assign_topic("handed-over", colleague, graded_count=1)
    Assignment.objects.update(created_at=factories.get_time_from_now(-1))
    assign_topic("new")

    assignments = list_annotated_assignments(assessor, fixture.campaign)
    expected_order = ["topped-up", "handed-over", "new", "started", "401", "finished"]
    assert [assignment.topic.identifier for assignment in assignments] == expected_order
    assert get_next_assignment(fixture.assignment) == finished
    home_page = factories.create_client(assessor).get("/").text
    assert all(label in home_page for label in ("More to judge", "Handed over to you", ">New<"))
