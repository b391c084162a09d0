"""The pages of question answering tracks."""

from django.urls import include, path

from campaign.http.paths import RELEASE_PATH, TASK_PATH, TRACK_PATH
from poolhouse.track_types.qa.views import answer_keys, reports

urlpatterns = [
    path(TASK_PATH, include(reports.build_url_patterns("task"))),
    path(RELEASE_PATH, include(reports.build_url_patterns("release"))),
    path(TRACK_PATH + "answers/", answer_keys.list_answer_keys, name="answers"),
    path(TRACK_PATH + "answers/import/", answer_keys.upload_answer_keys, name="answers-import"),
    path(
        TRACK_PATH + "answers/download/", answer_keys.download_answer_keys, name="answers-download"
    ),
    path(TRACK_PATH + "answers/<int:pk>/", answer_keys.edit_answer_key, name="answers-edit"),
]
