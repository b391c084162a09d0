"""Agreement between seats, pairs of assessors and imported sources."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from assessments.api.base import PoolSplit, TrackSplitView
from assessments.judgments.snapshot import get_cached_snapshot
from assessments.models.judgment_imports import ASSESSORS
from assessments.quality.agreement import (
    build_assessor_comparisons,
    get_comparison,
    select_reference,
)
from assessments.quality.grade_pairs import ComparisonKind


class LevelQuery(PoolSplit):
    relevance_level = serializers.IntegerField(
        default=None, min_value=1, max_value=9, help_text="If absent, the lowest of the tasks'."
    )


class ComparisonQuery(LevelQuery):
    kind = serializers.ChoiceField([kind.value for kind in ComparisonKind], default=None)
    reference = serializers.CharField(
        default=ASSESSORS, help_text="The name of the source that the others are compared with."
    )


class AssessorAgreementSerializer(serializers.Serializer):
    topic = serializers.CharField(allow_null=True)
    relevance_level = serializers.IntegerField()
    figures = serializers.DictField(
        child=serializers.JSONField(allow_null=True), help_text="Numbers; null where undefined."
    )
    grades = serializers.ListField(child=serializers.IntegerField())
    confusion_matrix = serializers.ListField(
        child=serializers.ListField(child=serializers.IntegerField()),
        help_text="The first side's grades are the rows, and the second's the columns.",
    )


class AssessorComparisonSerializer(serializers.Serializer):
    key = serializers.CharField()
    kind = serializers.CharField()
    first = serializers.CharField()
    second = serializers.CharField()
    is_model_labelled = serializers.BooleanField()
    overall = AssessorAgreementSerializer()


class AssessorAgreementListView(TrackSplitView):
    """Primary with second seats, each source with `reference`, and each pair of assessors."""

    serializer_class = AssessorComparisonSerializer
    filter_backends = []

    @extend_schema(parameters=[ComparisonQuery], responses=AssessorComparisonSerializer(many=True))
    def get(self, request: Request, **kwargs: Any) -> Response:
        query = self.get_query_params(ComparisonQuery)
        snapshot = get_cached_snapshot(self.track, self.split)
        comparisons = build_assessor_comparisons(
            snapshot, query["relevance_level"], select_reference(snapshot, query["reference"])
        )
        return self.build_page_response(
            [comparison for comparison in comparisons if query["kind"] in (None, comparison.kind)]
        )


class TopicAgreementListView(TrackSplitView):
    """One comparison, topic by topic."""

    serializer_class = AssessorAgreementSerializer
    filter_backends = []

    @extend_schema(parameters=[LevelQuery], responses=AssessorAgreementSerializer(many=True))
    def get(self, request: Request, key: str, **kwargs: Any) -> Response:
        level = self.get_query_params(LevelQuery)["relevance_level"]
        comparison = get_comparison(get_cached_snapshot(self.track, self.split), key, level)
        return self.build_page_response(comparison.by_topic)
