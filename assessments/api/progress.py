"""Endpoints for a track's judging progress."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from assessments.api.base import SPLIT_PARAMETER_SCHEMA, TrackSplitView
from assessments.models import Judgment
from assessments.progress.dashboard import build_dashboard, get_flagged_judgments
from assessments.progress.timing import export_hours_csv
from campaign.http.responses import build_download_response


class ProgressTally(serializers.Serializer):
    total = serializers.IntegerField(help_text="Second opinions included.")
    judged = serializers.IntegerField()


class LanguageProgress(ProgressTally):
    language = serializers.CharField()
    relevant = serializers.IntegerField()


class AssessorProgress(ProgressTally):
    assessor = serializers.EmailField(source="assessor.email")
    name = serializers.CharField(source="assessor.name")
    own_judgments = serializers.IntegerField(source="judging_time.judgments")
    seconds_each = serializers.FloatField(source="judging_time.seconds_each", allow_null=True)
    active_hours = serializers.FloatField(source="judging_time.hours")
    last_active_at = serializers.DateTimeField(source="judging_time.last_at", allow_null=True)


class TopicProgress(ProgressTally):
    topic = serializers.CharField(source="topic.identifier")
    left_by_language = serializers.DictField(child=serializers.IntegerField())
    relevant = serializers.IntegerField()
    has_none_relevant = serializers.BooleanField()
    has_many_relevant = serializers.BooleanField()
    to_review = serializers.IntegerField(help_text="Judgments made on an earlier wording.")


class TopicWarnings(serializers.Serializer):
    has_none_relevant = serializers.BooleanField(required=False)
    has_many_relevant = serializers.BooleanField(required=False)
    to_review = serializers.BooleanField(required=False)


class TrackProgress(ProgressTally):
    unassigned = serializers.IntegerField(help_text="Ungraded items with no assessor.")
    relevance_level = serializers.IntegerField()
    seconds_each = serializers.FloatField(allow_null=True)
    daily_rate = serializers.FloatField()
    expected = serializers.IntegerField(
        source="expected_count", help_text="Judgments that adaptive rounds have yet to issue."
    )
    hours_left = serializers.FloatField()
    expected_finish = serializers.DateField(allow_null=True)
    languages = LanguageProgress(many=True)
    assessors = AssessorProgress(many=True)


class FlaggedDocument(serializers.ModelSerializer):
    topic = serializers.CharField(source="item.topic.identifier")
    document = serializers.CharField(source="item.document")
    answer = serializers.CharField(source="item.answer")
    language = serializers.CharField(source="item.language")
    assessor = serializers.EmailField(source="assessor.email")
    is_adjudicated = serializers.BooleanField()

    class Meta:
        model = Judgment
        fields = ["item", "topic", "document", "answer", "language", "assessor", "grade", "comment"]
        fields += ["is_adjudicated", "created_at"]


class FlagFilter(filters.FilterSet):
    topic = filters.CharFilter("item__topic__identifier")
    language = filters.CharFilter("item__language")
    assessor = filters.CharFilter("assessor__email", "iexact")


@SPLIT_PARAMETER_SCHEMA
class TrackProgressView(TrackSplitView):
    """Totals, pace and the expected finish, with progress by language and assessor."""

    @extend_schema(responses=TrackProgress)
    def get(self, request: Request, **kwargs: Any) -> Response:
        return Response(TrackProgress(build_dashboard(self.track, self.split)).data)


@SPLIT_PARAMETER_SCHEMA
class TopicProgressListView(TrackSplitView, generics.ListAPIView):
    serializer_class = TopicProgress
    filter_backends = []

    @extend_schema(parameters=[TopicWarnings])
    def get(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        """Progress by topic."""
        topics = build_dashboard(self.track, self.split).topics
        for name, expected in self.get_query_params(TopicWarnings).items():
            topics = [topic for topic in topics if bool(getattr(topic, name)) == expected]
        return self.build_page_response(topics)


@SPLIT_PARAMETER_SCHEMA
class FlaggedJudgmentListView(TrackSplitView, generics.ListAPIView):
    """Documents that assessors have flagged as broken, the newest first."""

    queryset = Judgment.objects.none()
    serializer_class = FlaggedDocument
    filterset_class = FlagFilter

    def get_queryset(self) -> QuerySet[Judgment]:
        return get_flagged_judgments(self.track, self.split)


class HoursDownloadView(TrackSplitView):
    """Each assessor's active hours by day, on both splits."""

    @extend_schema(responses={(200, "text/csv"): str})
    def get(self, request: Request, **kwargs: Any) -> HttpResponse:
        return build_download_response(*export_hours_csv(self.track))
