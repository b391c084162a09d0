"""Pool size and judging time previews."""

import pytest

from assessments.models import PoolItem
from assessments.pools import strategies
from assessments.pools.preview import get_pool_summary, preview_pool
from campaign.models import Task
from runs.submissions.deadlines import set_deadline_extension
from tests.support import factories
from tests.support.pools import (
    get_pool_items,
    make_assessor,
    make_bilingual_track,
    make_judgments,
    make_pool,
    make_run,
    run_pool_build,
)


@pytest.fixture
def track(db):
    track = make_bilingual_track()
    make_run(track, {"1": "a de1 b c de2 d", "2": "x y"})
    make_run(track, {"1": "de1 e a f"})
    return track


def get_sizes_by_name(rows):
    return {row.name: (row.items, row.new) for row in rows}


def test_preview_reports_total_and_new_items_by_depth_topic_and_language(track):
    run_pool_build(track, depth=1)
    preview = preview_pool(track, depth=3)
    assert list(get_sizes_by_name(preview.by_depth).items())[:4] == [
        ("1", (3, 0)),
        ("2", (5, 2)),
        ("3", (6, 3)),
        ("5", (9, 6)),
    ]
    assert get_sizes_by_name(preview.by_topic) == {"1": (4, 2), "2": (2, 1)}
    assert get_sizes_by_name(preview.by_language) == {"de": (1, 0), "en": (5, 3)}


@pytest.mark.parametrize(
    "options",
    [
        {"depth": 4},
        {"depth": 2000},
        {"depth": 2, "depth_by_language": {"de": 5}},
        {"budget": 4, "weighting": "rrf"},
        {"budget": 4, "depth": 2, "weighting": "rbp", "depth_by_language": {"de": 5}},
    ],
)
def test_build_adds_previewed_item_count(track, options):
    run_pool_build(track, depth=1)
    previewed = preview_pool(track, **options).total
    assert run_pool_build(track, **options).result["added"] == previewed.new > 0
    assert PoolItem.objects.count() == previewed.items
    assert preview_pool(track, **options).total.new == 0


def test_runs_are_loaded_once_for_all_depths_and_reloaded_after_new_run(track, monkeypatch):
    load_calls, load_rankings = [], strategies.load_rankings
    monkeypatch.setattr(
        strategies, "load_rankings", lambda *args: load_calls.append(1) or load_rankings(*args)
    )
    assert [preview_pool(track, depth=depth).total.items for depth in (1, 2)] == [3, 5]
    assert len(load_calls) == 1
    make_run(track, {"2": "z"})
    assert preview_pool(track, depth=1).total.items == 4


def test_hours_use_explicit_then_measured_then_default_pace(db):
    track = make_bilingual_track()
    make_pool(track, {"1": (20, 0)})
    make_run(track, {"2": "a b c d e f"})

    def get_pace_source_and_hours(**options):
        preview = preview_pool(track, **options)
        return preview.pace_source, pytest.approx(preview.total.hours)

    assert get_pace_source_and_hours() == ("default", 6 * 30 / 3600)
    make_judgments(make_assessor(track), get_pool_items(), seconds=60)
    assert get_pace_source_and_hours() == ("measured", 0.1)
    assert get_pace_source_and_hours(seconds_each=120, twice_percent=50) == ("given", 0.3)


def test_task_is_open_until_deadline_and_all_extensions_pass(track):
    task = track.tasks.get()
    assert get_pool_summary(track, "test")["open_tasks"] == [task]
    Task.objects.update(deadline=factories.get_time_from_now(-1))
    assert get_pool_summary(track, "test")["open_tasks"] == []
    set_deadline_extension(
        task, track.campaign.teams.first(), factories.get_time_from_now(1), actor=None
    )
    assert get_pool_summary(track, "test")["open_tasks"] == [task]
