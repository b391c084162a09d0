"""A leaderboard's sort and filter menus. Their options come only from rows visible to the user."""

from collections.abc import Callable
from typing import Any, NamedTuple

from django.utils.translation import gettext as _

from cranfield import languages
from runs.leaderboards.leaderboard import Leaderboard
from runs.leaderboards.rows import get_natural_sort_key
from runs.models import Run


class FilterMenu(NamedTuple):
    name: str
    label: str
    selected_value: str
    options: list[tuple[str, str]]


def _build_origin_menus(leaderboard: Leaderboard) -> list[FilterMenu]:
    """Return the menu that filters baselines and fused runs, or no menu if there are none."""
    row_origins = {row.origin for row in leaderboard.all_rows}
    selected_value = ",".join(leaderboard.view.origins)
    if row_origins <= {Run.Origin.SUBMITTED} and not selected_value:
        return []
    labels = {
        "submitted": _("Teams' runs"),
        "submitted,baseline": _("Teams' runs and baselines"),
        "submitted,fused": _("Teams' and fused runs"),
        "submitted,baseline,fused": _("All"),
        "baseline": _("Baselines"),
        "fused": _("Fused runs"),
    }
    options = {"": _("All")}
    # The origins that the empty value keeps, which need no second option.
    default_origins = row_origins
    if leaderboard.view.best_only:
        options, default_origins = {"": labels["submitted"]}, {Run.Origin.SUBMITTED}
    for value, label in labels.items():
        origins = set(value.split(","))
        if origins == default_origins and value == selected_value:
            options = {value: options.pop("")} | options
        elif origins <= row_origins and origins != default_origins:
            options[value] = label
    if selected_value:
        options.setdefault(selected_value, labels.get(selected_value, selected_value))
    return [FilterMenu("origin", _("Runs"), selected_value, list(options.items()))]


def build_filter_menus(leaderboard: Leaderboard) -> list[FilterMenu]:
    table_options = leaderboard.view
    names = [
        name
        for name in dict.fromkeys([*leaderboard.measure_names, *leaderboard.computed])
        if name in leaderboard.sort_measures
    ]
    menus = [
        FilterMenu("sort", _("Order by"), leaderboard.order.name, [(name, name) for name in names])
    ]
    if leaderboard.estimates and leaderboard.estimates.can_order_table:
        score_options = [("", _("Estimate")), ("plain", _("Plain score"))]
        selected_score = "" if table_options.by_estimate else "plain"
        menus.append(FilterMenu("by", _("Order on"), selected_score, score_options))
    filters: dict[str, tuple[str, Callable[[str], Any]]] = {
        "team": (_("Team"), str),
        "language": (_("Topic language"), languages.get_language_name),
        "fields": (_("Topic fields"), str),
        "construction": (_("Queries"), dict(Run.Construction.choices).get),
        "pooled": (_("Pooled"), {"yes": _("Pooled"), "no": _("Not pooled")}.get),
    }
    facets = [row.facets for row in leaderboard.all_rows]
    for name, (label, get_label) in filters.items():
        values, selected_value = (
            {row_facets[name] for row_facets in facets},
            table_options.filters.get(name, ""),
        )
        if len(values) > 1 or selected_value:
            options = [(value, str(get_label(value))) for value in values if value]
            options.sort(key=lambda option: get_natural_sort_key(option[1].casefold()))
            if selected_value not in {"", *values}:
                options.append((selected_value, selected_value))
            menus.append(FilterMenu(name, label, selected_value, [("", _("All")), *options]))
    show_options = [("", _("All runs")), ("best", _("Each team's best"))]
    return [
        *menus,
        *_build_origin_menus(leaderboard),
        FilterMenu("show", _("Show"), "best" if table_options.best_only else "", show_options),
    ]
