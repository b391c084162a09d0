"""Manual and automatic assignment of topics to assessors."""

from collections import Counter

import pytest
from django.core.exceptions import ValidationError
from django.db import transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from assessments.assignments.allocation import assign_automatically
from assessments.assignments.manual import (
    create_assignment,
    end_assignment,
    get_assignment_warnings,
)
from assessments.judgments.snapshot import load_snapshot
from assessments.models import Assignment, Judgment
from assessments.progress.assignment_slots import get_assignment_slots
from assessments.progress.queries import attach_progress_counts, get_assignment_items
from assessments.qrels.aggregation import find_unfinished_topics, select_sources
from campaign.models import AuditEvent, Role
from tests.support import factories
from tests.support.pools import (
    get_pool_items,
    make_assessor,
    make_bilingual_track,
    make_judgments,
    make_pool,
)


@pytest.fixture
def track(db):
    return make_bilingual_track(topics=("1", "2", "3", "4"))


@pytest.fixture
def topic(track):
    make_pool(track, {"1": (10, 4)}, twice_percent=50)
    return track.topics.get(identifier="1")


def get_assignees_by_slot():
    rows = Assignment.objects.current()
    return {(str(row.topic), row.language, row.seat): row.assessor.name for row in rows}


def get_progress_counts(assignment):
    [annotated] = attach_progress_counts([assignment])
    return annotated.judged, annotated.total


def test_reassignment_keeps_judgments_and_lists_only_unjudged_items(track, topic):
    ann, bob = make_assessor(track), make_assessor(track)
    old_assignment = create_assignment(topic, "en", ann, actor=None)
    judged_items = list(get_pool_items(language="en")[:4])
    make_judgments(ann, judged_items)
    new_assignment = create_assignment(topic, "en", bob, actor=None)
    old_assignment.refresh_from_db()
    assert old_assignment.ended_at and Judgment.objects.graded().count() == 4
    assert get_progress_counts(new_assignment) == (4, 10)
    assert set(get_assignment_items(new_assignment)) == set(get_pool_items(language="en")) - set(
        judged_items
    )


def test_item_graded_by_two_assignees_counts_once(track, topic):
    ann, bob = make_assessor(track), make_assessor(track)
    assignment = create_assignment(topic, "en", bob, actor=None)
    for assessor in (ann, bob):
        make_judgments(assessor, get_pool_items(language="en")[:3])
    assert get_progress_counts(assignment) == (3, 10)
    assert get_assignment_items(assignment).count() == 10


def test_only_current_grade_in_same_seat_counts_as_judged(track, topic):
    ann, bob = make_assessor(track), make_assessor(track)
    primary_assignment, second_assignment = (
        create_assignment(topic, "en", ann, actor=None),
        create_assignment(topic, "en", bob, seat="second", actor=None),
    )
    double_judged_items = list(get_pool_items(language="en", is_judged_twice=True))
    make_judgments(ann, double_judged_items[:1], is_current=False)
    make_judgments(ann, double_judged_items[1:2], grade=None, is_flagged=True)
    make_judgments(bob, double_judged_items[:3], seat="second")
    assert get_progress_counts(primary_assignment) == (0, 10)
    assert get_progress_counts(second_assignment) == (3, 5)
    assert set(get_assignment_items(second_assignment)) == set(double_judged_items)


def get_unfinished_languages_by_topic(track, split):
    return find_unfinished_topics(load_snapshot(track, split), select_sources(track, split))


def test_topic_is_unfinished_until_each_item_has_primary_or_adjudicated_grade(track, topic):
    ann, bob = make_assessor(track), make_assessor(track)
    make_judgments(bob, get_pool_items(), seat="second")
    make_judgments(ann, get_pool_items(language="de")[:3])
    assert get_unfinished_languages_by_topic(track, "test") == {"1": ["de", "en"]}
    make_judgments(ann, get_pool_items(language="de")[3:], seat="adjudicator")
    assert get_unfinished_languages_by_topic(track, "test") == {"1": ["en"]}
    assert get_unfinished_languages_by_topic(track, "training") == {}


def test_assigning_current_assignee_is_idempotent(track, topic):
    ann = make_assessor(track)
    assert create_assignment(topic, "en", ann, actor=None) == create_assignment(
        topic, "en", ann, actor=None
    )
    assert AuditEvent.objects.filter(action="assignment.created").count() == 1


@pytest.mark.parametrize(
    ("previous_seat", "requested_seat"), [("primary", "second"), ("second", "primary")]
)
def test_assessor_cannot_have_both_seats_even_sequentially(
    track, topic, previous_seat, requested_seat
):
    ann = make_assessor(track)
    assignment = create_assignment(topic, "en", ann, seat=previous_seat, actor=None)
    with pytest.raises(ValidationError, match="other seat"):
        create_assignment(topic, "en", ann, seat=requested_seat, actor=None)
    make_judgments(ann, get_assignment_items(assignment)[:1], seat=previous_seat)
    end_assignment(assignment, actor=None)
    with pytest.raises(ValidationError, match="other seat"):
        create_assignment(topic, "en", ann, seat=requested_seat, actor=None)
    assign_automatically(track, actor=None)
    assert ("1", "en", requested_seat) not in get_assignees_by_slot()


