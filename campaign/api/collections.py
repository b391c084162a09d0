"""Collections, their imports and their documents."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse, extend_schema
from rest_framework import mixins, serializers, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from campaign.api.base import BaseAPIView, set_attributes
from campaign.api.deletion import ConfirmedDestroyView
from campaign.api.files import FileResponseView
from campaign.api.jobs import JobSerializer, build_job_accepted_response
from campaign.api.tracks import SlugModelViewSet
from campaign.documents.collections import save_collection
from campaign.documents.imports import preview_documents
from campaign.documents.pending_replacements import confirm_replacement, discard_replacement
from campaign.documents.reader import DocumentSequence, find_documents, read_first_documents
from campaign.documents.sources import import_files_or_dataset
from campaign.http.media import serve_document_media
from campaign.http.responses import stream_collection_zip
from campaign.models import Campaign, Collection, DocumentBatch
from campaign.teams.agreements import require_accepted_agreement


class CollectionSerializer(serializers.ModelSerializer):
    size_by_language = serializers.DictField(child=serializers.IntegerField(), read_only=True)
    confirm_complete = serializers.BooleanField(
        write_only=True,
        required=False,
        help_text="Confirms clearing `is_partial` although runs or judgments name other ids.",
    )

    class Meta:
        model = Collection
        fields = ["slug", "title", "language", "id_prefix", "is_restricted", "is_partial"]
        fields += ["size", "size_by_language", "confirm_complete"]


class DocumentSerializer(serializers.Serializer):
    id = serializers.CharField()
    language = serializers.CharField()
    text = serializers.CharField()

    def get_fields(self) -> dict[str, Any]:
        # A class attribute named `fields` would shadow `Serializer.fields`.
        extra_fields = serializers.DictField(help_text="Such as title, url, html, image and audio.")
        return super().get_fields() | {"fields": extra_fields}


class DocumentImportSerializer(serializers.ModelSerializer):
    class Meta:
        model = DocumentBatch
        fields = ["id", "name", "sha256", "size", "size_by_language", "media_files", "created_at"]


class DocumentFilesSerializer(serializers.Serializer):
    files = serializers.ListField(child=serializers.FileField(), allow_empty=False)
    encoding = serializers.CharField(default="", allow_blank=True, max_length=40)


class DocumentSourceSerializer(DocumentFilesSerializer):
    files = serializers.ListField(child=serializers.FileField(), required=False)
    dataset = serializers.CharField(
        required=False, max_length=255, help_text="An id of ir_datasets, in place of files."
    )
    replace = serializers.BooleanField(
        default=False,
        help_text="Replace the stored documents that have the same ids. The job then only "
        "compares, and its result has `replacement`.",
    )
    remove_missing = serializers.BooleanField(
        default=False,
        help_text="As `replace`, and remove the other documents of the replaced imports.",
    )


class CollectionViewSet(SlugModelViewSet):
    """Collections. Anyone who can read the campaign can read them. Organizers change them."""

    queryset = Collection.objects.none()
    serializer_class = CollectionSerializer
    lookup_url_kwarg = "collection"
    filterset_fields = ["language", "is_restricted"]

    def get_queryset(self) -> QuerySet[Collection]:
        collections = self.get_url_object_or_404(
            Campaign.objects.visible_to(self.user), "campaign"
        ).collections
        return collections.all() if self.is_safe_method else collections.organized_by(self.user)

    def create(self, request: Request, *args: Any, **kwargs: Any) -> Any:
        self.campaign = self.get_url_object_or_404(
            Campaign.objects.organized_by(self.user), "campaign"
        )
        return super().create(request)

    def perform_create(self, serializer: serializers.BaseSerializer) -> None:
        collection = serializer.instance or Collection(campaign=self.campaign)
        is_confirmed = serializer.validated_data.pop("confirm_complete", False)
        set_attributes(collection, serializer.validated_data)
        serializer.instance = save_collection(
            collection, confirm_complete=is_confirmed, actor=self.user
        )


class CollectionDownloadView(FileResponseView):
    @extend_schema(responses={(200, "application/zip"): OpenApiTypes.BINARY})
    def get(self, request: Request, **kwargs: Any) -> HttpResponseBase:
        """Download documents.jsonl and media as a zip: organizers and, unless restricted, teams."""
        collection = self.get_url_object_or_404(
            Collection.objects.downloadable_by(self.user), "collection"
        )
        require_accepted_agreement(self.user, collection.campaign)
        return stream_collection_zip(collection, actor=self.user)


class OrganizedCollectionView(BaseAPIView):
    def get_collection(self) -> Collection:
        return self.get_url_object_or_404(Collection.objects.organized_by(self.user), "collection")


class DocumentImportViewSet(
    OrganizedCollectionView,
    ConfirmedDestroyView,
    mixins.ListModelMixin,
    mixins.RetrieveModelMixin,
    viewsets.GenericViewSet,
):
    """Document imports. Each is atomic, and can be deleted separately."""

    queryset = DocumentBatch.objects.none()
    serializer_class = DocumentImportSerializer
    filterset_fields = ["name", "sha256"]

    def get_queryset(self) -> QuerySet[DocumentBatch]:
        return self.get_collection().batches.all()

    @extend_schema(
        request=DocumentSourceSerializer,
        responses={202: JobSerializer, 204: OpenApiResponse(description="Already imported.")},
    )
    def create(self, request: Request, **kwargs: Any) -> Response:
        collection = self.get_collection()
        job = import_files_or_dataset(
            collection, **self.get_validated_data(DocumentSourceSerializer), actor=self.user
        )
        return (
            build_job_accepted_response(job) if job else Response(status=status.HTTP_204_NO_CONTENT)
        )

    @extend_schema(responses=DocumentSerializer(many=True))
    @action(["get"], detail=True, pagination_class=None, filter_backends=[])
    def preview(self, request: Request, **kwargs: Any) -> Response:
        """Return the first documents of the import, as they were parsed."""
        return Response(DocumentSerializer(read_first_documents(self.get_object()), many=True).data)


class DocumentReplacementView(OrganizedCollectionView):
    """A replacement that awaits confirmation. `pk` is the id of the job that compared it."""

    @extend_schema(request=None, responses={202: JobSerializer})
    def post(self, request: Request, pk: int, **kwargs: Any) -> Response:
        """Confirm the replacement."""
        job = confirm_replacement(self.get_collection(), pk, actor=self.user)
        return build_job_accepted_response(job)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, pk: int, **kwargs: Any) -> Response:
        """Discard the replacement and its uploaded file."""
        discard_replacement(self.get_collection(), pk)
        return Response(status=status.HTTP_204_NO_CONTENT)


class DocumentPreviewView(OrganizedCollectionView):
    pagination_class = None
    filter_backends = []

    @extend_schema(request=DocumentFilesSerializer, responses=DocumentSerializer(many=True))
    def post(self, request: Request, **kwargs: Any) -> Response:
        """Parse `files` as an import would, and return the first documents. Nothing is stored."""
        collection, data = self.get_collection(), self.get_validated_data(DocumentFilesSerializer)
        documents, _report = preview_documents(collection, data["files"], data["encoding"])
        return Response(DocumentSerializer(documents, many=True).data)


class DocumentListView(OrganizedCollectionView):
    serializer_class = DocumentSerializer
    filter_backends = []

    @extend_schema(
        parameters=[OpenApiParameter("id", many=True, description="Only those with these ids.")],
        responses=DocumentSerializer(many=True),
    )
    def get(self, request: Request, **kwargs: Any) -> Response:
        collection = self.get_collection()
        documents: Any = DocumentSequence(collection)
        if ids := request.query_params.getlist("id"):
            documents = [document for _, document in find_documents(collection.batches.all(), ids)]
        serializer = DocumentSerializer(self.paginate_queryset(documents), many=True)
        return self.get_paginated_response(serializer.data)


class CollectionMediaView(OrganizedCollectionView, FileResponseView):
    @extend_schema(
        parameters=[OpenApiParameter("id", required=True, description="The document's id.")],
        responses={(200, "*/*"): OpenApiTypes.BINARY},
    )
    def get(self, request: Request, field: str, **kwargs: Any) -> HttpResponseBase:
        """Download a document's `image` or `audio`."""
        batches = self.get_collection().batches.all()
        return serve_document_media(request, batches, request.query_params.get("id", ""), field)
