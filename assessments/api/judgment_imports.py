"""Imported judgments."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse
from django.utils.choices import CallableChoiceIterator
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from assessments.api.base import SPLIT_PARAMETER_SCHEMA, TrackSplitView
from assessments.judgments.imports import withdraw_source
from assessments.judgments.judge_columns import import_judgment_file
from assessments.models import JudgmentImport
from assessments.qrels.exports import export_judgment_source
from campaign.http.responses import build_download_response
from campaign.models.source_kinds import get_source_kind_choices
from campaign.teams.agreements import require_accepted_agreement


class JudgmentSourceSerializer(serializers.ModelSerializer):
    class Meta:
        model = JudgmentImport
        fields = ["id", "name", "kind", "split", "judgments", "topics", "report", "is_current"]
        fields += ["created_at", "labellings"]


class NewJudgmentSource(serializers.Serializer):
    file = serializers.FileField()
    name = serializers.CharField(max_length=100, help_text="A name in use replaces that source.")
    kind = serializers.ChoiceField(
        CallableChoiceIterator(get_source_kind_choices),  # type: ignore[arg-type]
        help_text="Who judged.",
    )
    model_judges = serializers.ListField(
        child=serializers.CharField(),
        required=False,
        help_text="In a file with a column for each judge, the columns that a model filled.",
    )


class ImportedSourcesSerializer(JudgmentSourceSerializer):
    """The file's first source, and the names of all."""

    sources = serializers.SerializerMethodField()

    class Meta(JudgmentSourceSerializer.Meta):
        fields = [*JudgmentSourceSerializer.Meta.fields, "sources"]

    def get_sources(self, source: JudgmentImport) -> list[str]:
        return self.context["names"]


class JudgmentSourceViewSet(TrackSplitView, viewsets.ReadOnlyModelViewSet):
    """Sources that were replaced or withdrawn stay listed, with `is_current` false."""

    queryset = JudgmentImport.objects.none()
    serializer_class = JudgmentSourceSerializer
    filterset_fields = ["split", "kind", "name", "is_current"]

    def get_queryset(self) -> QuerySet[JudgmentImport]:
        return JudgmentImport.objects.filter(track=self.track).prefetch_related("labellings")

    @SPLIT_PARAMETER_SCHEMA
    @extend_schema(
        request={"multipart/form-data": NewJudgmentSource},
        responses={200: ImportedSourcesSerializer, 201: ImportedSourcesSerializer},
    )
    def create(self, request: Request, **kwargs: Any) -> Response:
        """Import a qrels file. The status is 200 if the source already has these judgments."""
        validated_data = self.get_validated_data(NewJudgmentSource)
        sources, is_new = import_judgment_file(
            self.track,
            validated_data.pop("file"),
            split=self.split,
            **validated_data,
            actor=self.user,
        )
        code = status.HTTP_201_CREATED if is_new else status.HTTP_200_OK
        context = {"names": [source.name for source in sources]}
        return Response(ImportedSourcesSerializer(sources[0], context=context).data, code)

    def destroy(self, request: Request, **kwargs: Any) -> Response:
        """Withdraw the source. Frozen versions keep its judgments."""
        withdraw_source(self.get_object(), actor=self.user)
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(responses={(200, "text/plain"): str})
    @action(detail=True)
    def download(self, request: Request, **kwargs: Any) -> HttpResponse:
        """TREC's four columns. The file's name says so if they are a model's labels."""
        require_accepted_agreement(self.user, self.track.campaign)
        return build_download_response(*export_judgment_source(self.get_object()))
