"""The job that builds a track's pool or adds items to it."""

import time
from dataclasses import asdict
from typing import Any

import polars as pl
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils.translation import gettext as _

from assessments.models import AdaptivePlan, Pool, PoolBuild
from assessments.pools.items import (
    add_pool_items,
    load_pool_items,
    set_rejudge_imported,
    set_twice_percent,
    validate_twice_percent,
)
from assessments.pools.samples import draw_sample, save_sample
from assessments.pools.strategies import (
    JudgingOrder,
    Strategy,
    build_strategy,
    compute_pool_candidates,
    select_new_items,
    select_pool_runs,
)
from assessments.pools.task_pools import add_plan_candidates
from assessments.track_types import get_judging_scheme
from campaign.audit.log import record_event
from campaign.common.locks import lock_row
from campaign.jobs import (
    CommitCallback,
    JobContext,
    Queue,
    enqueue_job,
    register_job_handler,
    run_pending_jobs,
)
from campaign.jobs.handlers import JobHandler
from campaign.models import Job, Split, Track, User
from runs.models import Run, Submission

UPLOAD_TIMEOUT_SECONDS = 600.0
POLL_INTERVAL_SECONDS = 0.5


@transaction.atomic
def build_pool(
    track: Track,
    *,
    split: str = Split.TEST,
    twice_percent: int | None = None,
    rejudge_imported: bool | None = None,
    actor: User | None,
    **options: Any,
) -> Job:
    """Enqueue a job that adds the missing items to the pool. `options` are `Strategy` fields.

    `twice_percent` and `rejudge_imported` change the pool's settings, unless they are None. Raises
    ValidationError if an option is invalid or there is no run to pool.
    """
    strategy = build_strategy(track, **options)
    return enqueue_pool_build(
        run_pool_build, track, split, strategy, twice_percent, rejudge_imported, actor=actor
    )


def enqueue_pool_build(
    handler: JobHandler,
    track: Track,
    split: str,
    strategy: Strategy,
    twice_percent: int | None,
    rejudge_imported: bool | None,
    *,
    actor: User | None,
    **extra_arguments: Any,
) -> Job:
    """Enqueue `handler`, which takes the arguments of `run_pool_build` and `extra_arguments`."""
    validate_twice_percent(twice_percent or 0)
    if not select_pool_runs(strategy, track) and not get_pending_uploads(track, strategy).exists():
        raise build_no_runs_error()
    record_event(track.campaign, actor, "pool.requested", track, split=split, **asdict(strategy))
    return enqueue_job(
        handler,
        {
            "split": split,
            "options": asdict(strategy),
            "twice_percent": twice_percent,
            "rejudge_imported": rejudge_imported,
            **extra_arguments,
        },
        scope=track,
        title=_("Build the pool of %(track)s") % {"track": track},
        actor=actor,
        link=build_split_url("pool", track, split),
    )


def build_split_url(name: str, track: Track, split: str) -> str:
    return reverse(name, args=track.url_args) + ("" if split == Split.TEST else f"?split={split}")


def build_no_runs_error() -> ValidationError:
    return ValidationError(
        _("There is no run to pool for these topics. Late runs count only if you include them.")
    )


def get_pending_uploads(track: Track, strategy: Strategy) -> QuerySet[Submission]:
    pending_uploads = Submission.objects.pending_validation().filter(task__track=track)
    return pending_uploads if strategy.include_late else pending_uploads.filter(is_late=False)


def wait_for_uploads(track: Track, strategy: Strategy) -> None:
    # Wait only for uploads that are pending now, so that new ones cannot delay the build forever.
    upload_ids = list(get_pending_uploads(track, strategy).values_list("pk", flat=True))
    pending_uploads = Submission.objects.pending_validation().filter(pk__in=upload_ids)
    deadline = time.monotonic() + UPLOAD_TIMEOUT_SECONDS
    while pending_uploads.exists():
        # Run the validation jobs here: with a single worker, sleeping would block them.
        run_pending_jobs(Job.objects.filter(campaign=track.campaign, queue=Queue.CHECKS))
        if not (pending_count := pending_uploads.count()):
            return
        if time.monotonic() >= deadline:
            raise ValidationError(
                _("Uploads still being checked: %d. Build the pool again when they are done.")
                % pending_count
            )
        time.sleep(POLL_INTERVAL_SECONDS)


def compute_build_candidates(
    track: Track, split: str, strategy: Strategy
) -> tuple[pl.DataFrame, list[int]]:
    """Wait for pending uploads, and return `compute_pool_candidates` for the selected runs."""
    wait_for_uploads(track, strategy)
    candidates, runs = compute_pool_candidates(
        track, split, strategy, select_pool_runs(strategy, track)
    )
    if not runs:
        raise build_no_runs_error()
    return candidates, runs


