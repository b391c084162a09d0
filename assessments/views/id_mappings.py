"""The page of a track's id mapping, and the download of its table."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from assessments.pools.id_mappings import set_id_mapping
from assessments.views.base import get_track_and_split_or_404
from campaign.documents.id_mappings import describe_id_mapping
from campaign.http.id_mappings import stream_id_table
from campaign.models import Track
from campaign.teams.agreements import must_accept_agreement
from campaign.views.agreement_redirect import redirect_to_agreement
from campaign.views.base import AuthenticatedHttpRequest, require_form_methods
from campaign.views.confirmation import ConfirmableForm
from campaign.views.forms import build_form, handle_form

LISTED_VERSION_COUNT = 10


class IdMappingForm(ConfirmableForm):
    passage_separator = forms.CharField(
        label=_("Passage separator"),
        required=False,
        help_text=_("With “-”, MARCO_D118916-7 is a passage of the document MARCO_D118916."),
    )
    file = forms.FileField(
        label=_("File of classes"),
        required=False,
        help_text=_(
            "Lines of “class member” or “class:member,member”. The file may be compressed."
        ),
    )
    prefix = forms.CharField(  # type: ignore[assignment]
        label=_("Prefix"),
        required=False,
        max_length=100,
        help_text=_("Added to each id in the file that lacks it, such as MARCO_."),
    )
    member_first = forms.BooleanField(
        label=_("The member comes first, as in “passage document”"), required=False
    )
    remove_file = forms.BooleanField(label=_("Remove the current file"), required=False)

    def __init__(self, track: Track, **kwargs: Any) -> None:
        super().__init__(initial={"passage_separator": track.id_mapping_key[0]}, **kwargs)
        if not track.id_mapping_file:
            del self.fields["remove_file"]


@require_form_methods
def manage_id_mapping(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> HttpResponse:
    track, _split = get_track_and_split_or_404(request, campaign_slug, track_slug)

    def save_mapping(form: IdMappingForm) -> str:
        options = dict(form.cleaned_data)
        is_confirmed, keep_file = options.pop("confirm"), not options.pop("remove_file", False)
        set_id_mapping(
            track, **options, keep_file=keep_file, is_confirmed=is_confirmed, actor=request.user
        )
        return reverse("id-mapping", args=track.url_args)

    versions = track.qrels_versions.filter(is_provisional=False)[:LISTED_VERSION_COUNT]
    return handle_form(
        request,
        build_form(request, IdMappingForm, track=track),
        save_mapping,
        track,
        template="assessments/pools/id_mapping.html",
        success_message=_("The id mapping is saved."),
        description=describe_id_mapping(track),
        versions=[(version, describe_id_mapping(version)) for version in versions],
    )


@require_safe
def download_id_table(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> HttpResponseBase:
    track, _split = get_track_and_split_or_404(request, campaign_slug, track_slug)
    if must_accept_agreement(request.user, track.campaign):
        return redirect_to_agreement(track.campaign, reverse("id-mapping", args=track.url_args))
    return stream_id_table(track, request.GET.get("version", ""))
