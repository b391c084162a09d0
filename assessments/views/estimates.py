"""Views of the estimates during adaptive judging, for a track's overseers."""

from django.http import Http404, HttpResponse
from django.views.decorators.http import require_safe

from assessments.adaptive.estimate_report import (
    DECIDED_PROBABILITY,
    EstimateReport,
    get_estimate_reports,
)
from assessments.adaptive.order_chart import build_order_chart, render_order_chart
from assessments.views.base import build_split_context, get_track_and_split_or_404
from campaign.common.memoization import hash_data
from campaign.views.base import AuthenticatedHttpRequest, paginate_rows, render_page
from runs.plots.style import PLOT_CONTENT_TYPES
from runs.views.plots import allow_inline_svg, get_image_options_or_404


def _select_report(
    request: AuthenticatedHttpRequest, reports: list[EstimateReport]
) -> EstimateReport | None:
    """Return the report of the task in the query parameter `task`, or else the first report."""
    reports_by_slug = {report.task.slug: report for report in reports}
    return reports_by_slug.get(request.GET.get("task", ""), reports[0] if reports else None)


@require_safe
def show_estimates(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> HttpResponse:
    track, split = get_track_and_split_or_404(request, campaign_slug, track_slug)
    reports = get_estimate_reports(track, split)
    report = _select_report(request, reports)
    return render_page(
        request,
        "assessments/estimates/estimates.html",
        track,
        **build_split_context(track, split),
        reports=reports,
        report=report,
        paged=paginate_rows(request, report.rows if report else []),
        decided_percent=round(DECIDED_PROBABILITY * 100),
        formats=PLOT_CONTENT_TYPES,
        # Part of the image's URL, so that a browser does not reuse an earlier round's.
        chart_hash=hash_data(build_order_chart(report))[:8] if report else "",
    )


@allow_inline_svg
@require_safe
def serve_order_plot(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str, file_format: str
) -> HttpResponse:
    track, split = get_track_and_split_or_404(request, campaign_slug, track_slug)
    report = _select_report(request, get_estimate_reports(track, split))
    if report is None:
        raise Http404
    image = render_order_chart(report, *get_image_options_or_404(request, file_format))
    return HttpResponse(image, PLOT_CONTENT_TYPES[file_format])
