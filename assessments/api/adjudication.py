"""The adjudication queue."""

from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from assessments.api.base import PoolSplit, TrackSplitView
from assessments.api.judgments import PRECEDENCE_FIELDS, PrecedenceSerializer
from assessments.api.my_judgments import build_subtopics_field
from assessments.judgments.snapshot import get_cached_snapshot
from assessments.models import Judgment, PoolItem
from assessments.models.judgment_imports import ASSESSORS
from assessments.qrels.aggregation import select_sources
from assessments.quality.adjudication import (
    DisagreementState,
    adjudicate_item,
    filter_by_state,
    find_disagreements,
    get_adjudication_case,
)
from campaign.http.pagination import DataFrameRows


class QueueQuery(PoolSplit):
    state = serializers.ChoiceField(DisagreementState.choices, default=DisagreementState.OPEN)
    topic = serializers.CharField(default="")
    against = serializers.CharField(
        default="", help_text="An imported source, by name, whose differing grades count too."
    )


class DisagreementSerializer(serializers.Serializer):
    item = serializers.IntegerField()
    topic = serializers.CharField()
    document = serializers.CharField(help_text="Its id, then a blank and the answer if any.")
    language = serializers.CharField()
    grades = serializers.ListField(child=serializers.IntegerField())
    source_grade = serializers.IntegerField(allow_null=True)
    decision = serializers.IntegerField(allow_null=True)
    has_subtopic_conflict = serializers.BooleanField(
        help_text="Whether the assessors who found it relevant marked different subtopics."
    )


class AssessorVerdictSerializer(PrecedenceSerializer, serializers.ModelSerializer):
    assessor = serializers.CharField()
    subtopics = build_subtopics_field()

    class Meta:
        model = Judgment
        fields = ["key", "assessor", "seat", "grade", "comment", "passage", "created_at"]
        fields += ["subtopics", *PRECEDENCE_FIELDS]


class CaseSerializer(serializers.Serializer):
    item = serializers.IntegerField(source="item.pk")
    topic = serializers.CharField(source="item.topic.identifier")
    document = serializers.CharField(source="item.document")
    answer = serializers.CharField(source="item.answer")
    verdicts = AssessorVerdictSerializer(many=True, source="assessor_judgments")
    history = AssessorVerdictSerializer(many=True, help_text="Decisions, the latest first.")


class AdjudicationSerializer(serializers.Serializer):
    grade = serializers.IntegerField(allow_null=True, help_text="Null withdraws the decision.")
    labels = serializers.ListField(
        child=serializers.CharField(),
        required=False,
        help_text="In classification, the item's labels by name. `grade` is then ignored.",
    )
    subtopics = build_subtopics_field()
    key = serializers.UUIDField(help_text="Of your choosing. Sending it again saves nothing new.")
    replaces = serializers.UUIDField(
        default=None, allow_null=True, help_text="The key of the latest decision, if there is one."
    )
    comment = serializers.CharField(default="", allow_blank=True)


class DisagreementListView(TrackSplitView):
    """The pool items on which assessors differ, and those that have been decided."""

    serializer_class = DisagreementSerializer
    filter_backends = []

    @extend_schema(
        operation_id="tracks_disagreements_list",
        parameters=[QueueQuery],
        responses=DisagreementSerializer(many=True),
    )
    def get(self, request: Request, **kwargs: Any) -> Response:
        params = self.get_query_params(QueueQuery)
        imports = select_sources(self.track, self.split, [params["against"] or ASSESSORS]).imports
        queue = find_disagreements(
            get_cached_snapshot(self.track, self.split),
            imports[0] if imports else None,
            params["topic"],
        )
        return self.build_page_response(DataFrameRows(filter_by_state(queue, params["state"])))


class DisagreementDetailView(TrackSplitView):
    """A pool item's assessor grades and its adjudication history."""

    def get_item(self) -> PoolItem:
        return get_object_or_404(PoolItem, topic__track=self.track, pk=self.kwargs["pk"])

    @extend_schema(responses=CaseSerializer)
    def get(self, request: Request, **kwargs: Any) -> Response:
        return Response(CaseSerializer(get_adjudication_case(self.get_item())).data)

    @extend_schema(request=AdjudicationSerializer, responses=CaseSerializer)
    def post(self, request: Request, **kwargs: Any) -> Response:
        """Decide the item's grade. The decision that it replaces stays in the history."""
        item = self.get_item()
        decision, track = self.get_validated_data(AdjudicationSerializer), item.topic.track
        if "labels" in decision:
            decision["grade"] = track.type.encode_labels(track, decision.pop("labels"))
        adjudicate_item(item, **decision, actor=self.user)
        return Response(CaseSerializer(get_adjudication_case(item)).data)
