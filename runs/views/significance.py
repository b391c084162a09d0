"""Views of significance tests and of the reusability report."""

from html import escape

from django.http import HttpRequest, HttpResponse
from django.utils.safestring import mark_safe

from campaign.http.responses import build_download_response
from cranfield.significance.tables import format_p_value
from runs.analysis.reusability import ReusabilityAnalysis
from runs.analysis.selection import AnalysisSelection
from runs.analysis.significance import CORRECTION_NAMES, SignificanceAnalysis
from runs.views.analysis_base import (
    analysis_view,
    build_navigation_context,
    render_analysis_page,
)

# The pairwise matrix fits a screen up to this many runs. The TSV file always has every pair.
MAX_MATRIX_RUNS = 30
SIGNIFICANCE_SYMBOLS = {1: ("▲", "better"), 0: ("·", ""), -1: ("▽", "worse")}


def _render_matrix_row(analysis: SignificanceAnalysis, row_index: int, compare_url: str) -> str:
    """Return the `<td>` cells of a matrix row. A template is several times slower on 900 cells."""
    # Runs that are scored on bootstrap samples have no comparison by topic.
    pair_query = f"run={analysis.rows[row_index].key}&run="
    cells, url_prefix = (
        [],
        escape(compare_url + ("against=" if analysis.bootstrap_scores else pair_query)),
    )
    for row, outcome, p in zip(
        analysis.rows, analysis.outcome_matrix[row_index], analysis.p[row_index], strict=True
    ):
        symbol, css_class = SIGNIFICANCE_SYMBOLS[outcome]
        cells.append(
            f'<td class="{css_class}"><a href="{url_prefix}{escape(row.key)}" '
            f'title="p {escape(format_p_value(p))}">'
            f"{symbol}</a></td>"
        )
    cells[row_index] = '<td class="self"></td>'
    return mark_safe("".join(cells))


@analysis_view
def show_significance(request: HttpRequest, selection: AnalysisSelection) -> HttpResponse:
    analysis = SignificanceAnalysis(selection, request.GET)
    matrix = []
    if not analysis.reference and len(analysis.rows) <= MAX_MATRIX_RUNS:
        navigation = build_navigation_context(request, selection.leaderboard)
        page = "significance" if selection.leaderboard.resamples_items else "compare"
        compare_url = f"{navigation['base_url']}{page}/{navigation['query_prefix']}"
        matrix = [
            (row, _render_matrix_row(analysis, row_index, compare_url))
            for row_index, row in enumerate(analysis.rows)
        ]
    return render_analysis_page(
        request,
        "runs/analysis/significance.html",
        selection,
        analysis=analysis,
        matrix=matrix,
        has_marks=bool(matrix) and analysis.outcome_matrix.any(),
        tests=analysis.test_names,
        corrections=CORRECTION_NAMES,
    )


@analysis_view
def download_significance(request: HttpRequest, selection: AnalysisSelection) -> HttpResponse:
    analysis = SignificanceAnalysis(selection, request.GET)
    name = f"{selection.leaderboard.task.slug}-{analysis.test}.tsv"
    return build_download_response(
        analysis.format_tsv(), name, "text/tab-separated-values; charset=utf-8"
    )


@analysis_view
def show_reusability(request: HttpRequest, selection: AnalysisSelection) -> HttpResponse:
    analysis = ReusabilityAnalysis(selection, request.GET.get("depth"))
    return render_analysis_page(
        request,
        "runs/analysis/reusability.html",
        selection,
        analysis=analysis,
        statistics=analysis.statistics,
    )
