"""API endpoints for a classification track's labels and items."""

from typing import Any

from django.http import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from assessments.api.base import PoolSplit
from assessments.models import Judgment
from campaign.api.base import BaseAPIView
from campaign.api.files import FileResponseView
from campaign.api.jobs import JobSerializer, build_job_accepted_response
from campaign.http.responses import stream_zip
from campaign.models import Campaign, Split, Task, Track
from campaign.teams.agreements import require_accepted_agreement
from campaign.topics.access import get_joined_tracks
from poolhouse.track_types.classification import KIND
from poolhouse.track_types.classification.downloads import ItemDownload
from poolhouse.track_types.classification.item_import import (
    DEFAULT_BATCH_SIZE,
    import_uploaded_items,
)
from poolhouse.track_types.classification.label_codes import LabelCodec
from poolhouse.track_types.classification.label_settings import save_labels

MAX_DECODED_GRADES = 500


class TrackLabelsSerializer(serializers.Serializer):
    labels = serializers.ListField(child=serializers.CharField())
    multi_label = serializers.BooleanField(help_text="Whether an item has any number of labels.")


class LabelSetQuery(serializers.Serializer):
    grade = serializers.ListField(
        child=serializers.IntegerField(min_value=0, max_value=2**31 - 1),
        max_length=MAX_DECODED_GRADES,
        default=list,
    )


class LabelSetSerializer(serializers.Serializer):
    grade = serializers.IntegerField()
    labels = serializers.ListField(child=serializers.CharField())


class ItemImportSerializer(serializers.Serializer):
    files = serializers.ListField(child=serializers.FileField(), allow_empty=False)
    collection = serializers.SlugField(max_length=50, help_text="Created if it is missing.")
    language = serializers.CharField(default="en", help_text="Of a new collection.")
    split = serializers.ChoiceField(Split.choices, default=Split.TEST)
    columns = serializers.ListField(
        child=serializers.CharField(),
        default=list,
        help_text="The columns that teams receive. By default: text, image and audio.",
    )
    label_column = serializers.CharField(default="", help_text="Imported as gold labels.")
    labels_by_model = serializers.BooleanField(default=False)
    replace_ids = serializers.BooleanField(default=False)
    batch_size = serializers.IntegerField(default=DEFAULT_BATCH_SIZE)
    encoding = serializers.CharField(default="", max_length=40)


def _build_labels_response(track: Track) -> Response:
    codec = LabelCodec.from_track(track)
    return Response({"labels": codec.names, "multi_label": codec.multi_label})


class LabelsView(BaseAPIView):
    serializer_class = TrackLabelsSerializer

    def get(self, request: Request, **kwargs: Any) -> Response:
        """The track's labels, for anyone who can see the track."""
        tracks = Track.objects.visible_to(self.user).filter(kind=KIND)
        return _build_labels_response(self.get_url_object_or_404(tracks, "track"))

    def put(self, request: Request, **kwargs: Any) -> Response:
        """Replace the labels. Once there are gold labels, assignments or runs, only add some."""
        tracks = Track.objects.overseen_by(self.user).filter(kind=KIND)
        track = self.get_url_object_or_404(tracks, "track")
        data = self.get_validated_data(TrackLabelsSerializer)
        save_labels(track, data["labels"], multi_label=data["multi_label"], actor=self.user)
        return _build_labels_response(track)


class LabelSetsView(BaseAPIView):
    pagination_class = None
    filter_backends = []

    @extend_schema(parameters=[LabelSetQuery], responses=LabelSetSerializer(many=True))
    def get(self, request: Request, **kwargs: Any) -> Response:
        """The labels of each `grade`. An assessor gets only those of their own grades."""
        track = self.get_url_object_or_404(get_joined_tracks(self.user).filter(kind=KIND), "track")
        query = LabelSetQuery(data=request.query_params)
        query.is_valid(raise_exception=True)
        grades = query.validated_data["grade"]
        # The combinations that exist say something about the gold labels.
        if not track.is_overseen_by(self.user):
            own_judgments = Judgment.objects.filter(assessor=self.user, item__topic__track=track)
            grades = set(own_judgments.filter(grade__in=grades).values_list("grade", flat=True))
        labels_by_grade = LabelCodec.from_track(track).decode_grades(grades)
        return Response(
            [{"grade": grade, "labels": labels} for grade, labels in labels_by_grade.items()]
        )


class ItemImportView(BaseAPIView):
    @extend_schema(request=ItemImportSerializer, responses={202: JobSerializer})
    def post(self, request: Request, **kwargs: Any) -> Response:
        """Import items, and optionally their gold labels. For organizers."""
        tracks = Track.objects.filter(
            campaign__in=Campaign.objects.organized_by(self.user), kind=KIND
        )
        track = self.get_url_object_or_404(tracks, "track")
        data = self.get_validated_data(ItemImportSerializer)
        return build_job_accepted_response(import_uploaded_items(track, **data, actor=self.user))


class ItemDownloadView(FileResponseView):
    @extend_schema(
        parameters=[PoolSplit], responses={(200, "application/zip"): OpenApiTypes.BINARY}
    )
    def get(self, request: Request, **kwargs: Any) -> HttpResponseBase:
        """A split's released items as a zip archive. Only training items have gold labels."""
        task = self.get_url_object_or_404(Task.objects.visible_to(self.user), "task")
        download = ItemDownload.authorize(
            task, request.query_params.get("split", Split.TEST), self.user
        )
        require_accepted_agreement(self.user, task.campaign)
        return stream_zip(download.start(actor=self.user), download.file_name)
