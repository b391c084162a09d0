"""A task's leaderboard under two judgment sources or qrels versions."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import mixins, serializers, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from assessments.quality.qrels_comparison import (
    QrelsComparison,
    get_comparison_jobs,
    request_qrels_comparison,
)
from campaign.api.base import BaseAPIView
from campaign.http.responses import build_download_response
from campaign.models import Job, Split, Task

SIDE_HELP = "source:NAME, source:assessors or version:NUMBER."


class QrelsComparisonInputSerializer(serializers.Serializer):
    first = serializers.CharField(max_length=200, help_text=SIDE_HELP)
    second = serializers.CharField(max_length=200, help_text=SIDE_HELP)
    split = serializers.ChoiceField(Split.choices, default=Split.TEST)
    keep_unfinished = serializers.BooleanField(
        default=False, help_text="Keep the topics that the assessors have not finished."
    )


class ComparisonMeasureQuery(serializers.Serializer):
    measure = serializers.CharField(
        default="", help_text="One of the task's, by default its first."
    )


class ComparisonSideSerializer(serializers.Serializer):
    key = serializers.CharField()
    model_sources = serializers.ListField(child=serializers.CharField())
    is_adaptive = serializers.BooleanField(
        help_text="Part of the pool is unjudged by design. The scores are not estimates."
    )
    topic_count = serializers.IntegerField(help_text="Shared or not.")
    judgment_count = serializers.IntegerField(help_text="On the shared topics.")


class SideScoreSerializer(serializers.Serializer):
    score = serializers.FloatField(allow_null=True)
    rank = serializers.IntegerField(allow_null=True)
    judged = serializers.FloatField()


class ComparedRunSerializer(serializers.Serializer):
    run_id = serializers.IntegerField(source="run.pk")
    run = serializers.CharField(source="run.name")
    team = serializers.CharField(source="run.team.name")
    first = SideScoreSerializer()
    second = SideScoreSerializer()
    rank_change = serializers.IntegerField(
        allow_null=True, help_text="Positive if the run ranks better under the second side."
    )


class ComparisonResultSerializer(serializers.Serializer):
    measure = serializers.CharField(source="measure.name")
    measures = serializers.ListField(child=serializers.CharField(), source="measure_names")
    is_model_labelled = serializers.BooleanField()
    first = ComparisonSideSerializer()
    second = ComparisonSideSerializer()
    topics = serializers.ListField(child=serializers.CharField(), help_text="The shared topics.")
    tau = serializers.FloatField(allow_null=True, help_text="Kendall's tau-b.")
    largest_move = serializers.IntegerField()
    new_run_count = serializers.IntegerField(help_text="Runs that arrived too late to be scored.")
    most_moved = ComparedRunSerializer(many=True, source="moved_rows")
    rows = ComparedRunSerializer(many=True)


class QrelsComparisonSerializer(serializers.ModelSerializer):
    first = serializers.SerializerMethodField()
    second = serializers.SerializerMethodField()
    split = serializers.CharField(source="arguments.split")
    keep_unfinished = serializers.BooleanField(source="arguments.keep_unfinished")

    class Meta:
        model = Job
        fields = ["id", "first", "second", "split", "keep_unfinished", "state", "error"]
        fields += ["created_at", "finished_at"]

    def get_first(self, job: Job) -> str:
        return job.arguments["sides"][0]["key"]

    def get_second(self, job: Job) -> str:
        return job.arguments["sides"][1]["key"]


class QrelsComparisonDetailSerializer(QrelsComparisonSerializer):
    result = serializers.SerializerMethodField()

    class Meta(QrelsComparisonSerializer.Meta):
        fields = [*QrelsComparisonSerializer.Meta.fields, "result"]

    @extend_schema_field(ComparisonResultSerializer(allow_null=True))
    def get_result(self, job: Job) -> dict[str, Any] | None:
        if job.state != Job.State.DONE:
            return None
        return ComparisonResultSerializer(self.context["view"].load_comparison(job)).data


class QrelsComparisonViewSet(BaseAPIView, mixins.ListModelMixin, viewsets.GenericViewSet):
    """Scores under two sources or qrels versions, on their shared topics. No leaderboard changes.

    A comparison's id is its job's. Poll it until `state` is done, and then read `result`.
    """

    queryset = Job.objects.none()
    serializer_class = QrelsComparisonSerializer
    filter_backends = []
    task: Task

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self.task = self.get_url_object_or_404(Task.objects.overseen_by(self.user), "task")

    def get_queryset(self) -> QuerySet[Job]:
        return get_comparison_jobs(self.task).defer("result")

    def load_comparison(self, job: Job) -> QrelsComparison:
        return QrelsComparison(self.task, job, self.request.query_params.get("measure", ""))

    @extend_schema(
        request=QrelsComparisonInputSerializer, responses={202: QrelsComparisonSerializer}
    )
    def create(self, request: Request, **kwargs: Any) -> Response:
        options = self.get_validated_data(QrelsComparisonInputSerializer)
        job = request_qrels_comparison(self.task, actor=self.user, **options)
        return Response(QrelsComparisonSerializer(job).data, status.HTTP_202_ACCEPTED)

    @extend_schema(parameters=[ComparisonMeasureQuery], responses=QrelsComparisonDetailSerializer)
    def retrieve(self, request: Request, **kwargs: Any) -> Response:
        context = self.get_serializer_context()
        return Response(QrelsComparisonDetailSerializer(self.get_object(), context=context).data)

    @extend_schema(
        parameters=[ComparisonMeasureQuery], responses={(200, "text/csv"): OpenApiTypes.STR}
    )
    @action(detail=True)
    def table(self, request: Request, **kwargs: Any) -> HttpResponse:
        """The rows as CSV, once the comparison is done."""
        comparison = self.load_comparison(self.get_object())
        return build_download_response(
            comparison.format_csv(), comparison.file_name, "text/csv; charset=utf-8"
        )
