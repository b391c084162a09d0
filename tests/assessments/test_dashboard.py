"""Judging progress, time estimates and the hours export."""

import csv
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest
from django.db import connection
from django.utils import timezone

from assessments.assignments.allocation import assign_automatically
from assessments.assignments.manual import create_assignment
from assessments.assignments.queries import list_annotated_assignments
from assessments.judgments.save import save_judgment
from assessments.models import Judgment
from assessments.pools.items import set_twice_percent
from assessments.progress.dashboard import build_dashboard, get_flagged_judgments
from assessments.progress.queries import get_assignment_items
from assessments.progress.timing import export_hours_csv
from campaign.models import Task, Topic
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
    return make_bilingual_track(topics=("1", "2", "3"), grades={0: "No", 1: "Partly", 2: "Yes"})


def build_test_dashboard(track):
    return build_dashboard(track, "test")


def get_topic_ids(rows):
    return [str(row.topic) for row in rows]


def test_progress_is_aggregated_by_topic_language_and_assessor(track):
    make_pool(track, {"1": (10, 4), "2": (6, 0)}, twice_percent=50)
    ann, bob = make_assessor(track, "ann"), make_assessor(track, "bob")
    topic = track.topics.first()
    create_assignment(topic, "en", ann, actor=None)
    second_assignment = create_assignment(topic, "en", bob, seat="second", actor=None)
    make_judgments(ann, get_pool_items(language="en")[:7], grade=1)
    make_judgments(bob, get_assignment_items(second_assignment)[:2], grade=1, seat="second")
    make_judgments(bob, get_pool_items(language="de")[:1])
    dashboard = build_test_dashboard(track)
    assert dashboard.judged == 10
    assert dashboard.total == 30
    assert dashboard.percent == 33
    assert dashboard.unassigned == 14
    assert [(row.judged, row.total, row.relevant) for row in dashboard.topics] == [
        (10, 21, 7),
        (0, 9, 0),
    ]
    assert dashboard.topics[0].left_by_language == {"de": 5, "en": 6}
    assert [(row.judged, row.total) for row in dashboard.languages] == [(1, 6), (9, 24)]
    assert [(row.judged, row.total, row.judging_time.judgments) for row in dashboard.assessors] == [
        (7, 10, 7),
        (2, 5, 3),
    ]
    assert build_dashboard(track, "training").total == 0


def test_relevance_uses_adjudicated_grade_then_latest_primary_grade(track):
    make_pool(track, {"1": (6, 0)})
    Task.objects.update(relevance_level=2)
    ann, bob, adjudicator = (make_assessor(track) for _ in range(3))
    raised, lowered, confirmed, overruled, repeated, partly_relevant = get_pool_items()
    make_judgments(ann, [lowered, confirmed, overruled, repeated], grade=2)
    make_judgments(ann, [raised, partly_relevant], grade=1)
    make_judgments(bob, [overruled], grade=0)
    make_judgments(bob, [repeated], grade=2)
    make_judgments(bob, [partly_relevant], grade=2, seat="second")
    make_judgments(adjudicator, [raised, confirmed], grade=2, seat="adjudicator")
    make_judgments(adjudicator, [lowered], grade=0, seat="adjudicator")
    assert build_test_dashboard(track).topics[0].relevant == 3
    assert build_test_dashboard(track).judged == 6


def test_topics_with_no_or_many_relevant_are_listed_after_enough_judgments(track):
    make_pool(track, {"1": (3, 0), "2": (40, 0), "3": (30, 0)})
    ann = make_assessor(track)
    for topic, relevant_count, judged_count in [("1", 0, 2), ("2", 11, 29), ("3", 10, 30)]:
        make_judgments(ann, get_pool_items(topic)[:relevant_count], grade=1)
        make_judgments(ann, get_pool_items(topic)[relevant_count:judged_count])
    assert build_test_dashboard(track).topics_with_no_relevant == []
    assert build_test_dashboard(track).topics_with_many_relevant == []
    make_judgments(ann, [get_pool_items("1").last(), get_pool_items("2").last()])
    dashboard = build_test_dashboard(track)
    assert get_topic_ids(dashboard.topics_with_no_relevant) == ["1"]
    assert get_topic_ids(dashboard.topics_with_many_relevant) == ["2"]


