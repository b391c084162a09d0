"""Views that grant and revoke deadline extensions."""

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from campaign.common.zoned_times import get_zone_name
from campaign.models import Task
from campaign.views.base import AuthenticatedHttpRequest, require_form_methods
from campaign.views.fields import ZonedDateTimeField
from campaign.views.forms import build_form, handle_form, run_action_and_redirect
from runs.submissions.deadlines import get_deadline_extensions, set_deadline_extension


def get_overseen_task_or_404(
    request: AuthenticatedHttpRequest, campaign_slug: str, task_slug: str
) -> Task:
    return get_object_or_404(
        Task.objects.overseen_by(request.user).filter_by_slugs(campaign_slug, task_slug)
    )


@require_form_methods
def manage_extensions(
    request: AuthenticatedHttpRequest, campaign_slug: str, task_slug: str
) -> HttpResponse:
    task = get_overseen_task_or_404(request, campaign_slug, task_slug)
    form = build_form(request, forms.Form)
    form.fields["team"] = forms.ModelChoiceField(
        task.campaign.teams.approved(), label=_("Team"), empty_label="—"
    )
    form.fields["extended_to"] = ZonedDateTimeField(
        get_zone_name(task, "deadline"), label=_("Its deadline")
    )
    form.fields["withhold_results"] = forms.BooleanField(
        label=_("Withhold the released results"), required=False
    )

    def save_form(form: forms.Form) -> str:
        data = form.cleaned_data
        set_deadline_extension(
            task,
            data["team"],
            data["extended_to"],
            zone_name=form["extended_to"].data[1],
            withhold_results=data["withhold_results"],
            actor=request.user,
        )
        return request.path

    return handle_form(
        request,
        form,
        save_form,
        task,
        template="runs/submissions/extensions.html",
        success_message=_("The extension is saved."),
        extensions=get_deadline_extensions(task),
    )


@require_POST
def revoke_extension(
    request: AuthenticatedHttpRequest, campaign_slug: str, task_slug: str, team: int
) -> HttpResponse:
    task = get_overseen_task_or_404(request, campaign_slug, task_slug)
    extended_team = get_object_or_404(task.campaign.teams, pk=team)
    return run_action_and_redirect(
        request,
        lambda: set_deadline_extension(task, extended_team, None, actor=request.user),
        reverse("extensions", args=task.url_args),
        _("%s has the usual deadline again.") % extended_team,
    )
