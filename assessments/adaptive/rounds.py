"""The job that runs a round of adaptive judging, and the sweep that enqueues it when it is due.

A round's items, assignments and budget are written in one transaction, so a job that dies has
changed nothing. Saving a judgment does no work for the rounds.
"""

import itertools
from dataclasses import asdict, dataclass
from datetime import timedelta
from typing import Any

import polars as pl
from django.db import transaction
from django.db.models import Exists, OuterRef
from django.utils import timezone
from django.utils.translation import gettext as _

from assessments.adaptive.batches import (
    DEFAULT_BACKLOG_SIZE,
    Batch,
    IssuedBatch,
    get_batch_size,
    group_into_batches,
    select_batches,
)
from assessments.adaptive.budget import refresh_budget
from assessments.adaptive.demand import build_demand
from assessments.adaptive.ranking import (
    TaskModel,
    fit_task_models,
    load_grades_and_items,
    rank_candidates,
)
from assessments.adaptive.round_estimates import build_round_estimate, save_round_estimates
from assessments.adaptive.schedule import (
    REFRESH_INTERVAL,
    build_checkpoint,
    hash_judgment_times,
    hash_settings,
    is_round_due,
)
from assessments.assignments.allocation import assign_new_slots
from assessments.assignments.manual import create_assignment
from assessments.judgments.imported_grades import load_applied_grades
from assessments.models import AdaptivePlan, AdaptiveRound, Pool
from assessments.pools.build import lock_and_configure_pool
from assessments.pools.items import add_pool_items, load_pool_items
from assessments.pools.pace import get_pace
from assessments.pools.strategies import get_topic_ids
from assessments.pools.task_pools import ITEM_COLUMNS, get_model_source, load_plan_candidates
from assessments.progress.assignment_slots import get_assignment_slots
from assessments.progress.counts import get_pool_statistics
from campaign.jobs import CommitCallback, JobContext, Queue, enqueue_job, register_job_handler
from campaign.models import Job, User
from campaign.models.jobs import JobQuerySet
lazy from cranfield import adaptive

# After a round that did not succeed, the sweep waits this long before it enqueues another.
RETRY_INTERVAL = timedelta(minutes=5)
# A plan without a round in this period has nobody judging, and is checked less often.
IDLE_PERIOD = 3 * REFRESH_INTERVAL
SWEEPS_PER_IDLE_CHECK = 10

_sweep_counter = itertools.count()


@dataclass(frozen=True)
class RankedBatches:
    # The rows of `group_into_batches`.
    table: pl.DataFrame
    batch_size: int
    # The most unjudged items that may wait for an organizer to assign them.
    unassigned_backlog_size: int


def get_round_jobs(plan: AdaptivePlan) -> JobQuerySet:
    """Return the plan's round jobs, newest first."""
    return Job.objects.filter(
        track=plan.track_id, handler=run_round.name, arguments__split=plan.split
    )


@transaction.atomic
def enqueue_round(plan: AdaptivePlan) -> Job:
    """Return the plan's unfinished round job, or enqueue one.

    The job has no link, because `reverse` would import every view while the database is locked.
    """
    Pool.objects.get_for_update(plan.track, plan.split)
    return get_round_jobs(plan).unfinished().first() or enqueue_job(
        run_round,
        {"split": plan.split},
        scope=plan.track,
        title=_("Choose the next documents to judge in %(track)s") % {"track": plan.track},
    )


def _is_round_delayed(plan: AdaptivePlan) -> bool:
    last_job = get_round_jobs(plan).first()
    if last_job is None or last_job.state == Job.State.DONE:
        return False
    return not last_job.finished_at or timezone.now() - last_job.finished_at < RETRY_INTERVAL


def enqueue_due_rounds(*, include_idle: bool = True) -> list[Job]:
    """Enqueue a round for each plan that is due and has no unfinished or just failed round."""
    plans = AdaptivePlan.objects.select_related("track__campaign")
    if not include_idle:
        recent_rounds = AdaptiveRound.objects.filter(created_at__gt=timezone.now() - IDLE_PERIOD)
        plans = plans.filter(Exists(recent_rounds.filter(plan=OuterRef("pk"))))
    return [
        enqueue_round(plan) for plan in plans if not _is_round_delayed(plan) and is_round_due(plan)
    ]


def sweep_plans() -> None:
    enqueue_due_rounds(include_idle=next(_sweep_counter) % SWEEPS_PER_IDLE_CHECK == 0)


