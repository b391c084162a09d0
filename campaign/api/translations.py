"""Translations: their progress, one language's topics, uploads and confirmations."""

from typing import Any

from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import generics, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from campaign.api.base import BaseAPIView
from campaign.api.files import FileResponseView
from campaign.api.topic_changes import ImportOptionsSerializer
from campaign.api.topic_serializers import TopicsImportedSerializer, VisibleTopicTextSerializer
from campaign.http.responses import build_download_response
from campaign.models import Campaign, Topic, TopicText, Track
from campaign.models.topics import TopicQuerySet
from campaign.teams.agreements import require_accepted_agreement
from campaign.topics.access import get_translation_tracks, require_translation_language
from campaign.topics.translations import (
    TRANSLATION_FORMATS,
    TRANSLATION_STATES,
    build_translation_download,
    confirm_translations,
    get_topics_to_translate,
    import_translations,
    list_translation_progress,
)


class TranslationProgressSerializer(serializers.Serializer):
    track = serializers.CharField(source="track.slug")
    language = serializers.CharField()
    missing = serializers.IntegerField()
    draft = serializers.IntegerField()
    stale = serializers.IntegerField()
    final = serializers.IntegerField()


class TranslationSerializer(serializers.ModelSerializer):
    original = VisibleTopicTextSerializer()
    translation = serializers.SerializerMethodField()

    class Meta:
        model = Topic
        fields = ["id", "identifier", "original", "translation"]

    @extend_schema_field(VisibleTopicTextSerializer(allow_null=True))
    def get_translation(self, topic: Topic) -> dict[str, Any] | None:
        text: TopicText | None = next(
            (text for text in topic.texts.all() if text.language != topic.original_language), None
        )
        return VisibleTopicTextSerializer(text, context=self.context).data if text else None


class TranslationQuery(serializers.Serializer):
    state = serializers.ChoiceField(list(TRANSLATION_STATES), required=False)


class TranslationDownloadQuery(serializers.Serializer):
    originals = serializers.BooleanField(
        default=False, help_text="Return the texts to translate, and not their translations."
    )
    format = serializers.ChoiceField(TRANSLATION_FORMATS, default="tsv")


class TranslationFileSerializer(ImportOptionsSerializer):
    file = serializers.FileField()
    encoding = serializers.CharField(required=False, max_length=40)


class ConfirmedTopicSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    original_version = serializers.IntegerField(help_text="The version that you read.")


class TranslationConfirmationSerializer(serializers.Serializer):
    topics = ConfirmedTopicSerializer(
        many=True, required=False, help_text="If absent, every stale translation."
    )


class ConfirmedTranslationsSerializer(serializers.Serializer):
    confirmed = serializers.ListField(child=serializers.CharField(), help_text="Topic identifiers.")


class TranslationProgressView(BaseAPIView):
    pagination_class = None
    filter_backends = ()

    @extend_schema(
        operation_id="translation_progress", responses=TranslationProgressSerializer(many=True)
    )
    def get(self, request: Request, **kwargs: Any) -> Response:
        """Count the topics in each state, for each track and language that you may translate."""
        campaign = self.get_url_object_or_404(Campaign.objects.translated_by(self.user), "campaign")
        entries = list_translation_progress(campaign, self.user)
        return Response(TranslationProgressSerializer(entries, many=True).data)


class LanguageScopedView(BaseAPIView):
    def get_track_and_language(self) -> tuple[Track, str]:
        track = self.get_url_object_or_404(get_translation_tracks(self.user), "track")
        return track, require_translation_language(self.user, track, self.kwargs["language"])

    def get_query(self, serializer_class: type[serializers.Serializer]) -> dict[str, Any]:
        serializer = serializer_class(data=self.request.query_params)
        serializer.is_valid(raise_exception=True)
        return serializer.validated_data


@extend_schema(parameters=[TranslationQuery])
class TranslationListView(LanguageScopedView, generics.ListAPIView):
    """The accepted topics to translate. Write one with PUT on its `texts/LANGUAGE/`."""

    queryset = Topic.objects.none()
    serializer_class = TranslationSerializer

    def get_queryset(self) -> TopicQuerySet:
        return get_topics_to_translate(
            *self.get_track_and_language(), **self.get_query(TranslationQuery)
        )


class TranslationConfirmationView(LanguageScopedView):
    @extend_schema(
        request=TranslationConfirmationSerializer, responses=ConfirmedTranslationsSerializer
    )
    def post(self, request: Request, **kwargs: Any) -> Response:
        """Make stale translations final without changing them."""
        track, language = self.get_track_and_language()
        topics = self.get_validated_data(TranslationConfirmationSerializer).get("topics")
        versions = (
            None if topics is None else {topic["id"]: topic["original_version"] for topic in topics}
        )
        topic_ids = confirm_translations(track, language, versions, actor=self.user)
        return Response({"confirmed": topic_ids})


class TranslationImportView(LanguageScopedView):
    @extend_schema(request=TranslationFileSerializer, responses=TopicsImportedSerializer)
    def post(self, request: Request, **kwargs: Any) -> Response:
        """Import a file's translations. An unchanged stale one becomes final.

        A file that overwrites texts needs `confirm`, as an import of topics does.
        """
        track, language = self.get_track_and_language()
        data = self.get_validated_data(TranslationFileSerializer)
        report = import_translations(
            track, data.pop("file"), language=language, **data, actor=self.user
        )
        return Response(TopicsImportedSerializer(report).data)


class TranslationDownloadView(LanguageScopedView, FileResponseView):
    @extend_schema(
        parameters=[TranslationDownloadQuery], responses={(200, "*/*"): OpenApiTypes.BINARY}
    )
    def get(self, request: Request, **kwargs: Any) -> HttpResponse:
        """Download the translations, drafts included, or their originals."""
        track, language = self.get_track_and_language()
        require_accepted_agreement(self.user, track.campaign)
        options = self.get_query(TranslationDownloadQuery)
        return build_download_response(*build_translation_download(track, language, **options))
