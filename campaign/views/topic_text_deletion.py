"""The view that deletes one language's texts from a track, an upload or a topic."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db.models import Count, QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.translation import gettext as _

from campaign.models import Topic, TopicText, Track
from campaign.topics.filters import filter_topics
from campaign.topics.text_deletion import (
    DeletionUnconfirmed,
    TextDeletion,
    delete_texts,
    plan_text_deletion,
    select_uploaded_texts,
)
from campaign.views.base import (
    AuthenticatedHttpRequest,
    render_page,
    require_form_methods,
)
from campaign.views.topic_changes import format_ids

MAX_LISTED_TEXTS = 100
MAX_LISTED_UPLOADS = 20


@require_form_methods
def delete_language_texts(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> HttpResponse:
    """Confirm and delete the texts that match `language`, `upload` and the topic list's filters.

    Without the `language` query parameter, list the languages and uploads to choose from.
    """
    track = get_object_or_404(
        Track.objects.overseen_by(request.user).filter_by_slugs(campaign_slug, track_slug)
    )
    topics_url = reverse("topics", args=track.url_args)
    try:
        topics = filter_topics(track, request.GET, ignore="language")
        if not (language := request.GET.get("language")):
            return _render_choices(request, track, topics)
        upload_field = forms.ModelChoiceField(track.topic_uploads.all(), required=False)
        upload = upload_field.clean(request.GET.get("upload"))
        if request.method != "POST":
            return _render_plan(request, track, plan_text_deletion(track, topics, language, upload))
        confirm = request.POST.get("confirm", "")
        deletion = delete_texts(
            track, topics, language, upload=upload, confirm=confirm, actor=request.user
        )
    except DeletionUnconfirmed as error:
        return _render_plan(request, track, error.deletion, error=str(error.message))
    except ValidationError as error:
        messages.error(request, " ".join(error.messages))
        return redirect(topics_url)
    messages.success(request, _("Deleted texts: %d.") % len(deletion.texts))
    return redirect(deletion.texts[0].topic if "identifier" in request.GET else topics_url)


def _render_choices(
    request: AuthenticatedHttpRequest, track: Track, topics: QuerySet[Topic]
) -> HttpResponse:
    def count_by_language(texts: QuerySet[TopicText]) -> list[tuple[str, int]]:
        selected_texts = texts.filter(topic__in=topics).order_by("language")
        return list(selected_texts.values_list("language").annotate(Count("pk")))

    rows: list[tuple[Any, str, int]] = [
        (None, *counts) for counts in count_by_language(TopicText.objects.all())
    ]
    for upload in track.topic_uploads.all()[:MAX_LISTED_UPLOADS]:
        rows += [(upload, *counts) for counts in count_by_language(select_uploaded_texts(upload))]
    return render_page(request, "campaign/topics/topic_texts_choose.html", track, rows=rows)


def _render_plan(
    request: AuthenticatedHttpRequest, track: Track, deletion: TextDeletion, error: str = ""
) -> HttpResponse:
    new_originals = [
        f"{identifier} ({text.language})" for identifier, text in deletion.new_originals.items()
    ]
    return render_page(
        request,
        "campaign/topics/topic_texts_delete.html",
        track,
        deletion=deletion,
        texts=deletion.texts[:MAX_LISTED_TEXTS],
        new_originals=format_ids(new_originals),
        kept_topics=format_ids(deletion.kept_topics),
        error=error,
    )
