"""The pages on which an organizer stops, resumes, extends, configures or completes a plan."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.http import HttpResponse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from assessments.adaptive import plans
from assessments.adaptive.status import compute_completion_cost, get_plan_status
from assessments.models import AdaptivePlan
from assessments.pools.build import build_split_url
from assessments.views.base import get_track_and_split_or_404
from assessments.views.pool_forms import BudgetIncreaseForm, PlanSettingsForm
from campaign.views.base import AuthenticatedHttpRequest, require_form_methods
from campaign.views.forms import build_form, handle_form, run_action_and_redirect


def _get_plan(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> AdaptivePlan:
    return plans.get_plan(*get_track_and_split_or_404(request, campaign_slug, track_slug))


def _handle_plan_form(
    request: AuthenticatedHttpRequest,
    plan: AdaptivePlan,
    form: forms.Form,
    action: Callable[..., Any],
    **context: Any,
) -> HttpResponse:
    """Call `action` with the form's values. Redirect to the job that it returns, or the pool."""
    track, split = plan.track, plan.split
    pool_url = build_split_url("pool", track, split)
    return handle_form(
        request,
        form,
        lambda form: action(track, split, **form.cleaned_data, actor=request.user) or pool_url,
        track,
        template="assessments/pools/plan_action.html",
        pool_url=pool_url,
        **context,
    )


@require_form_methods
def add_budget(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> HttpResponse:
    plan = _get_plan(request, campaign_slug, track_slug)
    intro = _("The budget is %(budget)s judgments, of which %(issued)s are handed out.") % {
        "budget": f"{plan.budget:,}",
        "issued": f"{plan.issued_count:,}",
    }
    if plan.state == AdaptivePlan.State.STOPPED:
        intro += " " + _("Adding to it resumes adaptive judging.")
    return _handle_plan_form(
        request,
        plan,
        build_form(request, BudgetIncreaseForm),
        plans.add_budget,
        title=_("Add to the budget"),
        intro=intro,
        submit=_("Add to the budget"),
        success_message=_("The budget is increased. The next round starts in a moment."),
    )


@require_form_methods
def configure_plan(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> HttpResponse:
    plan = _get_plan(request, campaign_slug, track_slug)
    return _handle_plan_form(
        request,
        plan,
        build_form(request, PlanSettingsForm, plan=plan),
        plans.configure_plan,
        title=_("Settings of adaptive judging"),
        submit=_("Save"),
        success_message=_("The settings are saved. They apply from the next round."),
    )


@require_form_methods
def stop_plan(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> HttpResponse:
    plan = _get_plan(request, campaign_slug, track_slug)
    intro = _(
        "No more documents are handed out. Judgments that are handed out and not yet made: "
        "%(count)s. They stay with their assessors, who may be offline, and count when they "
        "arrive. You can freeze the qrels without them, and you can resume later."
    )
    return _handle_plan_form(
        request,
        plan,
        build_form(request, forms.Form),
        plans.stop_plan,
        title=_("Stop adaptive judging?"),
        intro=intro % {"count": f"{get_plan_status(plan).outstanding_count:,}"},
        submit=_("Stop"),
        success_message=_("Adaptive judging is stopped."),
    )


@require_POST
def resume_plan(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> HttpResponse:
    plan = _get_plan(request, campaign_slug, track_slug)
    return run_action_and_redirect(
        request,
        lambda: plans.resume_plan(plan.track, plan.split, actor=request.user),
        build_split_url("pool", plan.track, plan.split),
        _("Adaptive judging is resumed."),
    )


@require_form_methods
def complete_pool(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> HttpResponse:
    plan = _get_plan(request, campaign_slug, track_slug)
    cost = compute_completion_cost(plan)
    intro = _(
        "Every remaining candidate is handed out, whatever the budget. Documents: %(count)s. "
        "Hours to judge them: %(hours)s. The result is a depth-k pool with exact scores. This "
        "cannot be undone."
    )
    return _handle_plan_form(
        request,
        plan,
        build_form(request, forms.Form),
        plans.request_completion,
        title=_("Complete the pool?"),
        intro=intro % {"count": f"{cost.item_count:,}", "hours": f"{cost.hours:,.1f}"},
        submit=_("Complete the pool"),
    )
