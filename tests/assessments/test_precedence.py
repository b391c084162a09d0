"""Grade precedence after reassignments and between humans and models, in any arrival order."""

from collections import Counter
from itertools import permutations
from random import Random
from uuid import uuid4

import pytest
from django.core.exceptions import ValidationError

from assessments.assignments.allocation import assign_automatically
from assessments.assignments.manual import (
    create_assignment,
    end_assignment,
    get_assignment_warnings,
)
from assessments.judgments.save import save_judgment
from assessments.judgments.snapshot import get_cached_snapshot
from assessments.models import Judgment
from assessments.progress.dashboard import build_dashboard
from assessments.progress.queries import get_assignment_items
from assessments.qrels.aggregation import aggregate_grades, find_unfinished_topics, select_sources
from assessments.qrels.diff import diff_qrels_versions
from assessments.quality.adjudication import adjudicate_item
from assessments.quality.agreement import build_assessor_comparisons
from campaign.teams.membership import change_role, end_role
from tests.support import factories
from tests.support.judgments import (
    create_qrels_version,
    get_or_create_pool_item,
    get_track_url,
    import_test_judgments,
    make_graded_track,
    make_judgment,
    read_version_grades,
)

pytestmark = pytest.mark.django_db
RULES = ["primary", "majority", "highest", "lowest"]


@pytest.fixture
def track():
    return make_graded_track(topics=["1"])


def make_assessors(track, count):
    return [factories.make_user_with_role(track.campaign, "assessor") for _ in range(count)]


def assign_seat(track, assessor, seat="primary"):
    return create_assignment(track.topics.get(), "en", assessor, seat=seat, actor=None)


def mark_as_model(track, assessor, is_model=True):
    role = track.campaign.roles.get(user=assessor)
    role.is_model = is_model
    return change_role(role, actor=None)


def get_cached_grades(track, rule="primary", source_names=None):
    sources = select_sources(track, "test", source_names)
    qrels = aggregate_grades(get_cached_snapshot(track, "test"), sources, rule)
    return dict(qrels.select("document", "grade").iter_rows())


def send_grades(assignment, *grades, replaces=None):
    """Send one batch of successive judgments of document "a". Return the results."""
    judgments = []
    for grade in grades:
        judgment = {"assignment": assignment.pk, "document": "a", "grade": grade}
        judgments.append(judgment | {"key": str(uuid4()), "replaces": replaces})
        replaces = judgments[-1]["key"]
    client = factories.create_client(assignment.assessor)
    path = "/api/v1/campaigns/clef/my-judgments/"
    return client.post(path, {"judgments": judgments}, format="json").json()["results"]


@pytest.mark.parametrize(
    ("assignee_order", "expected_grade"), [([0, 1, 2], 2), ([2, 0, 1], 1), ([0, 1, 2, 0], 0)]
)
def test_last_assignee_takes_precedence_in_every_arrival_order(
    track, assignee_order, expected_grade
):
    assessors = make_assessors(track, 3)
    arrival_orders = {
        get_or_create_pool_item(track, "1", str(order)): order for order in permutations(range(3))
    }
    for index in assignee_order:
        last_assignment = assign_seat(track, assessors[index])
    for item, order in arrival_orders.items():
        for index in order:
            save_judgment(assessor=assessors[index], item=item, grade=index, key=uuid4())
    for rule in RULES:
        assert (
            list(read_version_grades(create_qrels_version(track, rule=rule)).values())
            == [expected_grade] * 6
        )
    assert build_dashboard(track, "test").topics[0].relevant == (6 if expected_grade else 0)
    end_assignment(last_assignment, actor=None)
    assert list(get_cached_grades(track).values()) == [expected_grade] * 6


def test_late_judgment_of_former_assignee_is_superseded_in_pages_and_api(track):
    item = get_or_create_pool_item(track, "1", "a")
    former_assignment, current_assignment = (
        assign_seat(track, assessor) for assessor in make_assessors(track, 2)
    )
    send_grades(current_assignment, 0)
    assert send_grades(former_assignment, 2)[0]["status"] == "saved"
    organizer = factories.create_client(factories.make_user_with_role(track.campaign, "organizer"))
    judgment_rows = organizer.get(get_track_url("api:judgment-list", track)).json()["results"]
    verdict_rows = organizer.get(get_track_url("api:disagreement", track, item.pk)).json()[
        "verdicts"
    ]
    for rows in (judgment_rows, verdict_rows):
        assert [(row["grade"], row["is_superseded"]) for row in rows] == [(0, False), (2, True)]
    page = organizer.get(get_track_url("adjudicate", track, item.pk)).text
    assert page.index(str(former_assignment.assessor)) < page.index(
        "Another grade in this seat counts"
    )


