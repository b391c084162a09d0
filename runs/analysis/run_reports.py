"""A run's report: its summary, and its per-topic scores against the best, median and worst."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from campaign.common.number_formats import format_score
from cranfield import languages
from cranfield.significance import compute_bootstrap_intervals, count_wins_ties_losses
from runs.analysis.selection import AnalysisSelection
from runs.leaderboards.estimates import RunEstimates, find_run_estimates
from runs.leaderboards.rows import LeaderboardRow, get_natural_sort_key
from runs.models import Run
from runs.scores.measures import RETRIEVED_MEASURE


@dataclass
class TopicScoreSummary:
    topic: str
    score: float
    # None if no other run is visible to the user.
    best: float | None = None
    median: float | None = None
    worst: float | None = None


def compute_confidence_interval(
    selection: AnalysisSelection, row: LeaderboardRow
) -> tuple[float, float] | None:
    """Return the 95% bootstrap interval of the mean of `row`, or None with a single topic."""
    low, high = compute_bootstrap_intervals(selection.get_scores([row]))
    return (float(low[0]), float(high[0])) if len(selection.topics) > 1 else None


def get_run_summary(selection: AnalysisSelection, row: LeaderboardRow) -> list[tuple[str, float]]:
    families: dict[object, list[str]] = {}
    for name in selection.offered_measures:
        families.setdefault(selection.measures[name].definition, []).append(name)
    other_names = [
        name for family in families.values() for name in sorted(family, key=get_natural_sort_key)
    ]
    names = [*selection.leaderboard.measure_names, *other_names, RETRIEVED_MEASURE]
    return [(name, row.means[name]) for name in dict.fromkeys(names)]


class RunReport:
    def __init__(self, selection: AnalysisSelection, key: str) -> None:
        selection.require_rankings()
        self.row = selection.get_row_or_404(key)
        self.selection = replace(selection, selected_rows=[self.row], shows_others=True)
        self.runs = len(selection.leaderboard.all_rows)
        self.mean = self.row.means[selection.measure.name]
        self.interval = compute_confidence_interval(selection, self.row)

    @property
    def attribute_labels(self) -> list[str]:
        row = self.row
        labels = [
            _("Topics in %s") % languages.get_language_name(row.topic_language),
            row.topic_fields,
            Run.Construction(row.construction).label,
            Run.Origin(row.origin).label if row.origin != Run.Origin.SUBMITTED else "",
            _("Late") if row.is_late else "",
            _("Pooled") if row.is_pooled else "",
        ]
        return [str(label) for label in labels if label]

    @property
    def summary_scores(self) -> list[tuple[str, float]]:
        return get_run_summary(self.selection, self.row)

    @cached_property
    def estimates(self) -> RunEstimates | None:
        return find_run_estimates(self.selection.leaderboard, self.row)

    @cached_property
    def topics(self) -> list[TopicScoreSummary]:
        selection = self.selection
        columns = [selection.get_scores([self.row])[0]]
        if self.runs > 1:
            values = selection.get_scores(selection.leaderboard.all_rows)
            aggregates = [values.max(axis=0), np.median(values, axis=0), values.min(axis=0)]
            columns += aggregates[:: selection.sign]
        rows = zip(selection.topics, np.transpose(columns).tolist(), strict=True)
        summaries = (TopicScoreSummary(topic, *scores) for topic, scores in rows)
        return sorted(summaries, key=lambda summary: get_natural_sort_key(summary.topic))

    @property
    def summary_text(self) -> str:
        """The mean, its interval, and the wins, ties and losses against the median, as text."""
        text = f"{self.selection.measure.name} {format_score(self.mean)}"
        if self.interval:
            bounds = dict(zip(("low", "high"), map(format_score, self.interval), strict=True))
            text += " " + _("(95%% interval %(low)s to %(high)s)") % bounds
        if self.runs < 2:
            return text + "."
        scores = np.array([(summary.score, summary.median) for summary in self.topics])
        wins, ties, losses = count_wins_ties_losses(*(self.selection.sign * scores.T))
        comparison_text = _("Against the median of %(runs)d runs")
        if not self.selection.leaderboard.shows_all_teams:
            comparison_text = _("Against the median of your %(runs)d runs")
        counts_text = ngettext(
            "%(wins)d topic better, %(ties)d equal, %(losses)d worse",
            "%(wins)d topics better, %(ties)d equal, %(losses)d worse",
            wins,
        )
        counts = {"runs": self.runs, "wins": wins, "ties": ties, "losses": losses}
        return f"{text}. {comparison_text % counts}: {counts_text % counts}."
