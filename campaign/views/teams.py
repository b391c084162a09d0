"""Views that register, show, create, edit, approve and delete teams."""

from django import forms
from django.db.models import Prefetch
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST, require_safe

from campaign.common.concurrent_edits import begin_edit
from campaign.models import Campaign, Invitation, Role, Team
from campaign.teams.agreements import get_acceptance, get_current_agreement
from campaign.teams.membership import get_registration_refusal, register_team, save_team
from campaign.views.base import (
    AuthenticatedHttpRequest,
    render_page,
    require_form_methods,
)
from campaign.views.deletion import handle_deletion
from campaign.views.forms import build_form, handle_form, run_action_and_redirect
from campaign.views.roles import get_organized_campaign_or_404
from campaign.views.settings_form import SettingsForm


class TeamForm(forms.ModelForm):
    class Meta:
        model = Team
        fields = ["name", "affiliation"]
        help_texts = {"name": gettext_lazy("Shown on leaderboards.")}


class TeamSettingsForm(SettingsForm, TeamForm):
    class Meta(TeamForm.Meta):
        fields = [*TeamForm.Meta.fields, "state"]
        labels = {"state": gettext_lazy("State")}


def have_all_deadlines_passed(campaign: Campaign) -> bool:
    tasks = campaign.tasks.all()
    open_tasks = tasks.exclude(deadline__lt=timezone.now(), stays_open=False)
    return tasks.exists() and not open_tasks.exists()


@require_form_methods
def register_own_team(request: AuthenticatedHttpRequest, campaign_slug: str) -> HttpResponse:
    campaign = get_object_or_404(Campaign.objects.visible_to(request.user), slug=campaign_slug)

    def save(form: TeamForm) -> str:
        register_team(form.instance, actor=request.user)
        return reverse("my-team", args=[campaign_slug])

    return handle_form(
        request,
        build_form(request, TeamForm, instance=Team(campaign=campaign)),
        save,
        campaign,
        template="campaign/teams/register.html",
        title=_("Register a team"),
        submit=_("Register"),
        refusal=get_registration_refusal(campaign, request.user),
        have_deadlines_passed=have_all_deadlines_passed(campaign),
    )


@require_safe
def show_own_team(request: AuthenticatedHttpRequest, campaign_slug: str) -> HttpResponse:
    teams = Team.objects.joined_by(request.user).filter(campaign__slug=campaign_slug)
    teams = teams.prefetch_related(
        Prefetch("roles", Role.objects.select_related("user")),
        Prefetch("invitations", Invitation.objects.pending().select_related("delivery")),
    )
    if not teams:
        raise Http404
    campaign = teams[0].campaign
    agreement = get_current_agreement(campaign)
    return render_page(
        request,
        "campaign/teams/my_team.html",
        campaign,
        teams=teams,
        agreement=agreement,
        acceptance=get_acceptance(request.user, agreement),
    )


@require_form_methods
def create_team(request: AuthenticatedHttpRequest, campaign_slug: str) -> HttpResponse:
    campaign = get_organized_campaign_or_404(request, campaign_slug)

    def save(form: TeamForm) -> str:
        save_team(form.instance, actor=request.user)
        return reverse("people", args=[campaign_slug])

    return handle_form(
        request,
        build_form(request, TeamForm, instance=Team(campaign=campaign)),
        save,
        campaign,
        title=_("New team"),
        submit=_("Create team"),
        success_message=_("The team is created. Invite its first member, who can invite the rest."),
    )


@require_form_methods
def edit_team(request: AuthenticatedHttpRequest, campaign_slug: str, pk: int) -> HttpResponse:
    campaign = get_organized_campaign_or_404(request, campaign_slug)
    team = get_object_or_404(campaign.teams, pk=pk)

    def save(form: TeamSettingsForm) -> str:
        save_team(form.instance, actor=request.user)
        return reverse("people", args=[campaign_slug])

    return handle_form(
        request,
        build_form(request, TeamSettingsForm, instance=team),
        save,
        campaign,
        title=team.name,
        submit=_("Save"),
        success_message=_("The team is saved."),
        delete_url=reverse("team-delete", args=[campaign_slug, pk]),
    )


@require_POST
def set_team_state(
    request: AuthenticatedHttpRequest, campaign_slug: str, pk: int, state: Team.State
) -> HttpResponse:
    team = get_object_or_404(get_organized_campaign_or_404(request, campaign_slug).teams, pk=pk)
    begin_edit(team)
    team.state = state
    redirect_url = reverse("people", args=[campaign_slug])
    return run_action_and_redirect(
        request,
        lambda: save_team(team, actor=request.user),
        redirect_url,
        f"{team}: {state.label}.",
    )


@require_form_methods
def delete_team(request: AuthenticatedHttpRequest, campaign_slug: str, pk: int) -> HttpResponse:
    campaign = get_organized_campaign_or_404(request, campaign_slug)
    team = get_object_or_404(campaign.teams, pk=pk)
    return handle_deletion(request, team, campaign, reverse("people", args=[campaign_slug]))
