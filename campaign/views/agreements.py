"""Views that show, accept and edit the data-use agreement, and list its acceptances."""

from django import forms
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST, require_safe

from campaign.http.responses import build_acceptances_response
from campaign.models import Campaign
from campaign.teams import agreements
from campaign.teams.membership import get_team_names_by_user
from campaign.views.base import (
    AuthenticatedHttpRequest,
    paginate_rows,
    render_page,
    require_form_methods,
)
from campaign.views.forms import build_form, handle_form, run_action_and_redirect
from campaign.views.roles import get_organized_campaign_or_404
from campaign.views.settings_form import EditForm


class AgreementForm(EditForm):
    text = forms.CharField(
        label=gettext_lazy("Text"),
        required=False,
        max_length=agreements.MAX_AGREEMENT_LENGTH,
        widget=forms.Textarea({"rows": 16, "dir": "auto"}),
        help_text=gettext_lazy("Markdown works. Leave it empty to have no agreement."),
    )


class AcceptanceForm(forms.Form):
    version = forms.IntegerField()


def get_next_url(request: HttpRequest) -> str:
    """Return the `next` query parameter if it is a path on this site, else an empty string."""
    next_url = request.GET.get("next", "")
    is_local = next_url.startswith("/") and url_has_allowed_host_and_scheme(next_url, None)
    return next_url if is_local else ""


@login_not_required
@require_safe
def show_agreement(request: HttpRequest, campaign_slug: str) -> HttpResponse:
    campaign = get_object_or_404(Campaign.objects.visible_to(request.user), slug=campaign_slug)
    agreement = agreements.get_current_agreement(campaign)
    return render_page(
        request,
        "campaign/teams/agreement.html",
        campaign,
        agreement=agreement,
        acceptance=agreements.get_acceptance(request.user, agreement),
        is_organizer=campaign.is_organized_by(request.user),
        destination=get_next_url(request),
    )


@require_POST
def submit_acceptance(request: AuthenticatedHttpRequest, campaign_slug: str) -> HttpResponse:
    campaign = get_object_or_404(Campaign.objects.visible_to(request.user), slug=campaign_slug)
    form = build_form(request, AcceptanceForm)
    version = form.cleaned_data["version"] if form.is_valid() else 0
    redirect_url = reverse("agreement", args=[campaign_slug], query=request.GET)
    success_message = _("You have accepted the data-use agreement.")
    response = run_action_and_redirect(
        request,
        lambda: agreements.accept_agreement(campaign, version, actor=request.user),
        redirect_url,
        success_message,
    )
    if get_next_url(request) and not agreements.must_accept_agreement(request.user, campaign):
        return redirect(get_next_url(request))
    return response


@require_form_methods
def edit_agreement(request: AuthenticatedHttpRequest, campaign_slug: str) -> HttpResponse:
    campaign = get_organized_campaign_or_404(request, campaign_slug)
    agreement = agreements.get_current_agreement(campaign)

    def save(form: AgreementForm) -> str:
        text, version = form.cleaned_data["text"], agreement.version if agreement else 0
        agreements.set_agreement(campaign, text, edited_version=version, actor=request.user)
        return reverse("agreement", args=[campaign_slug])

    return handle_form(
        request,
        build_form(request, AgreementForm, initial={"text": agreement.text if agreement else ""}),
        save,
        campaign,
        title=_("Data-use agreement"),
        intro=_("People accept it before they download anything, and again after each change."),
        submit=_("Save"),
        success_message=_("The agreement is saved."),
    )


@require_safe
def list_acceptances(request: AuthenticatedHttpRequest, campaign_slug: str) -> HttpResponse:
    campaign = get_organized_campaign_or_404(request, campaign_slug)
    acceptances = agreements.get_acceptances(campaign).defer("agreement__text")
    return render_page(
        request,
        "campaign/teams/acceptances.html",
        campaign,
        paged=paginate_rows(request, acceptances),
        team_names_by_user=get_team_names_by_user(campaign),
        agreements=campaign.agreements.exclude(text=""),
        current_agreement=agreements.get_current_agreement(campaign),
    )


@require_safe
def export_acceptances(request: AuthenticatedHttpRequest, campaign_slug: str) -> HttpResponse:
    return build_acceptances_response(get_organized_campaign_or_404(request, campaign_slug))