@register_job_handler("assessments.round", Queue.SCORING)
def run_round(context: JobContext, split: str) -> CommitCallback:
    track = context.job.track
    assert track is not None
    plans = AdaptivePlan.objects.in_split(track, split).select_related("track__campaign")
    plan = plans.get()
    settings_digest = hash_settings(plan)
    judgments_digest = hash_judgment_times(get_pool_statistics(track, split))
    pace = get_pace(track, plan.fallback_seconds)
    refresh_budget(plan, pace)
    source = get_model_source(plan)
    candidates = load_plan_candidates(plan)
    grades, pending_items = load_grades_and_items(plan)
    models = fit_task_models(plan, grades, candidates)
    model_sources = [source.name] if source else []
    estimates = [
        build_round_estimate(model.task_pool, model.posterior, model.measure, model_sources)
        for model in models
    ]
    known_items = pl.concat([grades.select(ITEM_COLUMNS), pending_items])
    # A candidate is never issued if no task with an active run has it.
    task_items = pl.concat([known_items, *(model.task_pool.items for model in models)])
    unissued_count = task_items.n_unique() - known_items.height
    batches = None
    if unissued_count and plan.is_active and plan.remaining_budget:
        batches = _rank_batches(plan, models, candidates, grades, pending_items)

    def commit() -> dict[str, Any]:
        pool = lock_and_configure_pool(track, split)
        # An organizer may have changed the plan while the models were fitted.
        current_plan = plans.get()
        refresh_budget(current_plan, pace)
        item_count = issued_count = 0
        if batches and current_plan.is_active:
            item_count, issued_count = _issue_batches(pool, current_plan, batches)
        current_plan.issued_count += issued_count
        current_plan.expected_count = _count_expected_judgments(
            current_plan, unissued_count - item_count, pool.twice_percent
        )
        current_plan.save(update_fields=["budget", "issued_count", "expected_count"])
        new_round = AdaptiveRound.objects.create(
            plan=current_plan,
            number=current_plan.rounds.count() + 1,
            judged_count=grades.height,
            issued_count=issued_count,
            model_source=source.name if source else "",
            checkpoint=asdict(build_checkpoint(current_plan, settings_digest, judgments_digest)),
        )
        save_round_estimates(new_round, estimates)
        counts = {"round": new_round.number, "judged": grades.height, "issued": issued_count}
        summary = _("Round %(round)s. Documents judged: %(judged)s. Judgments issued: %(issued)s.")
        return {"summary": summary % {name: f"{n:,}" for name, n in counts.items()}, **counts}

    return commit


def _count_expected_judgments(plan: AdaptivePlan, unissued_count: int, twice_percent: int) -> int:
    item_cost = 1 + twice_percent / 100
    if not plan.is_active or plan.remaining_budget < int(item_cost):
        return 0
    return min(plan.remaining_budget, round(unissued_count * item_cost))


def _rank_batches(
    plan: AdaptivePlan,
    models: list[TaskModel],
    candidates: pl.DataFrame,
    grades: pl.DataFrame,
    pending_items: pl.DataFrame,
) -> RankedBatches:
    topic_count = candidates["topic"].n_unique()
    batch_size = get_batch_size(plan.budget, topic_count)
    known_items = pl.concat([grades.select(ITEM_COLUMNS), pending_items])
    known_candidates = candidates.join(known_items, ITEM_COLUMNS, "semi")
    covered_pairs = set(known_candidates.select("topic_id", "language").unique().rows())
    round_size = adaptive.get_round_size(grades.height, topic_count)
    slots = get_assignment_slots(plan.track, plan.split)
    assessor_count = len({slot.assignee for slot in slots if slot.assignee})
    first_count = max(round_size, assessor_count * (plan.backlog_size or DEFAULT_BACKLOG_SIZE))
    pair_count = candidates.n_unique(["topic", "language"])
    counts = [
        min(2 * first_count, plan.remaining_budget),
        max(2 * plan.remaining_budget, 4 * batch_size * pair_count),
    ]
    ranked_items = rank_candidates(models, candidates, pending_items, counts)
    return RankedBatches(
        group_into_batches(ranked_items, batch_size, covered_pairs),
        batch_size,
        batch_size * (topic_count + candidates["language"].n_unique() - 1),
    )


def _issue_batches(pool: Pool, plan: AdaptivePlan, batches: RankedBatches) -> tuple[int, int]:
    """Add to the locked `pool` the batches that are needed now.

    Returns the number of items, and their cost in judgments.
    """
    track, split = plan.track, plan.split
    table = batches.table.filter(pl.col("topic").is_in(list(get_topic_ids(track, split).values())))
    slots = get_assignment_slots(track, split)
    demand = build_demand(
        plan,
        slots,
        set(table.select("topic", "language").unique().rows()),
        batches.batch_size,
        batches.unassigned_backlog_size,
    )
    issued_batches = select_batches(
        itertools.starmap(Batch, table.iter_rows()),
        demand,
        plan.remaining_budget,
        pool.twice_percent,
    )
    existing_items = load_pool_items(track, split)
    # A build, an assessor's search or an import may have covered an item since it was ranked.
    new_items = (
        _build_item_table(issued_batches)
        .join(existing_items, ITEM_COLUMNS, "anti")
        .join(load_applied_grades(track, split), ITEM_COLUMNS, "anti")
    )
    add_pool_items(pool, new_items, existing_items, shuffled=True)
    new_pairs = set(new_items.select("topic", "language").rows())
    for batch, _bucket, _cost, user_id in issued_batches:
        if user_id is not None and (batch.topic, batch.language) in new_pairs:
            topic, assessor = track.topics.get(pk=batch.topic), User.objects.get(pk=user_id)
            create_assignment(topic, batch.language, assessor, actor=None)
    assign_new_slots(track, split, slots, actor=None)
    second_count = int((new_items["sample_bucket"] < pool.twice_percent).sum())
    return new_items.height, new_items.height + second_count


def _build_item_table(issued_batches: list[IssuedBatch]) -> pl.DataFrame:
    rows = [
        (issued.batch.topic, issued.batch.language, document, issued.sample_bucket)
        for issued in issued_batches
        for document in issued.batch.documents
    ]
    schema = {
        "topic": pl.Int64,
        "language": pl.String,
        "document": pl.String,
        "sample_bucket": pl.Int64,
    }
    return pl.DataFrame(rows, schema, orient="row")
