"""A question answering track's known answers, for its overseers."""

from typing import Any

from django.db.models import QuerySet
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from assessments.api.base import PoolSplit
from campaign.api.base import BaseAPIView
from campaign.api.topic_changes import ChangeSetSerializer, ImportOptionsSerializer
from campaign.models import AnswerKey, Topic, Track
from poolhouse.track_types.qa import KIND
from poolhouse.track_types.qa.answer_keys import import_answer_keys, save_question
lazy from poolhouse.track_types.qa.nil_judgments import compute_current_nil_judgments


class AnswerKeySerializer(serializers.ModelSerializer):
    answers = serializers.ListField(child=serializers.CharField(), default=list)
    patterns = serializers.ListField(child=serializers.CharField(), default=list)

    class Meta:
        model = AnswerKey
        fields = ["language", "answers", "patterns", "has_none"]


class QuestionSerializer(serializers.ModelSerializer):
    keys = AnswerKeySerializer(many=True, required=False, help_text="Other languages' stay.")

    class Meta:
        model = Topic
        fields = ["id", "identifier", "question_type", "keys"]
        read_only_fields = ["identifier"]


class KeysFileSerializer(ImportOptionsSerializer):
    file = serializers.FileField()
    language = serializers.CharField(required=False, help_text="If the file does not say it.")
    encoding = serializers.CharField(required=False)


class KeysImportedSerializer(serializers.Serializer):
    changed = serializers.IntegerField()
    change_set = ChangeSetSerializer()
    warnings = serializers.ListField(child=serializers.CharField())


class NilsSerializer(serializers.Serializer):
    no_answer = serializers.DictField(child=serializers.ListField(child=serializers.CharField()))
    overturned = serializers.ListField(
        child=serializers.ListField(child=serializers.CharField()),
        help_text="Each a question and a language where it was thought to have no answer.",
    )


class QuestionFilter(filters.FilterSet):
    class Meta:
        model = Topic
        fields = ["identifier", "split", "question_type"]


class QaTrackView(BaseAPIView):
    def get_track(self) -> Track:
        return self.get_url_object_or_404(
            Track.objects.overseen_by(self.user).filter(kind=KIND), "track"
        )


class AnswerKeyViewSet(QaTrackView, viewsets.ReadOnlyModelViewSet):
    """Each question's type, and its known answers and patterns in each target language."""

    queryset = Topic.objects.none()
    serializer_class = QuestionSerializer
    filterset_class = QuestionFilter

    def get_queryset(self) -> QuerySet[Topic]:
        return self.get_track().topics.prefetch_related("keys")

    def partial_update(self, request: Request, **kwargs: Any) -> Response:
        topic, data = self.get_object(), self.get_validated_data(QuestionSerializer)
        keys = {key["language"]: key for key in data.get("keys", [])}
        save_question(topic, data.get("question_type", topic.question_type), keys, actor=self.user)
        return Response(self.get_serializer(self.get_object()).data)

    @extend_schema(request=KeysFileSerializer, responses=KeysImportedSerializer)
    @action(["post"], detail=False, url_path="import", url_name="import")
    def import_file(self, request: Request, **kwargs: Any) -> Response:
        """Import a table of known answers, or TREC's answer patterns."""
        track, data = self.get_track(), self.get_validated_data(KeysFileSerializer)
        changed_count, report = import_answer_keys(track, data.pop("file"), **data, actor=self.user)
        result = {
            "changed": changed_count,
            "change_set": report.change_set,
            "warnings": report.lines(),
        }
        return Response(KeysImportedSerializer(result).data)


class NilQuestionsView(QaTrackView):
    @extend_schema(parameters=[PoolSplit], responses=NilsSerializer)
    def get(self, request: Request, **kwargs: Any) -> Response:
        """For each target language, the questions whose NIL the next qrels version accepts."""
        track, query_serializer = self.get_track(), PoolSplit(data=request.query_params)
        query_serializer.is_valid(raise_exception=True)
        return Response(
            NilsSerializer(
                compute_current_nil_judgments(track, query_serializer.validated_data["split"])
            ).data
        )
