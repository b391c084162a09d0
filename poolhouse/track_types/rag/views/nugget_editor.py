"""The pages on which assessors and overseers write a topic's nuggets beside its documents."""

from typing import Any
from urllib.parse import urlsplit

import polars as pl
from django import forms
from django.core.exceptions import ValidationError
from django.http import Http404, HttpResponse, HttpResponseBadRequest, JsonResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from assessments.models import PoolItem
from assessments.rendering.documents import DocumentDisplay, build_displays, render_displays
from campaign.documents.ids import locate_track_documents
from campaign.models import Role, Topic, Track
from campaign.models.topics import TopicQuerySet
from campaign.teams.agreements import must_accept_agreement, require_accepted_agreement
from campaign.views.agreement_redirect import redirect_to_agreement
from campaign.views.base import (
    AuthenticatedHttpRequest,
    paginate_rows,
    render_page,
    require_form_methods,
)
from cranfield.rag.nuggets import MAX_NUGGET_CHARACTERS
from poolhouse.track_types.rag import KIND, judging_text
from poolhouse.track_types.rag.models import StoredNugget
from poolhouse.track_types.rag.nugget_briefs import get_editable_topics, list_source_documents
from poolhouse.track_types.rag.nugget_edits import (
    JudgmentLossError,
    accept_drafts,
    add_nugget,
    delete_nugget,
    edit_nugget,
)
from poolhouse.track_types.rag.nugget_overview import annotate_nugget_counts

DOCUMENTS_PER_PAGE = 10
MAX_ID = 2**63 - 1


class NuggetActionForm(forms.Form):
    """The fields of all of the editor's forms. The rules validate `text` and `importance`."""

    action = forms.ChoiceField(
        choices=[(name, name) for name in ("add", "edit", "keep", "delete", "accept")]
    )
    nugget = forms.IntegerField(required=False, min_value=0, max_value=MAX_ID)
    # The wording on screen, so that a concurrent edit is not overwritten.
    old_text = forms.CharField(required=False, strip=False)
    text = forms.CharField(required=False)
    importance = forms.CharField(required=False)
    confirm = forms.IntegerField(required=False)


def get_track_topics_or_404(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> tuple[Track, TopicQuerySet]:
    """Return the track and the topics whose nuggets the user may edit."""
    tracks = Track.objects.visible_to(request.user).filter(kind=KIND)
    track = get_object_or_404(tracks.filter_by_slugs(campaign_slug, track_slug))
    topics = get_editable_topics(request.user, track)
    if not (track.is_overseen_by(request.user) or topics.exists()):
        raise Http404
    return track, topics


@require_safe
def list_my_topics(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> HttpResponse:
    track, topics = get_track_topics_or_404(request, campaign_slug, track_slug)
    rows = annotate_nugget_counts(topics.accepted()).prefetch_related("texts")
    return render_page(
        request,
        "track_types/rag/judging_nugget_topics.html",
        track.campaign,
        nugget_track=track,
        paged=paginate_rows(request, rows, 50),
    )


def _apply_action(request: AuthenticatedHttpRequest, topic: Topic, data: dict[str, Any]) -> None:
    action, actor = data["action"], request.user
    if action == "add":
        add_nugget(topic, text=data["text"], importance=data["importance"], actor=actor)
        return
    if action == "accept":
        ids = [int(pk) for pk in request.POST.getlist("draft") if pk.isdecimal() and len(pk) < 19]
        accept_drafts(topic, ids, actor=actor)
        return
    nugget = StoredNugget(pk=data["nugget"], topic=topic, text=data["old_text"])
    if action == "delete":
        delete_nugget(nugget, confirm=data["confirm"], actor=actor)
    else:
        edit_nugget(
            nugget,
            text=data["text"] if "text" in request.POST else None,
            importance=data["importance"],
            keep_judgments=action == "keep",
            confirm=data["confirm"],
            actor=actor,
        )


def _build_source_displays(topic: Topic, ids: list[str], start: int = 0) -> list[DocumentDisplay]:
    locations = locate_track_documents(topic.track, pl.Series(ids, dtype=pl.String))
    languages = dict(locations.select("document", "language").iter_rows())
    items = [
        PoolItem(document=document, language=languages[document] or topic.original_language)
        for document in ids
    ]
    displays = build_displays(topic, items, start=start)
    chunk_path = reverse("topic-nuggets-document", args=topic.url_args)
    for display in displays:
        # The shared URLs serve pooled documents only.
        display.media = {}
        display.more = display.more and f"{chunk_path}?{urlsplit(display.more).query}"
    return displays


@never_cache
@require_form_methods
def edit_topic_nuggets(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str, pk: int
) -> HttpResponse:
    track, topics = get_track_topics_or_404(request, campaign_slug, track_slug)
    topic = get_object_or_404(topics.prefetch_related("texts"), pk=pk)
    if must_accept_agreement(request.user, track.campaign):
        return redirect_to_agreement(track.campaign, request.get_full_path())
    context: dict[str, Any] = {}
    if request.method == "POST":
        form = NuggetActionForm(request.POST)
        try:
            if not form.is_valid():
                raise ValidationError(list(next(iter(form.errors.values()))))
            _apply_action(request, topic, form.cleaned_data)
        except ValidationError as error:
            context = {"error": " ".join(error.messages), "posted": form.cleaned_data}
            if isinstance(error, JudgmentLossError):
                context["loss"] = error
        else:
            return redirect(request.get_full_path())
    sources = list_source_documents(topic)
    page = paginate_rows(request, sources.ids, DOCUMENTS_PER_PAGE)
    nuggets = list(StoredNugget.objects.filter(topic=topic))
    is_overseer = track.is_overseen_by(request.user)
    role = Role.objects.held_by(request.user, Role.Kind.ASSESSOR).filter(campaign=track.campaign)
    languages = role.values_list("languages", flat=True).first() or []
    texts = [
        text
        for text in topic.texts.all()
        if text.language == topic.original_language
        or (text.language in languages and text.state == text.State.FINAL)
    ]
    return render_page(
        request,
        "track_types/rag/judging_nugget_editor.html",
        track,
        topic=topic,
        texts=texts,
        nuggets=nuggets,
        drafts=[nugget for nugget in nuggets if nugget.is_draft],
        importances=list(judging_text.IMPORTANCE_LABELS.items()),
        max_length=MAX_NUGGET_CHARACTERS,
        paged=page,
        are_relevant=sources.are_relevant,
        displays=_build_source_displays(topic, list(page)),
        list_url=reverse("nuggets" if is_overseer else "my-nuggets", args=track.url_args),
        next_topic=topics.accepted().filter(split=topic.split, pk__gt=topic.pk).first(),
        **context,
    )


@never_cache
@require_safe
def serve_document_chunk(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str, pk: int
) -> HttpResponse:
    """Serve the text of one of the topic's source documents from offset `start`."""
    track, topics = get_track_topics_or_404(request, campaign_slug, track_slug)
    topic = get_object_or_404(topics, pk=pk)
    require_accepted_agreement(request.user, track.campaign)
    document, start = request.GET.get("document", ""), request.GET.get("start", "0")
    if not (document and start.isdecimal() and len(start) < 10):
        return HttpResponseBadRequest("document must be an id, and start an offset in its text.")
    if document not in list_source_documents(topic).ids:
        raise Http404
    displays = _build_source_displays(topic, [document], int(start))
    return JsonResponse(render_displays(displays), safe=False)
