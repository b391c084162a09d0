"""The URLs of the poolhouse app's pages."""

from django.urls import path

from campaign.http.paths import CAMPAIGN_PATH, TRACK_PATH
from poolhouse.views import checklist, editions, exports, health, language, overview

urlpatterns = [
    path(CAMPAIGN_PATH + "checklist/", checklist.show_checklist, name="checklist"),
    path(CAMPAIGN_PATH + "checklist/next/", checklist.show_next_step, name="next-step"),
    path(CAMPAIGN_PATH + "exports/", exports.manage_exports, name="exports"),
    path(CAMPAIGN_PATH + "exports/<int:pk>.zip", exports.download_export_file, name="export-file"),
    path(CAMPAIGN_PATH + "copy/", editions.copy_campaign, name="campaign-copy"),
    path(
        CAMPAIGN_PATH + "previous-edition/",
        editions.take_from_previous_edition,
        name="previous-edition",
    ),
    path("healthz", health.check_health, name="healthz"),
    path("language/", language.set_interface_language, name="interface-language"),
    path("", overview.show_home, name="home"),
    path(CAMPAIGN_PATH, overview.show_campaign, name="campaign"),
    path(TRACK_PATH, overview.show_track, name="track"),
]
