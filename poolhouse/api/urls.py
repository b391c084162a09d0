"""The URLs of the poolhouse app's API endpoints, below /api/v1/."""

from django.urls import path

from campaign.api.base import build_viewset_urls
from campaign.http.paths import CAMPAIGN_API_PATH
from poolhouse.api import editions, exports, schema

urlpatterns = [
    *build_viewset_urls(CAMPAIGN_API_PATH + "exports", exports.ExportViewSet, "exports"),
    path(CAMPAIGN_API_PATH + "copy/", editions.NextEditionView.as_view(), name="campaign-copy"),
    path(
        CAMPAIGN_API_PATH + "previous-edition/",
        editions.PreviousEditionView.as_view(),
        name="previous-edition",
    ),
    path("schema/", schema.SchemaView.as_view(), name="schema"),
]
