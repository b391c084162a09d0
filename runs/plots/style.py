"""Themes, dimensions and axis labels shared by all plots, and the Chart protocol."""

import unicodedata
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import FigureBase

PLOT_CONTENT_TYPES = {"svg": "image/svg+xml", "png": "image/png", "pdf": "application/pdf"}
# In inches.
FIGURE_WIDTH = 8.0
FIGURE_WIDTHS = {"wide": FIGURE_WIDTH, "narrow": 3.6}
ROW_HEIGHT = 0.15
# An axis with more runs or topics than this has no tick labels, as they would be unreadable.
MAX_ROW_LABELS = 160
MAX_COLUMN_LABELS = 75
MAX_LABEL_LENGTH = 36

# Markers, dashes and hatches distinguish series in greyscale.
MARKERS = "osD^vP<X"
DASHES = ["-", (0, (5, 1.5)), (0, (1.2, 1.2)), (0, (5, 1.2, 1.2, 1.2))]
HATCHES = ["", "////", "....", "\\\\\\\\", "xxx", "---", "|||"]


@dataclass(frozen=True)
class Theme:
    background_colour: str
    foreground_colour: str
    muted_colour: str
    # Based on the Okabe-Ito palette, which is safe for colour-blind readers.
    colours: tuple[str, ...]


SHARED_COLOURS = ("#d55e00", "#009e73", "#cc79a7", "#e69f00")
THEMES = {
    "light": Theme(
        "#ffffff",
        "#1d2429",
        "#8b9499",
        ("#0072b2", *SHARED_COLOURS, "#56b4e9", "#7b52ab", "#444444"),
    ),
    "dark": Theme(
        "#1b2125",
        "#e6e9ea",
        "#7d8990",
        ("#56b4e9", *SHARED_COLOURS, "#f0e442", "#b39ddb", "#dddddd"),
    ),
}


class Chart(Protocol):
    """Plain data with a `draw` method. Equal data must render equally, as images are cached."""

    @property
    def height(self) -> float: ...

    def draw(self, figure: FigureBase, theme: Theme) -> None: ...


def format_label(text: str, max_length: int = MAX_LABEL_LENGTH) -> str:
    """Return `text` as one XML-safe line of at most `max_length` characters.

    The middle is elided, because run names often differ only at the end.
    """
    text = "".join(
        " " if unicodedata.category(character) in ("Cc", "Cn", "Cs") else character
        for character in text
    )
    half = max_length // 2
    return text if len(text) <= max_length else f"{text[: half - 1]}…{text[-half:]}"


def compute_chart_height(row_count: int) -> float:
    return 1.0 + (
        max(row_count * ROW_HEIGHT, min(row_count * 0.3, 4.2)) if row_count <= MAX_ROW_LABELS else 6
    )


def set_row_labels(axes: Axes, names: list[str], axis_label: str) -> None:
    """Label the y axis with `names`, top down, or with `axis_label` if there are too many."""
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.grid(False, axis="y")
    if len(names) > MAX_ROW_LABELS:
        axes.set_ylabel(axis_label)
        axes.set_yticks([])
    else:
        axes.set_yticks(range(len(names)), map(format_label, names), fontsize=8)
        axes.tick_params(axis="y", length=0)


def set_column_labels(axes: Axes, names: list[str], axis_label: str) -> None:
    axes.set_xlim(-0.5, len(names) - 0.5)
    axes.set_xlabel(axis_label)
    axes.grid(False, axis="x")
    if len(names) > MAX_COLUMN_LABELS:
        axes.set_xticks([])
    else:
        font_size = 8 if len(names) <= 40 else 6
        axes.set_xticks(
            range(len(names)),
            [format_label(name, 16) for name in names],
            fontsize=font_size,
            rotation=90,
        )
        axes.tick_params(axis="x", length=0)
