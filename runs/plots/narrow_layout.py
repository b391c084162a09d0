"""Rearranges any drawn chart so that its legend and labels fit a phone's width."""

from math import ceil
from textwrap import fill

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator

from runs.plots.style import format_label

# In characters.
LINE_LENGTH = 46
LEGEND_HANDLE_LENGTH = 8
MAX_ROW_LABEL_LENGTH = 18
# In inches.
LEGEND_ROW_HEIGHT = 0.17
MAX_CURVE_CHART_HEIGHT = 3.2
MAX_COLUMN_LABELS = 30


def apply_narrow_layout(figure: Figure) -> None:
    if len(figure.axes) == 1 and figure.axes[0].get_legend():
        figure.set_figheight(min(figure.get_figheight(), MAX_CURVE_CHART_HEIGHT))
    _move_legends_above_axes(figure)
    for text in figure.texts:
        text.set_text(fill(text.get_text(), LINE_LENGTH))
    for axes in figure.axes:
        _shorten_labels(axes)


def _move_legends_above_axes(figure: Figure) -> None:
    """Replace the legends by one with as many columns as fit, and heighten `figure` for it."""
    legends = [*figure.legends, *filter(None, (axes.get_legend() for axes in figure.axes))]
    handles = [handle for legend in legends for handle in legend.legend_handles if handle]
    labels = [text.get_text() for legend in legends for text in legend.get_texts()]
    if not labels:
        return
    for legend in legends:
        legend.remove()
    column_count = max(1, LINE_LENGTH // (max(map(len, labels)) + LEGEND_HANDLE_LENGTH))
    figure.legend(handles, labels, loc="outside upper left", ncols=column_count, handlelength=2.6)
    legend_height = ceil(len(labels) / column_count) * LEGEND_ROW_HEIGHT
    figure.set_figheight(figure.get_figheight() + legend_height)


def _shorten_labels(axes: Axes) -> None:
    if title := axes.get_title("left"):
        axes.set_title(fill(title, LINE_LENGTH - 10), loc="left", fontsize=9)
    if isinstance(axes.yaxis.get_major_locator(), FixedLocator):
        labels = [
            format_label(label.get_text(), MAX_ROW_LABEL_LENGTH) for label in axes.get_yticklabels()
        ]
        axes.set_yticks(axes.get_yticks(), labels)
    if len(axes.get_xticks()) > MAX_COLUMN_LABELS:
        axes.set_xticks([])
