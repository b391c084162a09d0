"""API views of teams' deadlines, quotas and deadline extensions."""

from typing import Any

from django.db.models import QuerySet
from django_filters import rest_framework as filters
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import mixins, serializers, status, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from campaign.api.base import (
    AwareDateTimeField,
    BaseAPIView,
)
from campaign.common.time_zones import validate_time_zone_or_offset
from campaign.models import Campaign, Task, Team
from runs.api.submissions import TeamNameField
from runs.models import Entry
from runs.submissions.deadlines import (
    SubmissionPhase,
    get_deadline_extensions,
    set_deadline_extension,
)
from runs.submissions.team_status import get_user_task_statuses


class EntrySerializer(serializers.Serializer):
    task = serializers.CharField(source="task.slug")
    team = serializers.CharField(source="team.name")
    phase = serializers.ChoiceField([phase.value for phase in SubmissionPhase])
    opens_at = AwareDateTimeField(source="window.opens_at", allow_null=True)
    deadline = AwareDateTimeField(
        source="window.deadline", allow_null=True, help_text="With any extension."
    )
    deadline_zone = serializers.CharField(
        source="window.zoned_deadline.zone_name",
        allow_null=True,
        help_text="The time zone that the deadline was entered in.",
    )
    slots_left = serializers.IntegerField(
        source="slots.left", allow_null=True, help_text="Null where there is no limit."
    )
    slots_left_today = serializers.IntegerField(source="slots.left_today", allow_null=True)
    can_upload = serializers.BooleanField()
    runs: serializers.Field = serializers.PrimaryKeyRelatedField(
        many=True, read_only=True, pk_field=serializers.IntegerField(), help_text="By priority."
    )


class TeamTaskStatusListView(BaseAPIView):
    """Your teams' status in each task: the deadline, the remaining quota and the active runs."""

    serializer_class = EntrySerializer
    filter_backends = []

    @extend_schema(
        operation_id="entries_list",
        parameters=[OpenApiParameter("task", str)],
        responses=EntrySerializer(many=True),
    )
    def get(self, request: Request, **kwargs: Any) -> Response:
        entries = get_user_task_statuses(
            self.user, self.get_url_object_or_404(Campaign.objects.joined_by(self.user), "campaign")
        )
        if task := request.query_params.get("task"):
            entries = [entry for entry in entries if entry.task.slug == task]
        serializer = EntrySerializer(self.paginate_queryset(entries), many=True)
        return self.get_paginated_response(serializer.data)


class ExtensionSerializer(serializers.Serializer):
    id = serializers.IntegerField(read_only=True)
    team = TeamNameField(slug_field="name", queryset=Team.objects.none())
    extended_to = AwareDateTimeField()
    extended_to_zone = serializers.CharField(
        required=False,
        allow_blank=True,
        validators=[validate_time_zone_or_offset],
        help_text="The time zone to show it in. By default, that of its offset.",
    )
    withhold_results = serializers.BooleanField(
        write_only=True,
        default=False,
        help_text="Confirms an extension that puts other tasks' released results under embargo.",
    )


class ExtensionFilter(filters.FilterSet):
    team = filters.CharFilter("team__name")


class ExtensionViewSet(
    BaseAPIView, mixins.ListModelMixin, mixins.DestroyModelMixin, viewsets.GenericViewSet
):
    """Deadline extensions for single teams, which the track's organizers grant and revoke."""

    queryset = Entry.objects.none()
    serializer_class = ExtensionSerializer
    filterset_class = ExtensionFilter

    def get_task(self) -> Task:
        return self.get_url_object_or_404(Task.objects.overseen_by(self.user), "task")

    def get_queryset(self) -> QuerySet[Entry]:
        return get_deadline_extensions(self.get_task())

    def create(self, request: Request, **kwargs: Any) -> Response:
        """Grant a team a deadline extension, replacing any existing one."""
        task = self.get_task()
        data = self.get_validated_data(ExtensionSerializer, task=task)
        entry = set_deadline_extension(
            task,
            data["team"],
            data["extended_to"],
            zone_name=data.get("extended_to_zone", ""),
            withhold_results=data["withhold_results"],
            actor=self.user,
        )
        return Response(ExtensionSerializer(entry).data, status.HTTP_201_CREATED)

    def perform_destroy(self, entry: Entry) -> None:
        set_deadline_extension(entry.task, entry.team, None, actor=self.user)
