"""Organizers' actions on adaptive judging: start, top up, stop, resume, add budget and complete."""

from dataclasses import replace
from typing import Any

import polars as pl
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from assessments.adaptive.budget import convert_budget, increase_budget, refresh_budget
from assessments.adaptive.rounds import enqueue_round
from assessments.assignments.allocation import assign_new_slots
from assessments.judgments.imported_grades import load_applied_grades
from assessments.models import AdaptivePlan, JudgmentImport, Pool, PoolBuild
from assessments.pools.build import (
    build_split_url,
    compute_build_candidates,
    describe_omissions,
    enqueue_pool_build,
    lock_and_configure_pool,
)
from assessments.pools.items import add_pool_items, load_pool_items
from assessments.pools.pace import get_pace
from assessments.pools.strategies import JudgingOrder, Strategy, build_strategy, get_topic_ids
from assessments.pools.task_pools import ITEM_COLUMNS, add_plan_candidates, load_plan_candidates
from assessments.progress.assignment_slots import get_assignment_slots
from campaign.audit.log import record_event
from campaign.common.errors import NotFoundError
from campaign.jobs import CommitCallback, JobContext, Queue, enqueue_job, register_job_handler
from campaign.models import Job, Split, Track, User

MAX_BACKLOG_SIZE = 10_000
# The fields of `AdaptivePlan` that `configure_plan` changes.
PLAN_SETTINGS = ["model_source", "backlog_size"]


def supports_adaptive_judging(track: Track) -> bool:
    return track.type.has_ranked_runs and track.type.judges_documents


def get_plan(track: Track, split: str) -> AdaptivePlan:
    """Return the split's plan, or raise NotFoundError."""
    if plan := AdaptivePlan.objects.in_split(track, split).first():
        return plan
    raise NotFoundError(_("This pool is not judged adaptively."))


def get_model_source_names(track: Track, split: str) -> list[str]:
    imports = JudgmentImport.objects.current(track, split)
    return [source.name for source in imports if source.is_model]


def _validate_settings(
    track: Track, split: str, model_source: str = "", backlog_size: int | None = None
) -> None:
    if model_source and model_source not in (names := get_model_source_names(track, split)):
        message = _("There is no imported source of model labels “%(name)s”. There are: %(names)s.")
        details = {"name": model_source, "names": ", ".join(names) or _("none")}
        raise ValidationError({"model_source": message % details})
    if backlog_size is not None and not 1 <= backlog_size <= MAX_BACKLOG_SIZE:
        message = _("backlog_size must be at least 1 and at most %(maximum)d, got %(value)s.")
        raise ValidationError(
            {"backlog_size": message % {"maximum": MAX_BACKLOG_SIZE, "value": backlog_size}}
        )


@transaction.atomic
def request_adaptive_build(
    track: Track,
    *,
    split: str = Split.TEST,
    judgments: int | None = None,
    hours: float | None = None,
    seconds_each: float | None = None,
    model_source: str = "",
    backlog_size: int | None = None,
    twice_percent: int | None = None,
    rejudge_imported: bool | None = None,
    actor: User | None,
    **options: Any,
) -> Job:
    """Enqueue a job that starts adaptive judging, or adds candidates if it has started.

    `options` are `Strategy` fields, and select the candidates. The budget (`judgments` or `hours`),
    `model_source` and `backlog_size` are for a new plan only. `seconds_each` converts hours until a
    pace is measured. Raises ValidationError if an argument is invalid or there is no run to pool.
    """
    if not supports_adaptive_judging(track):
        raise ValidationError(_("Adaptive judging needs a track whose runs rank documents."))
    strategy = build_strategy(track, **options)
    if strategy.strata:
        raise ValidationError(_("Adaptive judging draws no sample. Omit the strata."))
    if strategy.order != JudgingOrder.SHUFFLED:
        raise ValidationError(_("Adaptive judging always shuffles the order of judging."))
    if not AdaptivePlan.objects.in_split(track, split).exists():
        convert_budget(judgments, hours, get_pace(track, seconds_each))
        _validate_settings(track, split, model_source, backlog_size)
    elif judgments is not None or hours is not None or model_source or backlog_size:
        raise ValidationError(
            _(
                "Adaptive judging has already started, so a build only adds candidates. Add to "
                "the budget or change the settings separately."
            )
        )
    return enqueue_pool_build(
        run_adaptive_build,
        track,
        split,
        replace(strategy, adaptive=True),
        twice_percent,
        rejudge_imported,
        actor=actor,
        plan_fields={
            "budget_judgments": judgments or 0,
            "budget_hours": hours or 0,
            "fallback_seconds": seconds_each,
            "model_source": model_source,
            "backlog_size": backlog_size,
        },
    )


