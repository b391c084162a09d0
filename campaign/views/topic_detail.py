"""Views of one topic, its review, split and example images, and topic deletion."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from campaign.deletion.plans import select_topics_for_deletion
from campaign.http.media import serve_topic_image
from campaign.models import Split, Topic, TopicImage, Track
from campaign.models.topics import TopicQuerySet
from campaign.topics.access import must_accept_agreement_for_topics
from campaign.topics.images import add_images, remove_image
from campaign.topics.splits import MoveUnconfirmed
from campaign.topics.status import get_track_topic_languages, get_translation_status
from campaign.topics.turn_answers import get_visible_extra
from campaign.topics.workflow import move_topic, review_topic
from campaign.views.agreement_redirect import redirect_to_agreement
from campaign.views.base import (
    AuthenticatedHttpRequest,
    render_page,
    require_form_methods,
)
from campaign.views.deletion import handle_deletion
from campaign.views.forms import build_form, run_action_and_redirect
from campaign.views.uploads import MultipleFileField


class TopicReviewForm(forms.Form):
    comment = forms.CharField(required=False)
    decision = forms.ChoiceField(choices=Topic.State.choices, required=False)


class TopicSplitForm(forms.Form):
    split = forms.ChoiceField(choices=Split.choices)
    confirm = forms.IntegerField(required=False)


class TopicImagesForm(forms.Form):
    images = MultipleFileField()


def get_topic_or_404(
    queryset: TopicQuerySet, campaign_slug: str, track_slug: str, pk: int
) -> Topic:
    return get_object_or_404(
        queryset.filter_by_slugs(campaign_slug, track_slug).prefetch_related("texts"), pk=pk
    )


def get_topic_image_or_404(
    queryset: TopicQuerySet, campaign_slug: str, track_slug: str, pk: int
) -> TopicImage:
    images = TopicImage.objects.filter(
        topic__in=queryset.filter_by_slugs(campaign_slug, track_slug)
    )
    return get_object_or_404(images.select_related("topic__track__campaign"), pk=pk)


@require_safe
def show_topic(request: AuthenticatedHttpRequest, **kwargs: Any) -> HttpResponse:
    user = request.user
    topic = get_topic_or_404(Topic.objects.visible_to(user), **kwargs)
    track, topic_queryset = topic.track, Topic.objects.filter(pk=topic.pk)
    is_manager, can_review = track.is_managed_by(user), topic_queryset.developed_by(user).exists()
    if must_accept_agreement_for_topics(user, track):
        return redirect_to_agreement(track.campaign, request.get_full_path())
    for text in topic.texts.all():
        text.extra = get_visible_extra(text, user)
    published_languages = topic.texts.published().values_list("language", flat=True)
    languages = [
        topic.original_language,
        *(get_track_topic_languages(track) if is_manager else published_languages),
    ]
    return render_page(
        request,
        "campaign/topics/topic.html",
        track,
        topic=topic,
        versions=[
            {
                "language": code,
                "text": topic.get_text(code),
                "status": get_translation_status(topic, code),
            }
            for code in dict.fromkeys(languages)
        ],
        is_manager=is_manager,
        can_review=can_review,
        can_edit=topic_queryset.editable_by(user).exists(),
        may_delete=track.is_overseen_by(user),
        is_released=topic_queryset.released().exists(),
        comments=topic.comments.select_related("author") if can_review else (),
    )


def _handle_topic_form(
    request: AuthenticatedHttpRequest,
    topic: Topic,
    form_class: type[forms.Form],
    update_topic: Callable,
    success_message: str,
) -> HttpResponse:
    """Call `update_topic` with the cleaned data of `form_class`, and redirect to `topic`."""

    def apply_form() -> None:
        form = build_form(request, form_class)
        if not form.is_valid():
            raise ValidationError(form.errors.as_data())
        update_topic(topic, **form.cleaned_data, actor=request.user)

    return run_action_and_redirect(request, apply_form, topic, success_message)


@require_POST
def submit_topic_review(request: AuthenticatedHttpRequest, **kwargs: Any) -> HttpResponse:
    topic = get_topic_or_404(Topic.objects.developed_by(request.user), **kwargs)
    return _handle_topic_form(
        request, topic, TopicReviewForm, review_topic, _("The review is saved.")
    )


@require_POST
def change_topic_split(request: AuthenticatedHttpRequest, **kwargs: Any) -> HttpResponse:
    topic = get_topic_or_404(Topic.objects.managed_by(request.user), **kwargs)
    form = build_form(request, TopicSplitForm)
    try:
        if not form.is_valid():
            raise ValidationError(form.errors.as_data())
        split, confirm = form.cleaned_data["split"], form.cleaned_data["confirm"] or 0
        move_topic(topic, split, confirm=confirm, actor=request.user)
    except MoveUnconfirmed as error:
        context = {"topic": topic, "split": split, "effects": error.effects, "total": error.total}
        return render_page(request, "campaign/topics/topic_move.html", topic.track, **context)
    except ValidationError as error:
        messages.error(request, " ".join(error.messages))
    else:
        messages.success(request, _("The topic is moved."))
    return redirect(topic)


@require_POST
def upload_topic_images(request: AuthenticatedHttpRequest, **kwargs: Any) -> HttpResponse:
    topic = get_topic_or_404(Topic.objects.editable_by(request.user), **kwargs)
    return _handle_topic_form(
        request, topic, TopicImagesForm, add_images, _("The example images are added.")
    )


@require_form_methods
def delete_topic(request: AuthenticatedHttpRequest, **kwargs: Any) -> HttpResponse:
    overseen_topics = Topic.objects.filter(track__in=Track.objects.overseen_by(request.user))
    topic = get_topic_or_404(overseen_topics, **kwargs)
    redirect_url = reverse("topics", args=topic.track.url_args)
    return handle_deletion(request, topic, topic.track.campaign, redirect_url)


@require_form_methods
def delete_topics(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> HttpResponse:
    track = get_object_or_404(
        Track.objects.overseen_by(request.user).filter_by_slugs(campaign_slug, track_slug)
    )
    redirect_url = reverse("topics", args=track.url_args)
    try:
        topics = select_topics_for_deletion(track, request.GET)
    except ValidationError as error:
        messages.error(request, " ".join(error.messages))
        return redirect(redirect_url)
    return handle_deletion(request, topics, track.campaign, redirect_url)


@require_safe
def show_topic_image(request: AuthenticatedHttpRequest, **kwargs: Any) -> HttpResponse:
    image = get_topic_image_or_404(Topic.objects.visible_to(request.user), **kwargs)
    track = image.topic.track
    if must_accept_agreement_for_topics(request.user, track):
        return redirect_to_agreement(track.campaign, image.topic.get_absolute_url())
    return serve_topic_image(image)


@require_POST
def delete_topic_image(request: AuthenticatedHttpRequest, **kwargs: Any) -> HttpResponse:
    image = get_topic_image_or_404(Topic.objects.editable_by(request.user), **kwargs)
    success_message = _("The example image is removed.")
    return run_action_and_redirect(
        request, lambda: remove_image(image, actor=request.user), image.topic, success_message
    )
