"""Significance tests between a leaderboard's runs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from django.core.exceptions import ValidationError
from django.utils.datastructures import MultiValueDict
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from campaign.common.csv_export import escape_cell
from campaign.common.memoization import call_cached
from cranfield.significance import (
    ALPHA,
    SEED,
    Comparison,
    compare,
    compute_bootstrap_intervals,
    compute_effect_size,
    count_wins_ties_losses,
    tables,
)
from cranfield.significance.bootstrap_samples import BootstrapScores
from runs.analysis.selection import AnalysisSelection
from runs.leaderboards.leaderboard import Leaderboard
from runs.leaderboards.rows import LeaderboardRow

TEST_NAMES = {
    "t": gettext_lazy("Paired t"),
    "wilcoxon": gettext_lazy("Wilcoxon signed-rank"),
    "sign": gettext_lazy("Sign"),
    "randomization": gettext_lazy("Randomization"),
    "tukey": gettext_lazy("Tukey's HSD"),
}
BOOTSTRAP_TEST_NAMES = {"bootstrap": gettext_lazy("Paired bootstrap over items")}
CORRECTION_NAMES = {"holm": gettext_lazy("Holm"), "none": gettext_lazy("None")}


@dataclass
class RunSignificance:
    row: LeaderboardRow
    mean: float
    interval: tuple[float, float] | None
    # The numbers of tested runs that this run is significantly better and worse than.
    better_than: int
    worse_than: int
    # Relative to the reference run. None without one, and for the reference run itself.
    p: float | None = None
    difference: float | None = None
    effect_size: float | None = None
    wins_ties_losses: tuple[int, int, int] | None = None


def get_test_names(leaderboard: Leaderboard) -> dict[str, Any]:
    """Return the labels of the tests that apply to `leaderboard`. The first is the default."""
    return BOOTSTRAP_TEST_NAMES if leaderboard.resamples_items else TEST_NAMES


def _parse_choice_parameter(query: MultiValueDict[str, str], name: str, names: dict) -> str:
    value = query.get(name) or next(iter(names))
    if value not in names:
        raise ValidationError({name: _("Choose one of these: %s.") % ", ".join(names)})
    return value


def _run_significance_test(
    values: np.ndarray, test: str, correction: str, against: int | None
) -> Comparison:
    return compare(values, test, correction=correction, against=against)


class SignificanceAnalysis:
    """Tests of every pair of the filtered runs, or of each run against a reference run."""

    alpha, seed = ALPHA, SEED

    def __init__(self, selection: AnalysisSelection, query: MultiValueDict[str, str]) -> None:
        self.selection, self.rows = selection, selection.rows
        self.test_names = get_test_names(selection.leaderboard)
        self.test = _parse_choice_parameter(query, "test", self.test_names)
        correction = _parse_choice_parameter(query, "correction", CORRECTION_NAMES)
        reference_key = query.get("against")
        self.reference = selection.get_row_or_404(reference_key) if reference_key else None
        self.reference_index = None
        if self.reference:
            if all(row.key != self.reference.key for row in self.rows):
                self.rows = [self.reference, *self.rows]
            self.reference_index = [row.key for row in self.rows].index(self.reference.key)
        self.means = [row.means[selection.measure.name] for row in self.rows]
        self.bootstrap_scores: BootstrapScores | None = None
        if selection.leaderboard.resamples_items:
            scores = selection.leaderboard.get_bootstrap_scores(selection.measure, self.rows)
            self.bootstrap_scores = scores
            self.comparison = scores.compare_runs(
                correction=correction, against=self.reference_index
            )
        else:
            self.values = selection.get_scores(self.rows)
            self.comparison = call_cached(
                _run_significance_test, self.values, self.test, correction, self.reference_index
            )

    @cached_property
    def p(self) -> np.ndarray:
        """The symmetric matrix of p-values, indexed by row. Untested pairs have 1."""
        p = np.ones((len(self.rows), len(self.rows)))
        p[self.comparison.a, self.comparison.b] = p[self.comparison.b, self.comparison.a] = (
            self.comparison.p
        )
        return p

    @cached_property
    def outcome_matrix(self) -> np.ndarray:
        """1 where a row's mean is significantly better than a column's, -1 where worse, else 0."""
        return (
            (self.p < ALPHA)
            * np.sign(np.subtract.outer(self.means, self.means))
            * self.selection.sign
        )

    @property
    def significant_pair_count(self) -> int:
        return int((self.comparison.p < ALPHA).sum())

    @cached_property
    def run_results(self) -> list[RunSignificance]:
        if self.bootstrap_scores:
            intervals, has_intervals = self.bootstrap_scores.compute_intervals(), True
        else:
            intervals = call_cached(compute_bootstrap_intervals, self.values)
            has_intervals = len(self.selection.topics) > 1
        low, high = (bounds.tolist() for bounds in intervals)
        win_counts, loss_counts = (
            (self.outcome_matrix == outcome).sum(axis=1).tolist() for outcome in (1, -1)
        )
        results = []
        for index, row in enumerate(self.rows):
            interval = (low[index], high[index]) if has_intervals else None
            results.append(
                result := RunSignificance(
                    row, self.means[index], interval, win_counts[index], loss_counts[index]
                )
            )
            if self.reference_index is not None and index != self.reference_index:
                result.p = float(self.p[index, self.reference_index])
                result.difference = self.means[index] - self.means[self.reference_index]
                if self.bootstrap_scores:
                    continue
                pair_scores = self.values[[index, self.reference_index]]
                result.effect_size = compute_effect_size(*pair_scores)
                result.wins_ties_losses = count_wins_ties_losses(
                    *(self.selection.sign * pair_scores)
                )
        return results

    def format_tsv(self) -> str:
        """Return the comparison in the format of `poolhouse compare --format tsv`."""
        names = [str(escape_cell(self.selection.get_label(row))) for row in self.rows]
        return tables.format_comparison_tsv(self.comparison, names, self.means)