@register_job_handler("assessments.adaptive_pool", Queue.BULK)
def run_adaptive_build(
    context: JobContext,
    split: str,
    options: dict[str, Any],
    twice_percent: int | None,
    rejudge_imported: bool | None,
    plan_fields: dict[str, Any],
) -> CommitCallback:
    track, actor = context.job.track, context.job.actor
    assert track is not None
    candidates, runs = compute_build_candidates(track, split, Strategy(**options))
    pace = get_pace(track, plan_fields["fallback_seconds"])

    def commit() -> dict[str, Any]:
        lock_and_configure_pool(track, split, twice_percent, rejudge_imported, actor=actor)
        new_candidates = candidates.drop_nulls("language").select(ITEM_COLUMNS)
        # If the form was submitted twice, the second job finds the plan and adds no budget.
        plan = AdaptivePlan.objects.in_split(track, split).first()
        details = {}
        if plan is None:
            plan = AdaptivePlan(track=track, split=split, created_by=actor, **plan_fields)
            refresh_budget(plan, pace)
            existing_items = load_pool_items(track, split).select(ITEM_COLUMNS)
            new_candidates = pl.concat([new_candidates, existing_items])
            details = {name: value for name, value in plan_fields.items() if value}
        added_count, size = add_plan_candidates(plan, new_candidates)
        if added_count and plan.state == AdaptivePlan.State.COMPLETED:
            plan.state = AdaptivePlan.State.STOPPED
        plan.save()
        PoolBuild.objects.create(
            track=track,
            split=split,
            strategy=options,
            runs=runs,
            added=added_count,
            is_deferred=plan.state != AdaptivePlan.State.COMPLETED,
            created_by=actor,
        )
        counts = {"added": added_count, "size": size, "runs": len(runs)}
        record_event(
            track.campaign,
            actor,
            "pool.built",
            track,
            split=split,
            adaptive=True,
            **counts,
            **details,
        )
        enqueue_round(plan)
        summary = _("Candidates added: %(added)s. In all: %(size)s. Runs pooled: %(runs)s.")
        sentences = [summary % {name: f"{count:,}" for name, count in counts.items()}]
        imported_items = candidates.join(load_applied_grades(track, split), ITEM_COLUMNS, "semi")
        sentences += describe_omissions(candidates, imported_items.height)
        if plan.state == AdaptivePlan.State.STOPPED or (
            plan.is_active and not plan.remaining_budget
        ):
            sentences.append(_("None is handed out until you add budget or complete the pool."))
        return {"summary": " ".join(sentences), **counts}

    return commit


def _lock_plan(track: Track, split: str) -> AdaptivePlan:
    Pool.objects.get_for_update(track, split)
    return get_plan(track, split)


def _require_incomplete(plan: AdaptivePlan) -> None:
    if plan.state == AdaptivePlan.State.COMPLETED:
        raise ValidationError(_("The pool is complete: every candidate has been handed out."))


def _save_plan(plan: AdaptivePlan, action: str, actor: User | None, **details: Any) -> None:
    # The next round lowers this if too few candidates remain.
    plan.expected_count = plan.remaining_budget if plan.is_active else 0
    plan.save()
    record_event(plan.track.campaign, actor, action, plan.track, split=plan.split, **details)
    enqueue_round(plan)


