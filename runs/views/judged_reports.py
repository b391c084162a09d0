"""Authorization for the pages of a track type's `JudgedReports`."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.views.decorators.http import require_safe

from campaign.teams.agreements import must_accept_agreement
from campaign.views.agreement_redirect import redirect_to_agreement
from runs.leaderboards.leaderboard import Leaderboard
from runs.views.leaderboards import explain_unavailable_scores, get_scored_leaderboard_or_404

type ViewFunction = Callable[..., HttpResponse]


def build_report_decorator(
    build_reports: Callable[[Leaderboard], Any],
) -> Callable[[ViewFunction], ViewFunction]:
    """Return a decorator that passes the reports to a view, with the qrels download's checks."""

    def decorate(view: ViewFunction) -> ViewFunction:
        @login_not_required
        @require_safe
        @explain_unavailable_scores
        @wraps(view)
        def wrapper(request: HttpRequest, **kwargs: Any) -> HttpResponse:
            view_kwargs = {"key": kwargs.pop("key")} if "key" in kwargs else {}
            leaderboard = get_scored_leaderboard_or_404(request, **kwargs)
            reports = build_reports(leaderboard)
            if must_accept_agreement(request.user, campaign := leaderboard.task.campaign):
                next_url = reverse("release" if "number" in kwargs else "task", kwargs=kwargs)
                return redirect_to_agreement(campaign, next_url)
            return view(request, reports, **view_kwargs)

        return wrapper

    return decorate
