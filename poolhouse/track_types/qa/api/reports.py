"""API endpoints for a question answering task's verdicts. They require access to its qrels."""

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
lazy from poolhouse.track_types.qa.reports import QaReports


class QuestionBaseSerializer(serializers.Serializer):
    question = serializers.CharField(source="topic")
    type = serializers.CharField()
    has_none = serializers.BooleanField(help_text="Whether NIL is right.")


class JudgedAnswerSerializer(QuestionBaseSerializer):
    rank = serializers.IntegerField(allow_null=True, help_text="Null if it is unanswered.")
    confidence = serializers.FloatField(allow_null=True)
    document = serializers.CharField(allow_null=True, help_text="Or NIL.")
    answer = serializers.CharField(allow_null=True)
    verdict = serializers.CharField(allow_null=True, help_text="R, W, X or U; null if unjudged.")


class RunsRightSerializer(QuestionBaseSerializer):
    runs = serializers.IntegerField(help_text="How many have a right first answer.")


class CombinedSerializer(serializers.Serializer):
    type = serializers.CharField(help_text="all, factoid, definition or temporal.")
    questions = serializers.IntegerField()
    accuracy = serializers.FloatField()
    best_run_accuracy = serializers.FloatField()


class BestCombinationSerializer(serializers.Serializer):
    by_type = CombinedSerializer(many=True)
    questions = RunsRightSerializer(many=True)


class QaReportBaseView(LeaderboardBaseView):
    def get_reports(self) -> QaReports:
        reports = QaReports(self.get_leaderboard())
        require_accepted_agreement(self.user, reports.leaderboard.task.campaign)
        return reports


class JudgedAnswerListView(QaReportBaseView):
    queryset = Run.objects.none()

    @extend_schema(parameters=[LeaderboardQuery], responses=JudgedAnswerSerializer(many=True))
    def get(self, request: Request, key: str, **kwargs: Any) -> Response:
        """Every answer and verdict of the run whose leaderboard row has this key."""
        reports = self.get_reports()
        page = self.paginate_queryset(
            reports.get_all_answers(reports.get_row_or_404(key)).to_dicts()
        )
        return self.get_paginated_response(JudgedAnswerSerializer(page, many=True).data)


class JudgedRunDownloadView(QaReportBaseView):
    @extend_schema(parameters=[LeaderboardQuery], responses={(200, "text/plain"): str})
    def get(self, request: Request, key: str, **kwargs: Any) -> HttpResponse:
        """The run's lines with their verdicts, for `poolhouse eval-qa`."""
        reports = self.get_reports()
        return build_download_response(*reports.export_judged_run(reports.get_row_or_404(key)))


class QuestionsDownloadView(QaReportBaseView):
    @extend_schema(parameters=[LeaderboardQuery], responses={(200, "text/csv"): str})
    def get(self, request: Request, **kwargs: Any) -> HttpResponse:
        """The questions that the task is scored on, and which of them have no answer."""
        reports = self.get_reports()
        return build_download_response(
            *reports.export_questions_csv(reports.get_visible_question_texts(self.user))
        )


class BestCombinationView(QaReportBaseView):
    @extend_schema(parameters=[LeaderboardQuery], responses=BestCombinationSerializer)
    def get(self, request: Request, **kwargs: Any) -> Response:
        """The accuracy of choosing, for each question, a run that has it right."""
        reports = self.get_reports()
        data = {
            "by_type": reports.compute_combinations(),
            "questions": reports.count_correct_runs().to_dicts(),
        }
        return Response(BestCombinationSerializer(data).data)
