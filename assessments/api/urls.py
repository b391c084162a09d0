"""The URLs of the assessments app's API endpoints, below /api/v1/."""

from django.urls import path

from assessments.api import (
    adaptive,
    adjudication,
    estimates,
    id_mappings,
    judgment_imports,
    judgments,
    labelling,
    my_assignments,
    my_judgments,
    pooled_documents,
    pools,
    progress,
    provisional,
    qrels,
    qrels_comparisons,
    quality,
    search,
    topic_judgments,
    track_assignments,
)
from campaign.api.base import build_viewset_urls
from campaign.http.paths import CAMPAIGN_API_PATH, TASK_API_PATH, TOPIC_API_PATH, TRACK_API_PATH

urlpatterns = [
    # Id mappings
    path(TRACK_API_PATH + "id-mapping/", id_mappings.IdMappingView.as_view(), name="id-mapping"),
    path(
        TRACK_API_PATH + "id-mapping/file/",
        id_mappings.IdTableView.as_view(),
        name="id-mapping-file",
    ),
    # Pools
    path(TRACK_API_PATH + "pool/", pools.PoolSummaryView.as_view(), name="pool"),
    path(TRACK_API_PATH + "pool/preview/", pools.PoolPreviewView.as_view(), name="pool-preview"),
    path(TRACK_API_PATH + "pool/builds/", pools.PoolBuildListView.as_view(), name="pool-builds"),
    path(TRACK_API_PATH + "pool/items/", pools.PoolItemListView.as_view(), name="pool-items"),
    path(TRACK_API_PATH + "pool/file/", pools.PoolDownloadView.as_view(), name="pool-file"),
    # Model labels
    *build_viewset_urls(TRACK_API_PATH + "labellings", labelling.LabellingViewSet, "labelling"),
    path(
        TRACK_API_PATH + "labelling-permissions/",
        labelling.LabellingPermissionsView.as_view(),
        name="labelling-permissions",
    ),
    path(TRACK_API_PATH + "pool/adaptive/", adaptive.AdaptivePlanView.as_view(), name="adaptive"),
    path(
        TRACK_API_PATH + "pool/adaptive/budget/",
        adaptive.AdaptiveBudgetView.as_view(),
        name="adaptive-budget",
    ),
    path(
        TRACK_API_PATH + "pool/adaptive/stop/",
        adaptive.AdaptiveStopView.as_view(),
        name="adaptive-stop",
    ),
    path(
        TRACK_API_PATH + "pool/adaptive/resume/",
        adaptive.AdaptiveResumeView.as_view(),
        name="adaptive-resume",
    ),
    path(
        TRACK_API_PATH + "pool/adaptive/complete/",
        adaptive.AdaptiveCompletionView.as_view(),
        name="adaptive-complete",
    ),
    path(
        TRACK_API_PATH + "pool/adaptive/rounds/",
        adaptive.AdaptiveRoundListView.as_view(),
        name="adaptive-rounds",
    ),
    # Assignments
    path(
        TRACK_API_PATH + "assignments/",
        track_assignments.AssignmentListView.as_view(),
        name="track-assignments",
    ),
    path(
        TRACK_API_PATH + "assignments/<int:pk>/",
        track_assignments.AssignmentDetailView.as_view(),
        name="track-assignment",
    ),
    path(
        TRACK_API_PATH + "assignments/automatic/",
        track_assignments.AutomaticAssignmentView.as_view(),
        name="assignments-automatic",
    ),
    path(
        TRACK_API_PATH + "assignments/seats/",
        track_assignments.AssignmentSlotListView.as_view(),
        name="assignments-seats",
    ),
    path(
        TRACK_API_PATH + "assignments/assessors/",
        track_assignments.WorkloadListView.as_view(),
        name="assignments-assessors",
    ),
    # Judging
    *build_viewset_urls(TRACK_API_PATH + "judgments", judgments.TrackJudgmentViewSet, "judgment"),
    *build_viewset_urls(
        CAMPAIGN_API_PATH + "my-assignments", my_assignments.MyAssignmentViewSet, "my-assignment"
    ),
    *build_viewset_urls(
        CAMPAIGN_API_PATH + "my-judgments", my_judgments.MyJudgmentViewSet, "my-judgment"
    ),
    path("judging-session/", my_judgments.JudgingSessionView.as_view(), name="judging-session"),
    path(
        TRACK_API_PATH + "pooled-documents/",
        pooled_documents.PooledDocumentsView.as_view(),
        name="pooled-document",
    ),
    path(
        TRACK_API_PATH + "pooled-displays/",
        pooled_documents.PooledDisplaysView.as_view(),
        name="pooled-display",
    ),
    # Interactive search
    path(
        TRACK_API_PATH + "topics/<int:pk>/search/",
        search.TopicSearchView.as_view(),
        name="topic-search",
    ),
    path(
        CAMPAIGN_API_PATH + "my-assignments/<int:pk>/search/",
        search.AssignmentSearchView.as_view(),
        name="my-assignment-search",
    ),
    # Progress
    path(TRACK_API_PATH + "progress/", progress.TrackProgressView.as_view(), name="progress"),
    path(
        TRACK_API_PATH + "progress/topics/",
        progress.TopicProgressListView.as_view(),
        name="progress-topics",
    ),
    path(
        TRACK_API_PATH + "progress/flags/",
        progress.FlaggedJudgmentListView.as_view(),
        name="progress-flags",
    ),
    path(
        TRACK_API_PATH + "progress/hours/",
        progress.HoursDownloadView.as_view(),
        name="progress-hours",
    ),
    # Agreement and adjudication
    path(
        TOPIC_API_PATH + "judgments/",
        topic_judgments.TopicJudgmentListView.as_view(),
        name="topic-judgments",
    ),
    path(
        TRACK_API_PATH + "disagreements/",
        adjudication.DisagreementListView.as_view(),
        name="disagreements",
    ),
    path(
        TRACK_API_PATH + "disagreements/<int:pk>/",
        adjudication.DisagreementDetailView.as_view(),
        name="disagreement",
    ),
    path(TRACK_API_PATH + "quality/", quality.AssessorAgreementListView.as_view(), name="quality"),
    path(
        TRACK_API_PATH + "quality/<slug:key>/topics/",
        quality.TopicAgreementListView.as_view(),
        name="quality-topics",
    ),
    *build_viewset_urls(
        TASK_API_PATH + "qrels-comparisons",
        qrels_comparisons.QrelsComparisonViewSet,
        "qrels-comparison",
    ),
    # Imported judgments
    *build_viewset_urls(
        TRACK_API_PATH + "judgment-sources",
        judgment_imports.JudgmentSourceViewSet,
        "judgment-source",
    ),
    # Estimates during adaptive judging
    path(TASK_API_PATH + "estimates/", estimates.EstimateReportView.as_view(), name="estimates"),
    # Qrels versions
    path(
        TASK_API_PATH + "provisional/",
        provisional.ProvisionalScoresView.as_view(),
        name="provisional",
    ),
    *build_viewset_urls(
        TRACK_API_PATH + "qrels-versions", qrels.QrelsVersionViewSet, "qrels-version"
    ),
    path(
        TRACK_API_PATH + "unfinished-topics/",
        qrels.UnfinishedTopicsView.as_view(),
        name="unfinished-topics",
    ),
    path(
        TRACK_API_PATH + "outdated-grades/",
        qrels.OutdatedGradesView.as_view(),
        name="outdated-grades",
    ),
]
