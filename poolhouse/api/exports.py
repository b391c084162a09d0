"""API endpoints that create, list and download a campaign's exports."""

from typing import Any

from django.db.models import QuerySet
from django.http import FileResponse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from campaign.api.base import BaseAPIView
from campaign.api.jobs import JobSerializer, build_job_accepted_response
from campaign.models import Campaign
from poolhouse.exports.jobs import request_export
from poolhouse.http.downloads import download_export
from runs.models import Export


class ExportSerializer(serializers.ModelSerializer):
    class Meta:
        model = Export
        fields = ["id", "kind", "with_names", "size", "created_at"]
        read_only_fields = ["size"]


class ExportViewSet(BaseAPIView, viewsets.ReadOnlyModelViewSet):
    """The newest export of each kind, for organizers."""

    queryset = Export.objects.none()
    serializer_class = ExportSerializer
    filterset_fields = ["kind"]

    def get_organized_campaign(self) -> Campaign:
        return self.get_url_object_or_404(Campaign.objects.organized_by(self.user), "campaign")

    def get_queryset(self) -> QuerySet[Export]:
        return Export.objects.filter(campaign=self.get_organized_campaign())

    @extend_schema(responses={202: JobSerializer})
    def create(self, request: Request, **kwargs: Any) -> Response:
        """Start an export. The finished job's result has its id, as `export`."""
        campaign = self.get_organized_campaign()
        export_options: dict[str, Any] = {"kind": Export.Kind.COLLECTION} | self.get_validated_data(
            ExportSerializer
        )
        return build_job_accepted_response(
            request_export(campaign, **export_options, actor=self.user)
        )

    @extend_schema(responses={(200, "application/zip"): bytes})
    @action(detail=True)
    def file(self, request: Request, **kwargs: Any) -> FileResponse:
        return download_export(self.get_object())
