"""The URLs of the runs app's API endpoints, below /api/v1/."""

from django.urls import path

from campaign.api.base import build_viewset_urls
from campaign.http.paths import CAMPAIGN_API_PATH, TASK_API_PATH, TRACK_API_PATH
from runs.api import (
    analysis,
    baselines,
    candidates,
    citations,
    leaderboards,
    releases,
    runs,
    submissions,
    team_status,
)

urlpatterns = [
    # Runs and submissions
    *build_viewset_urls(TASK_API_PATH + "runs", runs.RunViewSet, "run"),
    *build_viewset_urls(TASK_API_PATH + "submissions", submissions.SubmissionViewSet, "submission"),
    path(TASK_API_PATH + "candidates/", candidates.CandidateRunView.as_view(), name="candidates"),
    # Team status and deadline extensions
    path(
        CAMPAIGN_API_PATH + "entries/", team_status.TeamTaskStatusListView.as_view(), name="entries"
    ),
    *build_viewset_urls(TASK_API_PATH + "extensions", team_status.ExtensionViewSet, "extension"),
    # Baselines
    *build_viewset_urls(TASK_API_PATH + "made-runs", baselines.GeneratedRunViewSet, "made-run"),
    # Leaderboards
    path(
        TASK_API_PATH + "leaderboard/", leaderboards.LeaderboardView.as_view(), name="leaderboard"
    ),
    path(
        TASK_API_PATH + "leaderboard/table.<slug:suffix>",
        leaderboards.LeaderboardExportView.as_view(),
        name="leaderboard-table",
    ),
    path(TASK_API_PATH + "qrels/", leaderboards.LeaderboardQrelsView.as_view(), name="task-qrels"),
    # Analysis
    path(TASK_API_PATH + "plot/", analysis.PlotDownloadView.as_view(), name="plot"),
    path(
        TASK_API_PATH + "reports/<slug:key>/", analysis.RunReportView.as_view(), name="run-report"
    ),
    path(
        TASK_API_PATH + "reports/<slug:key>/pdf/",
        analysis.RunReportPdfView.as_view(),
        name="run-report-pdf",
    ),
    path(
        TASK_API_PATH + "reports/<slug:key>/ranking/",
        analysis.TopicRankingView.as_view(),
        name="run-report-ranking",
    ),
    path(TASK_API_PATH + "compare/", analysis.RunComparisonView.as_view(), name="compare"),
    path(TASK_API_PATH + "significance/", analysis.SignificanceView.as_view(), name="significance"),
    path(TASK_API_PATH + "reusability/", analysis.ReusabilityView.as_view(), name="reusability"),
    # Releases
    path(
        CAMPAIGN_API_PATH + "citation/", citations.CitationView.as_view(), name="campaign-citation"
    ),
    path(
        TASK_API_PATH + "releases/<int:number>/citation/",
        citations.CitationView.as_view(),
        name="release-citation",
    ),
    path(TRACK_API_PATH + "releases/", releases.ReleaseListView.as_view(), name="releases"),
    path(
        TASK_API_PATH + "releases/<int:number>/retract/",
        releases.ReleaseRetractionView.as_view(),
        name="release-retract",
    ),
]
