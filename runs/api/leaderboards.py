"""API views of leaderboards, their exports and their qrels."""

from typing import Any

from django.http import Http404, HttpResponse
from django.urls import reverse
from django.utils.translation import gettext as _
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import permissions, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from campaign.api.base import BaseAPIView
from campaign.http.responses import build_download_response
from campaign.models import Split, Task
from campaign.teams.agreements import require_accepted_agreement
from runs.leaderboards.errors import ScoresUnavailable
from runs.leaderboards.exports import EXPORT_FORMATS, export_leaderboard, export_task_qrels
from runs.leaderboards.leaderboard import Leaderboard
from runs.leaderboards.queries import get_requested_leaderboard
from runs.leaderboards.statistics import LeaderboardStatistics
from runs.models import Run


class LeaderboardOptionsQuery(serializers.Serializer):
    split = serializers.ChoiceField(Split.choices, default=Split.TEST)
    sort = serializers.CharField(required=False, help_text="A measure; the task's first if absent.")
    team = serializers.CharField(required=False, help_text="A team's name, as the table shows it.")
    language = serializers.CharField(required=False, help_text="A topic language.")
    construction = serializers.ChoiceField(Run.Construction.choices, required=False)
    pooled = serializers.ChoiceField(["yes", "no"], required=False)
    origin = serializers.CharField(
        required=False, help_text="Any of submitted, baseline and fused, separated by commas."
    )
    show = serializers.ChoiceField(
        ["all", "best"],
        required=False,
        help_text="Of each team's runs. With best, other runs are listed only if `origin` says so.",
    )
    by = serializers.ChoiceField(
        ["estimate", "plain"], required=False, help_text="The order of a table with estimates."
    )

    def validate_origin(self, value: str) -> str:
        if not set(value.split(",")) <= set(Run.Origin.values):
            message = _("Choose from %(origins)s, separated by commas, got “%(value)s”.")
            raise serializers.ValidationError(
                message % {"origins": ", ".join(Run.Origin.values), "value": value}
            )
        return value

    def get_fields(self) -> dict[str, serializers.Field]:
        # Declared here because `fields` is already an attribute of Serializer.
        fields = serializers.ChoiceField(Run.Fields.choices, required=False)
        return super().get_fields() | {"fields": fields}


class LeaderboardQuery(LeaderboardOptionsQuery):
    release = serializers.IntegerField(
        required=False, min_value=1, max_value=2**31, help_text="An earlier release, by number."
    )


class ScoreEstimateSerializer(serializers.Serializer):
    estimate = serializers.FloatField(help_text="The predicted score with the whole pool judged.")
    low = serializers.FloatField(help_text="The lower 95% bound of that score.")
    high = serializers.FloatField()


class RowEstimateSerializer(serializers.Serializer):
    rank = serializers.IntegerField(allow_null=True, help_text="By `estimates.measure`.")
    p_beats_next = serializers.FloatField(
        source="win_probability", allow_null=True, help_text="Against the next estimated rank."
    )
    scores = serializers.DictField(child=ScoreEstimateSerializer())


class LeaderboardEstimatesSerializer(serializers.Serializer):
    measure = serializers.CharField(source="measure_name")
    topics = serializers.IntegerField(source="pinned.topic_count")
    pool_size = serializers.IntegerField(source="pinned.pool_size")
    judged_count = serializers.IntegerField(source="pinned.judged_count")
    model_sources = serializers.ListField(
        source="pinned.model_sources",
        child=serializers.CharField(),
        help_text="The models whose labels the estimates use.",
    )


class RowSerializer(serializers.Serializer):
    rank = serializers.IntegerField(source="row.rank", allow_null=True)
    key = serializers.CharField(source="row.key", help_text="Names the row in other requests.")
    run = serializers.CharField(source="row.name")
    team = serializers.CharField(source="row.team")
    is_own = serializers.BooleanField(source="row.is_own")
    topic_language = serializers.CharField(source="row.topic_language")
    topic_fields = serializers.CharField(source="row.topic_fields")
    construction = serializers.CharField(source="row.construction")
    origin = serializers.CharField(source="row.origin")
    description = serializers.CharField(source="row.description")
    code_url = serializers.CharField(source="row.code_url")
    is_pooled = serializers.BooleanField(source="row.is_pooled")
    is_late = serializers.BooleanField(source="row.is_late")
    unanswerable_topics = serializers.ListField(
        source="row.unanswerable_topics",
        child=serializers.CharField(),
        help_text="Withdrawn topics that are scored, and that the run had no way to answer.",
    )
    judged = serializers.FloatField(
        source="row.judged", help_text="The judged fraction of the top ten."
    )
    low = serializers.FloatField(allow_null=True, help_text="The lower 95% bound of `order`.")
    high = serializers.FloatField(allow_null=True)
    p_against_best = serializers.FloatField(source="p", allow_null=True)
    differs_from_best = serializers.BooleanField(allow_null=True)
    percent_of_monolingual = serializers.FloatField(allow_null=True)
    is_unevenly_judged = serializers.BooleanField()
    by_language = serializers.DictField(child=serializers.DictField(child=serializers.FloatField()))
    scores = serializers.DictField(
        source="row.means", child=serializers.FloatField(allow_null=True)
    )
    estimate = RowEstimateSerializer(allow_null=True)


