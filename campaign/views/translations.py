"""The pages of translators: their progress, one language's topics, uploads and confirmations."""

import re
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST, require_safe

from campaign.http.responses import build_download_response
from campaign.models import Campaign, Track
from campaign.teams.agreements import must_accept_agreement
from campaign.topics.access import get_translation_tracks, require_translation_language
from campaign.topics.status import get_translation_status
from campaign.topics.translations import (
    TRANSLATION_STATES,
    build_translation_download,
    confirm_translations,
    diff_original,
    get_stale_original_versions,
    get_topics_to_translate,
    import_translations,
    list_translation_progress,
)
from campaign.views.agreement_redirect import redirect_to_agreement
from campaign.views.base import (
    AuthenticatedHttpRequest,
    paginate_rows,
    render_page,
    require_form_methods,
)
from campaign.views.forms import build_form, handle_form
from campaign.views.topic_changes import ChangeSetImportForm, report_topic_import
from campaign.views.uploads import build_encoding_field
from cranfield.languages import get_language_name

# A topic's primary key, and the version of its original that the page showed.
SELECTION_PATTERN = re.compile(r"\b([0-9]{1,18}):([0-9]{1,9})\b")


class TranslationUploadForm(ChangeSetImportForm):
    file = forms.FileField(
        label=_("File"),
        help_text=_(
            "A spreadsheet with the columns id and title, or any format of topics. If it has a "
            "column language, put this language there."
        ),
    )
    encoding = build_encoding_field()


def _get_track_and_language(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str, language: str
) -> tuple[Track, str]:
    tracks = get_translation_tracks(request.user).filter_by_slugs(campaign_slug, track_slug)
    track = get_object_or_404(tracks)
    return track, require_translation_language(request.user, track, language)


def build_translations_url(track: Track, language: str) -> str:
    return reverse("track-translations", args=[*track.url_args, language])


@require_safe
def show_translation_progress(
    request: AuthenticatedHttpRequest, campaign_slug: str
) -> HttpResponse:
    campaign = get_object_or_404(Campaign.objects.translated_by(request.user), slug=campaign_slug)
    entries = list_translation_progress(campaign, request.user)
    return render_page(request, "campaign/translations/overview.html", campaign, entries=entries)


@require_safe
def list_translations(request: AuthenticatedHttpRequest, **kwargs: Any) -> HttpResponse:
    track, language = _get_track_and_language(request, **kwargs)
    state = request.GET.get("state", "")
    state = state if state in TRANSLATION_STATES else ""
    page = paginate_rows(request, get_topics_to_translate(track, language, state))
    stale_versions = get_stale_original_versions(track, language)
    topics_url = reverse("topics", args=track.url_args)
    return render_page(
        request,
        "campaign/translations/list.html",
        track,
        language=language,
        state=state,
        states=TRANSLATION_STATES,
        paged=page,
        rows=[
            {
                "topic": topic,
                "url": f"{topics_url}{topic.pk}/text/?language={language}&back=translations",
                "original": topic.original,
                "text": topic.get_text(language),
                "status": get_translation_status(topic, language),
                "original_diff": diff_original(topic, language).values(),
            }
            for topic in page
        ],
        stale_versions=stale_versions,
    )


@require_POST
def confirm_stale_translations(request: AuthenticatedHttpRequest, **kwargs: Any) -> HttpResponse:
    track, language = _get_track_and_language(request, **kwargs)
    selection = request.POST.get("all") or " ".join(request.POST.getlist("selected"))
    versions = {int(pk): int(version) for pk, version in SELECTION_PATTERN.findall(selection)}
    try:
        if not versions:
            raise ValidationError(_("Select the translations that still match their originals."))
        topic_ids = confirm_translations(track, language, versions, actor=request.user)
    except ValidationError as error:
        messages.error(request, " ".join(error.messages))
    else:
        messages.success(request, _("Stale translations confirmed: %d.") % len(topic_ids))
    return redirect(build_translations_url(track, language))


@require_form_methods
def upload_translations(request: AuthenticatedHttpRequest, **kwargs: Any) -> HttpResponse:
    track, language = _get_track_and_language(request, **kwargs)

    def save(form: TranslationUploadForm) -> HttpResponse | str:
        form.cleaned_data["language"] = language
        report = form.run_import(import_translations, track, actor=request.user)
        return report_topic_import(request, track, report, build_translations_url(track, language))

    return handle_form(
        request,
        build_form(request, TranslationUploadForm),
        save,
        track,
        template="campaign/translations/upload.html",
        title=_("Upload translations into %s") % get_language_name(language),
        submit=_("Upload"),
    )


@require_safe
def download_translations(request: AuthenticatedHttpRequest, **kwargs: Any) -> HttpResponse:
    track, language = _get_track_and_language(request, **kwargs)
    if must_accept_agreement(request.user, track.campaign):
        return redirect_to_agreement(track.campaign, build_translations_url(track, language))
    try:
        download = build_translation_download(
            track,
            language,
            originals=request.GET.get("originals") == "true",
            format=request.GET.get("format", "tsv"),
        )
    except ValidationError as error:
        messages.error(request, " ".join(error.messages))
        return redirect(build_translations_url(track, language))
    return build_download_response(*download)
