"""The API endpoints of question answering tracks."""

from django.urls import path

from campaign.api.base import build_viewset_urls
from campaign.http.paths import TASK_API_PATH, TRACK_API_PATH
from poolhouse.track_types.qa.api import answer_keys, reports

urlpatterns = [
    path(
        TASK_API_PATH + "answers/<str:key>/",
        reports.JudgedAnswerListView.as_view(),
        name="judged-answers",
    ),
    path(
        TASK_API_PATH + "answers/<str:key>/file/",
        reports.JudgedRunDownloadView.as_view(),
        name="judged-run",
    ),
    path(
        TASK_API_PATH + "questions/", reports.QuestionsDownloadView.as_view(), name="task-questions"
    ),
    path(
        TASK_API_PATH + "combination/",
        reports.BestCombinationView.as_view(),
        name="task-combination",
    ),
    *build_viewset_urls(TRACK_API_PATH + "answers", answer_keys.AnswerKeyViewSet, "answers"),
    path(TRACK_API_PATH + "nils/", answer_keys.NilQuestionsView.as_view(), name="nils"),
]
