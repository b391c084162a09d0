"""The registry of leaderboard plots, and the function that builds each plot's chart."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from campaign.common.errors import NotFoundError
from cranfield import languages
from cranfield.measures.registry import STANDARD_DEPTHS
from runs.scores.measures import (
    INTERPOLATED_PRECISION_MEASURES,
    LANGUAGE_DEPTH,
    LANGUAGE_DEPTHS,
    RECALL_LEVELS,
    get_language_measure_names,
)
lazy from cranfield.significance import ALPHA, TukeyHSD
lazy from runs.analysis.selection import AnalysisSelection
lazy from runs.plots.cache import get_chart_image
lazy from runs.plots.charts import (
    MAX_CURVES,
    BoxPlot,
    DifferenceChart,
    HeatMap,
    LineChart,
    StackedBarChart,
    TukeyGroupChart,
)
lazy from runs.plots.style import Chart

type ChartBuilder = Callable[[AnalysisSelection], Chart | None]


@dataclass(frozen=True)
class Plot:
    name: str
    title: Any
    caption: Any
    # Returns None if the plot does not apply to the selection.
    build_chart: ChartBuilder


PLOTS: dict[str, Plot] = {}


def register_plot[Builder: ChartBuilder](
    name: str, title: Any, caption: Any
) -> Callable[[Builder], Builder]:
    def register(build_chart: Builder) -> Builder:
        PLOTS[name] = Plot(name, title, caption, build_chart)
        return build_chart

    return register


def render_plot(
    name: str, selection: AnalysisSelection, theme: str, file_format: str, layout: str = "wide"
) -> bytes:
    if (
        name not in PLOTS
        or not selection.rows
        or (chart := PLOTS[name].build_chart(selection)) is None
    ):
        raise NotFoundError
    return get_chart_image(chart, selection.qrels_warning, theme, file_format, layout)


def _build_line_chart(
    selection: AnalysisSelection,
    points: dict[float, str],
    x_label: str,
    y_label: str,
    **kwargs: Any,
) -> LineChart | None:
    if not set(points.values()) <= selection.leaderboard.computed.keys():
        return None
    labelled_rows = (selection.selected_rows or selection.rows)[:MAX_CURVES]
    keys = {row.key for row in labelled_rows}
    return LineChart(
        list(points),
        [
            (selection.get_label(row), [row.means[name] for name in points.values()])
            for row in labelled_rows
        ],
        x_label,
        y_label,
        others=[
            [row.means[name] for name in points.values()]
            for row in selection.rows
            if row.key not in keys and selection.shows_others
        ],
        **kwargs,
    )


@register_plot(
    "recall-precision",
    gettext_lazy("Recall and precision"),
    gettext_lazy("Interpolated precision at eleven levels of recall, averaged over topics."),
)
def build_recall_precision_chart(selection: AnalysisSelection) -> LineChart | None:
    points = dict(zip(RECALL_LEVELS, INTERPOLATED_PRECISION_MEASURES, strict=True))
    return _build_line_chart(selection, points, _("Recall"), _("Interpolated precision"), top=1.0)


@register_plot(
    "precision-cutoff",
    gettext_lazy("Precision against cut-off"),
    gettext_lazy("The relevant share of the top K documents, averaged over topics."),
)
def build_precision_cutoff_chart(selection: AnalysisSelection) -> LineChart | None:
    points: dict[float, str] = {k: f"P@{k}" for k in STANDARD_DEPTHS}
    return _build_line_chart(selection, points, _("Cut-off K"), "P@K", is_logarithmic=True)


@register_plot(
    "language-precision",
    gettext_lazy("P_LD@K against K"),
    gettext_lazy(
        "Precision weighted by language distribution. It reflects how languages are arranged as "
        "much as relevance, so read it beside plain precision."
    ),
)
def build_language_precision_chart(selection: AnalysisSelection) -> LineChart | None:
    return _build_line_chart(
        selection, {k: f"P_LD@{k}" for k in LANGUAGE_DEPTHS}, _("Cut-off K"), "P_LD@K"
    )


@register_plot(
    "language-shares",
    gettext_lazy("Language shares"),
    gettext_lazy(
        "Each language's share of a run's top documents, averaged over topics. A bar falls short "
        "where the run retrieves nothing for a topic."
    ),
)
def build_language_share_chart(selection: AnalysisSelection) -> StackedBarChart | None:
    codes = selection.scoring.settings["languages"]
    names = [get_language_measure_names(code)["share"] for code in codes]
    if len(codes) < 2 or not set(names) <= selection.leaderboard.computed.keys():
        return None
    return StackedBarChart(
        selection.labels,
        [languages.get_language_name(code) for code in codes],
        np.array([[row.means[name] for name in names] for row in selection.rows]),
        _("Share of the top %d") % LANGUAGE_DEPTH,
    )


@register_plot(
    "median-difference",
    gettext_lazy("Difference from the median, by topic"),
    gettext_lazy("How far one run lies above or below the runs' median on each topic."),
)
def build_median_difference_chart(selection: AnalysisSelection) -> DifferenceChart | None:
    if len(selection.leaderboard.all_rows) < 2:
        return None
    row = (selection.selected_rows or selection.rows)[0]
    median = np.median(selection.get_scores(selection.leaderboard.all_rows), axis=0)
    title = _("%(measure)s minus the median")
    if not selection.leaderboard.shows_all_teams:
        title = _("%(measure)s minus your runs' median")
    title %= {"measure": selection.measure.name}
    return DifferenceChart(
        selection.topics, selection.get_scores([row])[0] - median, title, selection.get_label(row)
    )


@register_plot(
    "pair-difference",
    gettext_lazy("Difference between two runs, by topic"),
    gettext_lazy("The first run's score minus the second's, on each topic."),
)
def build_pair_difference_chart(selection: AnalysisSelection) -> DifferenceChart | None:
    if len(selection.selected_rows) != 2:
        return None
    a, b = selection.get_scores(selection.selected_rows)
    y_label = _("Difference in %(measure)s") % {"measure": selection.measure.name}
    return DifferenceChart(
        selection.topics,
        a - b,
        y_label,
        " − ".join(map(selection.get_label, selection.selected_rows)),
    )


@register_plot(
    "boxes-by-run",
    gettext_lazy("Scores by run"),
    gettext_lazy("How each run's score varies over the topics. The best run is on top."),
)
def build_run_box_plot(selection: AnalysisSelection) -> BoxPlot:
    return BoxPlot(
        selection.labels, selection.get_scores(), _("Runs, best first"), selection.measure.name
    )


def _sort_topics_by_difficulty(selection: AnalysisSelection) -> tuple[list[str], np.ndarray]:
    values = selection.get_scores()
    order = np.argsort(-selection.sign * values.mean(axis=0), kind="stable")
    return [selection.topics[index] for index in order], values[:, order]


@register_plot(
    "boxes-by-topic",
    gettext_lazy("Scores by topic"),
    gettext_lazy("How each topic's score varies over the runs. The easiest topic is on top."),
)
def build_topic_box_plot(selection: AnalysisSelection) -> BoxPlot:
    topics, values = _sort_topics_by_difficulty(selection)
    return BoxPlot(topics, values.T, _("Topics, easiest first"), selection.measure.name)


@register_plot(
    "heat-map",
    gettext_lazy("Every run on every topic"),
    gettext_lazy("Lighter is higher. The best run is on top, and the easiest topic on the left."),
)
def build_heat_map(selection: AnalysisSelection) -> HeatMap:
    return HeatMap(selection.labels, *_sort_topics_by_difficulty(selection), selection.measure.name)


@register_plot(
    "tukey-groups",
    gettext_lazy("Tukey groups"),
    gettext_lazy(
        "Two runs differ at the 5% level, by Tukey's test with topics as blocks, where their bars "
        "do not overlap. Each upright line spans runs that the test cannot tell apart."
    ),
)
def build_tukey_group_chart(selection: AnalysisSelection) -> TukeyGroupChart | None:
    tukey = TukeyHSD(selection.sign * selection.get_scores())
    if (critical_difference := tukey.compute_critical_difference(ALPHA)) is None:
        return None
    positions = tukey.order.argsort()
    return TukeyGroupChart(
        [selection.labels[row] for row in tukey.order],
        selection.sign * tukey.means[tukey.order],
        critical_difference,
        [
            (int(positions[group[0]]), int(positions[group[-1]]))
            for group in tukey.find_groups(ALPHA)
        ],
        selection.measure.name,
    )
