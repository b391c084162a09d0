"""Views that create, renew, revoke and accept invitations, and import rosters."""

from base64 import b64encode

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import ValidationError
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.functional import Promise
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from campaign.http.authentication import authenticate_or_build_account
from campaign.http.links import build_display_url
from campaign.models import Campaign, Invitation, Team, User
from campaign.teams import invitations
from campaign.teams.membership import Kind
from campaign.teams.roster_import import RosterImportResult, import_roster
from campaign.views.account_forms import AccountForm, EmailForm
from campaign.views.base import (
    AuthenticatedHttpRequest,
    render_page,
    require_form_methods,
)
from campaign.views.forms import build_form, handle_form, run_action_and_redirect
from campaign.views.links import is_site_url_loopback, render_invalid_link, render_one_time_link
from campaign.views.roles import (
    build_role_fields,
    get_organized_campaign_or_404,
    get_people_page_url,
)

INVITATION_FORM_TEXTS = {
    Kind.ORGANIZER: (
        gettext_lazy("Invite an organizer"),
        gettext_lazy("An organizer can see and change everything in the campaign."),
    ),
    Kind.COORDINATOR: (
        gettext_lazy("Invite a coordinator"),
        gettext_lazy("A coordinator runs one track: its topics, tasks, pool, judging and results."),
    ),
    Kind.ASSESSOR: (
        gettext_lazy("Invite an assessor"),
        gettext_lazy("An assessor judges the topics that are assigned to them, and sees no runs."),
    ),
    Kind.TRANSLATOR: (
        gettext_lazy("Invite a translator"),
        gettext_lazy(
            "A translator reads the accepted topics of every track, released or not, and writes "
            "them in their own languages. They see no documents, runs or judgments."
        ),
    ),
    Kind.MEMBER: (
        gettext_lazy("Invite a team member"),
        gettext_lazy("Members upload the team's runs, and can invite and remove team mates."),
    ),
}


class InvitationForm(EmailForm):
    name = forms.CharField(label=gettext_lazy("Name"), max_length=200, required=False)


class RosterForm(forms.Form):
    file = forms.FileField(label=gettext_lazy("Roster"), help_text=gettext_lazy("CSV or xlsx."))
    encoding = forms.CharField(
        label=gettext_lazy("Encoding"),
        required=False,
        max_length=40,
        help_text=gettext_lazy("Only if names come out garbled: cp1250, for example."),
    )
    renew = forms.BooleanField(
        label=gettext_lazy("Make new links for people who are invited already"),
        required=False,
        help_text=gettext_lazy("The links that they have now stop working."),
    )


def render_invitation_link(
    request: AuthenticatedHttpRequest, invitation: Invitation, path: str
) -> HttpResponse:
    return render_one_time_link(
        request,
        invitation.campaign,
        path,
        title=_("Invitation for %s") % invitation.email,
        role=invitation.title,
        days=invitations.INVITATION_LIFETIME.days,
        is_mailed=settings.SENDS_MAIL,
        back_url=get_people_page_url(request.user, invitation.campaign),
    )


def render_roster_links(
    request: AuthenticatedHttpRequest,
    campaign: Campaign,
    result: RosterImportResult,
    title: str | Promise,
) -> HttpResponse:
    # Embed the CSV in the page, because the server does not store the links.
    content = result.format_csv(lambda path: build_display_url(path, request))
    return render_page(
        request,
        "campaign/teams/roster_links.html",
        campaign,
        title=title,
        roster=result,
        csv_base64=b64encode(content.encode()).decode(),
        is_mailed=settings.SENDS_MAIL,
    )


def handle_invitation_form(
    request: AuthenticatedHttpRequest, invitation: Invitation
) -> HttpResponse:
    form = build_form(request, InvitationForm)
    if invitation.team is None:
        form.fields |= build_role_fields(invitation.campaign, invitation.kind)

    def save(form: InvitationForm) -> HttpResponse:
        for name, value in form.cleaned_data.items():
            setattr(invitation, name, value)
        return render_invitation_link(
            request, invitation, invitations.create_invitation(invitation, actor=request.user)
        )

    title, intro = INVITATION_FORM_TEXTS[Kind(invitation.kind)]
    return handle_form(
        request,
        form,
        save,
        invitation.campaign,
        title=_("Invite someone to %s") % invitation.team if invitation.team else title,
        intro=intro,
        submit=_("Make invitation link"),
    )


