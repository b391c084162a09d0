"""Nuggets, their writers and source documents, and a model's drafts."""

from typing import Any

from django.db.models import QuerySet
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from django_filters import rest_framework as filters
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from assessments.api.base import SPLIT_PARAMETER_SCHEMA, TrackSplitView
from assessments.api.labelling import NewLabelling
from assessments.api.pooled_documents import PooledDocumentSerializer
from campaign.api.base import BaseAPIView
from campaign.api.jobs import JobSerializer
from campaign.documents.reader import fetch_documents
from campaign.http.responses import build_download_response
from campaign.models import Topic, Track, User
from campaign.teams.agreements import require_accepted_agreement
from cranfield.formats.files import Upload
from cranfield.labelling.settings import MAX_MODEL_CHARACTERS
from poolhouse.track_types.rag import KIND, nugget_briefs, nugget_edits
from poolhouse.track_types.rag.drafting import request_drafts
from poolhouse.track_types.rag.models import StoredNugget
from poolhouse.track_types.rag.nugget_overview import annotate_nugget_counts, attach_briefs
from poolhouse.track_types.rag.nugget_store import (
    UnconfirmedChangesError,
    export_nuggets,
    import_nuggets,
)


class NuggetSerializer(serializers.ModelSerializer):
    topic = serializers.CharField(source="topic.identifier", trim_whitespace=False)

    class Meta:
        model = StoredNugget
        fields = ["id", "topic", "key", "text", "importance", "is_draft", "drafted_by"]
        read_only_fields = ["key", "is_draft", "drafted_by"]


class NuggetConfirmationSerializer(serializers.Serializer):
    confirm = serializers.IntegerField(
        required=False, help_text="The number of judgments to discard, as a refusal states it."
    )


class NuggetEditSerializer(NuggetConfirmationSerializer):
    text = serializers.CharField(required=False)
    importance = serializers.CharField(required=False, help_text="vital or okay.")
    keep_judgments = serializers.BooleanField(
        default=False, help_text="The new text means the same, so its judgments stay."
    )


class NuggetFileSerializer(serializers.Serializer):
    file = serializers.FileField()
    drafted_by = serializers.CharField(
        default="",
        allow_blank=True,
        max_length=MAX_MODEL_CHARACTERS,
        help_text="The model that wrote them. They are then only added, as drafts.",
    )
    confirm = serializers.CharField(default="", help_text="The `token` of a 409 response.")


class NuggetTextSerializer(serializers.Serializer):
    text = serializers.CharField()
    importance = serializers.CharField()


class NuggetChangeSerializer(serializers.Serializer):
    topic = serializers.CharField()
    old = NuggetTextSerializer()
    new = NuggetTextSerializer(allow_null=True, help_text="Null if the nugget is deleted.")


class NuggetChangeSetSerializer(serializers.Serializer):
    added_count = serializers.IntegerField()
    changes = NuggetChangeSerializer(many=True)
    discarded_judgments = serializers.IntegerField()
    token = serializers.CharField()
    warnings = serializers.ListField(child=serializers.CharField(), required=False)


class NuggetTopicSerializer(serializers.ModelSerializer):
    vital_count = serializers.IntegerField()
    okay_count = serializers.IntegerField()
    draft_count = serializers.IntegerField()
    relevant_count = serializers.IntegerField()
    writer = serializers.IntegerField(source="writer.pk", allow_null=True)

    class Meta:
        model = Topic
        fields = ["id", "identifier", "split", "writer", "relevant_count"]
        fields += ["vital_count", "okay_count", "draft_count"]


class NuggetWritersSerializer(serializers.Serializer):
    writers = serializers.ListField(child=serializers.EmailField(), help_text="Assessors.")
    topics = serializers.ListField(
        child=serializers.CharField(), default=list, help_text="Default: those with no writer."
    )


class RelevantDocumentsSerializer(serializers.Serializer):
    file = serializers.FileField(required=False, help_text="Qrels.")
    track = serializers.SlugField(required=False, help_text="Or the track of `version`.")
    version = serializers.IntegerField(required=False, min_value=1, max_value=2**31 - 1)


class TopicCountSerializer(serializers.Serializer):
    topics = serializers.IntegerField()


class NewDrafts(NewLabelling):
    name = trial_size = None  # type: ignore[assignment]
    max_nuggets = serializers.IntegerField(required=False)


class NuggetFilter(filters.FilterSet):
    topic = filters.CharFilter("topic__identifier")
    is_draft = filters.BooleanFilter()


class NuggetEditorView(BaseAPIView):
    track: Track
    topics: QuerySet[Topic]

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        tracks = Track.objects.visible_to(self.user).filter(kind=KIND)
        self.track = self.get_url_object_or_404(tracks, "track")
        self.topics = nugget_briefs.get_editable_topics(self.user, self.track)
        if not (self.track.is_overseen_by(self.user) or self.topics.exists()):
            raise Http404
        require_accepted_agreement(self.user, self.track.campaign)


