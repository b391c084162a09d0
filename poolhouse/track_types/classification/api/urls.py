"""The API endpoints of classification tracks."""

from django.urls import path

from campaign.http.paths import TASK_API_PATH, TRACK_API_PATH
from poolhouse.track_types.classification.api import items, reports

urlpatterns = [
    path(TRACK_API_PATH + "labels/", items.LabelsView.as_view(), name="labels"),
    path(TRACK_API_PATH + "label-sets/", items.LabelSetsView.as_view(), name="label-sets"),
    path(TRACK_API_PATH + "items/", items.ItemImportView.as_view(), name="item-imports"),
    path(TASK_API_PATH + "items/", items.ItemDownloadView.as_view(), name="task-items"),
    path(
        TASK_API_PATH + "classes/<str:key>/", reports.ClassReportView.as_view(), name="task-classes"
    ),
]
