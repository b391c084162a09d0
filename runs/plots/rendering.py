"""Rendering of charts as SVG, PNG and PDF."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from io import BytesIO
from typing import Any

from matplotlib import rc_context
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.font_manager import FontEntry, fontManager
from matplotlib.ft2font import FT2Font

from runs.plots.narrow_layout import apply_narrow_layout
from runs.plots.style import FIGURE_WIDTHS, THEMES, Chart, Theme, format_label

# Bundled with matplotlib. Covers Latin, Greek, Cyrillic, Hebrew and Arabic.
DEFAULT_FONT = "DejaVu Sans"
A4 = (8.27, 11.69)

# matplotlib's settings and font cache are global to the process.
render_lock = threading.Lock()
# A missing glyph is drawn as a box, so the warning adds nothing.
warnings.filterwarnings("ignore", "Glyph .* missing from font")


def render_chart(
    chart: Chart, note: str, theme: str, file_format: str, layout: str = "wide"
) -> bytes:
    output = BytesIO()
    with _apply_style(THEMES[theme], repr(chart) + note, file_format):
        figure = Figure(figsize=(FIGURE_WIDTHS[layout], chart.height), layout="constrained")
        chart.draw(figure, THEMES[theme])
        if note:
            figure.supxlabel(format_label(note, 120), x=0.01, ha="left", fontsize=7.5)
        if layout == "narrow":
            apply_narrow_layout(figure)
        figure.savefig(output, format=file_format, dpi=200, transparent=file_format == "svg")
    return output.getvalue()


def render_pages(pages: list[Chart], title: str) -> bytes:
    """Return a PDF with one A4 page per chart in `pages`."""
    output = BytesIO()
    with (
        _apply_style(THEMES["light"], repr(pages), "pdf"),
        PdfPages(output, metadata={"Title": title}) as pdf,
    ):
        for page in pages:
            figure = Figure(figsize=A4, layout="constrained")
            figure.get_layout_engine().set(rect=(0.07, 0.05, 0.86, 0.9))  # type: ignore[union-attr, call-arg]
            page.draw(figure, THEMES["light"])
            pdf.savefig(figure, dpi=200)
    return output.getvalue()


@contextmanager
def _apply_style(theme: Theme, text: str, file_format: str) -> Iterator[None]:
    with render_lock:
        fonts = [
            font for font in map(_find_font, sorted(filter(str.isprintable, set(text)))) if font
        ]
        families = list(dict.fromkeys([DEFAULT_FONT, *(font.name for font in fonts)]))
        # Publishers reject Type 3 fonts, but only TrueType outlines can be embedded as Type 42.
        is_truetype = all(font.fname.lower().endswith(".ttf") for font in fonts)
        settings: dict[Any, Any] = {
            # An SVG keeps its text as text, which the browser shapes with the reader's own fonts.
            "svg.fonttype": "none",
            "font.family": families + ["sans-serif"] * (file_format == "svg"),
            "pdf.fonttype": 42 if is_truetype else 3,
            "text.parse_math": False,
            "font.size": 9,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.grid": True,
            "axes.axisbelow": True,
            "axes.formatter.useoffset": False,
            "grid.alpha": 0.12,
            "grid.linewidth": 0.6,
            "hatch.linewidth": 0.5,
            "legend.frameon": False,
            "legend.fontsize": 8,
            **dict.fromkeys(["figure.facecolor", "axes.facecolor"], theme.background_colour),
            **dict.fromkeys(
                ["text.color", "axes.labelcolor", "axes.edgecolor"], theme.foreground_colour
            ),
            **dict.fromkeys(["xtick.color", "ytick.color", "grid.color"], theme.foreground_colour),
        }
        with rc_context(settings):
            yield


@cache
def _list_installed_fonts() -> list[FontEntry]:
    """Return the regular fonts: DEFAULT_FONT first, then Noto Sans, then the rest by name."""
    regular_fonts = (
        font for font in fontManager.ttflist if (font.style, font.weight) == ("normal", 400)
    )
    return sorted(
        (font for font in regular_fonts if not font.name.startswith("Last Resort")),
        key=lambda font: (
            font.name != DEFAULT_FONT,
            not font.name.startswith("Noto Sans"),
            font.name,
        ),
    )


@lru_cache(maxsize=2**14)
def _find_font(character: str) -> FontEntry | None:
    return next(
        (
            font
            for font in _list_installed_fonts()
            if ord(character) in _get_font_code_points(font.fname)
        ),
        None,
    )


@cache
def _get_font_code_points(file: str) -> frozenset[int]:
    try:
        return frozenset(FT2Font(file).get_charmap())
    except OSError, RuntimeError:
        # matplotlib's font cache can list a font that has been uninstalled.
        return frozenset()