@transaction.atomic
def stop_plan(track: Track, split: str, *, actor: User | None) -> None:
    """Issue no more work. Issued items stay assigned, because an assessor may be offline."""
    _require_incomplete(plan := _lock_plan(track, split))
    if plan.is_active:
        plan.state = AdaptivePlan.State.STOPPED
        _save_plan(plan, "pool.stopped", actor, issued=plan.issued_count, budget=plan.budget)


@transaction.atomic
def resume_plan(track: Track, split: str, *, actor: User | None) -> None:
    _require_incomplete(plan := _lock_plan(track, split))
    if not plan.is_active:
        plan.state = AdaptivePlan.State.ACTIVE
        _save_plan(plan, "pool.resumed", actor)


def add_budget(
    track: Track,
    split: str,
    *,
    judgments: int | None = None,
    hours: float | None = None,
    actor: User | None,
) -> None:
    """Add `judgments` or `hours` to the budget, and resume a stopped plan."""
    pace = get_pace(track, get_plan(track, split).fallback_seconds)
    with transaction.atomic():
        _require_incomplete(plan := _lock_plan(track, split))
        previous_budget = plan.budget
        increase_budget(plan, judgments, hours, pace)
        plan.state = AdaptivePlan.State.ACTIVE
        amount = {"judgments": judgments} if judgments else {"hours": hours}
        _save_plan(
            plan, "pool.budget_added", actor, budget=[previous_budget, plan.budget], **amount
        )


@transaction.atomic
def configure_plan(track: Track, split: str, *, actor: User | None, **settings: Any) -> None:
    """Change the PLAN_SETTINGS in `settings`, from the next round on."""
    plan = _lock_plan(track, split)
    changes = {name: value for name, value in settings.items() if value != getattr(plan, name)}
    _validate_settings(track, split, **changes)
    if changes:
        details = {name: [getattr(plan, name), value] for name, value in changes.items()}
        for name, value in changes.items():
            setattr(plan, name, value)
        _save_plan(plan, "pool.changed", actor, **details)


@transaction.atomic
def request_completion(track: Track, split: str, *, actor: User | None) -> Job:
    """Enqueue a job that hands out every remaining candidate, regardless of the budget."""
    _require_incomplete(_lock_plan(track, split))
    record_event(track.campaign, actor, "pool.completion_requested", track, split=split)
    return enqueue_job(
        run_completion,
        {"split": split},
        scope=track,
        title=_("Complete the pool of %(track)s") % {"track": track},
        actor=actor,
        link=build_split_url("pool", track, split),
    )


@register_job_handler("assessments.complete_pool", Queue.BULK)
def run_completion(context: JobContext, split: str) -> CommitCallback:
    track, actor = context.job.track, context.job.actor
    assert track is not None
    original_plan = get_plan(track, split)
    original_candidates = load_plan_candidates(original_plan)

    def commit() -> dict[str, Any]:
        pool, plan = lock_and_configure_pool(track, split), get_plan(track, split)
        is_unchanged = plan.candidates.name == original_plan.candidates.name
        candidates = original_candidates if is_unchanged else load_plan_candidates(plan)
        existing_items = load_pool_items(track, split)
        new_items = (
            candidates.select("document", "language", topic="topic_id")
            .filter(pl.col("topic").is_in(list(get_topic_ids(track, split).values())))
            .join(existing_items, ITEM_COLUMNS, "anti")
        )
        slots = get_assignment_slots(track, split)
        imported_count = add_pool_items(pool, new_items, existing_items, shuffled=True)
        assign_new_slots(track, split, slots, actor=actor)
        PoolBuild.objects.filter(track=track, split=split).update(is_deferred=False)
        plan.state = AdaptivePlan.State.COMPLETED
        counts = {"added": new_items.height, "size": existing_items.height + new_items.height}
        _save_plan(plan, "pool.completed", actor, **counts)
        summary = _("Items added: %(added)s. In the pool now: %(size)s.")
        sentences = [summary % {name: f"{count:,}" for name, count in counts.items()}]
        sentences += describe_omissions(new_items, imported_count)
        return {"summary": " ".join(sentences), **counts}

    return commit
