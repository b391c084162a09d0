"""API views that request baselines, fusions and merges, and list generated runs."""

from functools import cached_property
from typing import Any

from django.db.models import QuerySet
from django.http import Http404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from campaign.api.base import BaseAPIView
from campaign.api.jobs import JobSerializer, build_job_accepted_response
from campaign.models import Split, Task
from cranfield.fusion import FUSIONS
from cranfield.normalization import NORMALIZATIONS
from runs.api.runs import RunFilter, RunSerializer
from runs.baselines.fusion import RUN_MERGE_METHODS, request_fusion
from runs.baselines.fusion_comparison import compare_fused_run
from runs.baselines.jobs import request_baselines
from runs.baselines.options import BASELINE_MERGE_METHODS, ImageQuerySource
from runs.baselines.system_runs import get_generated_runs, get_overseen_ranking_tasks
from runs.models import Run
from runs.submissions.run_names import MAX_BASE_NAME_LENGTH


class BaselineSerializer(serializers.Serializer):
    topic_language = serializers.CharField(required=False, help_text="By default the task's first.")
    varied = serializers.BooleanField(
        required=False, help_text="Six runs, with models, units, fields and feedback of their own."
    )
    model = serializers.CharField(required=False, help_text="As for `poolhouse search`.")
    units = serializers.CharField(required=False, help_text="As for `poolhouse search`.")
    topic_fields = serializers.ChoiceField(Run.Fields.choices, source="fields", required=False)
    feedback_documents = serializers.IntegerField(required=False, min_value=0, max_value=1000)
    translated_topics = serializers.BooleanField(
        required=False, help_text="Use the track's translations where there is no dictionary."
    )
    merging = serializers.ChoiceField(BASELINE_MERGE_METHODS, required=False)
    images = serializers.ChoiceField(ImageQuerySource.choices, required=False)
    dictionaries = serializers.DictField(
        child=serializers.FileField(),
        required=False,
        help_text="A file for each document language, in parts named like `dictionaries.de`.",
    )


class FusionSerializer(serializers.Serializer):
    runs = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=2**62), help_text="Ids, in order."
    )
    method = serializers.ChoiceField([*FUSIONS, *RUN_MERGE_METHODS])
    weights = serializers.ListField(
        child=serializers.FloatField(),
        required=False,
        help_text="One for each run. For biased-round-robin, the documents to take in its turn.",
    )
    normalization = serializers.ChoiceField(list(NORMALIZATIONS), required=False)
    name = serializers.CharField(required=False, max_length=MAX_BASE_NAME_LENGTH)


class PartSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    name = serializers.CharField()
    team = serializers.CharField()
    task = serializers.CharField()


class MadeRunSerializer(RunSerializer):
    settings = serializers.JSONField(source="recipe.settings", read_only=True)
    parts = PartSerializer(source="recipe.parts", many=True, read_only=True)

    class Meta(RunSerializer.Meta):
        fields = [*RunSerializer.Meta.fields, "settings", "parts"]


class ScoredPartSerializer(PartSerializer):
    id = serializers.IntegerField(source="run.pk", allow_null=True)
    means = serializers.DictField(child=serializers.FloatField())
    change = serializers.FloatField(allow_null=True, help_text="The fused run's mean less this.")
    wins = serializers.IntegerField(allow_null=True, help_text="Topics that the fused run wins.")
    ties = serializers.IntegerField(allow_null=True)
    losses = serializers.IntegerField(allow_null=True)
    p = serializers.FloatField(allow_null=True, help_text="Paired t-test, two-sided, uncorrected.")


class PartsComparisonSerializer(serializers.Serializer):
    qrels_version = serializers.CharField(source="scoring.version", allow_null=True)
    measures = serializers.SerializerMethodField(help_text="Parts are compared on the first.")
    is_being_scored = serializers.BooleanField()
    fused = ScoredPartSerializer()
    parts = ScoredPartSerializer(many=True)

    def get_measures(self, comparison: Any) -> list[str]:
        return [measure.name for measure in comparison.measures]


class GeneratedRunViewSet(BaseAPIView, viewsets.ReadOnlyModelViewSet):
    """Generated runs, with their settings and input runs. For the track's organizers."""

    queryset = Run.objects.none()
    serializer_class = MadeRunSerializer
    filterset_class = RunFilter

    @cached_property
    def task(self) -> Task:
        return self.get_url_object_or_404(get_overseen_ranking_tasks(self.user), "task")

    def get_queryset(self) -> QuerySet[Run]:
        return get_generated_runs(self.task)

    @extend_schema(request=BaselineSerializer, responses={202: JobSerializer})
    @action(["post"], detail=False)
    def baselines(self, request: Request, **kwargs: Any) -> Response:
        """Enqueue a job that generates baselines. Its result lists their ids as `runs`."""
        task = self.task
        options = self.get_validated_data(BaselineSerializer)
        return build_job_accepted_response(request_baselines(task, **options, actor=self.user))

    @extend_schema(request=FusionSerializer, responses={202: JobSerializer})
    @action(["post"], detail=False)
    def fusions(self, request: Request, **kwargs: Any) -> Response:
        """Fuse this task's runs, or merge those of tasks on some of its collections."""
        task = self.task
        options = self.get_validated_data(FusionSerializer)
        return build_job_accepted_response(request_fusion(task, **options, actor=self.user))

    @extend_schema(
        parameters=[OpenApiParameter("split", enum=Split.values)],
        responses=PartsComparisonSerializer,
    )
    @action(["get"], detail=True)
    def comparison(self, request: Request, **kwargs: Any) -> Response:
        """A fused run and its input runs, scored on this task's newest qrels."""
        run = self.get_object()
        if run.origin != Run.Origin.FUSED:
            raise Http404
        split = serializers.ChoiceField(Split.choices).run_validation(
            request.query_params.get("split", Split.TEST)
        )
        return Response(PartsComparisonSerializer(compare_fused_run(run, split)).data)
