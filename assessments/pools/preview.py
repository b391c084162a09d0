"""The pool summary, and estimates of the items and hours that a strategy would add."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import polars as pl
from django.core.cache import caches
from django.utils import timezone

from assessments.judgments.imported_grades import get_human_imports, load_imported_grades
from assessments.models import Pool, PoolBuild
from assessments.pools.build import build_no_runs_error
from assessments.pools.items import load_pool_items
from assessments.pools.pace import Pace, get_pace
from assessments.pools.samples import draw_sample
from assessments.pools.sizes import get_group_sizes
from assessments.pools.strategies import (
    Strategy,
    build_strategy,
    compute_pool_candidates,
    get_active_track_runs,
    get_topic_ids,
    select_new_items,
    select_pool_runs,
)
from assessments.track_types import get_judging_scheme
from campaign.documents.catalogs import build_catalog
from campaign.models import Split, Task, Track
from runs.models import Run, Submission
from runs.scores.jobs import compute_fingerprint
from runs.submissions.deadlines import SubmissionPhase, get_submission_windows

PREVIEW_DEPTHS = [1, 2, 5, 10, 20, 30, 50, 75, 100, 150, 200, 500, 1000]
# The curve reaches at least this deep, so one pass over the runs covers the usual depths.
MIN_CURVE_DEPTH = 200
GROUP_COUNT_SCHEMA = {"topic": pl.Int64, "language": pl.String, "items": pl.Int64}


@dataclass
class PoolSizeEstimate:
    """The estimated size of the pool, or of one topic or language, after a build."""

    name: str
    items: int
    new: int
    # How many of the new items have an imported human grade, and so are not handed out.
    imported: int
    # The time to judge the other new items, including second-seat judgments.
    hours: float


@dataclass
class PoolBuildPreview:
    strategy: Strategy
    runs: int
    seconds_each: float
    # "given", "measured" or "default".
    pace_source: str
    total: PoolSizeEstimate
    by_depth: list[PoolSizeEstimate]
    by_language: list[PoolSizeEstimate]
    by_topic: list[PoolSizeEstimate]

    @property
    def selected_depth(self) -> str:
        """Return the name of the `by_depth` row that equals the strategy, or "" if none does."""
        is_plain = not (
            self.strategy.budget or self.strategy.depth_by_language or self.strategy.strata
        )
        return str(self.strategy.depth) if is_plain else ""


def get_pool_summary(track: Track, split: str) -> dict[str, Any]:
    """Return the pool's size, and the open tasks and uploads that a build would miss."""
    groups = get_group_sizes(track, split)
    on_time_uploads = Submission.objects.filter(task__track=track, is_late=False, is_dry_run=False)
    return {
        "split": split,
        "items": sum(group.item_count for group in groups),
        "judged_twice": sum(group.judged_twice_count for group in groups),
        "topics": len({group.topic_id for group in groups}),
        "languages": sorted({group.language for group in groups}),
        "twice_percent": Pool.objects.get_twice_percent(track, split),
        "imported": sum(group.imported_count for group in groups),
        "rejudge_imported": Pool.objects.get_rejudge_imported(track, split),
        **count_waiting_runs(track, split),
        "open_tasks": get_open_tasks(track),
        "uploads_being_checked": on_time_uploads.pending_validation().count(),
        "uploads_failed": on_time_uploads.filter(state=Submission.State.FAILED).count(),
    }


def count_waiting_runs(track: Track, split: str) -> dict[str, int]:
    """Count the late and the on-time runs that only a top-up would pool. Without a build, 0.

    A run does not wait if a build saw it and left it out, as `runs_per_team` does.
    """
    counts = {"late_runs_waiting": 0, "new_runs_waiting": 0}
    builds = [
        (build, Strategy(**build.strategy))
        for build in PoolBuild.objects.filter(track=track, split=split)
    ]
    if not builds:
        return counts
    pooled_ids = {run_id for build, _strategy in builds for run_id in build.runs}
    runs = get_active_track_runs(track).exclude(origin=Run.Origin.FUSED).exclude(pk__in=pooled_ids)
    for is_late, created_at in runs.values_list("is_late", "created_at"):
        was_left_out = any(
            created_at < build.created_at and (strategy.include_late or not is_late)
            for build, strategy in builds
        )
        counts["late_runs_waiting" if is_late else "new_runs_waiting"] += not was_left_out
    return counts


def get_open_tasks(track: Track) -> list[Task]:
    """Return the tasks to which at least one team can still submit a run on time."""
    now = timezone.now()
    windows = get_submission_windows(list(track.tasks.all()), list(track.campaign.teams.approved()))
    on_time_phases = (SubmissionPhase.WAITING, SubmissionPhase.OPEN)
    return list(
        {
            window.task: None
            for window in windows.values()
            if window.get_phase(now) in on_time_phases
        }
    )