def test_assignment_requires_assessor_role_pooled_language_and_valid_seat(track, topic):
    with pytest.raises(ValidationError, match="not an assessor"):
        create_assignment(
            topic, "en", factories.make_user_with_role(track.campaign, "organizer"), actor=None
        )
    with pytest.raises(ValidationError, match="no French documents"):
        create_assignment(topic, "fr", make_assessor(track), actor=None)
    with pytest.raises(ValidationError, match="no klingon!! documents"):
        create_assignment(topic, "klingon!!", make_assessor(track), actor=None)
    with pytest.raises(ValidationError, match="primary and the second"):
        create_assignment(topic, "en", make_assessor(track), seat="adjudicator", actor=None)


def test_team_membership_and_language_mismatch_produce_warnings(track, topic):
    ann, bob = make_assessor(track, "ann"), make_assessor(track, "bob", ["en"])
    assert (
        get_assignment_warnings(track.campaign, [create_assignment(topic, "en", bob, actor=None)])
        == []
    )
    factories.make_member(factories.make_team(track.campaign, "rivals"), ann)
    assignments = [
        create_assignment(topic, "de", bob, actor=None),
        create_assignment(topic, "en", ann, actor=None),
    ]
    assert get_assignment_warnings(track.campaign, assignments) == [
        "German is not among the languages of bob.",
        "ann is on the team rivals, and may judge documents of its own runs.",
    ]


def test_automatic_assignment_balances_items_rather_than_topics(track):
    make_pool(track, {"1": (10, 0), "2": (10, 0), "3": (30, 0), "4": (10, 0)})
    make_assessor(track, "ann"), make_assessor(track, "bob")
    assign_automatically(track, actor=None)
    assert [name for _slot, name in sorted(get_assignees_by_slot().items())] == [
        "bob",
        "bob",
        "ann",
        "bob",
    ]


def test_only_assessor_for_a_language_is_not_assigned_other_languages(track):
    make_pool(track, {"1": (20, 10), "2": (0, 10)})
    make_assessor(track, "ann"), make_assessor(track, "bob", ["en"])
    assign_automatically(track, actor=None)
    assert get_assignees_by_slot() == {
        ("1", "de", "primary"): "ann",
        ("2", "de", "primary"): "ann",
        ("1", "en", "primary"): "bob",
    }


def test_unassignable_slots_are_listed_with_reason(track, topic):
    make_assessor(track, "ann", ["en"])
    unassigned = assign_automatically(track, actor=None).unassigned
    assert [(slot.language, slot.seat, reason) for slot, reason in unassigned] == [
        ("de", "primary", "None of these assessors reads German."),
        ("de", "second", "None of these assessors reads German."),
        ("en", "second", "Those who read English hold or have judged in the other seat."),
    ]


def test_unfinished_slots_of_former_assessor_are_reassigned(track):
    make_pool(track, {"1": (3, 0), "2": (3, 0)})
    ann = make_assessor(track, "ann")
    assign_automatically(track, actor=None)
    make_judgments(ann, get_pool_items("1"))
    Role.objects.filter(user=ann).delete()
    assert [slot.needs_assessor for slot in get_assignment_slots(track, "test")] == [False, True]
    make_assessor(track, "bob")
    assign_automatically(track, actor=None)
    assert get_assignees_by_slot() == {("1", "en", "primary"): "ann", ("2", "en", "primary"): "bob"}


def test_handover_moves_unfinished_slots_and_keeps_unassignable_slots(track):
    make_pool(track, {"1": (3, 0), "2": (3, 3)})
    ann = make_assessor(track, "ann")
    assign_automatically(track, actor=None)
    make_judgments(ann, [*get_pool_items("1"), get_pool_items("2", language="en").first()])
    bob, _carl = make_assessor(track, "bob", ["en"]), make_assessor(track, "carl")
    allocation = assign_automatically(track, among=[bob], taking_from=ann, actor=None)
    assert get_assignees_by_slot() == {
        ("1", "en", "primary"): "ann",
        ("2", "en", "primary"): "bob",
        ("2", "de", "primary"): "ann",
    }
    assert (get_progress_counts(allocation.assigned[0]), len(allocation.unassigned)) == ((1, 3), 1)


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    pool_sizes=st.lists(st.tuples(st.integers(1, 30), st.integers(0, 30)), min_size=4, max_size=4),
    assessor_languages=st.lists(st.sampled_from([(), ("en",), ("de",)]), min_size=1, max_size=4),
)
def test_automatic_assignment_respects_languages_seats_and_balance(
    track, pool_sizes, assessor_languages
):
    with transaction.atomic():
        make_pool(track, dict(zip("1234", pool_sizes, strict=True)), twice_percent=100)
        languages_by_assessor = {
            make_assessor(track, languages=codes): codes or ("en", "de")
            for codes in assessor_languages
        }
        assignments = attach_progress_counts(assign_automatically(track, actor=None).assigned)
        transaction.set_rollback(True)
    assert all(
        assignment.language in languages_by_assessor[assignment.assessor]
        for assignment in assignments
    )
    seat_counts = Counter(
        (assignment.topic.identifier, assignment.language) for assignment in assignments
    )
    for identifier, language_sizes in zip("1234", pool_sizes, strict=True):
        for language, size in zip(("en", "de"), language_sizes, strict=True):
            eligible_count = sum(language in codes for codes in languages_by_assessor.values())
            assert seat_counts[identifier, language] == (min(eligible_count, 2) if size else 0)
    if not any(assessor_languages):
        workloads = [
            sum(assignment.total for assignment in assignments if assignment.assessor == assessor)
            for assessor in languages_by_assessor
        ]
        assert max(workloads) - min(workloads) <= max(
            assignment.total for assignment in assignments
        )
