"""A campaign's collections: listing, creating, changing, deleting and downloading them."""

from django import forms
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from campaign.documents.collections import count_deleted_import_ids, save_collection
from campaign.documents.pending_replacements import get_pending_replacements
from campaign.http.responses import stream_collection_zip
from campaign.models import Campaign, Collection
from campaign.teams.agreements import must_accept_agreement
from campaign.views.agreement_redirect import redirect_to_agreement
from campaign.views.base import (
    AuthenticatedHttpRequest,
    render_page,
    require_form_methods,
)
from campaign.views.deletion import handle_deletion
from campaign.views.forms import build_form, handle_form
from campaign.views.settings_form import SettingsForm


class CollectionForm(SettingsForm):
    confirm_complete = forms.BooleanField(label=_("The collection is complete"), required=False)

    class Meta:
        model = Collection
        fields = ["title", "slug", "language", "id_prefix", "is_restricted", "is_partial"]
        help_texts = {
            "language": _("A code or a name, such as de or German. A document may name its own."),
            "is_restricted": _(
                "Only organizers and assigned assessors see documents. "
                "Otherwise approved teams can download them all."
            ),
        }


def get_organized_collection_or_404(
    request: AuthenticatedHttpRequest, campaign_slug: str, collection_slug: str
) -> Collection:
    return get_object_or_404(
        Collection.objects.organized_by(request.user).filter_by_slugs(
            campaign_slug, collection_slug
        )
    )


@login_not_required
@require_safe
def list_collections(request: HttpRequest, campaign_slug: str) -> HttpResponse:
    campaign = get_object_or_404(Campaign.objects.visible_to(request.user), slug=campaign_slug)
    return render_page(
        request,
        "campaign/documents/collections.html",
        campaign,
        collections=campaign.collections.all(),
        downloadable_collections=set(campaign.collections.downloadable_by(request.user)),
        is_organizer=campaign.is_organized_by(request.user),
    )


@login_not_required
@require_safe
def show_collection(request: HttpRequest, campaign_slug: str, collection_slug: str) -> HttpResponse:
    collection = get_object_or_404(
        Collection.objects.visible_to(request.user).filter_by_slugs(campaign_slug, collection_slug)
    )
    is_organizer = collection.campaign.is_organized_by(request.user)
    jobs = collection.campaign.jobs.unfinished().filter(arguments__collection=collection.pk)
    return render_page(
        request,
        "campaign/documents/collection.html",
        collection.campaign,
        collection=collection,
        tasks=collection.tasks.select_related("campaign", "track"),
        language_sizes=sorted(collection.size_by_language.items(), key=lambda item: -item[1]),
        may_download=Collection.objects.downloadable_by(request.user).contains(collection),
        is_organizer=is_organizer,
        batches=collection.batches.all() if is_organizer else (),
        deleted_id_count=count_deleted_import_ids(collection) if is_organizer else 0,
        pending_replacements=get_pending_replacements(collection) if is_organizer else (),
        jobs=jobs.select_related("campaign") if is_organizer else (),
    )


@require_form_methods
def create_collection(request: AuthenticatedHttpRequest, campaign_slug: str) -> HttpResponse:
    campaign = get_object_or_404(Campaign.objects.organized_by(request.user), slug=campaign_slug)
    return handle_form(
        request,
        build_form(request, CollectionForm, instance=Collection(campaign=campaign)),
        lambda form: save_collection(form.instance, actor=request.user),
        campaign,
        template="campaign/documents/collection_form.html",
        title=_("New collection"),
        intro=_("A collection holds the documents that tasks search, or only their ids."),
        submit=_("Create collection"),
    )


@require_form_methods
def edit_collection(
    request: AuthenticatedHttpRequest, campaign_slug: str, collection_slug: str
) -> HttpResponse:
    collection = get_organized_collection_or_404(request, campaign_slug, collection_slug)
    return handle_form(
        request,
        build_form(request, CollectionForm, instance=collection),
        lambda form: save_collection(
            form.instance,
            confirm_complete=form.cleaned_data["confirm_complete"],
            actor=request.user,
        ),
        collection.campaign,
        template="campaign/documents/collection_form.html",
        title=_("Settings of “%s”") % collection,
        submit=_("Save"),
        success_message=gettext("The settings are saved."),
        delete_url=reverse("collection-delete", args=collection.url_args),
    )


@require_form_methods
def delete_collection(
    request: AuthenticatedHttpRequest, campaign_slug: str, collection_slug: str
) -> HttpResponse:
    collection = get_organized_collection_or_404(request, campaign_slug, collection_slug)
    return handle_deletion(
        request, collection, collection.campaign, reverse("collections", args=[campaign_slug])
    )


@require_safe
def download_collection(
    request: AuthenticatedHttpRequest, campaign_slug: str, collection_slug: str
) -> HttpResponseBase:
    queryset = Collection.objects.downloadable_by(request.user)
    collection = get_object_or_404(queryset.filter_by_slugs(campaign_slug, collection_slug))
    if must_accept_agreement(request.user, collection.campaign):
        return redirect_to_agreement(collection.campaign, collection.get_absolute_url())
    return stream_collection_zip(collection, actor=request.user)
