"""Endpoints with which overseers list, create and end a track's assignments."""

from typing import Any

from django.db.models import QuerySet
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from assessments.api.base import SPLIT_PARAMETER_SCHEMA, TrackSplitView
from assessments.assignments.allocation import assign_automatically
from assessments.assignments.manual import (
    OTHER_SEAT,
    create_assignment,
    end_assignment,
    get_assessors,
    get_assignment_warnings,
)
from assessments.models import Assignment, Seat
from assessments.progress.assignment_slots import (
    compute_workloads,
    filter_assignment_slots,
    get_assignees,
    get_assignment_slots,
)
from assessments.progress.counts import get_pool_statistics
from assessments.progress.queries import attach_progress_counts
from campaign.models import Topic, User

SEAT_CHOICES = [(seat, Seat(seat).label) for seat in OTHER_SEAT]


class AssessorField(serializers.SlugRelatedField):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__("email", **{"queryset": User.objects.none(), **kwargs})

    def get_queryset(self) -> QuerySet[User]:
        return get_assessors(self.context["track"].campaign)

    def to_internal_value(self, data: Any) -> User:
        return super().to_internal_value(str(data).strip().lower())


class AssigneeField(AssessorField):
    def get_queryset(self) -> QuerySet[User]:
        return get_assignees(self.context["track"])


class TopicField(serializers.SlugRelatedField):
    def get_queryset(self) -> QuerySet[Topic]:
        return self.context["track"].topics.accepted()


class TrackAssignment(serializers.ModelSerializer):
    topic = serializers.CharField(source="topic.identifier")
    assessor = serializers.EmailField(source="assessor.email")
    total = serializers.IntegerField()
    judged = serializers.IntegerField(help_text="In this seat, by anyone.")

    class Meta:
        model = Assignment
        fields = ["id", "topic", "language", "seat", "assessor", "total", "judged"]
        fields += ["created_at", "done_at"]


class MadeAssignment(TrackAssignment):
    warnings = serializers.ListField(child=serializers.CharField())

    class Meta(TrackAssignment.Meta):
        fields = [*TrackAssignment.Meta.fields, "warnings"]


class NewAssignment(serializers.Serializer):
    topic = TopicField(slug_field="identifier", queryset=Topic.objects.none())
    language = serializers.CharField(max_length=20)
    assessor = AssessorField(help_text="An e-mail address.")
    seat = serializers.ChoiceField(SEAT_CHOICES, default=Seat.PRIMARY)


class AssignmentPost(serializers.Serializer):
    topic = serializers.CharField(source="topic.identifier")
    language = serializers.CharField()
    seat = serializers.CharField()
    total = serializers.IntegerField()
    judged = serializers.IntegerField()
    assignment = serializers.IntegerField(source="assignment.pk", allow_null=True)
    assessor = serializers.EmailField(source="assignee.email", allow_null=True)
    needs_assessor = serializers.BooleanField()


class PostQuery(serializers.Serializer):
    language = serializers.CharField(required=False)
    needs_assessor = serializers.BooleanField(
        source="needy", required=False, help_text="Only those that need one."
    )


class AssessorWorkload(serializers.Serializer):
    assessor = serializers.EmailField(source="assessor.email")
    name = serializers.CharField(source="assessor.name")
    languages = serializers.ListField(
        source="role.languages",
        child=serializers.CharField(),
        allow_null=True,
        help_text="Empty for any, and null for someone who is no longer an assessor.",
    )
    teams = serializers.ListField(child=serializers.CharField())
    assignments = serializers.IntegerField(source="slot_count")
    total = serializers.IntegerField()
    judged = serializers.IntegerField()


class AllocationWish(serializers.Serializer):
    among = AssessorField(
        many=True, required=False, help_text="E-mail addresses. All assessors if absent."
    )
    taking_from = AssigneeField(
        required=False, help_text="Reassign this person's unfinished work instead."
    )


