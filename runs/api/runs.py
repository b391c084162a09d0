"""API views that list, download, withdraw and prioritize runs."""

from typing import Any

from django.db.models import QuerySet
from django.http import FileResponse, HttpResponse
from django_filters import rest_framework as filters
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from runs.api.submissions import DetailsSerializer, RunDetailsFilter, TaskBaseView
from runs.http import downloads
from runs.models import Run
from runs.models.submissions import RUN_DETAIL_FIELDS
from runs.submissions.updates import set_run_priority, withdraw_run


class RunSerializer(DetailsSerializer):
    class Meta:
        model = Run
        fields = [
            "id",
            "team",
            *RUN_DETAIL_FIELDS,
            "state",
            "priority",
            "is_late",
            "tag",
            "topics",
            "lines",
        ]
        fields += ["submission", "created_at"]
        validators: list[Any] = []


class PrioritySerializer(serializers.Serializer):
    priority = serializers.IntegerField(help_text="1 is the run that you most want pooled.")


class RunFilter(RunDetailsFilter):
    state = filters.ChoiceFilter(choices=Run.State.choices)


class RunViewSet(TaskBaseView, viewsets.ReadOnlyModelViewSet):
    """Your team's runs, withdrawn and replaced ones too. The track's organizers get all."""

    queryset = Run.objects.none()
    serializer_class = RunSerializer
    filterset_class = RunFilter

    def get_queryset(self) -> QuerySet[Run]:
        return Run.objects.visible_to(self.user).filter(task=self.task).select_related("team")

    @extend_schema(responses={(200, "application/octet-stream"): bytes})
    @action(["get"], detail=True)
    def original(self, request: Request, **kwargs: Any) -> FileResponse:
        """The file exactly as it was uploaded."""
        return downloads.build_original_file_response(self.get_object(), self.user)

    @extend_schema(responses={(200, "text/plain"): str})
    @action(["get"], detail=True, url_path="ir-metadata", url_name="metadata")
    def ir_metadata(self, request: Request, **kwargs: Any) -> HttpResponse:
        """The ir-metadata.yml of a run that was uploaded as a zip."""
        return downloads.build_metadata_response(self.get_object(), self.user)

    @extend_schema(
        parameters=[OpenApiParameter("release", int, description="Map ids as this release does.")],
        responses={(200, "text/plain"): str},
    )
    @action(["get"], detail=True)
    def trec(self, request: Request, **kwargs: Any) -> HttpResponse:
        """The ranking that is scored, in TREC's six columns."""
        release = request.query_params.get("release", "")
        return downloads.build_trec_file_response(self.get_object(), self.user, release)

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def withdraw(self, request: Request, **kwargs: Any) -> Response:
        """Withdraw a run and free its slot. A team can until its deadline."""
        run = self.get_object()
        withdraw_run(run, actor=self.user)
        return Response(RunSerializer(run).data)

    @extend_schema(request=PrioritySerializer)
    @action(["post"], detail=True)
    def prioritize(self, request: Request, **kwargs: Any) -> Response:
        """Set a run's priority. The team's other runs are renumbered."""
        run = self.get_object()
        set_run_priority(
            run, self.get_validated_data(PrioritySerializer)["priority"], actor=self.user
        )
        return Response(RunSerializer(run).data)
