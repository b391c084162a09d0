"""API views that upload runs and report their validation."""

from functools import cached_property
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.http import StreamingHttpResponse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django_filters import rest_framework as filters
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_field
from rest_framework import serializers, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from campaign.api.base import BaseAPIView
from campaign.api.parsers import MultiPartParser
from campaign.models import Task, Team
from campaign.models.permissions import cache_permissions
from runs.http.arrival_time import get_arrival_time
from runs.http.problem_downloads import build_problems_response
from runs.models import Run, Submission
from runs.models.submissions import RUN_DETAIL_FIELDS
from runs.submissions.receipts import get_delay_message, get_hidden_topic_ids, get_verdict_message
from runs.submissions.upload import (
    MAX_FORM_ANSWER_LENGTH,
    get_own_teams,
    get_submittable_task,
    get_submitting_teams,
    submit_run,
)

IDEMPOTENCY_KEY_HEADER = OpenApiParameter(
    "Idempotency-Key",
    UUID,
    OpenApiParameter.HEADER,
    description="A random UUID. A retry with the same one returns the first upload.",
)


def parse_idempotency_key(request: Request) -> UUID | None:
    if (value := request.headers.get(IDEMPOTENCY_KEY_HEADER.name)) is None:
        return None
    try:
        return UUID(value.strip('"'))
    except ValueError:
        reason = _("It must be a UUID, got “%s”.") % value[:60]
        raise serializers.ValidationError({IDEMPOTENCY_KEY_HEADER.name: [reason]}) from None


class RunExampleSerializer(serializers.Serializer):
    line = serializers.IntegerField(allow_null=True)
    reason = serializers.CharField()


class RunProblemSerializer(serializers.Serializer):
    kind = serializers.CharField()
    severity = serializers.ChoiceField(["error", "warning"])
    remedy = serializers.CharField()
    count = serializers.IntegerField()
    examples = RunExampleSerializer(many=True)


class RunReportSerializer(serializers.Serializer):
    file = serializers.CharField()
    problems = RunProblemSerializer(many=True)


class DetailsSerializer(serializers.ModelSerializer):
    team = serializers.CharField(source="team.name")
    answers = serializers.DictField(child=serializers.CharField())


class SubmissionSerializer(DetailsSerializer):
    verdict = serializers.SerializerMethodField()
    report = serializers.SerializerMethodField()
    run = serializers.IntegerField(source="run.pk", allow_null=True)
    receipt = serializers.CharField(source="get_absolute_url", help_text="The path of its page.")

    class Meta:
        model = Submission
        fields = ["id", "team", "state", "verdict", "report", "run", "file_name", "sha256", "size"]
        fields += ["arrived_at", "is_dry_run", "is_late", "replaces", "receipt", *RUN_DETAIL_FIELDS]
        fields += ["idempotency_key"]
        validators: list[Any] = []

    def get_verdict(self, submission: Submission) -> str:
        # Omitted in lists, where it would cost queries per submission.
        delay = "" if self.parent else get_delay_message(submission)
        return f"{get_verdict_message(submission)} {delay}".strip()

    @extend_schema_field(RunReportSerializer(allow_null=True))
    def get_report(self, submission: Submission) -> dict[str, Any] | None:
        if submission.names_secret_topics and self.context["view"].has_hidden_topics:
            return None
        return submission.report or None


class TeamNameField(serializers.SlugRelatedField):
    """One of the teams that the caller may act for in the task."""

    default_error_messages = {
        "does_not_exist": gettext_lazy("You have no team named {value} here.")
    }

    def get_queryset(self) -> QuerySet[Team]:
        return get_submitting_teams(self.context["view"].user, self.context["task"])


class OwnRunField(serializers.PrimaryKeyRelatedField):
    def get_queryset(self) -> QuerySet[Run]:
        return Run.objects.visible_to(self.context["view"].user).filter(task=self.context["task"])


