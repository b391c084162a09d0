"""The caller's own assignments, their documents in order, and marking one done."""

from typing import Any

from django.db.models import QuerySet
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from assessments.api.my_judgments import VerdictSerializer
from assessments.assignments.queries import (
    annotate_assignments,
    get_user_assignments,
    list_assignment_documents,
    set_assignment_done,
)
from assessments.models import Assignment
from assessments.track_types import get_judging_scheme
from campaign.api.base import BaseAPIView
from campaign.models import Campaign, Role, TopicText


class WordingSerializer(serializers.ModelSerializer):
    class Meta:
        model = TopicText
        fields = ["language", "title", "description", "narrative"]


class OwnAssignmentSerializer(serializers.ModelSerializer):
    track = serializers.CharField(source="topic.track.slug")
    grades = serializers.DictField(source="topic.track.grades", child=serializers.CharField())
    topic = serializers.CharField(source="topic.identifier")
    topic_revision = serializers.IntegerField(source="topic.revision")
    texts = WordingSerializer(many=True, help_text="The one in your language comes first.")
    total = serializers.IntegerField()
    judged = serializers.IntegerField()
    to_review = serializers.IntegerField(help_text="Grades given for an earlier wording.")

    class Meta:
        model = Assignment
        fields = ["id", "track", "grades", "topic", "topic_revision", "texts", "language"]
        fields += ["total", "judged", "to_review", "done_at"]


class OwnItemSerializer(serializers.Serializer):
    document = serializers.CharField()
    answer = serializers.CharField(help_text="Empty in a ranking track.")
    suggestion = serializers.CharField(
        help_text='In question answering, "known" or "pattern" if the answer matches one. For '
        "generated answers, the start of the nugget or sentence. Otherwise empty."
    )
    judgment = VerdictSerializer(allow_null=True)
    is_due_for_review = serializers.BooleanField(help_text="Its grade is for an earlier wording.")


class DoneSerializer(serializers.Serializer):
    max_ungraded = serializers.IntegerField(
        min_value=0, required=False, help_text="Refuse if more items than this have no grade."
    )


class KnownSerializer(serializers.Serializer):
    answers = serializers.ListField(child=serializers.CharField())
    patterns = serializers.ListField(child=serializers.CharField())
    has_none = serializers.BooleanField()


class OwnAssignmentFilter(filters.FilterSet):
    track = filters.CharFilter("topic__track__slug")
    topic = filters.CharFilter("topic__identifier")
    language = filters.CharFilter()
    is_done = filters.BooleanFilter("done_at", "isnull", exclude=True)


class MyAssignmentViewSet(BaseAPIView, viewsets.ReadOnlyModelViewSet):
    queryset = Assignment.objects.none()
    serializer_class = OwnAssignmentSerializer
    filterset_class = OwnAssignmentFilter

    def get_queryset(self) -> QuerySet[Assignment]:
        assessed_campaigns = Campaign.objects.joined_by(self.user, Role.Kind.ASSESSOR)
        self.campaign = self.get_url_object_or_404(assessed_campaigns, "campaign")
        return get_user_assignments(self.campaign, self.user)

    def get_serializer(self, instance: Any = None, **kwargs: Any) -> Any:
        """Return a serializer, with progress counts computed only for `instance`."""
        if instance is not None:
            instances = instance if kwargs.get("many") else [instance]
            assignments = get_user_assignments(self.campaign, self.user).filter(
                pk__in=[assignment.pk for assignment in instances]
            )
            annotated_assignments = annotate_assignments(assignments, self.user, self.campaign)
            instance = annotated_assignments if kwargs.get("many") else annotated_assignments[0]
        return super().get_serializer(instance, **kwargs)

    @extend_schema(responses=OwnItemSerializer(many=True), filters=False)
    @action(["get"], detail=True)
    def items(self, request: Request, **kwargs: Any) -> Response:
        """The ids of the documents to judge, in order, each with the caller's judgment."""
        page = self.paginate_queryset(list_assignment_documents(self.get_object()))
        return self.get_paginated_response(OwnItemSerializer(page, many=True).data)

    @extend_schema(responses=KnownSerializer)
    @action(["get"], detail=True)
    def known(self, request: Request, **kwargs: Any) -> Response:
        """A question's known answers in the assignment's language. Empty if none can be shown."""
        assignment = self.get_object()
        scheme = get_judging_scheme(assignment.topic.track)
        context = scheme.get_judging_context(self.user, assignment.topic, assignment.language)
        empty = {"answers": [], "patterns": [], "has_none": False}
        return Response(KnownSerializer(context.get("known") or empty).data)

    @extend_schema(request=DoneSerializer, responses=OwnAssignmentSerializer)
    @action(["post", "delete"], detail=True)
    def done(self, request: Request, **kwargs: Any) -> Response:
        """POST marks the assignment done, even with `judged` below `total`. DELETE reopens it.

        Without `max_ungraded`, POST is refused if items were added since you last read `items/`
        and any item has no grade.
        """
        assignment = self.get_object()
        options = self.get_validated_data(DoneSerializer)
        set_assignment_done(assignment, request.method == "POST", **options, actor=self.user)
        return Response(self.get_serializer(assignment).data)
