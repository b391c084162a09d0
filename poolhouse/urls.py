"""The root URLconf."""

from django.urls import URLPattern, URLResolver, include, path

from poolhouse.track_types.registry import build_api_patterns, build_page_patterns
from poolhouse.views.api_docs import show_api_docs

api_patterns: list[URLPattern | URLResolver] = [
    path("", include("campaign.api.urls")),
    path("", include("runs.api.urls")),
    path("", include("assessments.api.urls")),
    path("", include("poolhouse.api.urls")),
    *build_api_patterns(),
    path("docs/", show_api_docs, name="docs"),
]
urlpatterns = [
    path("api/v1/", include((api_patterns, "api"))),
    path("", include("campaign.urls")),
    path("", include("runs.urls")),
    path("", include("assessments.urls")),
    path("", include("poolhouse.views.urls")),
    *build_page_patterns(),
]
handler404 = "poolhouse.middleware.language.handle_not_found"
handler500 = "poolhouse.middleware.errors.handle_server_error"