class UploadSerializer(serializers.ModelSerializer):
    file = serializers.FileField(help_text="A TREC run, plain or compressed.")
    team = TeamNameField(
        slug_field="name",
        queryset=Team.objects.none(),
        required=False,
        help_text="The team's name. It can be left out for a baseline, or if you have one team.",
    )
    topic_language = serializers.CharField(
        required=False, help_text="It can be left out if the task has only one."
    )
    answers = serializers.ListField(
        child=serializers.CharField(max_length=MAX_FORM_ANSWER_LENGTH),
        required=False,
        help_text="One for each of the task's questions, in their order.",
    )
    origin = serializers.ChoiceField(
        [Run.Origin.SUBMITTED.value, Run.Origin.BASELINE.value],
        required=False,
        help_text="Only the track's organizers upload a baseline.",
    )
    dry_run = serializers.BooleanField(
        default=False, help_text="Only check the file: use no slot and keep nothing."
    )
    replaces = OwnRunField(
        queryset=Run.objects.none(),
        pk_field=serializers.IntegerField(min_value=1, max_value=2**63 - 1),
        required=False,
        help_text="The id of the run that this replaces. Details that are left out come from it.",
    )

    class Meta:
        model = Submission
        fields = ["file", "team", *RUN_DETAIL_FIELDS, "dry_run", "replaces"]

    def validate_answers(self, answers: list[str]) -> dict[str, str]:
        questions = self.context["task"].questions
        if len(answers) > len(questions):
            message = _("There are more answers (%(answers)d) than questions (%(questions)d).")
            raise serializers.ValidationError(
                message % {"answers": len(answers), "questions": len(questions)}
            )
        return dict(zip(questions, answers, strict=False))

    def validate(self, data: dict[str, Any]) -> dict[str, Any]:
        if "team" in data:
            return data
        if "replaces" in data:
            return data | {"team": data["replaces"].team}
        if data.get("origin") == Run.Origin.BASELINE:
            return data | {"team": None}
        user, task = self.context["view"].user, self.context["task"]
        if task.track.is_overseen_by(user):
            teams = get_submitting_teams(user, task).filter(is_organizers=False)
            candidate_teams = list(teams.joined_by(user) or teams)
        else:
            candidate_teams = get_own_teams(user, task)
        return data | {"team": candidate_teams[0] if len(candidate_teams) == 1 else None}


class TaskBaseView(BaseAPIView):
    """Base view for endpoints of a task's teams and overseers."""

    @cached_property
    def task(self) -> Task:
        return get_submittable_task(self.user, self.kwargs["campaign"], self.kwargs["task"])

    @cached_property
    def has_hidden_topics(self) -> bool:
        return bool(get_hidden_topic_ids(self.user, self.task))


class RunDetailsFilter(filters.FilterSet):
    team = filters.CharFilter("team__name")
    name = filters.CharFilter()
    topic_language = filters.CharFilter()
    origin = filters.ChoiceFilter(choices=Run.Origin.choices)
    is_late = filters.BooleanFilter()


class SubmissionFilter(RunDetailsFilter):
    state = filters.ChoiceFilter(choices=Submission.State.choices)
    is_dry_run = filters.BooleanFilter()
    sha256 = filters.CharFilter()
    idempotency_key = filters.UUIDFilter()


class SubmissionViewSet(TaskBaseView, viewsets.ReadOnlyModelViewSet):
    """Your team's uploads with their reports, newest first. The track's organizers get all."""

    queryset = Submission.objects.none()
    serializer_class = SubmissionSerializer
    filterset_class = SubmissionFilter
    parser_classes = [MultiPartParser]

    def get_queryset(self) -> QuerySet[Submission]:
        uploads = Submission.objects.visible_to(self.user).filter(task=self.task)
        return uploads.select_related("team", "run", "task__campaign")

    def filter_queryset(self, queryset: QuerySet) -> QuerySet:
        # Clients poll for verdicts, and building the filter form costs more than the query.
        return super().filter_queryset(queryset) if self.request.query_params else queryset

    @extend_schema(responses={(200, "text/csv"): str})
    @action(["get"], detail=True)
    def problems(self, request: Request, **kwargs: Any) -> StreamingHttpResponse:
        """Every error and warning as CSV. `report` has only the first five of each kind."""
        return build_problems_response(self.get_object(), self.user)

    @extend_schema(
        request=UploadSerializer,
        parameters=[IDEMPOTENCY_KEY_HEADER],
        responses={202: SubmissionSerializer},
    )
    @cache_permissions()
    def create(self, request: Request, **kwargs: Any) -> Response:
        """Upload a run. Poll the response's Location until `state` is no longer `checking`."""
        arrived_at = get_arrival_time(request)
        data = self.get_validated_data(UploadSerializer, task=self.task)
        submission = submit_run(
            task=self.task,
            team=data["team"],
            upload=data["file"],
            details={name: data[name] for name in RUN_DETAIL_FIELDS if name in data},
            actor=self.user,
            arrived=arrived_at,
            dry_run=data["dry_run"],
            replaces=data.get("replaces"),
            idempotency_key=parse_idempotency_key(request),
        )
        headers = {"Location": f"{request.path}{submission.pk}/"}
        body = self.get_serializer(submission).data
        return Response(body, status.HTTP_202_ACCEPTED, headers=headers)
