"""The per-topic comparison of two runs."""

from dataclasses import dataclass, replace
from functools import cached_property

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from cranfield.significance import (
    compare,
    compute_bootstrap_intervals,
    compute_effect_size,
    count_wins_ties_losses,
)
from cranfield.significance.scores import compute_differences
from runs.analysis.selection import AnalysisSelection
from runs.analysis.significance import TEST_NAMES


@dataclass
class TopicScorePair:
    topic: str
    a: float
    b: float
    difference: float


class RunComparison:
    """A comparison of the two selected runs. The best unselected runs are the defaults."""

    def __init__(self, selection: AnalysisSelection) -> None:
        selected_keys = {row.key for row in selection.selected_rows}
        other_rows = (
            row
            for row in [*selection.rows, *selection.leaderboard.all_rows]
            if row.key not in selected_keys
        )
        rows = [*selection.selected_rows, *{row.key: row for row in other_rows}.values()]
        if len(rows) < 2 or len(selection.selected_rows) > 2:
            run_count = len(rows) if len(rows) < 2 else len(selection.selected_rows)
            raise ValidationError({"run": _("A comparison takes two runs, got %d.") % run_count})
        self.a, self.b = rows[:2]
        self.selection = replace(selection, selected_rows=rows[:2], shows_others=False)
        self.values = selection.get_scores(rows[:2])
        self.mean_a, self.mean_b = (row.means[selection.measure.name] for row in rows[:2])
        self.difference = self.mean_a - self.mean_b
        self.wins, self.ties, self.losses = count_wins_ties_losses(*(selection.sign * self.values))
        self.effect_size = compute_effect_size(*self.values)

    @property
    def interval(self) -> tuple[float, float] | None:
        """The 95% bootstrap interval of the mean difference, or None with a single topic."""
        low, high = compute_bootstrap_intervals([compute_differences(*self.values)])
        return (float(low[0]), float(high[0])) if len(self.selection.topics) > 1 else None

    @cached_property
    def p(self) -> dict[str, float]:
        """Uncorrected p-values by test. Tukey's test is omitted: for two runs it is the t test."""
        tests = (test for test in TEST_NAMES if test != "tukey")
        return {test: float(compare(self.values, test).p[0]) for test in tests}

    @cached_property
    def topics(self) -> list[TopicScorePair]:
        """Per-topic scores, sorted from run `a`'s largest win to its largest loss."""
        columns = (*self.values.tolist(), compute_differences(*self.values).tolist())
        pairs = map(TopicScorePair, self.selection.topics, *columns, strict=False)
        return sorted(pairs, key=lambda pair: -self.selection.sign * pair.difference)
