"""The estimates that a qrels version pins when adaptive judging leaves part of a pool unjudged."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from assessments.models import AdaptivePlan
from assessments.pools.task_pools import TaskPool, get_model_source, load_task_pools
from campaign.models import QrelsVersion, Task
from campaign.storage.files import save_table
from cranfield.measures import Measure, parse_measures
from runs.models import PinnedEstimates
from runs.scores.estimates import build_estimate_table, build_pinned_settings
lazy from cranfield import adaptive

# Pinned in addition to a task's own measures, so that a later change of those may find them.
STANDARD_ESTIMATED_MEASURES = ["AP", "P@10", "nDCG@10"]


def estimate_task_scores(
    task: Task, posterior: adaptive.Posterior, measures: Sequence[Measure]
) -> dict[str, adaptive.Estimate]:
    return adaptive.estimate_scores(
        posterior, measures, drop_topics_without_relevant=task.drop_topics_without_relevant
    )


def compute_pinned_estimates(
    plan: AdaptivePlan, version: QrelsVersion, judgments: pl.DataFrame
) -> list[PinnedEstimates]:
    """Return the unsaved estimates of each task for the unsaved `version`.

    `judgments` are the version's human grades. The list is empty if every candidate has one.
    """
    task_pools = list(_exclude_left_out_topics(load_task_pools(plan, judgments), version))
    if not any(
        pool.items.join(pool.judgments, ["topic", "document"], "anti").height for pool in task_pools
    ):
        return []
    model_sources = [source.name] if (source := get_model_source(plan)) else []
    return [
        pinned
        for task_pool in task_pools
        if (pinned := _estimate_task(task_pool, version, model_sources))
    ]


def _exclude_left_out_topics(
    task_pools: list[TaskPool], version: QrelsVersion
) -> Iterator[TaskPool]:
    for task_pool in task_pools:
        excluded_topics = version.get_excluded_topics(task_pool.task.document_languages)
        is_scored = pl.col("topic").is_in(list(set(version.topic_identifiers) - excluded_topics))
        if (items := task_pool.items.filter(is_scored)).height:
            yield replace(task_pool, items=items, judgments=task_pool.judgments.filter(is_scored))


def _estimate_task(
    task_pool: TaskPool, version: QrelsVersion, model_sources: list[str]
) -> PinnedEstimates | None:
    """Return None if no run of the task covers a topic of the pool."""
    task = task_pool.task
    settings = replace(task_pool.settings, top_grade=version.top_grade)
    if (posterior := replace(task_pool, settings=settings).fit_posterior()) is None:
        return None
    measures = parse_measures([*task.measures, *STANDARD_ESTIMATED_MEASURES])
    estimable = {measure.name: measure for measure in measures if adaptive.is_estimable(measure)}
    estimates = estimate_task_scores(task, posterior, list(estimable.values()))
    pool_size, judged_count = posterior.count_pool_items()
    return PinnedEstimates(
        task=task,
        settings=build_pinned_settings(task, version),
        topics=posterior.pool.topics,
        measures=list(estimates),
        pool_size=pool_size,
        judged_count=judged_count,
        model_sources=model_sources,
        file=save_table("estimates", build_estimate_table(estimates)),
    )


def save_pinned_estimates(version: QrelsVersion, estimates: Sequence[PinnedEstimates]) -> None:
    """Store `estimates` for the saved `version`, except those of tasks that have been deleted."""
    task_ids = set(version.track.tasks.values_list("pk", flat=True))
    for pinned in estimates:
        pinned.version = version
    PinnedEstimates.objects.bulk_create(
        pinned for pinned in estimates if pinned.task_id in task_ids
    )
