"""The pinned estimates of a leaderboard's rows, with their ranks and notes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import polars as pl
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from campaign.common.number_formats import format_fraction, format_score
from campaign.storage.files import load_table
from runs.leaderboards.rows import LeaderboardRow
from runs.models import PinnedEstimates
from runs.scores.estimates import find_pinned_estimates

if TYPE_CHECKING:
    from runs.leaderboards.leaderboard import Leaderboard

MAX_LISTED_RUNS = 10
# With fewer judgments per topic, an interval depends mostly on the model's prior.
MIN_RELIABLE_JUDGMENTS_PER_TOPIC = 10


def build_sparsity_warning(judged_count: int, pool_size: int, topic_count: int) -> str:
    """Return a warning if `judged_count` is too small for reliable intervals, or else ""."""
    if judged_count >= min(MIN_RELIABLE_JUDGMENTS_PER_TOPIC * topic_count, pool_size / 2):
        return ""
    message = _(
        "With fewer than %d judgments per topic, estimates can be far from the whole pool's "
        "scores, and their intervals can miss them."
    )
    return message % MIN_RELIABLE_JUDGMENTS_PER_TOPIC


def format_win_probability(probability: float | None) -> str:
    """Format `probability` as a percentage. As a share of random draws, 1 is not certainty."""
    if probability is None:
        return "—"
    return ">99%" if probability == 1 else format_fraction(probability)


@dataclass(frozen=True)
class ScoreEstimate:
    """A run's estimated full-pool score by one measure, with its 95% interval."""

    estimate: float
    low: float
    high: float

    @property
    def text(self) -> str:
        return format_score(self.estimate)

    @property
    def interval(self) -> str:
        return f"{self.low:.3f}–{self.high:.3f}"


@dataclass(frozen=True)
class RowEstimate:
    """A row's estimates. `score`, `rank` and `win_probability` are by the table's main measure."""

    scores: dict[str, ScoreEstimate]
    score: ScoreEstimate
    # None where a team sees only its own runs.
    rank: int | None
    # Against the row with the next estimate. None if that pair was not adjacent at freezing.
    win_probability: float | None


@dataclass(frozen=True)
class RunEstimates:
    """One run's estimates by measure name, and the sentences that must accompany them."""

    scores: dict[str, ScoreEstimate]
    summary: str