def test_caches_are_invalidated_by_reassignment_and_role_change(track):
    item = get_or_create_pool_item(track, "1", "a")
    first, second = make_assessors(track, 2)
    for assessor, grade in [(first, 2), (second, 0)]:
        assign_seat(track, assessor)
        make_judgment(item, grade, assessor=assessor)
    import_test_judgments(track, "1 0 a 2\n")
    version = create_qrels_version(track)

    def assert_effective_grade(expected):
        assert get_cached_grades(track) == {"a": expected}
        assert build_dashboard(track, "test").topics[0].relevant == int(expected > 0)
        assert build_assessor_comparisons(get_cached_snapshot(track, "test"))[1].overall.cells == {
            (expected, 2): 1
        }
        assert diff_qrels_versions(version).totals["changed"] == int(expected != 0)

    assert_effective_grade(0)
    assign_seat(track, first)
    assert_effective_grade(2)
    mark_as_model(track, first)
    assert_effective_grade(0)
    mark_as_model(track, first, False)
    assert_effective_grade(2)
    role = mark_as_model(track, first)
    end_role(role, actor=None)
    assert_effective_grade(0)


def test_former_assignee_cannot_withdraw_saved_grade(track):
    get_or_create_pool_item(track, "1", "a")
    first, second = make_assessors(track, 2)
    former_assignment = assign_seat(track, first)
    key = send_grades(former_assignment, 2)[0]["current"]["key"]
    assign_seat(track, second)
    results = send_grades(former_assignment, None, 1, None, replaces=key)
    assert [result["status"] for result in results] == ["refused", "saved", "refused"]
    assert get_cached_grades(track) == {"a": 1}
    current_judgment = Judgment.objects.current().get()
    with pytest.raises(ValidationError, match="no longer assigned"):
        save_judgment(
            assessor=first,
            item=current_judgment.item,
            grade=None,
            key=uuid4(),
            replaces=current_judgment,
        )


def test_grade_undone_in_same_late_batch_is_ignored(track):
    get_or_create_pool_item(track, "1", "a")
    former_assignment, _current_assignment = (
        assign_seat(track, assessor) for assessor in make_assessors(track, 2)
    )
    assert [result["status"] for result in send_grades(former_assignment, 2, None)] == [
        "saved",
        "saved",
    ]
    assert get_cached_grades(track) == {}


def get_expected_grade(grades, rule):
    """Return the grade that docs/pools.md specifies for `rule`. `grades` is keyed by source."""
    if "adjudicator" in grades:
        return grades["adjudicator"]
    human_seats = [["assignee", "former"], ["second"], ["people import"]]
    model_seats = [["model assignee"], ["model second"], ["model import"]]
    for seats in (human_seats, model_seats):
        grades_by_seat = [[grades[name] for name in seat if name in grades] for seat in seats]
        if votes := [seat[0] for seat in grades_by_seat if seat]:
            majority = Counter(votes).most_common(1)[0][0]
            return dict(zip(RULES, [votes[0], majority, max(votes), min(votes)], strict=True))[rule]
    return None