def lock_and_configure_pool(
    track: Track,
    split: str,
    twice_percent: int | None = None,
    rejudge_imported: bool | None = None,
    *,
    actor: User | None = None,
) -> Pool:
    """Return the locked pool, with the settings that are not None applied."""
    # Imports and topic changes lock the track, so they precede the new items or see them.
    lock_row(track)
    if twice_percent is not None:
        set_twice_percent(track, twice_percent, split=split, actor=actor)
    pool = Pool.objects.get_for_update(track, split)
    if rejudge_imported is not None:
        set_rejudge_imported(pool, rejudge_imported, actor=actor)
    return pool


def describe_omissions(candidates: pl.DataFrame, imported_count: int) -> list[str]:
    """Return a build summary's sentences about the `candidates` that no assessor is given."""
    sentences = []
    if imported_count:
        sentences.append(
            _("Not handed out, as they have an imported grade: %s.") % f"{imported_count:,}"
        )
    if unlocated_count := candidates["language"].null_count():
        sentences.append(
            _("Left out, as no collection of the track holds them: %d.") % unlocated_count
        )
    return sentences


@register_job_handler("assessments.pool", Queue.BULK)
def run_pool_build(
    context: JobContext,
    split: str,
    options: dict[str, Any],
    twice_percent: int | None,
    rejudge_imported: bool | None = None,
) -> CommitCallback:
    track, actor, strategy = context.job.track, context.job.actor, Strategy(**options)
    assert track is not None
    candidates, runs = compute_build_candidates(track, split, strategy)
    finish_build = get_judging_scheme(track).prepare_pool_build(track, split, runs)

    def commit() -> dict[str, Any]:
        pool = lock_and_configure_pool(track, split, twice_percent, rejudge_imported, actor=actor)
        existing_items = load_pool_items(track, split)
        drawn_candidates, sample = draw_sample(track, split, strategy, candidates, existing_items)
        if sample is not None:
            save_sample(pool, sample)
        new_items = select_new_items(drawn_candidates, existing_items, strategy.budget)
        imported_count = add_pool_items(
            pool, new_items, existing_items, shuffled=strategy.order == JudgingOrder.SHUFFLED
        )
        finish_build(pool)
        if plan := AdaptivePlan.objects.in_split(track, split).first():
            add_plan_candidates(plan, new_items)
            plan.save(update_fields=["candidates"])
        PoolBuild.objects.create(
            track=track,
            split=split,
            strategy=options,
            runs=runs,
            added=new_items.height,
            created_by=actor,
        )
        counts = {
            "added": new_items.height,
            "size": existing_items.height + new_items.height,
            "runs": len(runs),
        }
        record_event(track.campaign, actor, "pool.built", track, split=split, **counts)
        summary = _("Items added: %(added)s. In the pool now: %(size)s. Runs pooled: %(runs)s.")
        summary %= {name: f"{count:,}" for name, count in counts.items()}
        summary = " ".join([summary, *describe_omissions(candidates, imported_count)])
        return {"summary": summary, **counts}

    return commit


def get_pooled_run_depths(track: Track, split: str) -> dict[str, int | None]:
    """Return, by pooled run id, the rank down to which all its documents are in the pool.

    The depth is None for a run that was pooled only under a budget, or only as adaptive candidates.
    """
    builds = [
        (Strategy(**build.strategy), set(build.runs), build.is_deferred)
        for build in PoolBuild.objects.filter(track=track, split=split)
    ]
    tasks = track.tasks.prefetch_related("collections")
    languages_by_task = {task.pk: task.document_languages for task in tasks}
    depths: dict[str, int | None] = {}
    for run, task in Run.objects.filter(task__track=track).values_list("pk", "task"):
        if run_builds := [
            (strategy, deferred) for strategy, runs, deferred in builds if run in runs
        ]:
            strategies = [strategy for strategy, is_deferred in run_builds if not is_deferred]
            language_depths = (
                _get_language_depth(code, strategies) for code in languages_by_task[task]
            )
            depths[str(run)] = min(language_depths, default=0) or None
    return depths


def _get_language_depth(language: str, strategies: list[Strategy]) -> int:
    unbudgeted_strategies = (strategy for strategy in strategies if strategy.budget is None)
    return max(
        (
            strategy.depth_by_language.get(language, strategy.complete_depth)
            for strategy in unbudgeted_strategies
        ),
        default=0,
    )
