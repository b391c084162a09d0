"""The API endpoints of generated-answer tracks."""

from django.urls import path

from campaign.api.base import build_viewset_urls
from campaign.http.paths import TASK_API_PATH, TRACK_API_PATH
from poolhouse.track_types.rag.api import cited_documents, nuggets, reports

NUGGETS_PATH = TRACK_API_PATH + "nuggets"

urlpatterns = [
    path(
        TASK_API_PATH + "generated/<str:key>/",
        reports.GeneratedAnswerListView.as_view(),
        name="generated-answers",
    ),
    path(
        TASK_API_PATH + "generated/<str:key>/file/",
        reports.AssignmentsDownloadView.as_view(),
        name="generated-file",
    ),
    path(
        TASK_API_PATH + "nuggets/", reports.ScoredNuggetsDownloadView.as_view(), name="task-nuggets"
    ),
    path(
        TRACK_API_PATH + "cited/",
        cited_documents.CitedDocumentsView.as_view(),
        name="cited-documents",
    ),
    *build_viewset_urls(NUGGETS_PATH, nuggets.NuggetViewSet, "nugget"),
    *build_viewset_urls(
        TRACK_API_PATH + "nugget-topics", nuggets.NuggetTopicViewSet, "nugget-topic"
    ),
    path(NUGGETS_PATH + "/file/", nuggets.NuggetFileView.as_view(), name="nugget-file"),
    path(NUGGETS_PATH + "/writers/", nuggets.NuggetWritersView.as_view(), name="nugget-writers"),
    path(
        NUGGETS_PATH + "/documents/",
        nuggets.RelevantDocumentsView.as_view(),
        name="nugget-documents",
    ),
    path(NUGGETS_PATH + "/drafts/", nuggets.NuggetDraftsView.as_view(), name="nugget-drafts"),
]
