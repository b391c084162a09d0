"""The view decorator, navigation context and rendering shared by analysis pages."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse, QueryDict
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from campaign.views.base import render_page
from runs.analysis.selection import AnalysisSelection
from runs.leaderboards.leaderboard import Leaderboard
from runs.views.leaderboards import explain_unavailable_scores, get_scored_leaderboard_or_404

ViewFunction = Callable[..., HttpResponse]
# Other query parameters select the leaderboard, and are preserved in links between pages.
PAGE_SPECIFIC_PARAMETERS = (
    "run",
    "others",
    "top",
    "topic",
    "page",
    "test",
    "correction",
    "against",
    "depth",
)


def analysis_view(view: ViewFunction) -> ViewFunction:
    """Decorate `view(request, selection, ...)` to load and authorize the URL's leaderboard.

    A ValidationError is rendered as a page with status 400.
    """

    @login_not_required
    @require_safe
    @explain_unavailable_scores
    @wraps(view)
    def wrapper(
        request: HttpRequest,
        campaign_slug: str,
        task_slug: str,
        number: int | None = None,
        **kwargs: Any,
    ) -> HttpResponse:
        release_kwargs = {} if number is None else {"number": number}
        leaderboard = get_scored_leaderboard_or_404(
            request, campaign_slug=campaign_slug, task_slug=task_slug, **release_kwargs
        )
        try:
            return view(request, AnalysisSelection.from_query(leaderboard, request.GET), **kwargs)
        except ValidationError as error:
            response = render_analysis_page(
                request,
                "runs/analysis/unavailable.html",
                AnalysisSelection(leaderboard),
                reasons=error.messages,
            )
            response.status_code = 400
            return response

    return wrapper


def build_navigation_context(request: HttpRequest, leaderboard: Leaderboard) -> dict[str, Any]:
    """Return the leaderboard's base URL, the shared query parameters and the section menu."""
    base_url = leaderboard.task.get_absolute_url()
    if request.resolver_match and (number := request.resolver_match.kwargs.get("number")):
        base_url = reverse("release", args=[*leaderboard.task.url_args, number])
    shared_query = QueryDict(mutable=True)
    shared_query.update(
        {
            name: str(value)
            for name, value in request.GET.items()
            if value and name not in PAGE_SPECIFIC_PARAMETERS
        }
    )
    has_rankings = AnalysisSelection(leaderboard).has_rankings
    has_topics = not leaderboard.resamples_items
    sections = [
        ("plots/", _("Plots"), has_topics),
        ("reports/", _("Run reports"), has_rankings),
        ("compare/", _("Compare two runs"), has_topics and len(leaderboard.all_rows) > 1),
        ("significance/", _("Significance"), len(leaderboard.all_rows) > 1),
        ("reusability/", _("Reusability"), has_rankings and leaderboard.is_overseer),
    ]
    query = shared_query.urlencode()
    return {
        "base_url": base_url,
        "shared_query": shared_query,
        # `query` ends a URL; `query_prefix` precedes further parameters.
        "query": f"?{query}" if query else "",
        "query_prefix": f"?{query}&" if query else "?",
        "sections": [
            (base_url + subpath, label, request.path.startswith(base_url + subpath))
            for subpath, label, is_available in sections
            if is_available
        ],
    }


def render_analysis_page(
    request: HttpRequest, template: str, selection: AnalysisSelection, /, **context: Any
) -> HttpResponse:
    leaderboard = selection.leaderboard
    navigation = build_navigation_context(request, leaderboard)
    return render_page(
        request,
        template,
        leaderboard.task,
        selection=selection,
        leaderboard=leaderboard,
        **navigation,
        **context,
    )
