"""Views that preview, build and download a track's pool."""

from typing import Any

from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_safe

from assessments.adaptive.budget import convert_budget
from assessments.adaptive.plans import request_adaptive_build, run_adaptive_build, run_completion
from assessments.adaptive.status import get_plan_status
from assessments.models import AdaptivePlan, PoolBuild
from assessments.pools.build import build_pool, build_split_url, run_pool_build
from assessments.pools.items import export_pool_tsv
from assessments.pools.pace import get_pace
from assessments.pools.preview import get_pool_summary, preview_pool
from assessments.pools.strategies import Strategy
from assessments.views.base import build_split_context, get_track_and_split_or_404
from assessments.views.pool_forms import StrategyForm
from campaign.http.responses import build_download_response
from campaign.models import Job, Track
from campaign.teams.agreements import must_accept_agreement
from campaign.views.agreement_redirect import redirect_to_agreement
from campaign.views.base import AuthenticatedHttpRequest, render_page, require_form_methods
from campaign.views.forms import build_form, handle_form

# The preview lists topics by descending pool size, up to this limit.
MAX_PREVIEW_TOPICS = 200


@require_form_methods
def manage_pool(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> HttpResponse:
    track, split = get_track_and_split_or_404(request, campaign_slug, track_slug)
    if tab := track.type.item_import_tab:
        return redirect(build_split_url(tab, track, split))
    builds = PoolBuild.objects.filter(track=track, split=split).select_related("created_by")
    plan = AdaptivePlan.objects.in_split(track, split).first()

    def request_build(form: StrategyForm) -> Job:
        options: dict[str, Any] = form.get_options() | {"split": split, "actor": request.user}
        if form.is_adaptive():
            return request_adaptive_build(track, **options, **form.get_plan_options())
        return build_pool(track, **options)

    handlers = [run_pool_build.name, run_adaptive_build.name, run_completion.name]
    return handle_form(
        request,
        build_form(request, StrategyForm, track=track, split=split),
        request_build,
        track,
        template="assessments/pools/pool.html",
        state=get_pool_summary(track, split),
        builds=[(build, Strategy(**build.strategy)) for build in builds.reverse()],
        building=track.jobs.unfinished().filter(handler__in=handlers).first(),
        status=plan and get_plan_status(plan),
        **build_split_context(track, split),
    )


@require_safe
def show_pool_preview(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> HttpResponse:
    """Render the pool page's preview fragment for the strategy in the query string."""
    track, split = get_track_and_split_or_404(request, campaign_slug, track_slug)
    form = StrategyForm(track, split, data=request.GET)
    template = "assessments/pools/preview.html"
    try:
        options = form.get_options() | {"seconds_each": form.cleaned_data["seconds_each"]}
        if form.is_adaptive():
            return _render_adaptive_preview(request, track, split, form)
        preview = preview_pool(track, split=split, **options)
    except ValidationError as error:
        return render_page(request, template, track, errors=error.messages)
    topics = sorted(preview.by_topic, key=lambda topic: -topic.items)[:MAX_PREVIEW_TOPICS]
    return render_page(request, template, track, preview=preview, topics=topics)


def _render_adaptive_preview(
    request: AuthenticatedHttpRequest, track: Track, split: str, form: StrategyForm
) -> HttpResponse:
    values = form.get_plan_options()
    pace = get_pace(track, values["seconds_each"])
    preview = preview_pool(track, split=split, seconds_each=pace.seconds_each, **form.get_options())
    preview.pace_source = pace.source
    budget = None
    if values["judgments"] is not None or values["hours"] is not None:
        judgment_count = convert_budget(values["judgments"], values["hours"], pace)
        budget = {
            "judgments": judgment_count,
            "per_topic": judgment_count / max(len(preview.by_topic), 1),
            "hours": pace.to_hours(judgment_count),
        }
    template = "assessments/pools/adaptive_preview.html"
    return render_page(request, template, track, preview=preview, budget=budget)


@require_safe
def download_pool(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> HttpResponse:
    track, split = get_track_and_split_or_404(request, campaign_slug, track_slug)
    if must_accept_agreement(request.user, track.campaign):
        return redirect_to_agreement(track.campaign, build_split_url("pool", track, split))
    return build_download_response(*export_pool_tsv(track, split))
