"""What overseers see of a task's estimates during adaptive judging. It reads stored rounds only."""

from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from math import ceil

from django.db.models import QuerySet

from assessments.models import AdaptivePlan, Pool, RoundEstimate
from assessments.pools.build import get_pooled_run_depths
from assessments.pools.pace import Pace, get_pace
from campaign.common.errors import NotFoundError
from campaign.models import Task, Track
from runs.leaderboards.estimates import (
    ScoreEstimate,
    build_sparsity_warning,
    format_win_probability,
)
from runs.models import Run
from runs.scores.jobs import get_active_runs

# Two adjacent runs are decided once the first beats the second with at least this probability.
DECIDED_PROBABILITY = 0.95
# The model alone gives a probability of one half only by coincidence, but identical runs always do.
TIE_PROBABILITY = 0.5
MAX_HISTORY_ROUNDS = 40


@dataclass(frozen=True)
class RunEstimate:
    rank: int
    run: Run
    score: ScoreEstimate
    # The probability of a higher full-pool score than the next row. None if it is not known.
    win_probability: float | None
    # Whether the next row has the same score whatever the unjudged documents' grades are.
    is_tied: bool
    # If False, the documents that only this run retrieved are not candidates, and count as grade 0.
    is_pooled: bool

    @property
    def is_undecided(self) -> bool:
        probability = self.win_probability
        return probability is not None and probability < DECIDED_PROBABILITY and not self.is_tied

    @property
    def win_probability_text(self) -> str:
        return format_win_probability(self.win_probability)


@dataclass(frozen=True)
class BudgetForecast:
    """The expected precision after `extra_count` more of the task's documents are judged."""

    extra_count: int
    hours: float
    half_width: float
    expected_tau: float
    completes_pool: bool = False


class EstimateReport:
    """The newest round's estimates of one task. The caller must check that the user oversees it."""

    def __init__(self, latest: RoundEstimate) -> None:
        self.latest, self.task, self.plan = latest, latest.task, latest.round.plan

    @cached_property
    def _active_runs(self) -> dict[int, Run]:
        runs = get_active_runs(self.task).select_related("team").only("name", "team__name")
        return {run.pk: run for run in runs}

    @cached_property
    def rows(self) -> list[RunEstimate]:
        """The runs that are still active, best first."""
        run_ids, scores = self.latest.run_order, self.latest.scores
        pooled_runs = get_pooled_run_depths(self.plan.track, self.plan.split)
        rows: list[RunEstimate] = []
        for run_id, values, next_id, next_values in zip_longest(
            run_ids, scores, run_ids[1:], scores[1:]
        ):
            if run := self._active_runs.get(run_id):
                *bounds, probability = values
                probability = probability if next_id in self._active_runs else None
                is_tied = probability == TIE_PROBABILITY and bounds == next_values[:3]
                rank = rows[-1].rank if rows and rows[-1].is_tied else len(rows) + 1
                score, is_pooled = ScoreEstimate(*bounds), str(run_id) in pooled_runs
                rows.append(RunEstimate(rank, run, score, probability, is_tied, is_pooled))
        return rows

    @property
    def undecided_count(self) -> int:
        return sum(row.is_undecided for row in self.rows)

    @property
    def unpooled_run_count(self) -> int:
        return sum(not row.is_pooled for row in self.rows)

    @cached_property
    def sparsity_warning(self) -> str:
        topic_count = self.task.get_topics().filter(split=self.plan.split).count()
        return build_sparsity_warning(self.latest.judged_count, self.latest.pool_size, topic_count)

    @property
    def pair_count(self) -> int:
        return max(len(self.rows) - 1, 0)

    @property
    def unestimated_run_count(self) -> int:
        """The number of active runs that are newer than the round, or cover none of its topics."""
        return len(self._active_runs) - len(self.rows)

    @cached_property
    def history(self) -> list[RoundEstimate]:
        """Up to MAX_HISTORY_ROUNDS rounds with the newest one's settings, oldest first.

        They are evenly spaced, include the newest, and differ in their judged counts.
        """
        estimates = RoundEstimate.objects.filter(
            round__plan=self.plan,
            task=self.task,
            measure=self.latest.measure,
            relevance_level=self.latest.relevance_level,
        )
        ids = sorted(dict(estimates.values_list("judged_count", "pk")).values(), reverse=True)
        estimates = estimates.filter(pk__in=ids[:: max(ceil(len(ids) / MAX_HISTORY_ROUNDS), 1)])
        return list(
            estimates.select_related("round").defer("scores", "forecasts", "round__checkpoint")
        )

    @cached_property
    def pace(self) -> Pace:
        return get_pace(self.plan.track, self.plan.fallback_seconds)

    @cached_property
    def forecasts(self) -> list[BudgetForecast]:
        """The stored forecasts, then the whole pool. Hours include second opinions."""
        unjudged_count = self.latest.pool_size - self.latest.judged_count
        if not unjudged_count:
            return []
        twice_percent = Pool.objects.get_twice_percent(self.plan.track, self.plan.split)
        hours_per_item = self.pace.to_hours(1 + twice_percent / 100)
        return [
            *(
                BudgetForecast(hours=forecast["extra_count"] * hours_per_item, **forecast)
                for forecast in self.latest.forecasts
            ),
            BudgetForecast(unjudged_count, unjudged_count * hours_per_item, 0, 1, True),
        ]


def _get_newest_estimates(track: Track, split: str) -> QuerySet[RoundEstimate]:
    """Return the estimates of the split's newest round that has any."""
    estimates = RoundEstimate.objects.filter(
        round__plan__in=AdaptivePlan.objects.in_split(track, split)
    )
    newest_round = estimates.order_by("-round_id").values("round_id")[:1]
    return estimates.filter(round=newest_round).select_related("task", "round__plan__track")


def get_estimate_reports(track: Track, split: str) -> list[EstimateReport]:
    """Return a report for each task that has estimates, in the track's order of tasks."""
    estimates = {estimate.task_id: estimate for estimate in _get_newest_estimates(track, split)}
    task_ids = track.tasks.values_list("pk", flat=True) if estimates else []
    return [EstimateReport(estimates[pk]) for pk in task_ids if pk in estimates]


def get_estimate_report(task: Task, split: str) -> EstimateReport:
    """Raises NotFoundError if no round has estimated `task`."""
    if (estimate := _get_newest_estimates(task.track, split).filter(task=task).first()) is None:
        raise NotFoundError
    return EstimateReport(estimate)
