"""Views of a live or released leaderboard, its exports and its qrels."""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any

from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_safe

from campaign.common.prepared_queries import prepare_query
from campaign.http.responses import build_download_response
from campaign.models import RequestUser, Split, Task
from campaign.teams.agreements import must_accept_agreement
from campaign.views.agreement_redirect import redirect_to_agreement
from campaign.views.base import render_page
from runs.leaderboards.errors import ScoresUnavailable
from runs.leaderboards.exports import EXPORT_FORMATS, export_leaderboard, export_task_qrels
from runs.leaderboards.filters import build_filter_menus
from runs.leaderboards.leaderboard import Leaderboard
from runs.leaderboards.queries import get_leaderboard, get_requested_leaderboard
from runs.leaderboards.statistics import LeaderboardStatistics
from runs.models import Release
from runs.views.page_cache import render_with_anonymous_cache

ViewFunction = Callable[..., HttpResponse]


@prepare_query
def _select_visible_task(user: RequestUser, campaign_slug: str, task_slug: str) -> QuerySet[Task]:
    return Task.objects.visible_to(user).filter_by_slugs(campaign_slug, task_slug)


def _load_task(request: HttpRequest, url_kwargs: Mapping[str, str | int]) -> Task:
    slugs = str(url_kwargs["campaign_slug"]), str(url_kwargs["task_slug"])
    if tasks := _select_visible_task(request.user, *slugs):
        return tasks[0]
    raise Http404


def get_scored_leaderboard_or_404(request: HttpRequest, **url_kwargs: str | int) -> Leaderboard:
    task = _load_task(request, url_kwargs)
    leaderboard = get_requested_leaderboard(
        task, request.user, url_kwargs.get("number"), request.GET
    )
    if leaderboard.scoring is None:
        raise Http404
    return leaderboard


def explain_unavailable_scores(view: ViewFunction) -> ViewFunction:
    """Render ScoresUnavailable as the leaderboard's page, with the error's HTTP status."""

    @wraps(view)
    def wrapper(request: HttpRequest, **url_kwargs: Any) -> HttpResponse:
        try:
            return view(request, **url_kwargs)
        except ScoresUnavailable as error:
            response = _render_unavailable(
                request, _load_task(request, url_kwargs), error, url_kwargs
            )
            response.status_code = error.status
            return response

    return wrapper


@login_not_required
@require_safe
def show_leaderboard(request: HttpRequest, **url_kwargs: str | int) -> HttpResponse:
    task = _load_task(request, url_kwargs)
    try:
        leaderboard = get_requested_leaderboard(
            task, request.user, url_kwargs.get("number"), request.GET
        )
    except ScoresUnavailable as error:
        return _render_unavailable(request, task, error, url_kwargs)
    return render_with_anonymous_cache(
        request, leaderboard, lambda: _render_leaderboard(request, leaderboard, url_kwargs)
    )


def _render_leaderboard(
    request: HttpRequest, leaderboard: Leaderboard, url_kwargs: Mapping[str, str | int]
) -> HttpResponse:
    return _render_page(
        request,
        leaderboard.task,
        url_kwargs,
        leaderboard=leaderboard,
        release=leaderboard.release,
        results=LeaderboardStatistics(leaderboard),
        choices=build_filter_menus(leaderboard),
        formats=EXPORT_FORMATS,
        has_reports=leaderboard.task.track.type.has_ranked_runs,
    )


def _render_unavailable(
    request: HttpRequest, task: Task, error: ScoresUnavailable, url_kwargs: Mapping[str, str | int]
) -> HttpResponse:
    return _render_page(
        request,
        task,
        url_kwargs,
        leaderboard=None,
        unavailable=error,
        release=error.release,
        has_training_scores="number" not in url_kwargs and _has_training_scores(task, request.user),
    )


def _has_training_scores(task: Task, user: RequestUser) -> bool:
    try:
        return bool(get_leaderboard(task, user, Split.TRAINING).all_rows)
    except ScoresUnavailable:
        return False


def _render_page(
    request: HttpRequest, task: Task, url_kwargs: Mapping[str, str | int], **context: Any
) -> HttpResponse:
    is_overseer = task.track.is_overseen_by(request.user)
    releases = list(Release.objects.visible_to(request.user).filter(task=task))
    return render_page(
        request,
        "runs/leaderboards/leaderboard.html",
        task,
        releases=releases,
        has_active_release=any(not release.retracted_at for release in releases),
        oversees=is_overseer,
        has_training="number" not in url_kwargs
        and task.get_topics().filter(split=Split.TRAINING).exists(),
        **context,
    )


def _build_leaderboard_url(request: HttpRequest, url_kwargs: dict[str, str | int]) -> str:
    return reverse(
        "release" if "number" in url_kwargs else "task", kwargs=url_kwargs, query=request.GET
    )


@login_not_required
@require_safe
@explain_unavailable_scores
def download_leaderboard(
    request: HttpRequest, suffix: str, **url_kwargs: str | int
) -> HttpResponse:
    if suffix not in EXPORT_FORMATS:
        raise Http404
    try:
        return build_download_response(
            *export_leaderboard(
                LeaderboardStatistics(get_scored_leaderboard_or_404(request, **url_kwargs)), suffix
            )
        )
    except ValidationError as error:
        messages.error(request, " ".join(error.messages))
        return redirect(_build_leaderboard_url(request, url_kwargs))


@login_not_required
@require_safe
@explain_unavailable_scores
def download_task_qrels(request: HttpRequest, **url_kwargs: str | int) -> HttpResponse:
    leaderboard = get_scored_leaderboard_or_404(request, **url_kwargs)
    if not (leaderboard.scoring and leaderboard.shows_qrels):
        raise Http404
    if must_accept_agreement(request.user, leaderboard.task.campaign):
        return redirect_to_agreement(
            leaderboard.task.campaign, _build_leaderboard_url(request, url_kwargs)
        )
    return build_download_response(*export_task_qrels(leaderboard.scoring))
