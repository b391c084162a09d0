"""Saving judgments, one at a time and in batches."""

from concurrent.futures import ThreadPoolExecutor
from random import Random
from uuid import uuid4

import pytest
from django.core.exceptions import ValidationError
from django.db import connection
from django.urls import reverse

from assessments.judgments.save import save_judgment
from assessments.models import Judgment, PoolItem, Seat
from assessments.pools.items import set_twice_percent
from assessments.progress.queries import get_assignment_items
from campaign.models import AuditEvent, Role, Topic
from tests.support.assignments import get_stored_grades, make_assignment_fixture, reassign_seat
from tests.support.factories import create_client, make_user_with_role

JUDGMENTS_URL = "/api/v1/campaigns/clef/my-judgments/"


@pytest.fixture
def assignment_fixture(db):
    assignment_fixture = make_assignment_fixture()
    assignment_fixture.client = create_client(assignment_fixture.assessor)
    return assignment_fixture


def build_payload(assignment_fixture, document, grade, replaces=None, **fields):
    identifiers = {
        "assignment": assignment_fixture.assignment.pk,
        "document": document,
        "key": str(uuid4()),
    }
    return {**identifiers, "grade": grade, "replaces": replaces and replaces["key"], **fields}


def post_judgments(client, *judgments):
    response = client.post(JUDGMENTS_URL, {"judgments": judgments}, format="json")
    assert response.status_code == 200, response.content
    return [result["status"] for result in response.json()["results"]]


def test_retry_is_duplicate_and_stale_judgment_overwrites_nothing(assignment_fixture):
    first = build_payload(assignment_fixture, "d1", 1)
    second = build_payload(assignment_fixture, "d1", 2, replaces=first)
    assert post_judgments(assignment_fixture.client, first, first, second) == [
        "saved",
        "duplicate",
        "saved",
    ]
    late_batch = [
        first,
        build_payload(assignment_fixture, "d1", 0),
        build_payload(assignment_fixture, "d1", 0, replaces=first),
    ]
    assert post_judgments(assignment_fixture.client, *late_batch) == ["duplicate", "stale", "stale"]
    assert get_stored_grades() == {"d1": 2}
    assert Judgment.objects.count() == 2
    event = AuditEvent.objects.get(action="judgment.saved")
    assert event.actor == assignment_fixture.assessor
    assert event.subject == "401"
    assert event.details == {"judgments": 2}


@pytest.mark.parametrize(
    "invalid_fields",
    [
        {"grade": 7},
        {"grade": "high"},
        {"grade": 10**30},
        {"comment": "x" * 2001},
        {"comment": "a\0b"},
        {"passage": "x" * 5001},
        {"seconds": "NaN"},
        {"document": "d9"},
        {"assignment": 10**30},
    ],
)
def test_rejected_judgment_blocks_neither_batch_nor_its_replacement(
    assignment_fixture, invalid_fields
):
    first = build_payload(assignment_fixture, "d1", 0)
    invalid = build_payload(assignment_fixture, "d1", 1, replaces=first) | invalid_fields
    batch = [
        first,
        invalid,
        None,
        build_payload(assignment_fixture, "d2", 1),
        build_payload(assignment_fixture, "d1", 2, replaces=invalid),
    ]
    assert post_judgments(assignment_fixture.client, *batch) == [
        "saved",
        "refused",
        "refused",
        "saved",
        "saved",
    ]
    assert get_stored_grades() == {"d1": 2, "d2": 1}


def test_key_cannot_be_reused_for_different_judgment(assignment_fixture):
    first = build_payload(assignment_fixture, "d1", 1)
    assert post_judgments(assignment_fixture.client, first, first | {"document": "d2"}) == [
        "saved",
        "refused",
    ]
    # A "duplicate" status would tell a script that reuses a key that its new grade is stored.
    assert post_judgments(assignment_fixture.client, first | {"grade": 2}) == ["refused"]


def test_latest_judgment_is_current_after_random_batch_retries(assignment_fixture):
    rng, payloads, latest_by_document = Random(5), [], {}
    for _ in range(60):
        document = f"d{rng.randint(1, 4)}"
        latest_by_document[document] = build_payload(
            assignment_fixture,
            document,
            rng.choice([None, 0, 1, 2]),
            latest_by_document.get(document),
        )
        payloads.append(latest_by_document[document])
    sent_count = 0
    while sent_count < len(payloads):
        start = rng.randint(0, sent_count)
        batch = payloads[start : start + rng.randint(1, 30)]
        assert set(post_judgments(assignment_fixture.client, *batch)) <= {"saved", "duplicate"}
        sent_count = max(sent_count, start + len(batch))
    assert Judgment.objects.count() == 60
    assert get_stored_grades() == {
        document: payload["grade"]
        for document, payload in latest_by_document.items()
        if payload["grade"] is not None
    }


def test_only_own_assignments_are_accepted_including_ended_ones(assignment_fixture):
    new_assignment = reassign_seat(assignment_fixture)
    other_assessor_payload = build_payload(assignment_fixture, "d2", 1) | {
        "assignment": new_assignment.pk
    }
    assert post_judgments(
        assignment_fixture.client,
        build_payload(assignment_fixture, "d1", 1),
        other_assessor_payload,
    ) == ["saved", "refused"]
    batch = {"judgments": [other_assessor_payload], "owner": "someone-else"}
    assert (
        create_client(new_assignment.assessor).post(JUDGMENTS_URL, batch, format="json").status_code
        == 409
    )
    Role.objects.filter(user=assignment_fixture.assessor).delete()
    batch = {"judgments": [build_payload(assignment_fixture, "d3", 1)]}
    assert assignment_fixture.client.post(JUDGMENTS_URL, batch, format="json").status_code == 404
    assert get_stored_grades() == {"d1": 1}


