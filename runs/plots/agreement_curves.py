"""The chart of `poolhouse simulate`, which must load without Django."""

from dataclasses import dataclass
from itertools import cycle
from typing import TYPE_CHECKING

from cranfield.adaptive import ADAPTIVE_METHODS, DEFAULT_ADAPTIVE_METHOD
from cranfield.adaptive.simulation import TAU_THRESHOLDS, AgreementCurve
from runs.plots.style import DASHES, MARKERS, Theme, format_label

if TYPE_CHECKING:
    from matplotlib.figure import FigureBase

MIN_DISPLAYED_TAU = 0.6


@dataclass
class AgreementChart:
    """A panel for each title in `panels`, with each method's agreement against the budget."""

    panels: dict[str, list[AgreementCurve]]
    height: float = 3.8

    def draw(self, figure: FigureBase, theme: Theme) -> None:
        grid = figure.subplots(1, len(self.panels), sharey=True, squeeze=False)[0]
        for axes, (title, curves) in zip(grid, self.panels.items(), strict=True):
            styles = zip(cycle(theme.colours), cycle(MARKERS), cycle(DASHES))
            for curve, (colour, marker, dashes) in zip(curves, styles, strict=False):
                axes.plot(
                    curve.budgets,
                    curve.taus,
                    label=ADAPTIVE_METHODS[curve.method],
                    color=colour,
                    marker=marker,
                    ls=dashes,
                    ms=3.5,
                    lw=2.2 if curve.method == DEFAULT_ADAPTIVE_METHOD else 1,
                )
            for threshold in TAU_THRESHOLDS:
                axes.axhline(threshold, color=theme.muted_colour, lw=0.6, zorder=1)
            axes.set(title=format_label(title), xscale="log", xlabel="Judgments per topic")
            axes.minorticks_off()
            ticks = curves[0].budgets[:: 1 if len(self.panels) == 1 else 2]
            axes.set_xticks(ticks, list(map(str, ticks)))
        lowest_best_tau = min(max(curve.taus) for row in self.panels.values() for curve in row)
        grid[0].set_ylim(min(MIN_DISPLAYED_TAU, lowest_best_tau - 0.1), 1.01)
        grid[0].set_ylabel("Kendall's tau with the full pool's order")
        figure.legend(*grid[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
