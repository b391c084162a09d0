"""A task's estimates during adaptive judging."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from assessments.adaptive.estimate_report import get_estimate_report
from assessments.api.base import PoolSplit
from assessments.models import RoundEstimate
from campaign.api.base import BaseAPIView
from campaign.models import Task


class RunEstimateSerializer(serializers.Serializer):
    rank = serializers.IntegerField()
    id = serializers.IntegerField(source="run.pk")
    run = serializers.CharField(source="run.name")
    team = serializers.CharField(source="run.team.name")
    estimate = serializers.FloatField(source="score.estimate")
    low = serializers.FloatField(source="score.low", help_text="The lower 95% bound.")
    high = serializers.FloatField(source="score.high")
    p_beats_next = serializers.FloatField(source="win_probability", allow_null=True)
    is_undecided = serializers.BooleanField(help_text="Against the next row.")
    is_pooled = serializers.BooleanField(help_text="Whether the run contributed candidates.")


class RoundEstimateSerializer(serializers.Serializer):
    round = serializers.IntegerField(source="round.number")
    created_at = serializers.DateTimeField(source="round.created_at")
    judged_count = serializers.IntegerField(help_text="The task's pooled documents with a grade.")
    expected_tau = serializers.FloatField(help_text="Against the order on the whole pool.")
    half_width = serializers.FloatField(help_text="The mean over the runs' intervals.")
    run_order = serializers.SerializerMethodField(help_text="Run ids, best first.")

    # A ListField would call a child field for each id.
    def get_run_order(self, estimate: RoundEstimate) -> list[int]:
        return estimate.run_order


class BudgetForecastSerializer(serializers.Serializer):
    extra_count = serializers.IntegerField(help_text="More of the task's documents judged.")
    hours = serializers.FloatField()
    half_width = serializers.FloatField()
    expected_tau = serializers.FloatField()
    completes_pool = serializers.BooleanField()


class EstimateReportSerializer(serializers.Serializer):
    measure = serializers.CharField(source="latest.measure")
    relevance_level = serializers.IntegerField(source="latest.relevance_level")
    round = serializers.IntegerField(source="latest.round.number")
    pool_size = serializers.IntegerField(source="latest.pool_size")
    judged_count = serializers.IntegerField(source="latest.judged_count")
    expected_tau = serializers.FloatField(source="latest.expected_tau")
    half_width = serializers.FloatField(source="latest.half_width")
    model_sources = serializers.ListField(
        source="latest.model_sources",
        child=serializers.CharField(),
        help_text="The models whose labels the estimates use.",
    )
    undecided_count = serializers.IntegerField()
    rows = RunEstimateSerializer(many=True)
    history = RoundEstimateSerializer(many=True)
    forecasts = BudgetForecastSerializer(many=True)


class EstimateReportView(BaseAPIView):
    """Estimated full-pool scores from the newest round, their history, and forecasts."""

    @extend_schema(parameters=[PoolSplit], responses=EstimateReportSerializer)
    def get(self, request: Request, **kwargs: Any) -> Response:
        task = self.get_url_object_or_404(Task.objects.overseen_by(self.user), "task")
        query = PoolSplit(data=request.query_params)
        query.is_valid(raise_exception=True)
        report = get_estimate_report(task, query.validated_data["split"])
        return Response(EstimateReportSerializer(report).data)
