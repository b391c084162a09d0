"""Views that list a leaderboard's plots and serve each as a file."""

from django.http import Http404, HttpRequest, HttpResponse
from django.utils.csp import CSP
from django.views.decorators.csp import csp_override

from runs.analysis.selection import AnalysisSelection
from runs.plots.charts import MAX_CURVES
from runs.plots.registry import PLOTS, render_plot
from runs.plots.style import FIGURE_WIDTHS, PLOT_CONTENT_TYPES, THEMES
from runs.views.analysis_base import analysis_view, render_analysis_page

# An SVG has inline styles, and embeds its heat map as a data URL.
allow_inline_svg = csp_override(
    {"default-src": [CSP.NONE], "style-src": [CSP.UNSAFE_INLINE], "img-src": ["data:"]}
)


def get_image_options_or_404(request: HttpRequest, file_format: str) -> tuple[str, str, str]:
    """Return the (theme, file format, layout) of a request for a plot's image."""
    theme, layout = request.GET.get("theme", "light"), request.GET.get("layout", "wide")
    if file_format not in PLOT_CONTENT_TYPES or theme not in THEMES or layout not in FIGURE_WIDTHS:
        raise Http404
    return theme, file_format, layout


@analysis_view
def list_plots(request: HttpRequest, selection: AnalysisSelection) -> HttpResponse:
    selection.require_topic_scores()
    main_plot = selection.leaderboard.task.track.type.main_plot
    selected_keys = {row.key for row in selection.selected_rows}
    return render_analysis_page(
        request,
        "runs/analysis/plots.html",
        selection,
        plots=sorted(PLOTS, key=lambda name: name != main_plot),
        selected_keys=selected_keys,
        max_curves=MAX_CURVES,
    )


@allow_inline_svg
@analysis_view
def serve_plot(
    request: HttpRequest, selection: AnalysisSelection, plot: str, file_format: str
) -> HttpResponse:
    image = render_plot(plot, selection, *get_image_options_or_404(request, file_format))
    return HttpResponse(image, PLOT_CONTENT_TYPES[file_format])
