"""Searching the collections for a topic, and adding search hits to the pool."""

from typing import Any

from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from assessments.models import Assignment
from assessments.search.searcher import (
    MAX_PAGE_NUMBER,
    MAX_QUERY_LENGTH,
    PoolStatus,
    TopicSearcher,
    add_document_to_pool,
    get_searchable_assignments,
)
from campaign.api.base import BaseAPIView
from campaign.models import Campaign, Job, Role, Topic
from campaign.teams.agreements import require_accepted_agreement


class SearchSerializer(serializers.Serializer):
    q = serializers.CharField(
        required=False, max_length=MAX_QUERY_LENGTH, help_text="By default the title."
    )
    page = serializers.IntegerField(default=1, min_value=1, max_value=MAX_PAGE_NUMBER)


class TopicSearchSerializer(SearchSerializer):
    language = serializers.CharField(help_text="The language of the documents.")


class HitSerializer(serializers.Serializer):
    document = serializers.CharField()
    title_html = serializers.CharField(help_text="Escaped, with the query's terms in `mark`.")
    excerpt_html = serializers.CharField()
    text = serializers.CharField()
    is_cut = serializers.BooleanField(help_text="Whether `text` is only the start of a long one.")
    image = serializers.CharField(help_text="A URL, for a signed-in browser.")
    standing = serializers.ChoiceField(PoolStatus.choices, allow_null=True)


class IndexingSerializer(serializers.ModelSerializer):
    class Meta:
        model = Job
        fields = ["state", "done", "total"]


class SearchResultsSerializer(serializers.Serializer):
    results = HitSerializer(source="hits", many=True)
    has_more = serializers.BooleanField()
    indexing = IndexingSerializer(source="job", allow_null=True)


class FoundDocumentSerializer(serializers.Serializer):
    document = serializers.CharField(trim_whitespace=False)
    standing = serializers.ChoiceField(PoolStatus.choices, read_only=True)


SEARCH_RESPONSES = {200: SearchResultsSerializer, 202: SearchResultsSerializer}


class SearchBaseView(BaseAPIView):
    def get_query_params(self, serializer_class: type[serializers.Serializer]) -> dict[str, Any]:
        query_serializer = serializer_class(data=self.request.query_params)
        query_serializer.is_valid(raise_exception=True)
        return query_serializer.validated_data

    def build_search_response(self, searcher: TopicSearcher, params: dict[str, Any]) -> Response:
        results = searcher.search(params.get("q") or searcher.default_query, params["page"])
        code = status.HTTP_202_ACCEPTED if results.job else status.HTTP_200_OK
        return Response(SearchResultsSerializer(results).data, code)


class TopicSearchView(SearchBaseView):
    @extend_schema(parameters=[TopicSearchSerializer], responses=SEARCH_RESPONSES)
    def get(self, request: Request, campaign: str, track: str, pk: int) -> Response:
        """For the track's managers and the topic's author. After a 202, retry."""
        topic = get_object_or_404(
            Topic.objects.developed_by(self.user).filter_by_slugs(campaign, track), pk=pk
        )
        require_accepted_agreement(self.user, topic.track.campaign)
        params, document_languages = (
            self.get_query_params(TopicSearchSerializer),
            topic.track.document_languages,
        )
        if params["language"] not in document_languages:
            reason = _("Choose from %s.") % ", ".join(document_languages)
            raise serializers.ValidationError({"language": [reason]})
        return self.build_search_response(
            TopicSearcher.for_author(self.user, topic, params["language"]), params
        )


class AssignmentSearchView(SearchBaseView):
    def get_assignment(self) -> Assignment:
        campaign = self.get_url_object_or_404(
            Campaign.objects.joined_by(self.user, Role.Kind.ASSESSOR), "campaign"
        )
        assignments = get_searchable_assignments(campaign, self.user)
        assignment = get_object_or_404(assignments, pk=self.kwargs["pk"])
        require_accepted_agreement(self.user, campaign)
        return assignment

    @extend_schema(parameters=[SearchSerializer], responses=SEARCH_RESPONSES)
    def get(self, request: Request, **kwargs: Any) -> Response:
        """Search the documents in the assignment's language. After a 202, retry."""
        return self.build_search_response(
            TopicSearcher.for_assessor(self.get_assignment()),
            self.get_query_params(SearchSerializer),
        )

    @extend_schema(request=FoundDocumentSerializer, responses=FoundDocumentSerializer)
    def post(self, request: Request, **kwargs: Any) -> Response:
        """Add a document to the pool, for the caller to judge."""
        assignment = self.get_assignment()
        document = self.get_validated_data(FoundDocumentSerializer)["document"]
        pool_status = add_document_to_pool(assignment, document, actor=self.user)
        return Response({"document": document, "standing": pool_status})
