"""A track's topics: the list, uploading, releasing and downloading them."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST, require_safe

from campaign.http.responses import build_download_response
from campaign.models import Split, Topic, Track
from campaign.teams.agreements import must_accept_agreement
from campaign.topics.access import (
    get_joined_tracks,
    get_tracks_open_to_proposals,
    must_accept_agreement_for_topics,
)
from campaign.topics.downloads import (
    FORMAT_CHOICES,
    build_topic_download,
    get_downloadable_topics,
    get_topic_format_choices,
)
from campaign.topics.filters import TopicFilter
from campaign.topics.imports import import_topics
from campaign.topics.status import (
    get_split_statuses,
    get_task_topic_languages,
    get_track_topic_languages,
    get_translation_status,
)
from campaign.tracks.updates import release_topics
from campaign.views.agreement_redirect import redirect_to_agreement
from campaign.views.base import (
    AuthenticatedHttpRequest,
    paginate_rows,
    render_page,
    require_form_methods,
)
from campaign.views.forms import build_form, handle_form, run_action_and_redirect
from campaign.views.topic_changes import ChangeSetImportForm, report_topic_import
from campaign.views.uploads import build_encoding_field


class TopicUploadForm(ChangeSetImportForm):
    file = forms.FileField(
        label=_("File"),
        help_text=_(
            "TREC, CLEF or NTCIR topics or questions, JSON Lines, TSV, CSV or a spreadsheet."
        ),
    )
    language = forms.CharField(
        label=_("Language"),
        required=False,
        max_length=60,
        help_text=_("A code or a name, such as de or German. Leave it empty if the file says it."),
    )
    split = forms.ChoiceField(label=_("Split"), choices=Split.choices)
    strip_zeros = forms.NullBooleanField(
        label=_("Leading zeros in ids"),
        required=False,
        widget=forms.Select(
            choices=[
                ("", _("Ask me if there are any")),
                ("true", _("Strip them: 051 becomes 51")),
                ("false", _("Keep them")),
            ]
        ),
    )
    encoding = build_encoding_field()
    remove_missing_fields = forms.BooleanField(
        label=_("Remove the fields that the file lacks"),
        required=False,
        help_text=_("Otherwise a stored description, narrative or other field is kept."),
    )


class TopicDownloadForm(forms.Form):
    language = forms.CharField()
    split = forms.ChoiceField(choices=Split.choices)
    format = forms.ChoiceField(choices=FORMAT_CHOICES)
    task: forms.ModelChoiceField = forms.ModelChoiceField(
        None, required=False, to_field_name="slug"
    )


def get_managed_track_or_404(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> Track:
    return get_object_or_404(
        Track.objects.managed_by(request.user).filter_by_slugs(campaign_slug, track_slug)
    )


@require_safe
def list_topics(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> HttpResponse:
    user = request.user
    track = get_object_or_404(get_joined_tracks(user).filter_by_slugs(campaign_slug, track_slug))
    is_manager, splits = (
        track.is_managed_by(user),
        get_split_statuses(track, get_downloadable_topics(track, user)),
    )
    if splits and must_accept_agreement_for_topics(user, track):
        return redirect_to_agreement(track.campaign, request.get_full_path())
    filterset = TopicFilter(request.GET, track.topics.visible_to(user))
    topics = filterset.qs.prefetch_related("texts")
    page = paginate_rows(request, topics)
    published_languages = sorted({code for split in splits for code in split.texts})
    languages = get_track_topic_languages(track) if is_manager else published_languages
    task_languages, filters = get_task_topic_languages(track), filterset.form.cleaned_data
    tasks = track.tasks.all()
    preferred_languages = [
        filters.get("language"),
        *(
            code
            for task in tasks
            if task.slug == request.GET.get("task")
            for code in task.topic_languages
        ),
        *(topic.original_language for topic in page),
    ]
    return render_page(
        request,
        "campaign/topics/topics.html",
        track,
        is_manager=is_manager,
        is_overseer=is_manager and track.is_overseen_by(user),
        can_propose=get_tracks_open_to_proposals(user).contains(track),
        split_statuses=splits,
        missing_text_counts=[
            (split, code, split.topics - split.texts[code])
            for split in splits
            for code in task_languages
            if split.texts[code] < split.topics
        ],
        is_filtered=filterset.form.has_changed(),
        paged=page,
        rows=[
            _build_topic_row(topic, languages, is_manager, filters.get("language"))
            for topic in page
        ],
        languages=languages,
        published_languages=published_languages,
        default_language=next(
            (code for code in preferred_languages if code in published_languages), ""
        ),
        formats=get_topic_format_choices(track),
        tasks=tasks,
        states=Topic.State.choices,
        all_splits=Split.choices,
    )


def _build_topic_row(
    topic: Topic, languages: list[str], is_manager: bool, display_language: str | None
) -> dict[str, Any]:
    url, statuses = topic.get_absolute_url(), []
    for code in languages if is_manager else ():
        status = get_translation_status(topic, code)
        statuses.append((f"{url}text/?language={code}", status.tone, status.label))
    text = topic.get_text(display_language or topic.original_language)
    split = Split(topic.split).label
    return {"topic": topic, "url": url, "text": text, "split": split, "statuses": statuses}


@require_form_methods
def upload_topics(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> HttpResponse:
    track = get_managed_track_or_404(request, campaign_slug, track_slug)

    def save(form: TopicUploadForm) -> Any:
        result = form.run_import(import_topics, track, actor=request.user)
        return report_topic_import(request, track, result, reverse("topics", args=track.url_args))

    return handle_form(
        request,
        build_form(request, TopicUploadForm),
        save,
        track,
        template="campaign/topics/upload_topics.html",
        title=_("Upload topics"),
        submit=_("Upload"),
    )


@require_POST
def release_split_topics(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> HttpResponse:
    track = get_managed_track_or_404(request, campaign_slug, track_slug)
    return run_action_and_redirect(
        request,
        lambda: release_topics(track, request.POST.get("split", ""), actor=request.user),
        reverse("topics", args=track.url_args),
        gettext("The topics are released."),
    )


@require_safe
def download_topics(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> HttpResponse:
    track = get_object_or_404(
        get_joined_tracks(request.user).filter_by_slugs(campaign_slug, track_slug)
    )
    redirect_url = reverse("topics", args=track.url_args)
    if must_accept_agreement(request.user, track.campaign):
        return redirect_to_agreement(track.campaign, redirect_url)
    form = TopicDownloadForm({"split": Split.TEST, "format": "trec", **request.GET.dict()})
    form.fields["task"].queryset = track.tasks.all()  # type: ignore[attr-defined]
    try:
        if not form.is_valid():
            raise ValidationError(_("Choose a language, a split and a format to download."))
        return build_download_response(
            *build_topic_download(track, request.user, **form.cleaned_data)
        )
    except ValidationError as error:
        messages.error(request, " ".join(error.messages))
        return redirect(redirect_url)
