"""Building and topping up pools, and sampling items for double judging."""

import numpy as np
import pytest
from django.core.exceptions import ValidationError
from django.utils import timezone

from assessments.assignments.manual import create_assignment
from assessments.models import Assignment, Judgment, PoolBuild, PoolItem
from assessments.pools import build, items
from assessments.pools.build import build_pool, get_pooled_run_depths
from assessments.pools.items import set_twice_percent
from campaign.jobs import run_pending_jobs
from campaign.models import AuditEvent
from runs.models import Run, Submission
from tests.support import factories
from tests.support.pools import (
    get_pool_items,
    get_pooled_ids,
    make_assessor,
    make_bilingual_track,
    make_document_ids,
    make_judgments,
    make_pool,
    make_run,
    run_pool_build,
)


@pytest.fixture
def track(db):
    return make_bilingual_track(pool_depth=2)


def test_pool_is_union_of_runs_of_all_tasks_to_track_depth(track):
    make_run(track, {"1": "a de1 c", "2": "x"})
    make_run(track, {"1": "de1 d e"}, task=factories.make_task(track, "other"))
    make_run(track, {"1": "gone"}, state="withdrawn")
    job = run_pool_build(track)
    assert (get_pooled_ids("1"), get_pooled_ids("2")) == ("a d de1", "x")
    assert [item.language for item in get_pool_items()] == ["en", "en", "de"]
    assert (job.result["added"], PoolBuild.objects.get().strategy["depth"]) == (4, 2)
    assert AuditEvent.objects.filter(action="pool.built").count() == 1


def test_pools_are_per_split_and_exclude_rejected_topics(track):
    factories.make_topic(track, "t", split="training")
    factories.make_topic(track, "r", state="rejected")
    run_with_both_splits = make_run(track, {"1": "a", "t": "b", "r": "c"})
    make_run(track, {"1": "d"})
    run_pool_build(track, split="training")
    assert (get_pooled_ids("1"), get_pooled_ids("t"), get_pooled_ids("r")) == ("", "b", "")
    assert get_pooled_run_depths(track, "training") == {str(run_with_both_splits.pk): 2}
    assert get_pooled_run_depths(track, "test") == {}


def test_late_runs_are_pooled_only_on_request(track):
    make_run(track, {"1": "a"})
    late_run = make_run(track, {"1": "b"}, is_late=True)
    make_run(track, {"1": "c"}, is_late=True)
    run_pool_build(track)
    assert get_pooled_ids() == "a"
    run_pool_build(track, runs=[late_run.pk])
    assert get_pooled_ids() == "a b"
    run_pool_build(track, include_late=True)
    assert get_pooled_ids() == "a b c"


def test_runs_per_team_selects_by_priority_in_each_task(track):
    team, other_task = factories.make_team(track.campaign), factories.make_task(track, "other")
    for document, priority in [("third", 3), ("first", 1), ("second", 2)]:
        make_run(track, {"1": document}, team, priority=priority)
    make_run(track, {"1": "late"}, team, priority=0, is_late=True)
    make_run(track, {"1": "elsewhere"}, team, other_task, priority=9)
    make_run(track, {"1": "rival"}, priority=9)
    run_pool_build(track, runs_per_team=2)
    assert get_pooled_ids() == "elsewhere first rival second"


def test_depth_by_language_overrides_depth(track):
    run = make_run(track, {"1": "a b de1 c de2"})
    run_pool_build(track, depth=1, depth_by_language={"de": 4})
    assert (get_pooled_ids(), get_pooled_run_depths(track, "test")) == ("a de1", {str(run.pk): 1})


@pytest.mark.parametrize(
    ("weighting", "expected"), [("rank", "a c"), ("rrf", "b z"), ("rbp", "b z")]
)
def test_budget_keeps_highest_weighted_documents(track, weighting, expected):
    # RBP: a and c have 0.2, b has 2 x 0.16 and z has 2 x 0.128.
    make_run(track, {"1": "a b z"})
    make_run(track, {"1": "c b z"})
    run_pool_build(track, budget=2, weighting=weighting)
    assert get_pooled_ids() == expected
    assert set(get_pooled_run_depths(track, "test").values()) == {None}


def test_top_up_never_exceeds_budget(track):
    make_run(track, {"1": "a b c d"})
    run_pool_build(track, budget=3)
    make_run(track, {"1": "x y z"})
    assert run_pool_build(track, budget=3).result["added"] == 0
    run_pool_build(track, budget=4)
    assert get_pooled_ids() == "a b c x"


def test_top_up_preserves_items_and_judgments_and_reopens_only_extended_assignments(track):
    first_run = make_run(track, {"1": "a b c", "2": "x"})
    run_pool_build(track, twice_percent=50)
    assessor = make_assessor(track)
    extended_assignment, _unchanged_assignment = (
        create_assignment(topic, "en", assessor, actor=None) for topic in track.topics.all()
    )
    make_judgments(assessor, PoolItem.objects.all())
    Assignment.objects.update(done_at=timezone.now())
    old_items, old_judgments = (
        set(PoolItem.objects.values_list()),
        list(Judgment.objects.order_by("pk").values_list()),
    )
    second_run = make_run(track, {"1": "d"})
    run_pool_build(track, depth=3)
    run_pool_build(track, depth=1)
    assert get_pooled_ids() == "a b c d"
    assert old_items < set(PoolItem.objects.values_list())
    assert old_judgments == list(Judgment.objects.order_by("pk").values_list())
    assert list(Assignment.objects.filter(done_at=None)) == [extended_assignment]
    assert get_pooled_run_depths(track, "test") == {str(first_run.pk): 3, str(second_run.pk): 3}


