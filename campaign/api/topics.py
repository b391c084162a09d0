"""Topics: reading, importing, developing, releasing and downloading them."""

from typing import Any

from django.db.models import Prefetch
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from campaign.api import topic_serializers
from campaign.api.base import BaseAPIView
from campaign.api.deletion import Confirmation, ConfirmedDestroyView
from campaign.api.files import FileResponseView
from campaign.common.validators import parse_language_code
from campaign.deletion.plans import delete_object, select_topics_for_deletion
from campaign.http.media import serve_topic_image
from campaign.http.responses import build_download_response
from campaign.models import Campaign, Topic, TopicComment, TopicImage, TopicText, Track
from campaign.models.topics import TopicQuerySet
from campaign.teams.agreements import require_accepted_agreement
from campaign.topics.access import (
    get_joined_tracks,
    get_tracks_open_to_proposals,
    get_writable_topics,
    may_write_text,
    must_accept_agreement_for_topics,
)
from campaign.topics.downloads import build_topic_download
from campaign.topics.filters import TopicFilter, filter_topics
from campaign.topics.images import add_images, remove_image
from campaign.topics.imports import import_topics
from campaign.topics.revisions import TEXT_CONTENT_FIELDS
from campaign.topics.text_deletion import DeletionUnconfirmed, delete_texts
from campaign.topics.workflow import move_topic, propose_topic, review_topic, save_topic_text
from campaign.tracks.updates import release_topics


def pop_text_fields(data: dict[str, Any]) -> dict[str, Any]:
    return {name: data.pop(name) for name in TEXT_CONTENT_FIELDS if name in data}


class TopicScopedView(BaseAPIView):
    def get_readable_track(self) -> Track:
        track = self.get_url_object_or_404(get_joined_tracks(self.user), "track")
        if must_accept_agreement_for_topics(self.user, track):
            require_accepted_agreement(self.user, track.campaign)
        return track

    def get_topic(self, queryset: TopicQuerySet) -> Topic:
        topics = queryset.filter_by_slugs(self.kwargs["campaign"], self.kwargs["track"])
        return get_object_or_404(topics, pk=self.kwargs["topic"])