class UnassignedPost(serializers.Serializer):
    topic = serializers.CharField(source="slot.topic.identifier")
    language = serializers.CharField(source="slot.language")
    seat = serializers.CharField(source="slot.seat")
    reason = serializers.CharField()


class AllocationSerializer(serializers.Serializer):
    assigned = TrackAssignment(many=True)
    unassigned = UnassignedPost(many=True)
    warnings = serializers.ListField(child=serializers.CharField())


class AssignmentFilter(filters.FilterSet):
    topic = filters.CharFilter("topic__identifier")
    language = filters.CharFilter()
    seat = filters.ChoiceFilter(choices=SEAT_CHOICES)
    assessor = filters.CharFilter("assessor__email", "iexact")


@SPLIT_PARAMETER_SCHEMA
class AssignmentListView(TrackSplitView, generics.ListAPIView):
    queryset = Assignment.objects.none()
    serializer_class = TrackAssignment
    filterset_class = AssignmentFilter

    def get_queryset(self) -> QuerySet[Assignment]:
        current = Assignment.objects.in_split(self.track, self.split).current()
        return current.select_related("topic", "assessor")

    def paginate_queryset(self, queryset: Any) -> list[Any]:
        counts = get_pool_statistics(self.track, self.split).counts
        return attach_progress_counts(super().paginate_queryset(queryset) or [], counts)

    @extend_schema(request=NewAssignment, responses={201: MadeAssignment})
    def post(self, request: Request, **kwargs: Any) -> Response:
        """Assign or reassign a seat. Whoever held it loses it, and their judgments stay."""
        [new_assignment] = attach_progress_counts(
            [create_assignment(**self.get_validated_data(NewAssignment), actor=self.user)]
        )
        new_assignment.warnings = get_assignment_warnings(self.track.campaign, [new_assignment])
        return Response(MadeAssignment(new_assignment).data, status.HTTP_201_CREATED)


class AssignmentDetailView(TrackSplitView, generics.RetrieveDestroyAPIView):
    """Deleting an assignment leaves its seat empty. Its judgments stay."""

    queryset = Assignment.objects.none()
    serializer_class = TrackAssignment

    def get_queryset(self) -> QuerySet[Assignment]:
        return Assignment.objects.current().filter(topic__track=self.track)

    def get_object(self) -> Assignment:
        return attach_progress_counts([super().get_object()])[0]

    def perform_destroy(self, instance: Assignment) -> None:
        end_assignment(instance, actor=self.user)


@SPLIT_PARAMETER_SCHEMA
class AutomaticAssignmentView(TrackSplitView):
    """Assign the seats that need an assessor, by language and balanced by pool size."""

    @extend_schema(request=AllocationWish, responses=AllocationSerializer)
    def post(self, request: Request, **kwargs: Any) -> Response:
        validated_data = self.get_validated_data(AllocationWish)
        if "among" not in request.data:
            # A form that lacks the field would count as an empty list.
            validated_data.pop("among", None)
        allocation = assign_automatically(
            self.track, split=self.split, **validated_data, actor=self.user
        )
        attach_progress_counts(allocation.assigned)
        return Response(AllocationSerializer(allocation).data)


@SPLIT_PARAMETER_SCHEMA
class AssignmentSlotListView(TrackSplitView, generics.ListAPIView):
    """Each seat of each topic and document language, whether or not someone holds it."""

    serializer_class = AssignmentPost
    filter_backends = []

    @extend_schema(parameters=[PostQuery])
    def get(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        return self.build_page_response(
            filter_assignment_slots(
                get_assignment_slots(self.track, self.split), **self.get_query_params(PostQuery)
            )
        )


@SPLIT_PARAMETER_SCHEMA
class WorkloadListView(TrackSplitView, generics.ListAPIView):
    """The track's assessors, each with their assigned and judged item counts."""

    serializer_class = AssessorWorkload
    filter_backends = []

    def get(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        return self.build_page_response(
            compute_workloads(self.track, get_assignment_slots(self.track, self.split))
        )
