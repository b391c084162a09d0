"""A track's pool: its state, previews, builds and items."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse
from django.utils.choices import CallableChoiceIterator
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from assessments.api.base import SPLIT_PARAMETER_SCHEMA, TrackSplitView
from assessments.models import PoolBuild, PoolItem
from assessments.pools.build import build_pool
from assessments.pools.items import export_pool_tsv, set_twice_percent
from assessments.pools.preview import get_pool_summary, preview_pool
from assessments.pools.strategies import JudgingOrder, get_pooling_method_choices
from campaign.api.jobs import JobSerializer, build_job_accepted_response
from campaign.http.responses import build_download_response
from campaign.teams.agreements import require_accepted_agreement
from cranfield.pooling import MAX_POOL_DEPTH


def build_count_field(**kwargs: Any) -> serializers.IntegerField:
    return serializers.IntegerField(min_value=1, max_value=MAX_POOL_DEPTH, required=False, **kwargs)


class OpenTask(serializers.Serializer):
    slug = serializers.CharField()


class PoolSerializer(serializers.Serializer):
    split = serializers.CharField(read_only=True)
    items = serializers.IntegerField(read_only=True)
    judged_twice = serializers.IntegerField(read_only=True)
    topics = serializers.IntegerField(read_only=True)
    languages = serializers.ListField(child=serializers.CharField(), read_only=True)
    twice_percent = serializers.IntegerField(min_value=0, max_value=100)
    imported = serializers.IntegerField(
        read_only=True, help_text="Items that are not handed out, as they have an imported grade."
    )
    rejudge_imported = serializers.BooleanField(read_only=True)
    open_tasks = OpenTask(many=True, read_only=True, help_text="They still take runs on time.")
    late_runs_waiting = serializers.IntegerField(
        read_only=True, help_text="Late runs that a top-up with `include_late` would pool."
    )
    new_runs_waiting = serializers.IntegerField(
        read_only=True, help_text="On-time runs that arrived after the last build."
    )
    uploads_being_checked = serializers.IntegerField(read_only=True)
    uploads_failed = serializers.IntegerField(read_only=True)


class PoolStrategy(serializers.Serializer):
    depth = build_count_field(allow_null=True, help_text="The track's, unless there is a budget.")
    depth_by_language = serializers.DictField(
        child=serializers.IntegerField(min_value=1, max_value=MAX_POOL_DEPTH), required=False
    )
    budget = build_count_field(allow_null=True, help_text="The most items that a topic may have.")
    weighting = serializers.ChoiceField(
        CallableChoiceIterator(get_pooling_method_choices),  # type: ignore[arg-type]
        required=False,
    )
    strata = serializers.CharField(
        required=False,
        allow_blank=True,
        help_text="Draws a stratified sample: each stratum's last rank and rate, as 10:1,100:0.2.",
    )
    seed = serializers.IntegerField(required=False, help_text="Of the sample. 0 if absent.")
    order = serializers.ChoiceField(JudgingOrder.choices, required=False)
    runs = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=2**53),
        required=False,
        allow_null=True,
        allow_empty=False,
        help_text="Run ids. All active runs if absent.",
    )
    runs_per_team = build_count_field(allow_null=True, help_text="In each task, by priority.")
    include_late = serializers.BooleanField(required=False)
    twice_percent = serializers.IntegerField(
        min_value=0, max_value=100, required=False, help_text="Unchanged if absent."
    )
    rejudge_imported = serializers.BooleanField(
        required=False,
        allow_null=True,
        help_text="Also hand out items that have an imported human grade. Unchanged if absent.",
    )


class PoolQuestion(PoolStrategy):
    seconds_each = serializers.FloatField(
        min_value=1, max_value=3600, required=False, help_text="The measured pace if absent."
    )


class PoolGrowth(serializers.Serializer):
    name = serializers.CharField(help_text="The depth, language or topic.")
    items = serializers.IntegerField()
    new = serializers.IntegerField()
    imported = serializers.IntegerField(help_text="New items that have an imported human grade.")
    hours = serializers.FloatField(help_text="To judge what is new, second opinions included.")


class PoolPreview(serializers.Serializer):
    runs = serializers.IntegerField()
    items = serializers.IntegerField(source="total.items")
    new = serializers.IntegerField(source="total.new")
    imported = serializers.IntegerField(source="total.imported")
    hours = serializers.FloatField(source="total.hours")
    seconds_each = serializers.FloatField()
    pace_source = serializers.ChoiceField(["given", "measured", "default"])
    by_depth = PoolGrowth(many=True)
    by_language = PoolGrowth(many=True)
    by_topic = PoolGrowth(many=True)


class PoolBuildSerializer(serializers.ModelSerializer):
    class Meta:
        model = PoolBuild
        fields = ["id", "split", "strategy", "runs", "added", "created_at"]


class PoolItemSerializer(serializers.ModelSerializer):
    topic = serializers.CharField(source="topic.identifier")

    class Meta:
        model = PoolItem
        fields = [
            "id",
            "topic",
            "document",
            "answer",
            "language",
            "is_judged_twice",
            "imported_grade",
        ]


class PoolItemFilter(filters.FilterSet):
    topic = filters.CharFilter("topic__identifier")
    document = filters.CharFilter()
    language = filters.CharFilter()
    is_judged_twice = filters.BooleanFilter()


@SPLIT_PARAMETER_SCHEMA
class PoolSummaryView(TrackSplitView):
    @extend_schema(responses=PoolSerializer)
    def get(self, request: Request, **kwargs: Any) -> Response:
        """The pool's size, and the uploads that may still come."""
        return Response(PoolSerializer(get_pool_summary(self.track, self.split)).data)

    @extend_schema(request=PoolSerializer, responses=PoolSerializer)
    def patch(self, request: Request, **kwargs: Any) -> Response:
        """Change the share that is judged twice."""
        percent = self.get_validated_data(PoolSerializer)["twice_percent"]
        set_twice_percent(self.track, percent, split=self.split, actor=self.user)
        return self.get(request)