class TopicViewSet(
    TopicScopedView,
    ConfirmedDestroyView,
    mixins.ListModelMixin,
    mixins.RetrieveModelMixin,
    viewsets.GenericViewSet,
):
    """Managers see all of a track's topics; others those released, and their own proposals."""

    queryset = Topic.objects.none()
    serializer_class = topic_serializers.TopicSerializer
    filterset_class = TopicFilter
    lookup_url_kwarg = "topic"

    def get_queryset(self) -> TopicQuerySet:
        track, texts = self.get_readable_track(), TopicText.objects.all()
        texts_prefetch = Prefetch(
            "texts", texts if track.is_managed_by(self.user) else texts.published()
        )
        return track.topics.visible_to(self.user).prefetch_related(texts_prefetch, "images")

    def has_delete_permission(self, instance: Topic, campaign: Campaign) -> bool:
        return instance.track.is_overseen_by(self.user)

    @extend_schema(
        request=topic_serializers.TopicProposalSerializer,
        responses={201: topic_serializers.TopicSerializer},
    )
    def create(self, request: Request, **kwargs: Any) -> Response:
        """Propose a topic, as one of the track's managers or the campaign's assessors."""
        track = self.get_url_object_or_404(get_tracks_open_to_proposals(self.user), "track")
        data = self.get_validated_data(topic_serializers.TopicProposalSerializer)
        if data.keys() & {"identifier", "split"} and not track.is_managed_by(self.user):
            raise serializers.ValidationError(
                _("Only the track's managers can set identifier and split. Omit both.")
            )
        topic = propose_topic(track, pop_text_fields(data), **data, actor=self.user)
        return Response(self.get_serializer(topic).data, status.HTTP_201_CREATED)

    @extend_schema(request=topic_serializers.TopicMoveSerializer)
    def partial_update(self, request: Request, **kwargs: Any) -> Response:
        """Move a topic to the other split. Its id cannot change."""
        topic = self.get_topic(Topic.objects.managed_by(self.user))
        if isinstance(request.data, dict) and set(request.data) - {"split", "confirm"}:
            raise serializers.ValidationError(
                _("Only split and confirm are accepted. A topic's id cannot change.")
            )
        options = self.get_validated_data(topic_serializers.TopicMoveSerializer)
        moved_topic = move_topic(topic, **options, actor=self.user)
        return Response(self.get_serializer(moved_topic).data)

    @extend_schema(
        request=topic_serializers.TopicFileSerializer,
        responses=topic_serializers.TopicsImportedSerializer,
    )
    @action(["post"], detail=False, url_path="import", url_name="import")
    def import_file(self, request: Request, **kwargs: Any) -> Response:
        """Import a file's topics. For existing topic ids, add or update their texts.

        A file that overwrites values gets a 400 with its `change_set`, and stores nothing until
        it is sent again with that change set's `confirm`.
        """
        track = self.get_url_object_or_404(Track.objects.managed_by(self.user), "track")
        data = self.get_validated_data(topic_serializers.TopicFileSerializer)
        result = import_topics(track, data.pop("file"), **data, actor=self.user)
        return Response(topic_serializers.TopicsImportedSerializer(result).data)

    @extend_schema(request=topic_serializers.TopicSplitSerializer, responses={204: None})
    @action(["post"], detail=False)
    def release(self, request: Request, **kwargs: Any) -> Response:
        """Release a split's topics to teams now. To schedule a release, update the track."""
        track = self.get_url_object_or_404(Track.objects.managed_by(self.user), "track")
        split = self.get_validated_data(topic_serializers.TopicSplitSerializer)["split"]
        release_topics(track, split, actor=self.user)
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(request=Confirmation, responses={204: None}, filters=True)
    @action(["post"], detail=False, url_path="delete", url_name="delete")
    def delete_matching(self, request: Request, **kwargs: Any) -> Response:
        """Delete all topics that match the query's filters."""
        track = self.get_url_object_or_404(Track.objects.overseen_by(self.user), "track")
        topics = select_topics_for_deletion(track, request.query_params)
        confirmed_total = self.get_validated_data(Confirmation)["confirm"]
        delete_object(topics, track.campaign, actor=self.user, confirmed=confirmed_total)
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(
        request=topic_serializers.TopicTextsSelectionSerializer,
        responses=topic_serializers.TopicTextsDeletionSerializer,
        filters=True,
    )
    @action(["post"], detail=False, url_path="texts/delete", url_name="texts-delete")
    def delete_language(self, request: Request, **kwargs: Any) -> Response:
        """Delete one language's texts from the topics that match the query's filters.

        Without the current `confirm`, the response is a 400 that lists what would be deleted.
        """
        track = self.get_url_object_or_404(Track.objects.overseen_by(self.user), "track")
        options = self.get_validated_data(topic_serializers.TopicTextsSelectionSerializer)
        if "upload" in options:
            options["upload"] = get_object_or_404(track.topic_uploads, pk=options["upload"])
        topics = filter_topics(track, request.query_params, ignore="language")
        try:
            deletion = delete_texts(track, topics, **options, actor=self.user)
        except DeletionUnconfirmed as error:
            plan = topic_serializers.TopicTextsDeletionSerializer(error.deletion).data
            body = {"non_field_errors": error.messages, **plan}
            return Response(body, status.HTTP_400_BAD_REQUEST)
        return Response(topic_serializers.TopicTextsDeletionSerializer(deletion).data)


