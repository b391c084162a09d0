"""Chart classes. Each holds plain data and is independent of leaderboards."""

from dataclasses import dataclass, field
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from cranfield.arrays import FloatArray
from runs.plots.style import (
    DASHES,
    HATCHES,
    MARKERS,
    MAX_COLUMN_LABELS,
    MAX_ROW_LABELS,
    Theme,
    compute_chart_height,
    format_label,
    set_column_labels,
    set_row_labels,
)

if TYPE_CHECKING:
    from matplotlib.figure import FigureBase

MAX_CURVES = len(MARKERS)
MAX_MARKED_POINTS = 20


@dataclass
class LineChart:
    """Labelled curves, with the unlabelled `others` in grey behind them."""

    x: list[float]
    named: list[tuple[str, list[float]]]
    x_label: str
    y_label: str
    others: list[list[float]] = field(default_factory=list)
    is_logarithmic: bool = False
    top: float | None = None
    is_legend_inside: bool = False
    height: float = 4.2

    def draw(self, figure: FigureBase, theme: Theme) -> None:
        axes = figure.add_subplot(xlabel=self.x_label, ylabel=self.y_label)
        lines, names = [], [format_label(name) for name, _y in self.named]
        # A curve with many points gets a marker and a tick only every `step` points.
        step = 1 if len(self.x) <= MAX_MARKED_POINTS else len(self.x) // 10
        styles = zip(cycle(theme.colours), cycle(MARKERS), cycle(DASHES))
        for (_name, y), (colour, marker, dashes) in zip(self.named, styles, strict=False):
            lines += axes.plot(
                self.x, y, color=colour, marker=marker, ls=dashes, ms=4, lw=1.3, clip_on=False
            )
            lines[-1].set_markevery((step - 1, step))
        if count := len(self.others):
            alpha = 0.5 if count < 30 else 0.3
            others = np.transpose(self.others)
            lines += axes.plot(
                self.x, others, color=theme.muted_colour, alpha=alpha, lw=0.7, zorder=1
            )[:1]
            names.append(ngettext("%d other run", "%d other runs", count) % count)
        if self.is_logarithmic:
            axes.set_xscale("log")
            axes.minorticks_off()
        # On a logarithmic axis the tick labels 15 and 20 would overlap.
        ticks = [x for x in self.x[step - 1 :: step] if not (self.is_logarithmic and x == 15)]
        axes.set_xticks(ticks, [f"{x:g}" for x in ticks], fontsize=8)
        axes.margins(x=0)
        axes.set_ylim(0, self.top)
        if self.is_legend_inside:
            axes.legend(lines, names, loc="best")
        else:
            axes.legend(lines, names, loc="upper left", bbox_to_anchor=(1.02, 1), handlelength=3.2)


@dataclass
class DifferenceChart:
    """A bar for each topic, from the largest gain to the largest loss."""

    topics: list[str]
    differences: FloatArray
    y_label: str
    title: str
    height: float = 3.6

    def draw(self, figure: FigureBase, theme: Theme) -> None:
        order = np.argsort(-self.differences, kind="stable")
        differences, axes = self.differences[order], figure.add_subplot(ylabel=self.y_label)
        gain_colour, loss_colour = theme.colours[:2]
        if len(differences) <= MAX_COLUMN_LABELS:
            axes.bar(
                range(len(differences)),
                differences,
                0.75,
                color=np.where(differences > 0, gain_colour, loss_colour),
            )
        else:
            edges = np.arange(len(differences) + 1) - 0.5
            axes.stairs(differences.clip(min=0), edges, fill=True, color=gain_colour)
            axes.stairs(differences.clip(max=0), edges, fill=True, color=loss_colour)
        axes.set_title(format_label(self.title, 80), loc="left", fontsize=9)
        axes.axhline(0, color=theme.foreground_colour, lw=0.8)
        y_limit = 1.05 * np.abs(differences).max() or 1
        axes.set_ylim(-y_limit, y_limit)
        set_column_labels(axes, [self.topics[index] for index in order], _("Topics, by difference"))


@dataclass
class BoxPlot:
    """Each row's interquartile range, median and mean, with whiskers to its minimum and maximum."""

    names: list[str]
    values: FloatArray
    y_label: str
    x_label: str

    @property
    def height(self) -> float:
        return compute_chart_height(len(self.names))

    def draw(self, figure: FigureBase, theme: Theme) -> None:
        axes, rows = figure.add_subplot(xlabel=self.x_label), np.arange(len(self.names))
        minimum, lower_quartile, median, upper_quartile, maximum = np.percentile(
            self.values, [0, 25, 50, 75, 100], axis=1
        )
        colour = theme.colours[0]
        if len(rows) <= MAX_ROW_LABELS:
            whiskers = axes.hlines(
                rows, minimum, maximum, color=theme.muted_colour, lw=0.9, zorder=1
            )
            boxes = axes.hlines(
                rows, lower_quartile, upper_quartile, color=colour, lw=7.5, alpha=0.55
            )
            (medians,) = axes.plot(
                median, rows, "|", color=theme.foreground_colour, ms=8.5, mew=1.5
            )
            (means,) = axes.plot(
                self.values.mean(axis=1),
                rows,
                "o",
                ms=3.5,
                mfc=theme.background_colour,
                mec=theme.foreground_colour,
                mew=0.8,
            )
            handles = [whiskers, boxes, medians, means]
        else:
            band_style: dict[str, Any] = {"step": "mid", "lw": 0, "rasterized": True}
            handles = [
                axes.fill_betweenx(
                    rows, minimum, maximum, color=theme.muted_colour, alpha=0.3, **band_style
                ),
                axes.fill_betweenx(
                    rows, lower_quartile, upper_quartile, color=colour, alpha=0.55, **band_style
                ),
                *axes.plot(median, rows, ".", color=theme.foreground_colour, ms=1, rasterized=True),
            ]
        names = [_("Lowest to highest"), _("Middle half"), _("Median"), _("Mean")]
        figure.legend(handles, names[: len(handles)], loc="outside upper right", ncols=4)
        set_row_labels(axes, self.names, self.y_label)