def test_outdated_judgments_are_counted_until_replaced(track):
    make_pool(track, {"1": (5, 0), "2": (5, 0)})
    ann, topic = make_assessor(track), track.topics.first()
    create_assignment(topic, "en", ann, actor=None)
    outdated_judgment = make_judgments(ann, [*get_pool_items("1")[:3], *get_pool_items("2")])[0]
    assert build_test_dashboard(track).topics_to_review == []
    Topic.objects.filter(pk=topic.pk).update(revision=2)
    assert [row.to_review for row in build_test_dashboard(track).topics_to_review] == [3]
    save_judgment(
        assessor=ann, item=outdated_judgment.item, grade=0, key=uuid4(), replaces=outdated_judgment
    )
    assert [row.to_review for row in build_test_dashboard(track).topics] == [2, 0]


def test_new_assignee_reviews_outdated_grades(track):
    make_pool(track, {"1": (4, 0)})
    ann, bob, topic = make_assessor(track), make_assessor(track), track.topics.first()
    create_assignment(topic, "en", ann, actor=None)
    first_outdated, second_outdated, up_to_date, unjudged = get_pool_items()
    make_judgments(ann, [first_outdated, second_outdated])
    Topic.objects.filter(pk=topic.pk).update(revision=2)
    save_judgment(assessor=ann, item=up_to_date, grade=0, key=uuid4())
    assignment = create_assignment(topic, "en", bob, actor=None)
    assert set(get_assignment_items(assignment)) == {first_outdated, second_outdated, unjudged}
    assert (
        list_annotated_assignments(bob, track.campaign)[0].to_review
        == build_test_dashboard(track).topics[0].to_review
        == 2
    )
    save_judgment(assessor=bob, item=first_outdated, grade=1, key=uuid4())
    assert (
        list_annotated_assignments(bob, track.campaign)[0].to_review
        == build_test_dashboard(track).topics[0].to_review
        == 1
    )


def test_finished_topic_is_reassigned_for_review_after_edit(track):
    make_pool(track, {"1": (2, 0), "2": (2, 0)})
    ann, bob = make_assessor(track), make_assessor(track)
    assign_automatically(track, among=[ann], actor=None)
    make_judgments(ann, [*get_pool_items("1"), *get_pool_items("2")])
    track.topics.filter(identifier="2").update(revision=2)
    (assignment,) = assign_automatically(track, taking_from=ann, actor=None).assigned
    assert assignment.assessor == bob
    assert set(get_assignment_items(assignment)) == set(get_pool_items("2"))


def test_adjudicated_item_without_primary_grade_needs_no_judging(track):
    make_pool(track, {"1": (2, 0)}, twice_percent=100)
    ann, bob, adjudicator = (make_assessor(track) for _ in range(3))
    primary_assignment = create_assignment(track.topics.first(), "en", ann, actor=None)
    second_assignment = create_assignment(
        track.topics.first(), "en", bob, seat="second", actor=None
    )
    adjudicated_only, overruled = get_pool_items()
    make_judgments(ann, [overruled])
    make_judgments(adjudicator, [adjudicated_only, overruled], seat="adjudicator")
    assert (build_test_dashboard(track).judged, build_test_dashboard(track).total) == (3, 4)
    assert (
        list(get_assignment_items(primary_assignment))
        == list(get_assignment_items(second_assignment))
        == [overruled]
    )


def test_current_flags_are_listed_with_adjudication_status(track):
    make_pool(track, {"1": (2, 0)})
    ann = make_assessor(track)
    make_judgments(ann, get_pool_items()[:1], grade=None, is_flagged=True, comment="empty page")
    make_judgments(ann, get_pool_items()[1:], is_flagged=True, is_current=False)
    flags = get_flagged_judgments(track, "test").values_list("comment", "is_adjudicated")
    assert list(flags.all()) == [("empty page", False)]
    make_judgments(make_assessor(track), get_pool_items()[:1], seat="adjudicator")
    assert list(flags.all()) == [("empty page", True)]