@never_cache
@require_form_methods
def invite_to_role(
    request: AuthenticatedHttpRequest, campaign_slug: str, kind: str
) -> HttpResponse:
    campaign = get_organized_campaign_or_404(request, campaign_slug)
    if kind not in Kind.values:
        raise Http404
    return handle_invitation_form(request, Invitation(campaign=campaign, kind=kind))


@never_cache
@require_form_methods
def invite_to_team(request: AuthenticatedHttpRequest, campaign_slug: str, pk: int) -> HttpResponse:
    team = get_object_or_404(
        Team.objects.managed_by(request.user), campaign__slug=campaign_slug, pk=pk
    )
    return handle_invitation_form(
        request, Invitation(campaign=team.campaign, kind=Kind.MEMBER, team=team)
    )


def get_pending_invitation_or_404(
    request: AuthenticatedHttpRequest, campaign_slug: str, pk: int
) -> Invitation:
    queryset = Invitation.objects.managed_by(request.user).pending()
    return get_object_or_404(queryset, campaign__slug=campaign_slug, pk=pk)


@never_cache
@require_POST
def renew_pending_invitation(
    request: AuthenticatedHttpRequest, campaign_slug: str, pk: int
) -> HttpResponse:
    invitation = get_pending_invitation_or_404(request, campaign_slug, pk)
    try:
        return render_invitation_link(
            request, invitation, invitations.renew_invitation(invitation, actor=request.user)
        )
    except ValidationError as error:
        messages.error(request, " ".join(error.messages))
        return redirect(get_people_page_url(request.user, invitation.campaign))


@require_POST
def revoke_pending_invitation(
    request: AuthenticatedHttpRequest, campaign_slug: str, pk: int
) -> HttpResponse:
    invitation = get_pending_invitation_or_404(request, campaign_slug, pk)
    redirect_url = get_people_page_url(request.user, invitation.campaign)
    success_message = _("The invitation for %s is revoked.") % invitation.email
    return run_action_and_redirect(
        request,
        lambda: invitations.revoke_invitation(invitation, actor=request.user),
        redirect_url,
        success_message,
    )


@never_cache
@require_form_methods
def upload_roster(request: AuthenticatedHttpRequest, campaign_slug: str) -> HttpResponse:
    campaign = get_organized_campaign_or_404(request, campaign_slug)

    def save(form: RosterForm) -> HttpResponse:
        data = form.cleaned_data
        result = import_roster(
            campaign,
            data["file"],
            renew=data["renew"],
            encoding=data["encoding"] or None,
            actor=request.user,
        )
        return render_roster_links(request, campaign, result, _("The roster is imported"))

    return handle_form(
        request,
        build_form(request, RosterForm),
        save,
        campaign,
        template="campaign/teams/roster.html",
        title=_("Import a roster"),
        submit=_("Import"),
        is_loopback_url=is_site_url_loopback(request),
    )


@login_not_required
@never_cache
@require_form_methods
def accept_invitation_link(request: HttpRequest, token: str) -> HttpResponse:
    invitation = invitations.find_valid_invitation(token)
    if invitation is None:
        return render_invalid_link(request, _("Whoever invited you can renew the invitation."))
    user = request.user if isinstance(request.user, User) else None
    initial = {"name": invitation.name, "email": invitation.email}
    form = build_form(request, forms.Form if user else AccountForm, initial=initial)
    if not user:
        form.fields["name"].help_text = _("An account that exists keeps its name.")

    def save(form: forms.Form) -> str:
        role = invitations.accept_invitation(
            invitation, user or authenticate_or_build_account(request, **form.cleaned_data)
        )
        if not user:
            login(request, role.user)
        return reverse("home")

    message_params = {"role": invitation.title, "campaign": invitation.campaign}
    return handle_form(
        request,
        form,
        save,
        None,
        template="campaign/teams/invitation.html",
        title=_("Join %(campaign)s") % message_params,
        submit=_("Accept the invitation"),
        success_message=_("You are now %(role)s in %(campaign)s.") % message_params,
        invitation=invitation,
    )
