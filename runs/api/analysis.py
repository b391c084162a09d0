"""API views of a leaderboard's plots and reports. A run is identified by its row's `key`."""

from typing import Any

from django.http import Http404, HttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from campaign.api.jobs import JobSerializer, build_job_accepted_response
from campaign.http.responses import build_download_response
from runs.analysis.rankings import get_topic_or_404, get_topic_ranking
from runs.analysis.reusability import ReusabilityAnalysis
from runs.analysis.run_comparison import RunComparison
from runs.analysis.run_reports import RunReport
from runs.analysis.selection import AnalysisSelection
from runs.analysis.significance import SignificanceAnalysis
from runs.api import analysis_serializers as serializers
from runs.api.leaderboards import LeaderboardBaseView
from runs.plots.registry import render_plot
from runs.plots.run_report import render_run_report_pdf
from runs.plots.style import PLOT_CONTENT_TYPES


class AnalysisBaseView(LeaderboardBaseView):
    def get_selection(self) -> AnalysisSelection:
        if (leaderboard := self.get_leaderboard()).scoring is None:
            raise Http404
        return AnalysisSelection.from_query(leaderboard, self.request.query_params)


class PlotDownloadView(AnalysisBaseView):
    """A plot. Responds with 404 if it does not apply, such as language shares of one language."""

    @extend_schema(
        parameters=[serializers.PlotQuery],
        responses={(200, content_type): bytes for content_type in PLOT_CONTENT_TYPES.values()},
    )
    def get(self, request: Request, **kwargs: Any) -> HttpResponse:
        selection, query = self.get_selection(), serializers.PlotQuery(data=request.query_params)
        query.is_valid(raise_exception=True)
        name, theme, file_format, layout = (
            query.validated_data[field] for field in ("plot", "theme", "type", "layout")
        )
        return build_download_response(
            render_plot(name, selection, theme, file_format, layout),
            f"{name}.{file_format}",
            PLOT_CONTENT_TYPES[file_format],
        )


class RunReportView(AnalysisBaseView):
    """One run, and each topic against the best, median and worst of the runs that you may see."""

    @extend_schema(
        parameters=[serializers.MeasureQuery], responses=serializers.ScoreReportSerializer
    )
    def get(self, request: Request, key: str, **kwargs: Any) -> Response:
        return Response(
            serializers.ScoreReportSerializer(RunReport(self.get_selection(), key)).data
        )


class RunReportPdfView(AnalysisBaseView):
    """A run's report as a PDF."""

    @extend_schema(
        parameters=[serializers.MeasureQuery], responses={(200, PLOT_CONTENT_TYPES["pdf"]): bytes}
    )
    def get(self, request: Request, key: str, **kwargs: Any) -> HttpResponse:
        return build_download_response(
            render_run_report_pdf(RunReport(self.get_selection(), key)),
            f"{key}.pdf",
            PLOT_CONTENT_TYPES["pdf"],
        )


class TopicRankingView(AnalysisBaseView):
    """A topic's ranking, for the run's team and the track's overseers.

    A grade is null where the document is unjudged, and everywhere unless you may see the qrels.
    """

    filter_backends = []

    @extend_schema(
        parameters=[serializers.RankingQuery],
        responses=serializers.RankedDocumentSerializer(many=True),
    )
    def get(self, request: Request, key: str, **kwargs: Any) -> Response:
        selection = self.get_selection()
        topic = get_topic_or_404(selection, request.query_params.get("topic"))
        ranking = get_topic_ranking(selection, selection.get_row_or_404(key), topic, self.user)
        return self.get_paginated_response(self.paginate_queryset(ranking.documents.to_dicts()))


class RunComparisonView(AnalysisBaseView):
    """Two runs: wins and losses by topic, effect size, and uncorrected p-values."""

    @extend_schema(parameters=[serializers.RunsQuery], responses=serializers.PairSerializer)
    def get(self, request: Request, **kwargs: Any) -> Response:
        return Response(serializers.PairSerializer(RunComparison(self.get_selection())).data)


class SignificanceView(AnalysisBaseView):
    """Two-sided tests of every pair of the view's runs, or of each against one."""

    @extend_schema(parameters=[serializers.TestQuery], responses=serializers.TestingSerializer)
    def get(self, request: Request, **kwargs: Any) -> Response:
        return Response(
            serializers.TestingSerializer(
                SignificanceAnalysis(self.get_selection(), request.query_params)
            ).data
        )


class ReusabilityView(AnalysisBaseView):
    """The reusability report, for overseers. Responds with 202 and the job until it is ready."""

    @extend_schema(
        parameters=[serializers.ReusabilityQuery],
        responses={200: serializers.ReusabilitySerializer, 202: JobSerializer},
    )
    def get(self, request: Request, **kwargs: Any) -> Response:
        analysis = ReusabilityAnalysis(self.get_selection(), request.query_params.get("depth"))
        if (statistics := analysis.statistics) is None:
            return build_job_accepted_response(analysis.job)
        parameters = vars(analysis) | {"measure": analysis.selection.measure.name}
        return Response(serializers.ReusabilitySerializer(parameters | statistics).data)