def test_finish_date_uses_last_week_rate_and_hours_use_measured_pace(track):
    make_pool(track, {"1": (200, 0)})
    ann, now = make_assessor(track), timezone.now()
    assert build_test_dashboard(track).expected_finish is None
    assert build_test_dashboard(track).hours_left == 200 * 30 / 3600
    make_judgments(ann, get_pool_items()[:30], created_at=now - timedelta(days=20), seconds=36)
    make_judgments(ann, get_pool_items()[30:100], created_at=now - timedelta(days=1), seconds=36)
    dashboard = build_test_dashboard(track)
    assert (dashboard.daily_rate, dashboard.seconds_each, dashboard.hours_left) == (10, 36, 1)
    assert dashboard.expected_finish == now.date() + timedelta(days=10)


def test_daily_rate_excludes_judgments_older_than_a_week(track, monkeypatch):
    make_pool(track, {"1": (9, 0)})
    make_judgments(make_assessor(track), get_pool_items()[:7])
    assert build_test_dashboard(track).daily_rate == 7
    later = timezone.now() + timedelta(days=8)
    monkeypatch.setattr(timezone, "now", lambda: later)
    assert build_test_dashboard(track).daily_rate == 0
    assert build_test_dashboard(track).expected_finish is None


def test_counts_update_after_top_up_twice_percent_and_relevance_level_changes(track):
    make_pool(track, {"1": (4, 0)})
    make_judgments(make_assessor(track), get_pool_items(), grade=1)
    assert build_test_dashboard(track).total == 4
    assert build_test_dashboard(track).topics[0].relevant == 4
    make_pool(track, {"1": (6, 0)})
    assert build_test_dashboard(track).total == 6
    set_twice_percent(track, 100, actor=None)
    assert build_test_dashboard(track).total == 12
    Task.objects.update(relevance_level=2)
    assert build_test_dashboard(track).topics[0].relevant == 0


def test_first_minute_is_not_extrapolated_to_daily_rate(track):
    make_pool(track, {"1": (50, 0)})
    make_judgments(make_assessor(track), get_pool_items()[:10], seconds=2)
    assert build_test_dashboard(track).daily_rate == 10
    assert build_test_dashboard(track).seconds_each is None


def test_hours_export_groups_by_campaign_day_and_caps_long_pauses(track):
    track.campaign.time_zone = "AoE"
    make_pool(track, {"1": (9, 0)})
    ann = factories.make_user_with_role(track.campaign, "assessor", factories.make_user("=ann"))
    before_midnight = datetime(2026, 5, 2, 11, 59, tzinfo=UTC)
    make_judgments(ann, get_pool_items()[:2], created_at=before_midnight, seconds=3000)
    make_judgments(
        ann, get_pool_items()[:1], created_at=before_midnight, seconds=120, is_current=False
    )
    make_judgments(
        ann, get_pool_items()[2:5], created_at=before_midnight + timedelta(minutes=1), seconds=60
    )
    assert list(csv.reader(export_hours_csv(track)[0].splitlines()))[1:] == [
        ["'=ann", "'=ann@example.org", "2026-05-01", "2", "0.2"],
        ["'=ann", "'=ann@example.org", "2026-05-02", "3", "0.05"],
    ]


def test_concurrent_judging_of_one_topic_is_counted_exactly(transactional_db):
    track = make_bilingual_track()
    make_pool(track, {"1": (20, 0)}, twice_percent=100)
    assignments = [
        create_assignment(track.topics.first(), "en", make_assessor(track), seat=seat, actor=None)
        for seat in ("primary", "second")
    ]

    def judge_items(assignment):
        for item in list(get_assignment_items(assignment)):
            kwargs = {"assessor": assignment.assessor, "item": item}
            first_judgment = save_judgment(**kwargs, grade=0, key=uuid4())
            if item.document.endswith("0"):
                save_judgment(**kwargs, grade=1, key=uuid4(), replaces=first_judgment)
        connection.close()

    with ThreadPoolExecutor(2) as executor:
        futures = [executor.submit(judge_items, assignment) for assignment in assignments]
        judged_counts = [build_test_dashboard(track).judged for _ in range(5)]
        for future in futures:
            future.result()
    dashboard = build_test_dashboard(track)
    assert judged_counts == sorted(judged_counts) and Judgment.objects.count() == 44
    assert (dashboard.judged, dashboard.total, dashboard.topics[0].relevant) == (40, 40, 2)
    assert [row.judging_time.judgments for row in dashboard.assessors] == [20, 20]
