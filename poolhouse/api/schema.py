"""The API's OpenAPI schema."""

from typing import Any, cast

from django.core.cache import caches
from django.http import HttpResponse
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.utils import extend_schema
from drf_spectacular.views import SpectacularAPIView
from rest_framework.request import Request


def render_schema(renderer_class: type) -> bytes:
    """Return the schema in the renderer's format. Cached: generation is slow and needs no login."""

    def render() -> bytes:
        schema = SchemaGenerator().get_schema(public=True)
        return renderer_class().render(schema, renderer_context={})

    return cast(bytes, caches["derived"].get_or_set(f"schema:{renderer_class.__name__}", render))


def precompute_schemas() -> None:
    for renderer_class in SchemaView.renderer_classes:
        render_schema(renderer_class)


class SchemaView(SpectacularAPIView):
    @extend_schema(exclude=True)
    def get(self, request: Request, *args: Any, **kwargs: Any) -> HttpResponse:
        renderer: Any = request.accepted_renderer
        return HttpResponse(render_schema(renderer.__class__), content_type=renderer.media_type)