def test_human_grade_overrides_model_grade_under_every_rule(track):
    rng = Random(3)
    items = [get_or_create_pool_item(track, "1", f"d{index}") for index in range(200)]
    seats = dict.fromkeys(["former", "assignee", "model assignee"], "primary")
    seats |= dict.fromkeys(["second", "model second"], "second")
    accounts = dict(zip(seats, make_assessors(track, len(seats)), strict=True))
    for name, seat in seats.items():
        assign_seat(track, accounts[name], seat)
    seats["adjudicator"], accounts["adjudicator"] = "adjudicator", factories.make_user()
    probabilities = dict.fromkeys([*seats, "people import", "model import"], 0.35) | {
        "adjudicator": 0.1
    }
    probabilities |= {name: 0.8 for name in probabilities if name.startswith("model")}
    grades = {
        item: {
            name: rng.randrange(3) for name in probabilities if rng.random() < probabilities[name]
        }
        for item in items
    }
    for item, item_grades in grades.items():
        for name in rng.sample(list(item_grades), len(item_grades)):
            if name in seats:
                make_judgment(item, item_grades[name], seats[name], accounts[name])
    for kind in ("people", "model"):
        name = f"{kind} import"
        lines = [
            f"1 0 {item.document} {grades[item][name]}\n" for item in items if name in grades[item]
        ]
        import_test_judgments(track, "".join(lines), name, kind=kind)
    mark_as_model(track, accounts["model assignee"])
    end_role(mark_as_model(track, accounts["model second"]), actor=None)
    for rule in RULES:
        version = create_qrels_version(
            track, rule=rule, sources=["assessors", "people import", "model import"]
        )
        assert read_version_grades(version) == {
            ("1", item.document): get_expected_grade(item_grades, rule)
            for item, item_grades in grades.items()
            if item_grades
        }


def test_human_second_grade_overrides_model_in_progress_and_agreement(track):
    item = get_or_create_pool_item(track, "1", "a")
    model, person = make_assessors(track, 2)
    make_judgment(item, 2, "primary", model)
    make_judgment(item, 0, "second", person)
    import_test_judgments(track, "1 0 a 1\n")
    assert not any(
        comparison.is_model_labelled
        for comparison in build_assessor_comparisons(get_cached_snapshot(track, "test"))
    )
    mark_as_model(track, model)
    assert build_dashboard(track, "test").topics[0].relevant == 0
    seats, source, pair = build_assessor_comparisons(get_cached_snapshot(track, "test"))
    assert source.overall.cells == {(0, 1): 1}
    assert [comparison.is_model_labelled for comparison in (seats, source, pair)] == [
        True,
        False,
        True,
    ]


def test_human_assignee_replacing_model_rejudges_its_documents(track):
    items = [get_or_create_pool_item(track, "1", document) for document in "ab"]
    model, person = make_assessors(track, 2)
    mark_as_model(track, model)
    assign_seat(track, model)
    for item in items:
        make_judgment(item, 2, assessor=model)

    def assert_judged_count(expected):
        assert build_dashboard(track, "test").judged == expected
        unfinished_topics = find_unfinished_topics(
            get_cached_snapshot(track, "test"), select_sources(track, "test")
        )
        assert unfinished_topics == ({} if expected == 2 else {"1": ["en"]})

    assert_judged_count(2)
    assignment = assign_seat(track, person)
    assert set(get_assignment_items(assignment)) == set(items)
    make_judgment(items[0], 0, assessor=person)
    assert_judged_count(1)
    assert get_cached_grades(track) == {"a": 0, "b": 2}
    end_assignment(assignment, actor=None)
    assert_judged_count(2)


def test_automatic_assignment_gives_primary_seats_to_humans(track):
    for document, language in [("a", "en"), ("b", "de")]:
        get_or_create_pool_item(track, "1", document, language)
    [model] = make_assessors(track, 1)
    mark_as_model(track, model)
    person = factories.make_user_with_role(track.campaign, "assessor", languages=["en"])
    allocation = assign_automatically(track, actor=None)
    assert [(assignment.language, assignment.assessor) for assignment in allocation.assigned] == [
        ("en", person)
    ]
    assert "Only a model is free to judge German" in allocation.unassigned[0].reason
    [assignment] = assign_automatically(track, among=[model], actor=None).assigned
    assert "is a model" in get_assignment_warnings(track.campaign, [assignment])[0]


def test_model_cannot_override_human_by_adjudication(track):
    item = get_or_create_pool_item(track, "1", "a")
    [model] = make_assessors(track, 1)
    make_judgment(item, 0)
    decision = adjudicate_item(item, grade=2, key=uuid4(), actor=model)
    mark_as_model(track, model)
    assert get_cached_grades(track) == {"a": 0}
    with pytest.raises(ValidationError, match="cannot overrule a person"):
        adjudicate_item(item, grade=1, key=uuid4(), replaces=decision.key, actor=model)