@dataclass
class HeatMap:
    runs: list[str]
    topics: list[str]
    values: FloatArray
    measure: str

    @property
    def height(self) -> float:
        return compute_chart_height(len(self.runs)) + 0.9

    def draw(self, figure: FigureBase, theme: Theme) -> None:
        axes = figure.add_subplot()
        # The lightness of viridis is monotonic, so it is also readable in greyscale.
        scale_min, max_value = min(0.0, float(self.values.min())), float(self.values.max())
        scale_max = max_value if max_value > scale_min else scale_min + 1
        image = axes.imshow(
            self.values,
            "viridis",
            aspect="auto",
            interpolation="none",
            vmin=scale_min,
            vmax=scale_max,
        )
        colorbar_options: dict[str, Any] = {
            "location": "top",
            "shrink": 0.4,
            "aspect": 25,
            "pad": 0.08 / self.height,
        }
        figure.colorbar(image, label=self.measure, anchor=(1, 0), **colorbar_options)
        set_row_labels(axes, self.runs, _("Runs, best first"))
        set_column_labels(axes, self.topics, _("Topics, easiest first"))


@dataclass
class StackedBarChart:
    """A bar for each run, divided among languages."""

    runs: list[str]
    languages: list[str]
    values: FloatArray
    x_label: str

    @property
    def height(self) -> float:
        return compute_chart_height(len(self.runs)) + 0.2

    def draw(self, figure: FigureBase, theme: Theme) -> None:
        axes, rows = figure.add_subplot(xlabel=self.x_label, xlim=(0, 1)), range(len(self.runs))
        starts = self.values.cumsum(axis=1) - self.values
        bars = [
            axes.barh(
                rows,
                share,
                0.75,
                start,
                color=colour,
                hatch=hatch,
                ec=theme.background_colour,
                lw=0.6,
            )[0]
            for share, start, colour, hatch in zip(
                self.values.T, starts.T, cycle(theme.colours), cycle(HATCHES)
            )
        ]
        axes.xaxis.set_major_formatter("{x:.0%}")
        names = [format_label(name, 18) for name in self.languages]
        figure.legend(bars, names, loc="outside upper right", ncols=7, handleheight=1.3)
        set_row_labels(axes, self.runs, _("Runs, best first"))


@dataclass
class TukeyGroupChart:
    """Means with bars that overlap exactly when Tukey's test finds no significant difference."""

    runs: list[str]
    means: FloatArray
    critical_difference: float
    # The first and last row of each group.
    groups: list[tuple[int, int]]
    x_label: str

    @property
    def height(self) -> float:
        return compute_chart_height(len(self.runs)) + 0.2

    def draw(self, figure: FigureBase, theme: Theme) -> None:
        width_ratio = min(0.7, 0.12 + 0.03 * len(self.groups))
        axes, group_axes = figure.subplots(1, 2, width_ratios=[1, width_ratio])
        rows, half_width, colour = (
            np.arange(len(self.runs)),
            self.critical_difference / 2,
            theme.colours[0],
        )
        axes.hlines(
            rows, self.means - half_width, self.means + half_width, color=theme.muted_colour, lw=1.2
        )
        best_group_size = self.groups[0][1] + 1
        marker_size = 4.5 if len(rows) <= MAX_ROW_LABELS else 1.5
        handles = axes.plot(
            self.means[:best_group_size], rows[:best_group_size], "o", color=colour, ms=marker_size
        )
        handles += axes.plot(
            self.means[best_group_size:],
            rows[best_group_size:],
            "s",
            ms=marker_size,
            mfc=theme.background_colour,
            mec=theme.foreground_colour,
        )
        names = [_("Not told apart from the best"), _("Significantly worse")]
        entry_count = 2 if best_group_size < len(rows) else 1
        figure.legend(
            handles[:entry_count], names[:entry_count], loc="outside upper right", ncols=2
        )
        axes.set_xlabel(self.x_label)
        set_row_labels(axes, self.runs, _("Runs, best first"))
        axes.grid(len(rows) <= MAX_ROW_LABELS, axis="y")
        first, last = np.transpose(self.groups)
        columns = np.arange(len(self.groups))
        colours = [colour] + [theme.muted_colour] * (len(columns) - 1)
        width = min(4, 110 / len(columns))
        group_axes.vlines(columns, first - 0.3, last + 0.3, color=colours, lw=width)
        group_axes.set(xlim=(-1, len(columns)), ylim=axes.get_ylim(), xticks=[], yticks=[])
        group_axes.set_xlabel(_("Groups"))
        group_axes.spines[:].set_visible(False)
