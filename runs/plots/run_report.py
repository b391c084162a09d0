"""A run's report as a PDF, for the appendix of an overview paper."""

from dataclasses import dataclass, replace
from math import ceil
from typing import TYPE_CHECKING

from django.utils.translation import gettext as _

from campaign.common.number_formats import format_score
from runs.analysis.run_reports import RunReport
from runs.plots.cache import get_pdf_document
from runs.plots.registry import (
    build_median_difference_chart,
    build_precision_cutoff_chart,
    build_recall_precision_chart,
)
from runs.plots.style import Chart, Theme, format_label

if TYPE_CHECKING:
    from matplotlib.figure import FigureBase

TOPICS_PER_COLUMN = 60
# Above this count the PDF omits the per-topic table. The page and the API still have it.
MAX_LISTED_TOPICS = 1_200


def _draw_text_column(
    figure: FigureBase, x: float, y: float, lines: list[str], **style: object
) -> None:
    # One Text object per column renders many times faster than one per cell.
    options: dict = {"va": "top", "linespacing": 1.45, "fontsize": 8} | style
    figure.text(x, y, "\n".join(lines), **options)


@dataclass
class SummaryPage:
    title: str
    notes: list[str]
    scores: list[tuple[str, str]]
    curves: list[Chart]
    differences: Chart | None
    height: float = 0

    def draw(self, figure: FigureBase, theme: Theme) -> None:
        header_figure, curves_figure, difference_figure = figure.subfigures(
            3, height_ratios=[3.1, 3.3, 3.9], squeeze=False
        ).flat
        header_figure.text(0, 1, self.title, va="top", fontsize=15)
        _draw_text_column(header_figure, 0, 0.88, self.notes, fontsize=8.5)
        rows_per_column = ceil(len(self.scores) / 4)
        for column_index, start in enumerate(range(0, len(self.scores), rows_per_column)):
            names, values = zip(*self.scores[start : start + rows_per_column], strict=True)
            _draw_text_column(header_figure, column_index * 0.26, 0.56, list(names))
            _draw_text_column(
                header_figure, column_index * 0.26 + 0.215, 0.56, list(values), ha="right"
            )
        for subfigure, chart in zip(
            curves_figure.subfigures(1, 2, squeeze=False).flat, self.curves, strict=False
        ):
            chart.draw(subfigure, theme)
        if self.differences:
            self.differences.draw(difference_figure, theme)


@dataclass
class TopicTablePage:
    title: str
    headings: list[str]
    rows: list[list[str]]
    height: float = 0

    def draw(self, figure: FigureBase, theme: Theme) -> None:
        figure.text(0.07, 0.95, self.title, va="top", fontsize=11)
        rows_per_column = ceil(len(self.rows) / 2)
        for left_margin, start in zip(
            (0.07, 0.52), range(0, len(self.rows), rows_per_column), strict=False
        ):
            columns = zip(*self.rows[start : start + rows_per_column], strict=True)
            for column_index, (heading, cells) in enumerate(
                zip(self.headings, columns, strict=True)
            ):
                x, alignment = (
                    (left_margin + 0.13 + 0.068 * column_index, "right")
                    if column_index
                    else (left_margin, "left")
                )
                _draw_text_column(
                    figure, x, 0.915, [heading], ha=alignment, fontweight="bold", fontsize=7.5
                )
                _draw_text_column(figure, x, 0.898, list(cells), ha=alignment)


def render_run_report_pdf(report: RunReport) -> bytes:
    selection, row = report.selection, report.row
    title = format_label(row.name, 50)
    curves = [
        build_chart(selection)
        for build_chart in (build_recall_precision_chart, build_precision_cutoff_chart)
    ]
    notes = [
        " · ".join([format_label(row.team, 50), *report.attribute_labels]),
        *selection.provenance,
        report.summary_text,
    ]
    if len(report.topics) > MAX_LISTED_TOPICS:
        notes.append(_("There are too many topics to list. The run's page has them all."))
    own_curves = [
        replace(curve, named=[(_("This run"), curve.named[0][1])], is_legend_inside=True)
        for curve in curves
        if curve
    ]
    differences = build_median_difference_chart(selection)
    untitled_differences = replace(differences, title="") if differences else None
    pages: list[Chart] = [
        SummaryPage(
            title,
            [format_label(note, 125) for note in notes],
            [
                (format_label(name, 18), format_score(value))
                for name, value in report.summary_scores[:40]
            ],
            [*own_curves],
            untitled_differences,
        )
    ]
    if len(report.topics) <= MAX_LISTED_TOPICS:
        headings = [_("Topic"), _("This run"), _("Best"), _("Median"), _("Worst")]
        rows = [
            [format_label(summary.topic, 16)]
            + [
                format_score(value)
                for value in (summary.score, summary.best, summary.median, summary.worst)
            ]
            for summary in report.topics
        ]
        heading = _("%(run)s: %(measure)s by topic") % {
            "run": title,
            "measure": selection.measure.name,
        }
        rows_per_page = 2 * TOPICS_PER_COLUMN
        pages += [
            TopicTablePage(heading, headings, rows[start : start + rows_per_page])
            for start in range(0, len(rows), rows_per_page)
        ]
    return get_pdf_document(pages, title)