@SPLIT_PARAMETER_SCHEMA
class PoolPreviewView(TrackSplitView):
    """What a build with the same strategy would add. Nothing is changed."""

    @extend_schema(request=PoolQuestion, responses=PoolPreview)
    def post(self, request: Request, **kwargs: Any) -> Response:
        preview = preview_pool(
            self.track, split=self.split, **self.get_validated_data(PoolQuestion)
        )
        return Response(PoolPreview(preview).data)


@SPLIT_PARAMETER_SCHEMA
class PoolBuildListView(TrackSplitView, generics.ListAPIView):
    queryset = PoolBuild.objects.none()
    serializer_class = PoolBuildSerializer

    def get_queryset(self) -> QuerySet[PoolBuild]:
        return PoolBuild.objects.filter(track=self.track, split=self.split)

    @extend_schema(request=PoolStrategy, responses={202: JobSerializer})
    def post(self, request: Request, **kwargs: Any) -> Response:
        """Build the pool, or top it up."""
        validated_data = self.get_validated_data(PoolStrategy)
        return build_job_accepted_response(
            build_pool(self.track, split=self.split, **validated_data, actor=self.user)
        )


@SPLIT_PARAMETER_SCHEMA
class PoolItemListView(TrackSplitView, generics.ListAPIView):
    queryset = PoolItem.objects.none()
    serializer_class = PoolItemSerializer
    filterset_class = PoolItemFilter

    def get_queryset(self) -> QuerySet[PoolItem]:
        items = PoolItem.objects.in_split(self.track, self.split).prefetch_related("topic")
        return items.order_by("topic_id", "document", "answer")


@SPLIT_PARAMETER_SCHEMA
class PoolDownloadView(TrackSplitView):
    """The whole pool: topic, tab, document."""

    @extend_schema(responses={(200, "text/tab-separated-values"): str})
    def get(self, request: Request, **kwargs: Any) -> HttpResponse:
        require_accepted_agreement(self.user, self.track.campaign)
        return build_download_response(*export_pool_tsv(self.track, self.split))
