"""One topic's judgments from assessors and imported sources, for the track's overseers."""

from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from assessments.api.adjudication import CaseSerializer
from assessments.api.base import TrackSplitView
from assessments.api.judgments import PrecedenceSerializer
from assessments.quality.adjudication import get_adjudication_case
from assessments.quality.topic_judgments import (
    MAX_SEARCH_LENGTH,
    JudgmentFilters,
    JudgmentSubset,
    TopicJudgments,
    pool_imported_item,
)
from campaign.models import Topic
from campaign.teams.agreements import require_accepted_agreement
from cranfield.qa.answers import build_item_name


class TopicJudgmentQuery(serializers.Serializer):
    grade = serializers.IntegerField(required=False, min_value=0, max_value=2**15 - 1)
    language = serializers.CharField(default="", help_text="The documents' language.")
    assessor = serializers.CharField(default="", help_text="An e-mail address.")
    show = serializers.ChoiceField(JudgmentSubset.choices, required=False)
    q = serializers.CharField(
        default="",
        max_length=MAX_SEARCH_LENGTH,
        help_text="Text in the document's id, the answer, the comment or the passage.",
    )
    source = serializers.CharField(  # type: ignore[assignment]
        default="", help_text="An import's name, or `assessors`."
    )


class TopicJudgmentSerializer(PrecedenceSerializer):
    item = serializers.IntegerField(
        source="item.pk", allow_null=True, help_text="Null for an imported grade outside the pool."
    )
    document = serializers.CharField()
    answer = serializers.CharField()
    statement = serializers.CharField(
        source="content.statement", allow_null=True, help_text="What the item asks about, if any."
    )
    source = serializers.CharField(  # type: ignore[assignment]
        help_text="An import's name, or `assessors`."
    )
    assessor = serializers.EmailField(source="assessor.email", allow_null=True)
    seat = serializers.CharField()
    grade = serializers.IntegerField(allow_null=True)
    grade_label = serializers.CharField()
    comment = serializers.CharField()
    passage = serializers.CharField()
    is_flagged = serializers.BooleanField()
    is_model = serializers.BooleanField(help_text="A model's label.")
    decision = serializers.IntegerField(allow_null=True, help_text="The item's adjudicated grade.")
    created_at = serializers.DateTimeField(allow_null=True)


class ImportedItemSerializer(serializers.Serializer):
    document = serializers.CharField()
    answer = serializers.CharField(default="", allow_blank=True)


class TopicJudgmentListView(TrackSplitView):
    """The assessors' current judgments by document, and then each imported source's grades."""

    serializer_class = TopicJudgmentSerializer
    filter_backends = []

    def get_topic(self) -> Topic:
        topic = get_object_or_404(self.track.topics, pk=self.kwargs["topic"])
        require_accepted_agreement(self.user, self.track.campaign)
        return topic

    @extend_schema(
        operation_id="topic_judgments_list",
        parameters=[TopicJudgmentQuery],
        responses=TopicJudgmentSerializer(many=True),
    )
    def get(self, request: Request, **kwargs: Any) -> Response:
        topic, filters = self.get_topic(), self.get_query_params(TopicJudgmentQuery)
        return self.build_page_response(TopicJudgments(topic, JudgmentFilters(**filters)))

    @extend_schema(
        operation_id="topic_judgments_pool",
        request=ImportedItemSerializer,
        responses=CaseSerializer,
    )
    def post(self, request: Request, **kwargs: Any) -> Response:
        """Add an item that only an import grades to the pool, so that it can be adjudicated."""
        topic, name = self.get_topic(), self.get_validated_data(ImportedItemSerializer)
        item = pool_imported_item(topic, build_item_name(**name), actor=self.user)
        return Response(CaseSerializer(get_adjudication_case(item)).data)
