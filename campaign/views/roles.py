"""The People page, and views that edit and remove roles."""

from collections import defaultdict
from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from campaign.accounts.sign_in_links import get_resettable_users
from campaign.models import Campaign, Role, Team, User
from campaign.teams.agreements import get_current_agreement
from campaign.teams.membership import (
    Kind,
    change_role,
    end_role,
    get_overlapping_roles,
    get_team_names_by_user,
)
from campaign.views.base import (
    AuthenticatedHttpRequest,
    paginate_rows,
    render_page,
    require_form_methods,
)
from campaign.views.fields import IdListField
from campaign.views.forms import build_form, handle_form, run_action_and_redirect
from campaign.views.settings_form import EditForm

# Rows per page in each list of the People page.
PAGE_SIZE = 50


def get_organized_campaign_or_404(
    request: AuthenticatedHttpRequest, campaign_slug: str
) -> Campaign:
    return get_object_or_404(Campaign.objects.organized_by(request.user), slug=campaign_slug)


def get_people_page_url(user: User, campaign: Campaign) -> str:
    """Return the URL of the People page for organizers, My team for members, or else home."""
    if campaign.is_organized_by(user):
        return reverse("people", args=[campaign.slug])
    if Team.objects.joined_by(user).filter(campaign=campaign).exists():
        return reverse("my-team", args=[campaign.slug])
    return reverse("home")


def build_role_fields(campaign: Campaign, kind: str) -> dict[str, forms.Field]:
    """Return the form fields that a role of `kind` needs, for invitation and role forms."""
    if kind == Kind.MEMBER:
        return {
            "team": forms.ModelChoiceField(
                campaign.teams.filter(is_organizers=False), label=_("Team"), empty_label="—"
            )
        }
    if kind == Kind.COORDINATOR:
        tracks = campaign.tracks.all()
        initial_track = tracks[0] if len(tracks) == 1 else None
        return {
            "track": forms.ModelChoiceField(
                tracks, label=_("Track"), initial=initial_track, empty_label="—"
            )
        }
    if kind == Kind.ASSESSOR:
        help_text = _("The languages that they judge in, best first: de en, or German, English.")
        return {"languages": IdListField(label=_("Languages"), required=False, help_text=help_text)}
    if kind == Kind.TRANSLATOR:
        help_text = _("The languages that they translate into: de es, or German, Spanish.")
        return {"languages": IdListField(label=_("Languages"), help_text=help_text)}
    return {}


@require_safe
def list_people(request: AuthenticatedHttpRequest, campaign_slug: str) -> HttpResponse:
    campaign = get_organized_campaign_or_404(request, campaign_slug)
    roles_by_kind, roles_by_team = defaultdict(list), defaultdict(list)
    for role in campaign.roles.select_related("user", "track").order_by("user__name", "pk"):
        roles_by_kind[role.kind].append(role)
        roles_by_team[role.team_id].append(role)
    other_kinds_by_user = defaultdict(set)
    for user_id, kind in get_overlapping_roles(campaign).values_list("user", "kind"):
        other_kinds_by_user[user_id].add(kind)
    agreement = get_current_agreement(campaign)
    teams = sorted(
        campaign.teams.filter(is_organizers=False),
        key=lambda team: team.state != Team.State.PENDING,
    )
    invitations = campaign.invitations.pending().select_related("team", "track", "delivery")
    undelivered = invitations.filter_undelivered()
    notifications = (
        campaign.mail_deliveries.filter(invitation=None).exclude(error="").order_by("-pk")
    )
    return render_page(
        request,
        "campaign/teams/people.html",
        campaign,
        teams=paginate_rows(request, teams, PAGE_SIZE, "teams"),
        roles_by_team=dict(roles_by_team),
        team_names_by_user=get_team_names_by_user(campaign),
        other_kinds_by_user=dict(other_kinds_by_user),
        assessors=paginate_rows(request, roles_by_kind[Kind.ASSESSOR], PAGE_SIZE, "assessors"),
        translators=roles_by_kind[Kind.TRANSLATOR],
        staff=roles_by_kind[Kind.ORGANIZER] + roles_by_kind[Kind.COORDINATOR],
        invitations=paginate_rows(
            request, invitations.exclude(pk__in=undelivered), PAGE_SIZE, "invitations"
        ),
        undelivered_invitations=paginate_rows(request, undelivered, PAGE_SIZE, "undelivered"),
        undelivered_notifications=paginate_rows(request, notifications, PAGE_SIZE, "notifications"),
        agreement=agreement,
        acceptance_count=agreement.acceptances.count() if agreement else 0,
    )


@require_form_methods
def edit_role(request: AuthenticatedHttpRequest, campaign_slug: str, pk: int) -> HttpResponse:
    campaign = get_organized_campaign_or_404(request, campaign_slug)
    role = get_object_or_404(campaign.roles, pk=pk)
    fields = build_role_fields(campaign, role.kind)
    if role.kind == Kind.ASSESSOR:
        fields |= forms.fields_for_model(Role, ["is_model"])
    form = build_form(request, EditForm, initial={name: getattr(role, name) for name in fields})
    form.fields |= fields

    def save(form: forms.Form) -> Any:
        edited_role = campaign.roles.get(pk=pk)
        for name, value in form.cleaned_data.items():
            setattr(edited_role, name, value)
        change_role(edited_role, actor=request.user)
        return reverse("people", args=[campaign_slug])

    return handle_form(
        request,
        form,
        save,
        campaign,
        template="campaign/teams/role.html",
        success_message=_("The role is saved."),
        role=role,
        roles=campaign.roles.filter(user=role.user).select_related("team", "track"),
        may_reset=get_resettable_users(request.user).contains(role.user),
    )


@require_POST
def remove_role(request: AuthenticatedHttpRequest, campaign_slug: str, pk: int) -> HttpResponse:
    role = get_object_or_404(
        Role.objects.managed_by(request.user), campaign__slug=campaign_slug, pk=pk
    )
    success_message = _("%(name)s is no longer %(role)s.") % {"name": role.user, "role": role.title}
    response = run_action_and_redirect(
        request, lambda: end_role(role, actor=request.user), "home", success_message
    )
    # Compute the URL last: a user who ended their own role may have lost access to the page.
    response["Location"] = get_people_page_url(request.user, role.campaign)
    return response
