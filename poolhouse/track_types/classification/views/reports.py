"""The page of a run's per-class figures and confusion matrix."""

from html import escape

import polars as pl
from django.http import HttpRequest, HttpResponse
from django.utils.safestring import SafeString, mark_safe

from campaign.http.pagination import DataFrameRows
from campaign.views.base import paginate_rows
from runs.analysis.selection import AnalysisSelection
from runs.views.analysis_base import analysis_view, render_analysis_page
lazy from cranfield.classification.output import ConfusionMatrix, build_confusion_matrix
lazy from poolhouse.track_types.classification.reports import LabelReport

MAX_MATRIX_LABELS = 60
# With more labels than fit on a screen, the most frequent errors are listed too.
MAX_READABLE_MATRIX_LABELS = 12
LISTED_ERROR_COUNT = 20
CLASSES_PER_PAGE = 100
SHADE_COUNT = 4


def _render_matrix_rows(matrix: ConfusionMatrix) -> SafeString:
    """Return the `<tr>` elements. A template is too slow for thousands of cells."""
    lines = []
    for row_index, (label, counts) in enumerate(zip(matrix.labels, matrix.rows, strict=True)):
        cells, total = [], sum(counts)
        for index, count in enumerate(counts):
            shade = -(-count * SHADE_COUNT // total) if count else 0
            diagonal = " diagonal" * (index == row_index)
            cells.append(f'<td class="shade-{shade}{diagonal}">{count:,}</td>')
        lines.append(f'<tr><th scope="row"><bdi>{escape(label)}</bdi></th>{"".join(cells)}</tr>')
    return mark_safe("".join(lines))


@analysis_view
def show_class_report(request: HttpRequest, selection: AnalysisSelection, key: str) -> HttpResponse:
    report = LabelReport.build(selection.leaderboard, key)
    matrix, errors, label_count = None, [], report.classes.height
    if (cells := report.confusion) is not None:
        if label_count <= MAX_MATRIX_LABELS:
            matrix = build_confusion_matrix(cells)
        if label_count > MAX_READABLE_MATRIX_LABELS:
            error_cells = cells.filter(pl.col("gold").ne_missing(pl.col("predicted")))
            error_cells = error_cells.sort("count", descending=True, maintain_order=True)
            errors = error_cells.head(LISTED_ERROR_COUNT).to_dicts()
    return render_analysis_page(
        request,
        "track_types/classification/report.html",
        selection,
        report=report,
        paged=paginate_rows(request, DataFrameRows(report.classes), CLASSES_PER_PAGE),
        matrix=matrix,
        matrix_rows=matrix and _render_matrix_rows(matrix),
        errors=errors,
    )