def test_second_seat_accepts_only_double_judged_items(assignment_fixture):
    PoolItem.objects.filter(document="d2").update(is_judged_twice=True)
    second_assignment = reassign_seat(assignment_fixture, seat="second")
    batch = [
        build_payload(assignment_fixture, document, 1) | {"assignment": second_assignment.pk}
        for document in ("d1", "d2")
    ]
    assert post_judgments(create_client(second_assignment.assessor), *batch) == ["refused", "saved"]
    assert get_stored_grades(seat="second") == get_stored_grades() == {"d2": 1}


def test_pending_second_judgment_is_saved_after_twice_percent_is_lowered(assignment_fixture):
    PoolItem.objects.filter(document__in=["d1", "d2"]).update(sample_bucket=0)
    set_twice_percent(assignment_fixture.track, 50, actor=None)
    second_assignment = reassign_seat(assignment_fixture, seat="second")
    set_twice_percent(assignment_fixture.track, 0, actor=None)
    batch = [
        build_payload(assignment_fixture, document, 1) | {"assignment": second_assignment.pk}
        for document in ("d1", "d3")
    ]
    assert post_judgments(create_client(second_assignment.assessor), *batch) == ["saved", "refused"]
    assert get_stored_grades(seat="second") == {"d1": 1}
    assert [item.document for item in get_assignment_items(second_assignment)] == ["d1"]


def test_judgment_records_displayed_topic_revision(assignment_fixture):
    Topic.objects.update(revision=3)
    displayed_revisions = {"d1": 2, "d2": None, "d3": 9}
    post_judgments(
        assignment_fixture.client,
        *(
            build_payload(assignment_fixture, document, 1, topic_revision=revision)
            for document, revision in displayed_revisions.items()
        ),
    )
    stored_revisions = Judgment.objects.values_list("item__document", "topic_revision")
    assert dict(stored_revisions) == {"d1": 2, "d2": 3, "d3": 3}


def test_adjudicators_share_one_decision_and_keep_assessor_judgments(assignment_fixture):
    item, organizer = (
        assignment_fixture.items[0],
        make_user_with_role(assignment_fixture.campaign, "organizer"),
    )
    save_judgment(assessor=assignment_fixture.assessor, item=item, grade=0, key=uuid4())
    with pytest.raises(ValidationError, match="not among those assigned"):
        save_judgment(assessor=organizer, item=item, grade=1, key=uuid4())
    adjudication_kwargs = {"item": item, "seat": Seat.ADJUDICATOR}
    first_decision = save_judgment(assessor=organizer, grade=1, key=uuid4(), **adjudication_kwargs)
    with pytest.raises(ValidationError, match="judged again"):
        save_judgment(
            assessor=assignment_fixture.assessor, grade=2, key=uuid4(), **adjudication_kwargs
        )
    save_judgment(
        assessor=assignment_fixture.assessor,
        grade=2,
        key=uuid4(),
        replaces=first_decision,
        **adjudication_kwargs,
    )
    assert get_stored_grades(seat="primary") == {"d1": 0}
    assert get_stored_grades(seat="adjudicator") == {"d1": 2}
    assert [
        row["grade"] for row in assignment_fixture.client.get(JUDGMENTS_URL).json()["results"]
    ] == [0]


def test_saving_runs_at_most_11_queries(assignment_fixture, django_assert_max_num_queries):
    with django_assert_max_num_queries(11):
        assert post_judgments(
            assignment_fixture.client, build_payload(assignment_fixture, "d1", 1)
        ) == ["saved"]


def test_organizer_lists_history_and_assessor_lists_current_judgments(assignment_fixture):
    first = build_payload(assignment_fixture, "d1", 1)
    post_judgments(
        assignment_fixture.client,
        first,
        build_payload(assignment_fixture, "d1", 2, replaces=first),
        build_payload(assignment_fixture, "d2", 0),
    )
    own_rows = assignment_fixture.client.get(JUDGMENTS_URL, {"grade": 2}).json()["results"]
    assert [(row["topic"], row["document"]) for row in own_rows] == [("401", "d1")]
    organizer = create_client(make_user_with_role(assignment_fixture.campaign, "organizer"))
    url = reverse("api:judgment-list", args=assignment_fixture.track.url_args)
    rows = organizer.get(url, {"document": "d1"}).json()["results"]
    history = [(row["grade"], row["replaces"], row["is_current"]) for row in rows]
    assert history == [(1, None, False), (2, first["key"], True)]


def test_two_assessors_with_two_concurrent_clients_each_save_exactly_once(transactional_db):
    assignment_fixture = make_assignment_fixture(12)
    PoolItem.objects.update(is_judged_twice=True)
    client_batches = []
    for grade, assignment in enumerate(
        [assignment_fixture.assignment, reassign_seat(assignment_fixture, seat="second")]
    ):
        batch = [
            build_payload(assignment_fixture, item.document, grade) | {"assignment": assignment.pk}
            for item in assignment_fixture.items
        ]
        client_batches += [(create_client(assignment.assessor), batch) for _ in range(2)]

    def post_batch(client_batch):
        client, batch = client_batch
        try:
            return [status for payload in batch for status in post_judgments(client, payload)]
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as executor:
        statuses = [
            status
            for batch_statuses in executor.map(post_batch, client_batches)
            for status in batch_statuses
        ]
    assert (statuses.count("saved"), statuses.count("duplicate")) == (24, 24)
    assert list(get_stored_grades(seat="primary").values()) == [0] * 12
    assert list(get_stored_grades(seat="second").values()) == [1] * 12
