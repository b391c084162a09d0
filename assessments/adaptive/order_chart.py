"""The plot of how a task's estimated order of runs settles over the rounds."""

from dataclasses import dataclass
from itertools import cycle
from math import nan
from typing import TYPE_CHECKING

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from assessments.adaptive.estimate_report import EstimateReport
from runs.plots.cache import get_chart_image
from runs.plots.style import DASHES, MARKERS, Theme, format_label

if TYPE_CHECKING:
    from matplotlib.figure import FigureBase

# The best runs get a line, and the first few of those a label too.
MAX_PLOTTED_RUNS = 20
MAX_LABELLED_RUNS = len(MARKERS)


@dataclass
class OrderChart:
    """Each run's rank by round, above the expected Kendall's tau. A rank is NaN before its run."""

    judged_counts: list[int]
    ranks_by_run: list[tuple[str, list[float]]]
    expected_taus: list[float]
    measure_name: str
    height: float = 5.2

    def draw(self, figure: FigureBase, theme: Theme) -> None:
        rank_axes, tau_axes = figure.subplots(2, sharex=True, height_ratios=[2.4, 1])
        lines, labels = [], []
        styles = zip(theme.colours, MARKERS, cycle(DASHES))
        for (name, ranks), (colour, marker, dashes) in zip(self.ranks_by_run, styles, strict=False):
            lines += rank_axes.plot(
                self.judged_counts, ranks, color=colour, marker=marker, ls=dashes, ms=4, lw=1.3
            )
            labels.append(format_label(name))
        other_lines = [
            rank_axes.plot(
                self.judged_counts, ranks, color=theme.muted_colour, alpha=0.5, lw=0.7, zorder=1
            )[0]
            for _name, ranks in self.ranks_by_run[MAX_LABELLED_RUNS:]
        ]
        if other_count := len(other_lines):
            lines.append(other_lines[0])
            labels.append(
                ngettext("The next run", "The next %(count)d runs", other_count)
                % {"count": other_count}
            )
        rank_axes.legend(
            lines, labels, loc="upper left", bbox_to_anchor=(1.02, 1), handlelength=3.2
        )
        rank_axes.set_ylabel(_("Rank by estimated %s") % self.measure_name)
        rank_axes.set_ylim(top=0.5, bottom=max(rank_axes.get_ylim()[1], 1.5))
        rank_axes.locator_params(axis="y", integer=True)
        tau_axes.plot(
            self.judged_counts, self.expected_taus, color=theme.foreground_colour, marker="o", ms=3
        )
        tau_axes.set(xlabel=_("Documents judged"), ylabel=_("Expected Kendall's τ"))
        tau_axes.set_ylim(top=1.02)
        tau_axes.locator_params(axis="x", integer=True)


def build_order_chart(report: EstimateReport) -> OrderChart:
    plotted_runs = [row.run for row in report.rows[:MAX_PLOTTED_RUNS]]
    active_ids = {row.run.pk for row in report.rows}
    ranks_by_round = [
        {
            run_id: rank
            for rank, run_id in enumerate(filter(active_ids.__contains__, estimate.run_order), 1)
        }
        for estimate in report.history
    ]
    return OrderChart(
        [estimate.judged_count for estimate in report.history],
        [
            (f"{run.name} ({run.team.name})", [ranks.get(run.pk, nan) for ranks in ranks_by_round])
            for run in plotted_runs
        ],
        [estimate.expected_tau for estimate in report.history],
        report.latest.measure,
    )


def render_order_chart(report: EstimateReport, theme: str, file_format: str, layout: str) -> bytes:
    names = dict.fromkeys(name for estimate in report.history for name in estimate.model_sources)
    note = _("Estimates that use a model's labels: %s.") % ", ".join(names) if names else ""
    return get_chart_image(build_order_chart(report), note, theme, file_format, layout)
