"""A track's id mapping."""

from typing import Any

from django.http import StreamingHttpResponse
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from assessments.api.base import TrackSplitView
from assessments.pools.id_mappings import set_id_mapping
from campaign.api.confirmation import ConfirmationSerializer
from campaign.api.files import FileResponseView
from campaign.http.id_mappings import stream_id_table
from campaign.teams.agreements import require_accepted_agreement


class IdMappingSerializer(serializers.Serializer):
    passage_separator = serializers.CharField(default="")
    file_name = serializers.CharField(default="")
    id_count = serializers.IntegerField(default=0, help_text="The ids that the file maps.")


class NewIdMapping(ConfirmationSerializer):
    passage_separator = serializers.CharField(
        default="", allow_blank=True, help_text="With `-`, D1-7 is a passage of D1."
    )
    file = serializers.FileField(
        required=False, help_text="Lines of `class member` or `class:member,member`."
    )
    prefix = serializers.CharField(
        default="", allow_blank=True, max_length=100, help_text="Added to the file's ids."
    )
    member_first = serializers.BooleanField(default=False, help_text="Lines are `member class`.")
    keep_file = serializers.BooleanField(default=False, help_text="Keep the current file.")


class IdMappingView(TrackSplitView):
    """The mapping that new pools and qrels versions use. Frozen versions keep their own."""

    serializer_class = IdMappingSerializer

    def get(self, request: Request, **kwargs: Any) -> Response:
        return Response(IdMappingSerializer(self.track.id_mapping_details).data)

    @extend_schema(request={"multipart/form-data": NewIdMapping})
    def put(self, request: Request, **kwargs: Any) -> Response:
        options = self.get_validated_data(NewIdMapping)
        set_id_mapping(self.track, is_confirmed=options.pop("confirm"), **options, actor=self.user)
        return self.get(request)

    @extend_schema(parameters=[ConfirmationSerializer])
    def delete(self, request: Request, **kwargs: Any) -> Response:
        is_confirmed = self.get_query_params(ConfirmationSerializer)["confirm"]
        set_id_mapping(self.track, is_confirmed=is_confirmed, actor=self.user)
        return Response(status=status.HTTP_204_NO_CONTENT)


class IdTableView(TrackSplitView, FileResponseView):
    @extend_schema(
        parameters=[OpenApiParameter("version", int, description="A qrels version's number.")],
        responses={(200, "text/tab-separated-values"): str},
    )
    def get(self, request: Request, **kwargs: Any) -> StreamingHttpResponse:
        """The columns class and member, of the track or of a qrels version."""
        require_accepted_agreement(self.user, self.track.campaign)
        return stream_id_table(self.track, request.query_params.get("version", ""))
