"""The API endpoint for the documents that a track's answers cite."""

from typing import Any

from django.http import HttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from assessments.api.base import SPLIT_PARAMETER_SCHEMA
from campaign.api.jobs import JobSerializer, build_job_accepted_response
from campaign.http.responses import build_download_response
from campaign.teams.agreements import require_accepted_agreement
from poolhouse.track_types.rag.api.nuggets import NuggetOverseerView
from poolhouse.track_types.rag.cited_documents import export_cited_documents, request_cited_pooling


class CitedPoolingSerializer(serializers.Serializer):
    track = serializers.SlugField(help_text="The ranking track whose pool gets the documents.")


@SPLIT_PARAMETER_SCHEMA
class CitedDocumentsView(NuggetOverseerView):
    @extend_schema(responses={(200, "text/tab-separated-values"): str})
    def get(self, request: Request, **kwargs: Any) -> HttpResponse:
        """The documents that on-time runs cite: topic, tab, document."""
        require_accepted_agreement(self.user, self.track.campaign)
        return build_download_response(*export_cited_documents(self.track, self.split))

    @extend_schema(request=CitedPoolingSerializer, responses={202: JobSerializer})
    def post(self, request: Request, **kwargs: Any) -> Response:
        """Add them to another track's pool, for the topics that have the same id there."""
        target_slug = self.get_validated_data(CitedPoolingSerializer)["track"]
        return build_job_accepted_response(
            request_cited_pooling(self.track, self.split, target_slug, actor=self.user)
        )
