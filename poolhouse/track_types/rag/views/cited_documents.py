"""The page that sends a track's cited documents to the pool of another track."""

from django import forms
from django.http import HttpResponse
from django.views.decorators.http import require_safe

from assessments.views.base import build_split_context
from campaign.http.responses import build_download_response
from campaign.teams.agreements import must_accept_agreement
from campaign.views.agreement_redirect import redirect_to_agreement
from campaign.views.base import AuthenticatedHttpRequest, require_form_methods
from campaign.views.forms import build_form, handle_form
from poolhouse.track_types.rag import cited_documents
from poolhouse.track_types.rag.views.nuggets import get_overseen_track_or_404


class TargetForm(forms.Form):
    track = forms.SlugField()


@require_form_methods
def manage_cited_documents(request: AuthenticatedHttpRequest, **slugs: str) -> HttpResponse:
    track, split = get_overseen_track_or_404(request, **slugs)
    return handle_form(
        request,
        build_form(request, TargetForm),
        lambda form: cited_documents.request_cited_pooling(
            track, split, form.cleaned_data["track"], actor=request.user
        ),
        track,
        template="track_types/rag/cited_documents.html",
        targets=cited_documents.list_target_tracks(track, split, request.user),
        **build_split_context(track, split),
    )


@require_safe
def download_cited_documents(request: AuthenticatedHttpRequest, **slugs: str) -> HttpResponse:
    track, split = get_overseen_track_or_404(request, **slugs)
    if must_accept_agreement(request.user, track.campaign):
        return redirect_to_agreement(track.campaign, track.get_absolute_url())
    return build_download_response(*cited_documents.export_cited_documents(track, split))
