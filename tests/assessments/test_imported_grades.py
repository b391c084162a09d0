"""Items that have an imported human grade are not handed out."""

import pytest

from assessments.assignments.manual import create_assignment
from assessments.assignments.queries import list_assignment_documents, set_assignment_done
from assessments.judgments.imports import withdraw_source
from assessments.judgments.snapshot import load_snapshot
from assessments.pools.preview import get_pool_summary, preview_pool
from assessments.progress.dashboard import build_dashboard
from assessments.qrels.aggregation import find_unfinished_topics, select_sources
from campaign.topics.workflow import move_topic
from tests.support.pools import (
    get_pool_items,
    import_grades,
    make_assessor,
    make_bilingual_track,
    make_judgments,
    make_run,
    run_pool_build,
)

# A negative grade means unjudged, and en9 is in no run.
GRADES = {("1", "en1"): 1, ("1", "en2"): 0, ("1", "en3"): -1, ("1", "en9"): 1}


@pytest.fixture
def track(db):
    track = make_bilingual_track(["1"])
    make_run(track, {"1": "en1 en2 en3 en4"})
    return track


def assign_topic(track, seat="primary"):
    return create_assignment(track.topics.get(), "en", make_assessor(track), seat=seat, actor=None)


def list_documents(assignment):
    return sorted(item["document"] for item in list_assignment_documents(assignment))


def test_preview_lists_progress_and_unfinished_topics_agree(track):
    import_grades(track, GRADES)
    import_grades(track, {("1", "en4"): 1}, name="llm", kind="model")
    total = preview_pool(track, depth=9, seconds_each=3600).total
    assert (total.new, total.imported, total.hours) == (4, 2, 2)
    assert preview_pool(track, depth=9, seconds_each=3600, rejudge_imported=True).total.hours == 4

    job = run_pool_build(track, depth=9, twice_percent=100)
    assert "imported grade: 2." in job.result["summary"]
    assert get_pool_summary(track, "test")["imported"] == 2
    primary, second = assign_topic(track), assign_topic(track, "second")
    assert list_documents(primary) == list_documents(second) == ["en3", "en4"]
    assert build_dashboard(track, "test").left == 4

    make_judgments(primary.assessor, get_pool_items(document__in=["en3", "en4"]))
    (row,) = build_dashboard(track, "test").topics
    assert (row.primary.left, row.relevant, row.has_none_relevant) == (0, 1, False)
    snapshot = load_snapshot(track, "test")
    assert find_unfinished_topics(snapshot, select_sources(track, "test")) == {}
    without_import = select_sources(track, "test", ["assessors"])
    assert find_unfinished_topics(snapshot, without_import) == {"1": ["en"]}


def test_later_import_removes_items_and_its_withdrawal_reopens_the_assignment(track):
    run_pool_build(track, depth=9)
    assignment = assign_topic(track)
    import_grades(track, GRADES)
    assert list_documents(assignment) == ["en3", "en4"]
    source = import_grades(track, {("1", "en4"): 0})
    assert list_documents(assignment) == ["en1", "en2", "en3"]

    set_assignment_done(assignment, True, max_ungraded=3, actor=assignment.assessor)
    withdraw_source(source, actor=None)
    assignment.refresh_from_db()
    assert assignment.done_at is None
    assert len(list_documents(assignment)) == 4


def test_rejudge_imported_hands_them_out_until_it_is_turned_off(track):
    import_grades(track, GRADES)
    run_pool_build(track, depth=9, rejudge_imported=True)
    assignment = assign_topic(track)
    run_pool_build(track, depth=9)
    import_grades(track, GRADES, name="later")
    assert len(list_documents(assignment)) == 4
    run_pool_build(track, depth=9, rejudge_imported=False)
    assert list_documents(assignment) == ["en3", "en4"]


def test_imported_grades_do_not_follow_a_topic_to_the_other_split(track):
    import_grades(track, GRADES)
    run_pool_build(track, depth=9)
    assignment = assign_topic(track)
    move_topic(track.topics.get(), "training", actor=None)
    assert len(list_documents(assignment)) == 4
    move_topic(track.topics.get(), "test", actor=None)
    assert list_documents(assignment) == ["en3", "en4"]