class ReferenceSerializer(serializers.Serializer):
    run = serializers.CharField(help_text="Empty in an anonymous release.")
    team = serializers.CharField()
    task = serializers.CharField()
    is_baseline = serializers.BooleanField()
    score = serializers.FloatField(help_text="Its mean AP on this table's topics.")
    judged = serializers.FloatField()


class BoardSerializer(serializers.Serializer):
    split = serializers.CharField(source="leaderboard.split")
    release = serializers.IntegerField(source="leaderboard.release.number", allow_null=True)
    is_anonymous = serializers.BooleanField(source="leaderboard.is_anonymous")
    qrels_version = serializers.IntegerField(
        source="leaderboard.scoring.version.number", allow_null=True
    )
    model_sources = serializers.ListField(
        source="leaderboard.scoring.version.model_sources",
        child=serializers.CharField(),
        allow_null=True,
    )
    topics = serializers.IntegerField(source="leaderboard.scoring.topics", allow_null=True)
    measures = serializers.ListField(
        source="leaderboard.measure_names", child=serializers.CharField()
    )
    order = serializers.CharField(source="leaderboard.order.name")
    is_complete = serializers.BooleanField(
        source="leaderboard.is_complete", help_text="False while runs still wait to be scored."
    )
    empty_reason = serializers.CharField(
        source="leaderboard.empty_reason", help_text="Why `rows` is empty. Empty if there are rows."
    )
    monolingual_reference = ReferenceSerializer(source="reference", allow_null=True)
    is_adaptive = serializers.BooleanField(
        source="leaderboard.scoring.version.is_adaptive",
        allow_null=True,
        help_text="Whether adaptive judging left part of the pool unjudged.",
    )
    sample_estimates = serializers.ListField(
        source="leaderboard.sample_estimates",
        child=serializers.CharField(),
        help_text="The measures that are estimates from a stratified sample of the pool.",
    )
    estimates = LeaderboardEstimatesSerializer(allow_null=True)
    is_ordered_by_estimate = serializers.BooleanField()
    notes = serializers.ListField(child=serializers.CharField())
    rows = RowSerializer(source="lines", many=True)


def validate_sort_measure(leaderboard: Leaderboard) -> None:
    if leaderboard.view.sort and leaderboard.view.sort not in leaderboard.sort_measures:
        reason = _("Choose one of %s.") % ", ".join(leaderboard.sort_measures)
        raise serializers.ValidationError({"sort": reason})


class LeaderboardBaseView(BaseAPIView):
    permission_classes = [permissions.AllowAny]

    def get_leaderboard(self) -> Leaderboard:
        task = self.get_url_object_or_404(Task.objects.visible_to(self.user), "task")
        query = LeaderboardQuery(data=self.request.query_params)
        query.is_valid(raise_exception=True)
        parameters = query.validated_data
        leaderboard = get_requested_leaderboard(
            task, self.user, parameters.get("release"), parameters
        )
        validate_sort_measure(leaderboard)
        if leaderboard.release and (
            successor := leaderboard.release.get_successors().visible_to(self.user).first()
        ):
            url = reverse(
                "api:leaderboard", args=task.url_args, query={"release": successor.number}
            )
            self.headers["Link"] = f'<{url}>; rel="successor-version"'
        return leaderboard

    def handle_exception(self, exc: Exception) -> Response:
        if isinstance(exc, ScoresUnavailable):
            return Response({"detail": exc.message, "code": exc.code}, exc.status)
        return super().handle_exception(exc)


class LeaderboardView(LeaderboardBaseView):
    """A task's leaderboard, best first. Without one that you may see, `detail` says why."""

    @extend_schema(parameters=[LeaderboardQuery], responses=BoardSerializer)
    def get(self, request: Request, **kwargs: Any) -> Response:
        return Response(BoardSerializer(LeaderboardStatistics(self.get_leaderboard())).data)


class LeaderboardExportView(LeaderboardBaseView):
    """The leaderboard as a file: CSV, xlsx, JSON, Markdown or LaTeX."""

    @extend_schema(
        operation_id="leaderboard_table",
        parameters=[
            LeaderboardQuery,
            OpenApiParameter("suffix", str, "path", enum=list(EXPORT_FORMATS)),
        ],
        responses={(200, "application/octet-stream"): bytes},
    )
    def get(self, request: Request, suffix: str, **kwargs: Any) -> HttpResponse:
        if suffix not in EXPORT_FORMATS:
            raise Http404
        return build_download_response(
            *export_leaderboard(LeaderboardStatistics(self.get_leaderboard()), suffix)
        )


class LeaderboardQrelsView(LeaderboardBaseView):
    """The qrels that the leaderboard is scored on, in TREC's four columns."""

    @extend_schema(parameters=[LeaderboardQuery], responses={(200, "text/plain"): str})
    def get(self, request: Request, **kwargs: Any) -> HttpResponse:
        leaderboard = self.get_leaderboard()
        if not (leaderboard.scoring and leaderboard.shows_qrels):
            raise Http404
        require_accepted_agreement(self.user, leaderboard.task.campaign)
        return build_download_response(*export_task_qrels(leaderboard.scoring))