def preview_pool(
    track: Track,
    *,
    split: str = Split.TEST,
    twice_percent: int | None = None,
    rejudge_imported: bool | None = None,
    seconds_each: float | None = None,
    **options: Any,
) -> PoolBuildPreview:
    """Return an estimate of what `build_pool` would add now with the same options."""
    strategy = build_strategy(track, **options)
    if not (runs := select_pool_runs(strategy, track)):
        raise build_no_runs_error()
    if twice_percent is None:
        twice_percent = Pool.objects.get_twice_percent(track, split)
    if rejudge_imported is None:
        rejudge_imported = Pool.objects.get_rejudge_imported(track, split)
    pace = Pace(seconds_each, "given") if seconds_each else get_pace(track)
    hours_per_item = pace.to_hours(1 + twice_percent / 100)

    def build_estimate(name: object, items: int, new: int, imported: int) -> PoolSizeEstimate:
        imported = 0 if rejudge_imported else imported
        return PoolSizeEstimate(str(name), items, new, imported, (new - imported) * hours_per_item)

    groups = get_group_sizes(track, split)
    rows = [(group.topic_id, group.language, group.item_count) for group in groups]
    existing_counts = pl.DataFrame(rows, GROUP_COUNT_SCHEMA, orient="row")
    size = int(existing_counts["items"].sum())
    curve, new = _count_new_items(track, split, strategy, runs, size)
    group_counts = pl.concat(
        [
            existing_counts.with_columns(new=0, imported=0),
            new.select(*GROUP_COUNT_SCHEMA, new="items", imported="imported"),
        ],
        how="vertical_relaxed",
    )

    def sum_counts_by(column: str) -> list[tuple[Any, ...]]:
        return (
            group_counts.group_by(column)
            .agg(pl.sum("items", "new", "imported"))
            .sort(column)
            .rows()
        )

    def estimate_total(name: object, new_counts: pl.DataFrame) -> PoolSizeEstimate:
        count = int(new_counts["items"].sum())
        return build_estimate(name, size + count, count, int(new_counts["imported"].sum()))

    topic_identifiers = {pk: identifier for identifier, pk in get_topic_ids(track, split).items()}
    max_depth = min(_get_curve_depth(strategy), max(task.depth for task in track.tasks.all()))
    depths = sorted(
        {depth for depth in PREVIEW_DEPTHS if depth <= max_depth} | {strategy.depth or 1}
    )
    if not get_judging_scheme(track).pools_by_rank:
        depths = []
    return PoolBuildPreview(
        strategy,
        len(runs),
        pace.seconds_each,
        pace.source,
        total=estimate_total("", new),
        by_depth=[
            estimate_total(depth, curve.filter(pl.col("best_rank") <= depth)) for depth in depths
        ],
        by_language=[build_estimate(*row) for row in sum_counts_by("language")],
        by_topic=[
            build_estimate(topic_identifiers[topic], *counts)
            for topic, *counts in sum_counts_by("topic")
        ],
    )


def _get_curve_depth(strategy: Strategy) -> int:
    deepest = max(strategy.max_depth or 0, MIN_CURVE_DEPTH)
    return next((depth for depth in PREVIEW_DEPTHS if depth >= deepest), deepest)


def _count_new_items(
    track: Track, split: str, strategy: Strategy, runs: list[Run], size: int
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return two tables of new item counts by topic, language and best rank.

    The first is for the curve's depth, and the second for `strategy`.
    """
    builds = PoolBuild.objects.filter(track=track, split=split)
    scheme = get_judging_scheme(track)
    state = {
        "type_inputs": scheme.get_pool_inputs(track, split),
        "runs": sorted(str(run.ranking) for run in runs),
        "id_mapping": track.id_mapping_key,
        "topics": get_topic_ids(track, split),
        "catalog": repr(build_catalog(track.get_collections())),
        "imports": [str(source.file) for source in get_human_imports(track, split)],
        "pool": [size, *map(str, builds.values_list("created_at", flat=True))],
    }

    def get_cached_counts(variant: Strategy) -> pl.DataFrame:
        def compute_counts() -> pl.DataFrame:
            candidates, _runs = compute_pool_candidates(track, split, variant, runs)
            existing_items = load_pool_items(track, split)
            if variant.strata:
                candidates, _sample = draw_sample(track, split, variant, candidates, existing_items)
            new_items = select_new_items(candidates, existing_items, variant.budget)
            new_items = new_items.join(
                load_imported_grades(track, split), ["topic", "document"], "left"
            )
            return new_items.group_by("topic", "language", "best_rank").agg(
                items=pl.len(), imported=pl.col("imported_grade").count()
            )

        key = (
            f"pool-preview:{compute_fingerprint(state | asdict(variant) | {'runs': state['runs']})}"
        )
        return caches["derived"].get_or_set(key, compute_counts)  # type: ignore[return-value]

    curve = get_cached_counts(Strategy(depth=_get_curve_depth(strategy)))
    if not scheme.pools_by_rank:
        return curve, curve
    if strategy.budget or strategy.strata:
        return curve, get_cached_counts(replace(strategy, order=Strategy.order))
    depth = pl.col("language").replace_strict(
        strategy.depth_by_language, default=strategy.depth, return_dtype=pl.Int64
    )
    return curve, curve.filter(pl.col("best_rank") <= depth)
