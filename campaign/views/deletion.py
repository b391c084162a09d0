"""Deletion views, which show the counts of affected objects and require confirmation."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, resolve_url
from django.utils.translation import gettext as _

from campaign.deletion.plans import Deletable, delete_object, plan_deletion
from campaign.models import Campaign, Task, Track
from campaign.views.base import (
    AuthenticatedHttpRequest,
    require_form_methods,
)
from campaign.views.forms import build_form, handle_form


class DeletionConfirmationForm(forms.Form):
    confirm = forms.IntegerField(required=False)
    # The digest of the plan that the page showed.
    plan_digest = forms.CharField(required=False, widget=forms.HiddenInput)


def handle_deletion(
    request: AuthenticatedHttpRequest, instance: Deletable, campaign: Campaign, redirect_to: Any
) -> HttpResponse:
    """Show the deletion plan for `instance`, and on a confirmed POST delete it and redirect.

    The caller must check permissions. `redirect_to` is any value that `redirect` accepts.
    """
    try:
        plan = plan_deletion(instance)
    except ValidationError as error:
        messages.error(request, " ".join(error.messages))
        return redirect(redirect_to)

    def save(form: DeletionConfirmationForm) -> Any:
        confirmed_total = form.cleaned_data["confirm"] or 0
        submitted_digest = form.cleaned_data["plan_digest"]
        form.data = {"confirm": "", "plan_digest": plan.digest}
        if submitted_digest and submitted_digest != plan.digest:
            message = _("The list above has changed since you opened the page. Confirm it again.")
            raise ValidationError(message)
        if submitted_digest and not plan.primary_groups:
            confirmed_total = plan.total
        delete_object(instance, campaign, actor=request.user, confirmed=confirmed_total)
        return redirect_to

    form = build_form(request, DeletionConfirmationForm, initial={"plan_digest": plan.digest})
    if plan.primary_groups:
        form.fields["confirm"].label = _("To confirm, type their total: %d") % plan.total
        form.fields["confirm"].required = True
    else:
        form.fields["confirm"].widget = forms.HiddenInput()
    return handle_form(
        request,
        form,
        save,
        campaign,
        template="campaign/deletion/confirm.html",
        title=_("Delete “%s”?") % instance,
        submit=_("Delete for good"),
        success_message=_("“%s” is deleted.") % instance,
        danger=True,
        plan=plan,
        back_url=resolve_url(redirect_to),
    )


@require_form_methods
def delete_campaign(request: AuthenticatedHttpRequest, campaign_slug: str) -> HttpResponse:
    campaign = get_object_or_404(Campaign.objects.organized_by(request.user), slug=campaign_slug)
    return handle_deletion(request, campaign, campaign, "home")


@require_form_methods
def delete_track(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> HttpResponse:
    organized_campaigns = Campaign.objects.organized_by(request.user)
    track = get_object_or_404(
        Track.objects.filter_by_slugs(campaign_slug, track_slug), campaign__in=organized_campaigns
    )
    return handle_deletion(request, track, track.campaign, track.campaign)


@require_form_methods
def delete_task(
    request: AuthenticatedHttpRequest, campaign_slug: str, task_slug: str
) -> HttpResponse:
    organized_campaigns = Campaign.objects.organized_by(request.user)
    task = get_object_or_404(
        Task.objects.filter_by_slugs(campaign_slug, task_slug), campaign__in=organized_campaigns
    )
    return handle_deletion(request, task, task.campaign, task.track)
