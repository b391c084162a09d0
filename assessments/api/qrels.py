"""Qrels versions: freezing, downloading and comparing them."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from assessments.api.base import SPLIT_PARAMETER_SCHEMA, PoolSplit, TrackSplitView
from assessments.judgments.snapshot import get_cached_snapshot
from assessments.models.judgment_imports import ASSESSORS
from assessments.qrels.aggregation import (
    count_outdated_grades,
    count_ungraded_items,
    select_sources,
)
from assessments.qrels.diff import CHANGE_TYPES, QrelsDiff, diff_qrels_versions
from assessments.qrels.exports import export_qrels_version
from assessments.qrels.versions import request_qrels_freeze
from campaign.api.jobs import JobSerializer, build_job_accepted_response
from campaign.http.pagination import DataFrameRows
from campaign.http.responses import build_download_response
from campaign.models import QrelsVersion
from campaign.models.source_kinds import SOURCE_KINDS
from campaign.teams.agreements import require_accepted_agreement


class VersionSourceSerializer(serializers.Serializer):
    name = serializers.CharField()
    kind = serializers.ChoiceField([ASSESSORS, *SOURCE_KINDS])
    judgments = serializers.IntegerField(help_text="How many of the version's grades it gave.")
    models = serializers.ListField(
        child=serializers.CharField(), default=list, help_text="The assessors that are models."
    )


class QrelsVersionSerializer(serializers.ModelSerializer):
    sources = VersionSourceSerializer(many=True)
    model_sources = serializers.ListField(
        child=serializers.CharField(), help_text="The models whose labels were chosen."
    )

    class Meta:
        model = QrelsVersion
        fields = ["number", "split", "is_provisional", "rule", "sources", "model_sources"]
        fields += ["judgments", "topics", "left_out", "kept_unfinished", "pooled_runs", "note"]
        fields += ["outdated_grades", "is_adaptive", "created_at"]


class SourcesQuery(serializers.Serializer):
    sources = serializers.ListField(
        child=serializers.CharField(),
        required=False,
        help_text="Names of imports, and `assessors`. If absent, all but the models.",
    )


class FreezeSerializer(SourcesQuery):
    rule = serializers.ChoiceField(QrelsVersion.Rule.choices, default=QrelsVersion.Rule.PRIMARY)
    keep_unfinished = serializers.BooleanField(default=False)
    provisional = serializers.BooleanField(default=False, help_text="It cannot be released.")
    note = serializers.CharField(max_length=300, default="", allow_blank=True)


class UnfinishedTopicSerializer(serializers.Serializer):
    topic = serializers.CharField()
    language = serializers.CharField()
    items = serializers.IntegerField(help_text="Pool items without a grade.")


class OutdatedGradesSerializer(serializers.Serializer):
    topic = serializers.CharField()
    grades = serializers.IntegerField(help_text="For an earlier wording or document; not reviewed.")


class ChangesQuery(serializers.Serializer):
    to = serializers.IntegerField(
        required=False, help_text="Another version. If absent, the current judgments."
    )


class TopicChangesQuery(ChangesQuery):
    topic = serializers.CharField(default="")


class QrelsChangeSerializer(serializers.Serializer):
    topic = serializers.CharField()
    document = serializers.CharField(help_text="Its id, then a blank and the answer if any.")
    change = serializers.ChoiceField(CHANGE_TYPES)
    before = serializers.IntegerField(allow_null=True)
    after = serializers.IntegerField(allow_null=True)


class ChangedTopicSerializer(serializers.Serializer):
    topic = serializers.CharField()
    added = serializers.IntegerField()
    removed = serializers.IntegerField()
    changed = serializers.IntegerField()


class QrelsVersionViewSet(TrackSplitView, viewsets.ReadOnlyModelViewSet):
    queryset = QrelsVersion.objects.none()
    serializer_class = QrelsVersionSerializer
    filterset_fields = ["split", "is_provisional", "rule"]
    lookup_field = "number"

    def get_queryset(self) -> QuerySet[QrelsVersion]:
        return self.track.qrels_versions.all()

    @SPLIT_PARAMETER_SCHEMA
    @extend_schema(request=FreezeSerializer, responses={202: JobSerializer})
    def create(self, request: Request, **kwargs: Any) -> Response:
        """Freeze a version. The job's result has its number as `version`."""
        validated_data = self.get_validated_data(FreezeSerializer)
        return build_job_accepted_response(
            request_qrels_freeze(self.track, split=self.split, **validated_data, actor=self.user)
        )

    @extend_schema(responses={(200, "text/plain"): str})
    @action(detail=True)
    def download(self, request: Request, **kwargs: Any) -> HttpResponse:
        """TREC's four columns. The file's name says so if a model's labels are among them."""
        require_accepted_agreement(self.user, self.track.campaign)
        return build_download_response(*export_qrels_version(self.get_object()))

    @extend_schema(parameters=[TopicChangesQuery], responses=QrelsChangeSerializer(many=True))
    @action(detail=True, filter_backends=[], serializer_class=QrelsChangeSerializer)
    def changes(self, request: Request, **kwargs: Any) -> Response:
        """Each judgment that was added, removed or changed.

        `relocated_documents`, beside `count`, is the number of judged documents whose collection
        or language differs.
        """
        require_accepted_agreement(self.user, self.track.campaign)
        diff = self.get_diff()
        changes = diff.filter_by_topic(self.get_query_params(TopicChangesQuery)["topic"])
        response = self.build_page_response(DataFrameRows(changes))
        response.data["relocated_documents"] = diff.relocated_document_count
        return response

    @extend_schema(parameters=[ChangesQuery], responses=ChangedTopicSerializer(many=True))
    @action(
        detail=True,
        filter_backends=[],
        url_path="changed-topics",
        serializer_class=ChangedTopicSerializer,
    )
    def changed_topics(self, request: Request, **kwargs: Any) -> Response:
        """How many judgments of each topic were added, removed or changed."""
        return self.build_page_response(DataFrameRows(self.get_diff().by_topic))

    def get_diff(self) -> QrelsDiff:
        before, to = self.get_object(), self.get_query_params(ChangesQuery).get("to")
        after = None if to is None else get_object_or_404(self.get_queryset(), number=to)
        return diff_qrels_versions(before, after)


class UnfinishedTopicsView(TrackSplitView):
    """The topics that a version of these sources would exclude if it were frozen now."""

    serializer_class = UnfinishedTopicSerializer
    filter_backends = []

    @extend_schema(
        parameters=[PoolSplit, SourcesQuery], responses=UnfinishedTopicSerializer(many=True)
    )
    def get(self, request: Request, **kwargs: Any) -> Response:
        sources = select_sources(
            self.track, self.split, request.query_params.getlist("sources") or None
        )
        snapshot = get_cached_snapshot(self.track, self.split)
        return self.build_page_response(DataFrameRows(count_ungraded_items(snapshot, sources)))


class OutdatedGradesView(TrackSplitView):
    """The topics with grades for an earlier wording or document. A version would count them."""

    serializer_class = OutdatedGradesSerializer
    filter_backends = []

    @extend_schema(parameters=[PoolSplit], responses=OutdatedGradesSerializer(many=True))
    def get(self, request: Request, **kwargs: Any) -> Response:
        sources = select_sources(self.track, self.split)
        counts = count_outdated_grades(get_cached_snapshot(self.track, self.split), sources)
        return self.build_page_response(
            [{"topic": topic, "grades": count} for topic, count in counts.items()]
        )
