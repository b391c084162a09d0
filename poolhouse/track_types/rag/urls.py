"""The pages of generated-answer tracks."""

from django.urls import include, path

from campaign.http.paths import RELEASE_PATH, TASK_PATH, TRACK_PATH
from poolhouse.track_types.rag.views import cited_documents, nugget_editor, nuggets, reports

NUGGETS_PATH = TRACK_PATH + "nuggets/"

urlpatterns = [
    path(TASK_PATH, include(reports.build_url_patterns("task"))),
    path(RELEASE_PATH, include(reports.build_url_patterns("release"))),
    path(TRACK_PATH + "cited/", cited_documents.manage_cited_documents, name="cited-documents"),
    path(
        TRACK_PATH + "cited/download/",
        cited_documents.download_cited_documents,
        name="cited-documents-file",
    ),
    path(NUGGETS_PATH, nuggets.list_topic_nuggets, name="nuggets"),
    path(NUGGETS_PATH + "import/", nuggets.upload_nuggets, name="nuggets-import"),
    path(NUGGETS_PATH + "download/", nuggets.download_nuggets, name="nuggets-download"),
    path(NUGGETS_PATH + "writers/", nuggets.assign_writers, name="nuggets-writers"),
    path(NUGGETS_PATH + "documents/", nuggets.set_relevant_documents, name="nuggets-documents"),
    path(NUGGETS_PATH + "draft/", nuggets.request_drafts, name="nuggets-draft"),
    path(NUGGETS_PATH + "mine/", nugget_editor.list_my_topics, name="my-nuggets"),
    path(NUGGETS_PATH + "<int:pk>/", nugget_editor.edit_topic_nuggets, name="topic-nuggets"),
    path(
        NUGGETS_PATH + "<int:pk>/document/",
        nugget_editor.serve_document_chunk,
        name="topic-nuggets-document",
    ),
]
