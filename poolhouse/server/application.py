"""The WSGI application, which caches the resolution of URL paths."""

from functools import lru_cache

from django.core.handlers.wsgi import WSGIHandler, WSGIRequest
from django.urls import ResolverMatch, resolve

MAX_CACHED_PATH_LENGTH = 200


@lru_cache(maxsize=1024)
def _resolve_path(path: str) -> ResolverMatch:
    match = resolve(path)
    match.tried = None  # A list of every pattern before the match, for Django's debug pages.
    return match


class CachingWSGIHandler(WSGIHandler):
    """Django's resolver tries hundreds of patterns in order, and clients repeat a few paths."""

    def resolve_request(self, request: WSGIRequest) -> ResolverMatch:  # type: ignore[override]
        if len(request.path_info) > MAX_CACHED_PATH_LENGTH:
            return super().resolve_request(request)
        cached_match = _resolve_path(request.path_info)
        # Middleware may change `kwargs`. `copy.copy` fails, as a ResolverMatch refuses pickling.
        match = request.resolver_match = object.__new__(ResolverMatch)
        vars(match).update(vars(cached_match), kwargs=dict(cached_match.kwargs))
        return match
