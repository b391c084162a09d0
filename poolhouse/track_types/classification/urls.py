"""The pages of classification tracks."""

from django.urls import path

from campaign.http.paths import RELEASE_PATH, TASK_PATH, TRACK_PATH
from poolhouse.track_types.classification.views import items, reports

urlpatterns = [
    path(TRACK_PATH + "items/", items.show_items, name="items"),
    path(TRACK_PATH + "items/import/", items.upload_items, name="items-import"),
    path(TRACK_PATH + "items/labels/", items.edit_labels, name="labels-edit"),
    path(TRACK_PATH + "items/labels/rename/", items.edit_label_name, name="label-rename"),
    path(TASK_PATH + "items.zip", items.download_items, name="task-items"),
    path(TASK_PATH + "classes/<str:key>/", reports.show_class_report, name="task-classes"),
    path(RELEASE_PATH + "classes/<str:key>/", reports.show_class_report, name="release-classes"),
]
