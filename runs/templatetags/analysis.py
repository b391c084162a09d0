"""Template tags for plots and analysis navigation, and filters for statistics."""

from contextlib import suppress
from typing import Any

from django import template
from django.core.exceptions import ValidationError

from campaign.common.memoization import hash_data
from cranfield.significance import tables
from runs.analysis.selection import AnalysisSelection, parse_top_count
from runs.leaderboards.leaderboard import Leaderboard
from runs.plots.registry import PLOTS
from runs.plots.style import FIGURE_WIDTH, PLOT_CONTENT_TYPES
from runs.views.analysis_base import build_navigation_context

register = template.Library()
register.filter("p_value", tables.format_p_value)
PIXELS_PER_INCH = 110


@register.filter
def signed(value: float | None, digits: int = 4) -> str:
    if value is None:
        return "—"
    return f"{value:+.{digits}f}".replace("-", "−") if round(value, digits) else f"{0:.{digits}f}"


@register.inclusion_tag("runs/analysis/sections.html", takes_context=True)
def leaderboard_sections(context: dict[str, Any], leaderboard: Leaderboard) -> dict[str, Any]:
    return {
        "request": context["request"],
        **build_navigation_context(context["request"], leaderboard),
    }


@register.inclusion_tag("runs/analysis/leaderboard_plots.html", takes_context=True)
def leaderboard_plots(context: dict[str, Any], leaderboard: Leaderboard) -> dict[str, Any]:
    navigation = build_navigation_context(context["request"], leaderboard)
    selection = AnalysisSelection(leaderboard)
    # Like an unknown `sort`, an invalid `top` does not hide the table.
    with suppress(ValidationError):
        selection.top_count = parse_top_count(context["request"].GET)
    return {"selection": selection, "request": context["request"], **navigation}


@register.inclusion_tag("runs/analysis/plot.html", takes_context=True)
def plot(context: dict[str, Any], name: str) -> dict[str, Any]:
    """Render plot `name` of the page's selection, or nothing if the plot does not apply."""
    selection = context["selection"]
    if not selection.rows or (chart := PLOTS[name].build_chart(selection)) is None:
        return {}
    query = context["shared_query"].copy()
    query["measure"] = selection.measure.name
    query.setlist("run", [row.key for row in selection.selected_rows])
    if not selection.shows_others:
        query["others"] = "hide"
    if selection.top_count:
        query["top"] = selection.top_count
    # Cache busting: a browser reuses an image with an unchanged URL, even when the page polls.
    query["v"] = hash_data(chart)[:8]
    return {
        "plot": PLOTS[name],
        "plot_url": context["base_url"] + name,
        "query": query.urlencode(),
        "formats": PLOT_CONTENT_TYPES,
        "width": round(FIGURE_WIDTH * PIXELS_PER_INCH),
        "height": round(chart.height * PIXELS_PER_INCH),
    }
