"""The API endpoint of a run's per-class figures and confusion matrix."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs.api.leaderboards import LeaderboardBaseView, LeaderboardQuery
from runs.leaderboards.statistics import LeaderboardStatistics
lazy from poolhouse.track_types.classification.reports import LabelReport


class ClassFiguresSerializer(serializers.Serializer):
    precision = serializers.FloatField()
    recall = serializers.FloatField()
    f1 = serializers.FloatField()
    gold = serializers.IntegerField(help_text="The items that have this gold label.")
    predicted = serializers.IntegerField()
    correct = serializers.IntegerField()

    def get_fields(self) -> dict[str, Any]:
        # A class attribute named `label` would shadow `Field.label`.
        return {"label": serializers.CharField(), **super().get_fields()}


class ConfusionCellSerializer(serializers.Serializer):
    gold = serializers.CharField()
    predicted = serializers.CharField(allow_null=True, help_text="Null for missing items.")
    count = serializers.IntegerField()


class ClassReportSerializer(serializers.Serializer):
    name = serializers.CharField()
    team = serializers.CharField()
    basis = serializers.CharField(help_text="The qrels version, and any model's part in it.")
    items = serializers.IntegerField()
    missing = serializers.IntegerField()
    scores = serializers.DictField(child=serializers.FloatField())
    classes = ClassFiguresSerializer(many=True)
    confusion = ConfusionCellSerializer(
        many=True, allow_null=True, help_text="The non-zero cells. Null in a multi-label track."
    )


class ClassReportView(LeaderboardBaseView):
    @extend_schema(parameters=[LeaderboardQuery], responses=ClassReportSerializer)
    def get(self, request: Request, key: str, **kwargs: Any) -> Response:
        """The report of the classification run whose leaderboard row has this key."""
        report = LabelReport.build(self.get_leaderboard(), key)
        statistics = LeaderboardStatistics(report.leaderboard)
        # Plain dictionaries: a serializer is several times slower on thousands of cells.
        return Response(
            {
                "name": report.row.name,
                "team": report.row.team,
                "basis": f"{statistics.qrels_summary} {statistics.model_note}".strip(),
                "items": report.item_count,
                "missing": report.missing_count,
                "scores": report.scores,
                "classes": report.classes.to_dicts(),
                "confusion": None if report.confusion is None else report.confusion.to_dicts(),
            }
        )
