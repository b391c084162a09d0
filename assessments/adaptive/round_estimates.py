"""Computing and storing the estimates of a round. Only the round job calls this module."""

from collections.abc import Sequence
from dataclasses import asdict

from assessments.models import AdaptiveRound, RoundEstimate
from assessments.pools.task_pools import TaskPool
from assessments.qrels.estimates import estimate_task_scores
from campaign.models import Task
from cranfield.measures import Measure
from runs.scores.estimates import build_estimate_table
lazy from cranfield.adaptive import Posterior, forecast_precision

# Forecasts are for these multiples of the judgments so far, since precision follows their ratio.
FORECAST_FACTORS = (0.5, 1, 3)
# The smallest base of those multiples, for the first rounds.
MIN_JUDGMENTS_PER_TOPIC = 4


def build_round_estimate(
    task_pool: TaskPool, posterior: Posterior, measure: Measure, model_sources: Sequence[str]
) -> RoundEstimate:
    """Return an unsaved row without its round. Call it outside a transaction, as it is slow."""
    estimates = estimate_task_scores(task_pool.task, posterior, [measure])
    estimate, table = estimates[measure.name], build_estimate_table(estimates)
    pool_size, judged_count = posterior.count_pool_items()
    base_count = max(judged_count, MIN_JUDGMENTS_PER_TOPIC * len(estimate.topics))
    extra_counts = [
        extra_count
        for factor in FORECAST_FACTORS
        if (extra_count := round(factor * base_count)) < pool_size - judged_count
    ]
    forecasts = forecast_precision(posterior, measure, extra_counts) if extra_counts else []
    return RoundEstimate(
        task=task_pool.task,
        measure=measure.name,
        relevance_level=task_pool.settings.relevance_level,
        pool_size=pool_size,
        judged_count=judged_count,
        expected_tau=estimate.expected_tau,
        half_width=float((estimate.high - estimate.low).mean() / 2),
        run_order=table["run"].to_list(),
        scores=table.select("estimate", "low", "high", "win_probability").rows(),
        forecasts=list(map(asdict, forecasts)),
        model_sources=list(dict.fromkeys(model_sources)),
    )


def save_round_estimates(adaptive_round: AdaptiveRound, estimates: Sequence[RoundEstimate]) -> None:
    """Store `estimates` for `adaptive_round`, except those of tasks that have been deleted."""
    tasks = Task.objects.filter(pk__in=[estimate.task_id for estimate in estimates])
    task_ids = set(tasks.values_list("pk", flat=True))
    if task_ids:
        earlier_estimates = RoundEstimate.objects.filter(round__plan=adaptive_round.plan_id)
        earlier_estimates.exclude(scores=[]).update(scores=[])
    for estimate in estimates:
        estimate.round = adaptive_round
    RoundEstimate.objects.bulk_create(
        estimate for estimate in estimates if estimate.task_id in task_ids
    )
