"""Fits each task's relevance model on the human grades, and ranks the candidates by it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import polars as pl

from assessments.judgments.snapshot import load_snapshot
from assessments.models import AdaptivePlan, Pool
from assessments.pools.task_pools import ITEM_COLUMNS, TaskPool, load_task_pools
from assessments.qrels.aggregation import QrelsSources, get_candidate_grades, select_sources
from campaign.models import Task
from cranfield.measures import Measure, parse_measures
lazy from cranfield import adaptive

if TYPE_CHECKING:
    from cranfield.adaptive import Posterior

FALLBACK_MEASURE = "AP"


@dataclass(frozen=True)
class TaskModel:
    task_pool: TaskPool
    posterior: Posterior
    measure: Measure


def load_grades_and_items(plan: AdaptivePlan) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the human grades under the `primary` rule, and the pool items without one.

    Imported grades are omitted if the pool has `rejudge_imported`. `topic` holds identifiers.
    """
    snapshot = load_snapshot(plan.track, plan.split)
    sources = (
        QrelsSources(has_assessors=True, imports=[])
        if Pool.objects.get_rejudge_imported(plan.track, plan.split)
        else select_sources(plan.track, plan.split)
    )
    grades = (
        get_candidate_grades(snapshot, sources)
        .filter(~pl.col("is_model"), pl.col("grade") >= 0)
        .unique(ITEM_COLUMNS, keep="first", maintain_order=True)
        .select(*ITEM_COLUMNS, "grade")
    )
    items = snapshot.rows.select(ITEM_COLUMNS).unique(maintain_order=True)
    return grades, items.join(grades, ITEM_COLUMNS, "anti", maintain_order="left")


def get_target_measure(task: Task) -> Measure:
    """Return the task's first measure that can be estimated, or FALLBACK_MEASURE."""
    return next(filter(adaptive.is_estimable, parse_measures([*task.measures, FALLBACK_MEASURE])))


def fit_task_models(
    plan: AdaptivePlan, grades: pl.DataFrame, candidates: pl.DataFrame
) -> list[TaskModel]:
    """Return a model for each task that has an active run on the topics of `candidates`."""
    return [
        TaskModel(task_pool, posterior, get_target_measure(task_pool.task))
        for task_pool in load_task_pools(plan, grades, candidates)
        if (posterior := task_pool.fit_posterior()) is not None
    ]


def rank_candidates(
    models: list[TaskModel],
    candidates: pl.DataFrame,
    pending_items: pl.DataFrame,
    counts: list[int],
) -> pl.DataFrame:
    """Return unissued candidates, best first: topic (primary key), language, document, priority.

    They are selected in stages of `counts` items. A short stage is ordered more precisely than a
    long one, whose items serve to fill batches and the backlogs of low-priority topics.
    """
    objectives = [(model.posterior, model.measure) for model in models]
    stages = []
    for count in counts:
        stages.append(adaptive.select_items(objectives, count, pending=pending_items))
        pending_items = pl.concat([pending_items, stages[-1].select(ITEM_COLUMNS)])
    ranked_items = pl.concat(stages).join(candidates, ITEM_COLUMNS, maintain_order="left")
    return ranked_items.select(
        "language", "document", pl.col("priority").cum_min(), topic="topic_id"
    )