@pytest.mark.parametrize("ordering_field", ["pk", "order", "sample_bucket"])
def test_item_order_and_id_are_uncorrelated_with_rank_after_top_up(track, ordering_field):
    make_run(track, {"1": make_document_ids("d", 1000)})
    run_pool_build(track, depth=500)
    run_pool_build(track, depth=1000)
    ranks = [int(item.document[1:]) for item in get_pool_items().order_by(ordering_field)]
    # Six standard deviations of the correlation under a shuffle.
    assert abs(np.corrcoef(ranks, range(1000))[0, 1]) < 0.19


def test_likely_first_order_follows_rank(track):
    make_run(track, {"1": "c a b"})
    run_pool_build(track, depth=3, order="likely_first")
    assert [item.document for item in get_pool_items().order_by("order")] == ["c", "a", "b"]


def test_colliding_item_ids_are_regenerated(track, monkeypatch):
    monkeypatch.setattr(items, "RANDOM_BITS", 4)
    make_run(track, {"1": make_document_ids("d", 16)})
    assert [run_pool_build(track, depth=depth).result["added"] for depth in (8, 16)] == [8, 8]


def test_twice_percent_applies_per_topic_and_language(track):
    make_pool(track, {"1": (40, 20), "2": (8, 0)}, twice_percent=25)
    topic_languages = [("1", "en"), ("1", "de"), ("2", "en")]
    counts = [
        get_pool_items(topic, language=language, is_judged_twice=True).count()
        for topic, language in topic_languages
    ]
    assert counts == [10, 5, 2]


def test_raising_twice_percent_keeps_sample_and_reopens_second_seat(track):
    make_pool(track, {"1": (40, 0)}, twice_percent=25)
    double_judged_items = get_pool_items(is_judged_twice=True)
    previous_sample, assessor = set(double_judged_items.all()), make_assessor(track)
    create_assignment(track.topics.first(), "en", assessor, seat="second", actor=None)
    Assignment.objects.update(done_at=timezone.now())
    set_twice_percent(track, 50, actor=None)
    assert previous_sample < set(double_judged_items.all()) and double_judged_items.count() == 20
    assert Assignment.objects.get().done_at is None


def test_lowering_twice_percent_keeps_sample_of_started_second_seat(track):
    make_pool(track, {"1": (8, 8), "2": (8, 0)}, twice_percent=50)
    started_sample = set(get_pool_items(language="en", is_judged_twice=True))
    make_judgments(make_assessor(track), list(started_sample)[:1], seat="second")
    set_twice_percent(track, 0, actor=None)
    assert set(PoolItem.objects.filter(is_judged_twice=True)) == started_sample


@pytest.mark.parametrize(
    "options",
    [
        {"depth": 0},
        {"budget": -1},
        {"depth_by_language": {"fr": 5}},
        {"runs": [999]},
        {"runs": []},
        {"weighting": "magic"},
        {"twice_percent": 101},
    ],
)
def test_invalid_strategy_is_rejected_before_job_is_queued(track, options):
    make_run(track, {"1": "a"})
    with pytest.raises(ValidationError):
        build_pool(track, actor=None, **options)
    assert not track.jobs.exists()


def make_upload(track, **fields):
    team, task = factories.make_team(track.campaign), track.tasks.first()
    return Submission.objects.create(
        task=task, team=team, arrived_at=timezone.now(), size=1, **fields
    )


def test_build_waits_for_upload_being_validated(track, monkeypatch):
    upload = make_upload(track)

    def finish_validation(seconds):
        make_run(track, {"1": "awaited"})
        Submission.objects.filter(pk=upload.pk).update(state="accepted")

    make_upload(track, is_late=True)
    make_upload(track, is_dry_run=True)
    monkeypatch.setattr(build.time, "sleep", finish_validation)
    assert (run_pool_build(track).state, get_pooled_ids()) == ("done", "awaited")


def test_upload_validation_timeout_refuses_build(track, monkeypatch):
    monkeypatch.setattr(build, "UPLOAD_TIMEOUT_SECONDS", 0)
    make_run(track, {"1": "a"})
    make_upload(track)
    job = run_pool_build(track)
    assert (job.state, get_pooled_ids()) == ("refused", "")
    assert "still being checked: 1" in job.error


def test_selected_run_withdrawn_before_job_starts_refuses_build(track):
    job = build_pool(track, runs=[make_run(track, {"1": "a"}).pk], actor=None)
    Run.objects.update(state="withdrawn")
    run_pending_jobs()
    job.refresh_from_db()
    assert (job.state, get_pooled_ids()) == ("refused", "")
