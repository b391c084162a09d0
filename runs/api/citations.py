"""The API endpoint that says how to cite a campaign or a release."""

from drf_spectacular.utils import extend_schema
from rest_framework import permissions, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from campaign.api.base import BaseAPIView
from runs.releases.citation_formats import format_bibtex, format_cff, format_citation_text
from runs.releases.citations import find_citation


class CitationSerializer(serializers.Serializer):
    text = serializers.CharField()
    bibtex = serializers.CharField()
    cff = serializers.CharField(help_text="The content of CITATION.cff.")


class CitationView(BaseAPIView):
    permission_classes = [permissions.AllowAny]

    @extend_schema(responses=CitationSerializer)
    def get(
        self, request: Request, campaign: str, task: str = "", number: int | None = None
    ) -> Response:
        """Say how to cite a campaign, or one of its releases that is not retracted."""
        citation = find_citation(self.user, campaign, task, number)
        formatters = {"text": format_citation_text, "bibtex": format_bibtex, "cff": format_cff}
        return Response({name: formatter(citation) for name, formatter in formatters.items()})
