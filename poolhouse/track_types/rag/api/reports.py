"""API endpoints for a task's judged answers and nuggets. They require access to its qrels."""

from typing import Any

from django.http import HttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from campaign.http.responses import build_download_response
from campaign.teams.agreements import require_accepted_agreement
from runs.api.leaderboards import LeaderboardBaseView, LeaderboardQuery
from runs.models import Run
lazy from poolhouse.track_types.rag.reports import RagReports

GRADE_HELP = "support, partial_support, not_support or unjudged."
JSON_LINES_SCHEMA = extend_schema(
    parameters=[LeaderboardQuery], responses={(200, "application/jsonl"): str}
)


class AssignedNuggetSerializer(serializers.Serializer):
    text = serializers.CharField()
    importance = serializers.CharField(help_text="vital or okay.")
    assignment = serializers.CharField(help_text=GRADE_HELP)


class JudgedCitationSerializer(serializers.Serializer):
    document = serializers.CharField()
    support = serializers.CharField(help_text=GRADE_HELP)


class JudgedSentenceSerializer(serializers.Serializer):
    text = serializers.CharField()
    citations = JudgedCitationSerializer(many=True, help_text="Those that the task judges.")


class GeneratedAnswerSerializer(serializers.Serializer):
    topic = serializers.CharField()
    title = serializers.CharField(help_text="Empty if you may not read the topic.")
    model_sources = serializers.ListField(
        child=serializers.CharField(), help_text="The models whose labels the qrels version has."
    )
    scores = serializers.DictField(child=serializers.FloatField())
    nuggets = AssignedNuggetSerializer(many=True)
    sentences = JudgedSentenceSerializer(many=True, help_text="Empty if it is unanswered.")


class RagReportBaseView(LeaderboardBaseView):
    def get_reports(self) -> RagReports:
        reports = RagReports(self.get_leaderboard())
        require_accepted_agreement(self.user, reports.leaderboard.task.campaign)
        return reports


class GeneratedAnswerListView(RagReportBaseView):
    queryset = Run.objects.none()

    @extend_schema(parameters=[LeaderboardQuery], responses=GeneratedAnswerSerializer(many=True))
    def get(self, request: Request, key: str, **kwargs: Any) -> Response:
        """Each answer, with its judgments, of the run whose leaderboard row has this key."""
        reports = self.get_reports()
        row = reports.get_row_or_404(key)
        topics = list(self.paginate_queryset(reports.topics) or [])
        # They already have the serializer's form, and serializing would double the time.
        return self.get_paginated_response(reports.build_answers(row, topics, self.user))


class AssignmentsDownloadView(RagReportBaseView):
    @JSON_LINES_SCHEMA
    def get(self, request: Request, key: str, **kwargs: Any) -> HttpResponse:
        """The run's assignments file, for `poolhouse eval-nuggets`."""
        reports = self.get_reports()
        return build_download_response(*reports.export_assignments(reports.get_row_or_404(key)))


class ScoredNuggetsDownloadView(RagReportBaseView):
    @JSON_LINES_SCHEMA
    def get(self, request: Request, **kwargs: Any) -> HttpResponse:
        """The nuggets that the task is scored on."""
        return build_download_response(*self.get_reports().export_nuggets())
