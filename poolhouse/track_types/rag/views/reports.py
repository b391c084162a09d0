"""Pages and downloads of a generated-answer task: a run's judged answers, and the nuggets."""

from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, path

from campaign.http.responses import build_download_response
from campaign.views.base import paginate_rows, render_page
from runs.views.judged_reports import build_report_decorator
lazy from poolhouse.track_types.rag.reports import RagReports

PAGE_SIZE = 10

# The lambda defers the lazy import.
report_view = build_report_decorator(lambda leaderboard: RagReports(leaderboard))


@report_view
def show_answer_report(request: HttpRequest, reports: RagReports, key: str) -> HttpResponse:
    row = reports.get_row_or_404(key)
    page = paginate_rows(request, reports.topics, PAGE_SIZE)
    return render_page(
        request,
        "track_types/rag/report.html",
        reports.leaderboard.task,
        leaderboard=reports.leaderboard,
        row=row,
        paged=page,
        answers=reports.build_answers(row, list(page), request.user),
    )


@report_view
def download_assignments(request: HttpRequest, reports: RagReports, key: str) -> HttpResponse:
    return build_download_response(*reports.export_assignments(reports.get_row_or_404(key)))


@report_view
def download_nuggets(request: HttpRequest, reports: RagReports) -> HttpResponse:
    return build_download_response(*reports.export_nuggets())


def build_url_patterns(prefix: str) -> list[URLPattern]:
    return [
        path("generated/<str:key>/", show_answer_report, name=f"{prefix}-generated"),
        path(
            "generated/<str:key>/assignments.jsonl",
            download_assignments,
            name=f"{prefix}-generated-file",
        ),
        path("nuggets.jsonl", download_nuggets, name=f"{prefix}-nuggets-file"),
    ]
