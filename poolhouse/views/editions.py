"""The pages that create a campaign's next edition, and take data and people from the previous."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache

from campaign.models import Campaign, Role
from campaign.views.base import AuthenticatedHttpRequest, require_form_methods
from campaign.views.forms import build_form, handle_form
from campaign.views.invitations import render_roster_links
from campaign.views.roles import get_organized_campaign_or_404
lazy from poolhouse.editions.next_edition import (
    CarryOverOptions,
    CarryOverResult,
    carry_over,
    create_next_edition,
    get_previous_edition,
    list_carry_over_notices,
    list_training_disclosures,
    list_training_tracks,
)
lazy from poolhouse.editions.people import count_invitable_roles
lazy from poolhouse.editions.structure import increment_year, list_structure_omissions

ROLE_GROUP_LABELS = {
    Role.Kind.ORGANIZER: _("Other organizers"),
    Role.Kind.COORDINATOR: _("Coordinators"),
    Role.Kind.ASSESSOR: _("Assessors"),
    Role.Kind.TRANSLATOR: _("Translators"),
    Role.Kind.MEMBER: _("Team members, with their teams"),
}


class CarryOverForm(forms.Form):
    with_training_data = forms.BooleanField(
        label=_("Use its topics and qrels as the training split"),
        required=False,
        help_text=_(
            "Teams get the topics when the training split is released, and the qrels when you "
            "release those. The topics keep their ids, so new test topics need other ids."
        ),
    )
    confirm_unreleased = forms.BooleanField(
        label=_("Copy what is not released too"), required=False
    )
    invite = forms.MultipleChoiceField(
        label=_("Invite its people again"),
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text=_("Each person gets an invitation link to the role that they had."),
    )

    def pop_options(self) -> CarryOverOptions:
        names = CarryOverForm.base_fields
        return CarryOverOptions(**{name: self.cleaned_data.pop(name) for name in names})


class NextEditionForm(CarryOverForm):
    title = Campaign._meta.get_field("title").formfield()
    slug = Campaign._meta.get_field("slug").formfield()


def _handle_edition_form(
    request: AuthenticatedHttpRequest,
    form: CarryOverForm,
    save: Callable[[Any], CarryOverResult],
    source: Campaign,
    campaign: Campaign | None,
    **context: Any,
) -> HttpResponse:
    role_counts = count_invitable_roles(source, request.user)
    form.fields["invite"].choices = [  # type: ignore[attr-defined]
        (kind, f"{label} ({role_counts[kind]:,})")
        for kind, label in ROLE_GROUP_LABELS.items()
        if kind in role_counts
    ]
    return handle_form(
        request,
        form,
        lambda form: _report_result(request, save(form)),
        campaign or source,
        template="poolhouse/edition.html",
        has_topics=bool(list_training_tracks(source, campaign)),
        has_people=bool(role_counts),
        disclosures=list_training_disclosures(source, campaign),
        **context,
    )


def _report_result(
    request: AuthenticatedHttpRequest, result: CarryOverResult
) -> HttpResponse | str:
    if result.notes:
        messages.info(request, "\n".join(result.notes))
    if result.roster:
        return render_roster_links(request, result.campaign, result.roster, _("Invitations"))
    return reverse("checklist", args=[result.campaign.slug])


@never_cache
@require_form_methods
def copy_campaign(request: AuthenticatedHttpRequest, campaign_slug: str) -> HttpResponse:
    source = get_organized_campaign_or_404(request, campaign_slug)
    initial = {"title": increment_year(source.title), "slug": increment_year(source.slug)}

    def save(form: NextEditionForm) -> CarryOverResult:
        options = form.pop_options()
        result = create_next_edition(
            source, **form.cleaned_data, options=options, actor=request.user
        )
        messages.success(
            request, _("“%s” is created. It is private, and has no dates yet.") % result.campaign
        )
        return result

    return _handle_edition_form(
        request,
        build_form(request, NextEditionForm, initial=initial),
        save,
        source,
        None,
        title=_("Next edition"),
        intro=_(
            "Creates a private campaign with this one's settings, guidelines, data-use agreement, "
            "collections, tracks and tasks, and without its topics, runs, judgments or dates. "
            "Documents take no further space, and deleting one edition does not affect the other."
        ),
        notices=list_structure_omissions(source),
        submit=_("Create the next edition"),
    )


@never_cache
@require_form_methods
def take_from_previous_edition(
    request: AuthenticatedHttpRequest, campaign_slug: str
) -> HttpResponse:
    campaign = get_organized_campaign_or_404(request, campaign_slug)
    source = get_previous_edition(campaign, request.user)
    return _handle_edition_form(
        request,
        build_form(request, CarryOverForm),
        lambda form: carry_over(campaign, options=form.pop_options(), actor=request.user),
        source,
        campaign,
        title=_("Previous edition"),
        intro=_("This campaign was copied from “%s”.") % source,
        notices=list_carry_over_notices(source, campaign),
        submit=_("Copy or invite"),
    )