class LeaderboardEstimates:
    def __init__(self, leaderboard: Leaderboard, pinned: PinnedEstimates) -> None:
        self.leaderboard, self.pinned = leaderboard, pinned
        names = [leaderboard.order.name, *leaderboard.measure_names]
        # The first is the main measure. Every set has an estimate for some measure.
        self.measure_names: list[str] = [
            name for name in dict.fromkeys(names) if name in pinned.measures
        ] or pinned.measures[:1]
        self.measure_name = self.measure_names[0]
        self.can_order_table = self.measure_name == leaderboard.order.name
        self.orders_table = self.can_order_table and leaderboard.view.by_estimate

    @cached_property
    def _table(self) -> pl.DataFrame:
        return load_table(self.pinned.file).filter(pl.col("measure").is_in(self.measure_names))

    @cached_property
    def _estimates_by_run(self) -> dict[int, RowEstimate]:
        return self.load_row_estimates(self.leaderboard.rows)

    def load_row_estimates(self, rows: Sequence[LeaderboardRow]) -> dict[int, RowEstimate]:
        """Return the estimates of `rows` by run id, best first, ranked among `rows`."""
        table = self._table.filter(pl.col("run").is_in([row.run.pk for row in rows]))
        scores_by_run: dict[int, dict[str, ScoreEstimate]] = {}
        for name in self.measure_names:
            values = table.filter(measure=name).select("run", "estimate", "low", "high")
            for run_id, *bounds in values.iter_rows():
                scores_by_run.setdefault(run_id, {})[name] = ScoreEstimate(*bounds)
        is_adjacent = pl.col("next_run") == pl.col("run").shift(-1)
        ordered_runs = table.filter(measure=self.measure_name).select(
            "run", pl.when(is_adjacent).then("win_probability")
        )
        shows_all_teams = self.leaderboard.shows_all_teams
        ranks: dict[str, int] = {}
        estimates = {}
        for position, (run_id, win_probability) in enumerate(ordered_runs.iter_rows(), start=1):
            score = scores_by_run[run_id][self.measure_name]
            # Estimates that are equal after formatting share a rank.
            rank = ranks.setdefault(score.text, position)
            estimates[run_id] = RowEstimate(
                scores_by_run[run_id],
                score,
                rank if shows_all_teams else None,
                win_probability if shows_all_teams else None,
            )
        return estimates

    @cached_property
    def _positions_by_run(self) -> dict[int, int]:
        run_ids = self._table.filter(measure=self.measure_name)["run"]
        return {run_id: position for position, run_id in enumerate(run_ids)}

    def get_row_estimate(self, row: LeaderboardRow) -> RowEstimate | None:
        """Return None for a run that was not active when the version was frozen."""
        return self._estimates_by_run.get(row.run.pk)

    def get_sort_key(self, row: LeaderboardRow) -> int:
        """Return a key that sorts the best estimate first, and rows without one last."""
        return self._positions_by_run.get(row.run.pk, len(self._positions_by_run))

    def sort_rows(self, rows: Sequence[LeaderboardRow]) -> list[LeaderboardRow]:
        return sorted(rows, key=self.get_sort_key)

    @property
    def summary(self) -> str:
        """The sentences that must accompany any of these estimates."""
        pinned, topic_count = self.pinned, self.pinned.topic_count
        summary = ngettext(
            "Estimates predict the score with all %(pool_size)s pooled documents of %(topics)d "
            "topic judged, from the %(judged)s that were.",
            "Estimates predict the score with all %(pool_size)s pooled documents of %(topics)d "
            "topics judged, from the %(judged)s that were.",
            topic_count,
        ) % {
            "pool_size": f"{pinned.pool_size:,}",
            "judged": f"{pinned.judged_count:,}",
            "topics": topic_count,
        }
        summary += " " + _("Their 95% intervals cover the unjudged documents, not other topics.")
        if warning := build_sparsity_warning(pinned.judged_count, pinned.pool_size, topic_count):
            summary += " " + warning
        if pinned.model_sources:
            summary += " " + _("They use a model's labels: %s.") % ", ".join(pinned.model_sources)
        return summary

    @property
    def notes(self) -> list[str]:
        notes, rows = [self.summary], self.leaderboard.rows
        if len(self._estimates_by_run) < len(rows):
            notes.append(_("A run that arrived after the qrels were frozen has no estimate."))
        if names := [row.name for row in rows if self.get_row_estimate(row) and not row.is_pooled]:
            message = _(
                "These runs were not pooled, so their estimates and intervals count what only "
                "they retrieved as not relevant: %s."
            )
            listed_names = names[:MAX_LISTED_RUNS] + ["…"] * (len(names) > MAX_LISTED_RUNS)
            notes.append(message % ", ".join(listed_names))
        return notes


def find_leaderboard_estimates(leaderboard: Leaderboard) -> LeaderboardEstimates | None:
    """Return the estimates of the authorized `leaderboard`, unless its release omits them."""
    release, scoring = leaderboard.release, leaderboard.scoring
    if scoring is None or (release and not release.with_estimates):
        return None
    pinned = find_pinned_estimates(scoring)
    return LeaderboardEstimates(leaderboard, pinned) if pinned else None


def find_run_estimates(leaderboard: Leaderboard, row: LeaderboardRow) -> RunEstimates | None:
    """Return the estimates of `row`, whatever the filters of `leaderboard`, if it has any."""
    estimates = leaderboard.estimates
    if estimates and (row_estimate := estimates.load_row_estimates([row]).get(row.run.pk)):
        return RunEstimates(row_estimate.scores, estimates.summary)
    return None
