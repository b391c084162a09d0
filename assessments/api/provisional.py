"""A task's provisional results."""

from typing import Any

from django.http import Http404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from assessments.qrels.provisional_scores import get_stability_history
from campaign.api.base import BaseAPIView
from campaign.models import Task
from runs.api.leaderboards import BoardSerializer, LeaderboardOptionsQuery, validate_sort_measure
from runs.leaderboards.rows import LeaderboardOptions
from runs.leaderboards.statistics import LeaderboardStatistics


class StabilitySerializer(serializers.Serializer):
    qrels_version = serializers.IntegerField(source="version.number")
    is_provisional = serializers.BooleanField(source="version.is_provisional")
    judgments = serializers.IntegerField(source="version.judgments")
    is_complete = serializers.BooleanField(source="leaderboard.is_complete")
    best = serializers.ListField(child=serializers.CharField())
    tau = serializers.FloatField(allow_null=True, help_text="Against the version before.")
    largest_move = serializers.IntegerField(allow_null=True)


class ProvisionalSerializer(serializers.Serializer):
    leaderboard = BoardSerializer()
    versions = StabilitySerializer(many=True)


class ProvisionalScoresView(BaseAPIView):
    """The leaderboard on the last qrels version, provisional or not, and how stable its order is.

    To bring it up to date, freeze a version with `provisional`.
    """

    @extend_schema(parameters=[LeaderboardOptionsQuery], responses=ProvisionalSerializer)
    def get(self, request: Request, **kwargs: Any) -> Response:
        task = self.get_url_object_or_404(Task.objects.overseen_by(self.user), "task")
        query = LeaderboardOptionsQuery(data=request.query_params)
        query.is_valid(raise_exception=True)
        params = query.validated_data
        if not (
            steps := get_stability_history(
                task, params["split"], LeaderboardOptions.from_query(params)
            )
        ):
            raise Http404
        validate_sort_measure(steps[0].leaderboard)
        payload = {"leaderboard": LeaderboardStatistics(steps[0].leaderboard), "versions": steps}
        return Response(ProvisionalSerializer(payload).data)