class TopicDownloadView(FileResponseView):
    @extend_schema(
        parameters=[topic_serializers.TopicDownloadSerializer],
        responses={(200, "*/*"): OpenApiTypes.BINARY},
    )
    def get(self, request: Request, **kwargs: Any) -> HttpResponse:
        """Download the released topics in one language, as a zip if they have example images."""
        track = self.get_url_object_or_404(get_joined_tracks(self.user), "track")
        require_accepted_agreement(self.user, track.campaign)
        serializer = topic_serializers.TopicDownloadSerializer(data=request.query_params)
        serializer.is_valid(raise_exception=True)
        options = dict(serializer.validated_data)
        if "task" in options:
            options["task"] = get_object_or_404(track.tasks, slug=options["task"])
        return build_download_response(*build_topic_download(track, self.user, **options))


class TopicTextView(TopicScopedView):
    @extend_schema(
        request=topic_serializers.TopicTextChangeSerializer,
        responses=topic_serializers.VisibleTopicTextSerializer,
    )
    def put(self, request: Request, language: str, **kwargs: Any) -> Response:
        """Create or update the topic's text in `language`. Omitted fields are unchanged."""
        topic = self.get_topic(get_writable_topics(self.user))
        if not may_write_text(self.user, topic, parse_language_code(language)):
            raise Http404
        data = self.get_validated_data(topic_serializers.TopicTextChangeSerializer)
        if "extra" in data and not Topic.objects.editable_by(self.user).contains(topic):
            # It would replace the fields that a translator cannot read.
            raise serializers.ValidationError(
                {"extra": _("A translator sets further fields by importing a file. Omit extra.")}
            )
        text_fields, is_final = pop_text_fields(data), data.pop("state") == TopicText.State.FINAL
        text = save_topic_text(
            topic, language, text_fields, **data, is_final=is_final, actor=self.user
        )
        context = self.get_serializer_context()
        return Response(topic_serializers.VisibleTopicTextSerializer(text, context=context).data)


class TopicCommentViewSet(TopicScopedView, mixins.ListModelMixin, viewsets.GenericViewSet):
    """A topic's review, for the track's managers and its author. Only managers decide."""

    queryset = TopicComment.objects.none()
    serializer_class = topic_serializers.TopicCommentSerializer
    filterset_fields = ["decision"]

    def get_queryset(self) -> Any:
        return self.get_topic(Topic.objects.developed_by(self.user)).comments.select_related(
            "author"
        )

    @extend_schema(
        request=topic_serializers.TopicReviewSerializer, responses={201: serializer_class}
    )
    def create(self, request: Request, **kwargs: Any) -> Response:
        topic = self.get_topic(Topic.objects.developed_by(self.user))
        data = self.get_validated_data(topic_serializers.TopicReviewSerializer)
        comment = review_topic(topic, **data, actor=self.user)
        return Response(self.get_serializer(comment).data, status.HTTP_201_CREATED)


class TopicImageViewSet(TopicScopedView, FileResponseView, viewsets.GenericViewSet):
    """A topic's example images."""

    queryset = TopicImage.objects.none()
    serializer_class = topic_serializers.TopicImageSerializer
    pagination_class = None

    def get_queryset(self) -> Any:
        topics = self.get_readable_track().topics
        queryset = (
            topics.visible_to(self.user) if self.is_safe_method else topics.editable_by(self.user)
        )
        return self.get_topic(queryset).images.all()

    @extend_schema(
        request=topic_serializers.TopicImagesSerializer,
        responses={201: serializer_class(many=True)},
    )
    def create(self, request: Request, **kwargs: Any) -> Response:
        topic = self.get_topic(Topic.objects.editable_by(self.user))
        images = add_images(
            topic,
            **self.get_validated_data(topic_serializers.TopicImagesSerializer),
            actor=self.user,
        )
        return Response(self.get_serializer(images, many=True).data, status.HTTP_201_CREATED)

    @extend_schema(responses={(200, "image/*"): OpenApiTypes.BINARY})
    def retrieve(self, request: Request, **kwargs: Any) -> HttpResponse:
        return serve_topic_image(self.get_object())

    def destroy(self, request: Request, **kwargs: Any) -> Response:
        remove_image(self.get_object(), actor=self.user)
        return Response(status=status.HTTP_204_NO_CONTENT)
