"""Views for the judging progress dashboard, flagged judgments and the assessor hours export."""

from django.http import HttpResponse
from django.views.decorators.http import require_safe

from assessments.progress.dashboard import build_dashboard, get_flagged_judgments
from assessments.progress.timing import (
    DEFAULT_SECONDS_PER_JUDGMENT,
    MAX_ACTIVE_SECONDS,
    RECENT_PERIOD,
    export_hours_csv,
)
from assessments.views.base import build_split_context, get_track_and_split_or_404
from campaign.http.responses import build_download_response
from campaign.views.base import AuthenticatedHttpRequest, paginate_rows, render_page

MAX_DASHBOARD_FLAGS = 10
REFRESH_SECONDS = 5
# The refresh interval grows with the pool size, because a large pool is slower to aggregate.
JUDGMENTS_PER_EXTRA_SECOND = 20_000


@require_safe
def show_progress(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> HttpResponse:
    track, split = get_track_and_split_or_404(request, campaign_slug, track_slug)
    dashboard = build_dashboard(track, split)
    flagged_judgments = get_flagged_judgments(track, split)
    return render_page(
        request,
        "assessments/progress/progress.html",
        track,
        dashboard=dashboard,
        paged=paginate_rows(request, dashboard.topics),
        flags=flagged_judgments[:MAX_DASHBOARD_FLAGS],
        flag_count=flagged_judgments.count(),
        refresh=REFRESH_SECONDS + dashboard.total // JUDGMENTS_PER_EXTRA_SECOND,
        default_seconds=DEFAULT_SECONDS_PER_JUDGMENT,
        longest_minutes=MAX_ACTIVE_SECONDS // 60,
        recent_days=RECENT_PERIOD.days,
        **build_split_context(track, split),
    )


@require_safe
def list_flagged_judgments(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> HttpResponse:
    track, split = get_track_and_split_or_404(request, campaign_slug, track_slug)
    rows = paginate_rows(request, get_flagged_judgments(track, split))
    return render_page(request, "assessments/progress/flags.html", track, paged=rows)


@require_safe
def download_hours(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> HttpResponse:
    track, _split = get_track_and_split_or_404(request, campaign_slug, track_slug)
    return build_download_response(*export_hours_csv(track))
