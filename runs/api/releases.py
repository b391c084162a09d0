"""API views that list, create and retract releases."""

from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema
from rest_framework import generics, permissions, serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from campaign.api.base import BaseAPIView
from campaign.models import Split, Task, Track
from runs.models import Release
from runs.releases.plans import Visibility, compute_digest, plan_releases, request_release_scores
from runs.releases.publish import release_results, retract_release

INHERITED_HELP_TEXT = "If absent, the value of each task's last release."


class ReleaseSerializer(serializers.ModelSerializer):
    task = serializers.CharField(source="task.slug")
    qrels_version = serializers.IntegerField(source="scoring.version.number")
    is_superseded = serializers.SerializerMethodField()

    class Meta:
        model = Release
        fields = ["task", "number", "split", "audience", "with_qrels", "qrels_version", "note"]
        fields += ["is_anonymous", "created_at", "is_superseded", "retracted_at"]
        fields += ["retraction_reason", "with_estimates"]

    def get_is_superseded(self, release: Release) -> bool:
        return release.get_successors().exists()


class CreatedReleaseSerializer(ReleaseSerializer):
    warnings = serializers.SerializerMethodField(
        help_text="Audiences that stay on an older release, and changes of anonymity."
    )

    class Meta(ReleaseSerializer.Meta):
        fields = [*ReleaseSerializer.Meta.fields, "warnings"]

    def get_warnings(self, release: Release) -> list[str]:
        return self.context["warnings"][release.task_id]


class ReleasePlanSerializer(serializers.Serializer):
    task = serializers.CharField(source="task.slug")
    split = serializers.CharField()
    audience = serializers.CharField()
    is_anonymous = serializers.BooleanField()
    with_qrels = serializers.BooleanField()
    with_estimates = serializers.BooleanField()
    qrels_version = serializers.IntegerField(source="scoring.version.number")
    run_count = serializers.IntegerField()
    closes_task = serializers.BooleanField()
    warnings = serializers.ListField(child=serializers.CharField())


class RetractionSerializer(serializers.Serializer):
    reason = serializers.CharField(max_length=300, allow_blank=True, default="")


class TrackTaskField(serializers.SlugRelatedField):
    def get_queryset(self) -> QuerySet[Task]:
        return self.context["track"].tasks.all()


class NewReleases(serializers.ModelSerializer):
    tasks = TrackTaskField(
        slug_field="slug",
        many=True,
        required=False,
        allow_empty=False,
        queryset=Task.objects.none(),
        help_text="All of the track's if absent.",
    )
    audience = serializers.ChoiceField(
        Release.Audience.choices, default=None, allow_null=True, help_text=INHERITED_HELP_TEXT
    )
    is_anonymous = serializers.BooleanField(
        default=None, allow_null=True, help_text=INHERITED_HELP_TEXT
    )
    with_qrels = serializers.BooleanField(
        default=None, allow_null=True, help_text=INHERITED_HELP_TEXT
    )
    with_estimates = serializers.BooleanField(
        default=None,
        allow_null=True,
        help_text="For an adaptively judged version. If absent, the last choice, or else true.",
    )
    dry_run = serializers.BooleanField(
        default=False, help_text="Return what would be released, and release nothing."
    )

    class Meta:
        model = Release
        fields = ["tasks", "split", "audience", "is_anonymous", "with_qrels", "with_estimates"]
        fields += ["note", "dry_run"]


class ReleaseFilter(filters.FilterSet):
    task = filters.CharFilter("task__slug")
    split = filters.ChoiceFilter(choices=Split.choices)


class ReleaseListView(BaseAPIView, generics.ListAPIView):
    permission_classes = [permissions.IsAuthenticatedOrReadOnly]
    queryset = Release.objects.none()
    serializer_class = ReleaseSerializer
    filterset_class = ReleaseFilter

    def get_queryset(self) -> QuerySet[Release]:
        track = self.get_url_object_or_404(Track.objects.visible_to(self.user), "track")
        releases = Release.objects.visible_to(self.user).filter(task__track=track)
        return releases.select_related("task", "scoring__version")

    @extend_schema(
        request=NewReleases,
        responses={200: ReleasePlanSerializer(many=True), 201: CreatedReleaseSerializer(many=True)},
    )
    def post(self, request: Request, **kwargs: Any) -> Response:
        """Release tasks on the newest qrels version: all of them, or none."""
        track = self.get_url_object_or_404(Track.objects.overseen_by(self.user), "track")
        values: dict[str, Any] = {"tasks": track.tasks.all(), "split": Split.TEST}
        values |= self.get_validated_data(NewReleases, track=track)
        tasks = list(dict.fromkeys(values.pop("tasks")))
        version = request_release_scores(track, tasks, values["split"])
        visibility = Visibility(
            values["audience"],
            values["is_anonymous"],
            values["with_qrels"],
            values["with_estimates"],
        )
        plans = plan_releases(version, tasks, visibility)
        if values.pop("dry_run"):
            return Response(ReleasePlanSerializer(plans, many=True).data)
        context = {"warnings": {plan.task.pk: plan.warnings for plan in plans}}
        releases = release_results(
            track, tasks, **values, expected_digest=compute_digest(plans), actor=self.user
        )
        serializer = CreatedReleaseSerializer(releases, many=True, context=context)
        return Response(serializer.data, status.HTTP_201_CREATED)


class ReleaseRetractionView(BaseAPIView):
    @extend_schema(request=RetractionSerializer, responses=ReleaseSerializer)
    def post(self, request: Request, number: int, **kwargs: Any) -> Response:
        """Retract a release. Its URL then says so, and only overseers see its scores."""
        task = self.get_url_object_or_404(Task.objects.overseen_by(self.user), "task")
        release = get_object_or_404(Release, task=task, number=number)
        retract_release(release, **self.get_validated_data(RetractionSerializer), actor=self.user)
        return Response(ReleaseSerializer(release).data)
