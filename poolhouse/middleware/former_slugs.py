"""Serving URLs that contain a former slug of a campaign, track, task or collection."""

from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse

from campaign.models.slugs import FormerSlug
from campaign.slugs import resolve_former_slugs

CURRENT_URL_KEY = "poolhouse.current_url"


class FormerSlugMiddleware:
    """Pass the current slugs to the view, so that every method works without a redirect.

    The view authorizes as usual, so a refusal reveals no new slug. Only a page that the reader may
    see is redirected. The redirect is temporary, because a rename can be reverted.
    """

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = self.get_response(request)
        current_url = request.META.get(CURRENT_URL_KEY)
        if (
            current_url
            and request.method in ("GET", "HEAD")
            and response.status_code == 200
            and response.get("Content-Type", "").startswith("text/html")
            and "Content-Disposition" not in response
        ):
            return HttpResponseRedirect(current_url)
        return response

    def process_view(
        self, request: HttpRequest, view: Any, view_args: Any, view_kwargs: dict[str, Any]
    ) -> None:
        # The URL parameter is `track_slug` in pages, and `track` in the API.
        path_parameters = {name.removesuffix("_slug"): name for name in view_kwargs}
        if "campaign" not in path_parameters or request.resolver_match is None:
            return
        # A slug is in the path or, as a filter, in the query string.
        slugs = {
            kind: slug
            for kind in FormerSlug.Kind.values
            if (slug := view_kwargs.get(path_parameters.get(kind, "")) or request.GET.get(kind))
        }
        if not (current_slugs := resolve_former_slugs(slugs)):
            return
        query = request.GET.copy()
        for kind, slug in current_slugs.items():
            if kind in path_parameters:
                view_kwargs[path_parameters[kind]] = slug
            else:
                query[kind] = slug
        request.GET = query  # type: ignore[assignment]
        view_name = request.resolver_match.view_name
        request.META[CURRENT_URL_KEY] = reverse(view_name, kwargs=view_kwargs, query=query)