class NuggetViewSet(NuggetEditorView, viewsets.ReadOnlyModelViewSet):
    """The nuggets that the caller may edit. A draft is a model's, and does not count yet."""

    queryset = StoredNugget.objects.none()
    serializer_class = NuggetSerializer
    filterset_class = NuggetFilter

    def get_queryset(self) -> QuerySet[StoredNugget]:
        return StoredNugget.objects.filter(topic__in=self.topics).select_related("topic")

    def create(self, request: Request, **kwargs: Any) -> Response:
        """Add a nugget. Each pooled answer to its topic gains one item to judge."""
        data = self.get_validated_data(NuggetSerializer)
        topic = get_object_or_404(self.topics, identifier=data.pop("topic")["identifier"])
        nugget = nugget_edits.add_nugget(topic, **data, actor=self.user)
        return Response(NuggetSerializer(nugget).data, status.HTTP_201_CREATED)

    @extend_schema(request=NuggetEditSerializer)
    def partial_update(self, request: Request, **kwargs: Any) -> Response:
        """Reword or reweigh a nugget. Any request accepts a draft, even one with no fields."""
        nugget, data = self.get_object(), self.get_validated_data(NuggetEditSerializer)
        nugget = nugget_edits.edit_nugget(nugget, **data, actor=self.user)
        return Response(NuggetSerializer(nugget).data)

    @extend_schema(parameters=[NuggetConfirmationSerializer])
    def destroy(self, request: Request, **kwargs: Any) -> Response:
        """Delete a nugget and its judgments. Frozen versions keep them."""
        nugget, query = self.get_object(), NuggetConfirmationSerializer(data=request.query_params)
        query.is_valid(raise_exception=True)
        nugget_edits.delete_nugget(nugget, **query.validated_data, actor=self.user)
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(
        request=NuggetFileSerializer,
        responses=dict.fromkeys([200, 409], NuggetChangeSetSerializer),
    )
    @action(["post"], detail=False, url_path="import", url_name="import")
    def import_file(self, request: Request, **kwargs: Any) -> Response:
        """Replace the nuggets of the file's topics. 409 lists the changes that need `confirm`."""
        data = self.get_validated_data(NuggetFileSerializer)
        file = data.pop("file")
        try:
            change_set, report = import_nuggets(
                self.track, Upload(file.name, file), topics=self.topics, **data, actor=self.user
            )
        except UnconfirmedChangesError as error:
            body = NuggetChangeSetSerializer(error.change_set).data | {"detail": error.message}
            return Response(body, status.HTTP_409_CONFLICT)
        return Response(NuggetChangeSetSerializer(change_set).data | {"warnings": report.lines()})


class NuggetTopicViewSet(NuggetEditorView, viewsets.GenericViewSet):
    queryset = Topic.objects.none()
    serializer_class = NuggetTopicSerializer
    filterset_fields = ["identifier", "split"]

    def get_queryset(self) -> QuerySet[Topic]:
        return self.topics

    def list(self, request: Request, **kwargs: Any) -> Response:
        """The topics whose nuggets the caller may edit, with their counts."""
        page = self.paginate_queryset(annotate_nugget_counts(self.filter_queryset(self.topics)))
        topics = attach_briefs([*(page or [])])
        return self.get_paginated_response(NuggetTopicSerializer(topics, many=True).data)

    @extend_schema(responses=PooledDocumentSerializer(many=True), filters=False)
    @action(["get"], detail=True)
    def documents(self, request: Request, **kwargs: Any) -> Response:
        """The topic's relevant documents, or if it has none, those that pooled answers cite."""
        ids = self.paginate_queryset(nugget_briefs.list_source_documents(self.get_object()).ids)
        documents = fetch_documents(self.track, ids or [])
        rows = [documents[document_id] for document_id in ids or [] if document_id in documents]
        return self.get_paginated_response(PooledDocumentSerializer(rows, many=True).data)


class NuggetOverseerView(TrackSplitView):
    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        if self.track.kind != KIND:
            raise Http404


class NuggetFileView(NuggetOverseerView):
    @extend_schema(responses={(200, "application/jsonl"): OpenApiTypes.BINARY})
    def get(self, request: Request, **kwargs: Any) -> HttpResponse:
        """The accepted nuggets of all topics, as JSON Lines."""
        return build_download_response(*export_nuggets(self.track))


class NuggetWritersView(NuggetOverseerView):
    @SPLIT_PARAMETER_SCHEMA
    @extend_schema(request=NuggetWritersSerializer, responses=TopicCountSerializer)
    def post(self, request: Request, **kwargs: Any) -> Response:
        """Spread topics evenly over `writers`. With none, `topics` lose their writers."""
        data = self.get_validated_data(NuggetWritersSerializer)
        assessors = nugget_briefs.get_eligible_writers(self.track.campaign)
        users_by_email = {user.email.casefold(): user for user in assessors}
        # An unsaved user is refused like any other ineligible one.
        writers = [
            users_by_email.get(email.casefold()) or User(email=email) for email in data["writers"]
        ]
        count = nugget_briefs.assign_writers(
            self.track, self.split, writers, data["topics"], actor=self.user
        )
        return Response({"topics": count})


class RelevantDocumentsView(NuggetOverseerView):
    @extend_schema(request=RelevantDocumentsSerializer, responses=TopicCountSerializer)
    def post(self, request: Request, **kwargs: Any) -> Response:
        """Replace the relevant documents of the topics that a qrels file or version covers."""
        data, version = self.get_validated_data(RelevantDocumentsSerializer), None
        if "version" in data:
            versions = nugget_briefs.get_relevance_versions(self.user, self.track)
            version = get_object_or_404(
                versions, track__slug=data.get("track", ""), number=data["version"]
            )
        file = Upload(data["file"].name, data["file"]) if "file" in data else None
        count = nugget_briefs.set_relevant_documents(
            self.track, file=file, version=version, actor=self.user
        )
        return Response({"topics": count})


class NuggetDraftsView(NuggetOverseerView):
    @SPLIT_PARAMETER_SCHEMA
    @extend_schema(request=NewDrafts, responses={202: JobSerializer})
    def post(self, request: Request, **kwargs: Any) -> Response:
        """Have a model draft nuggets for the topics that have none."""
        options = self.get_validated_data(NewDrafts)
        job = request_drafts(self.track, split=self.split, actor=self.user, **options)
        body = JobSerializer(job, context=self.get_serializer_context()).data
        return Response(body, status.HTTP_202_ACCEPTED)
