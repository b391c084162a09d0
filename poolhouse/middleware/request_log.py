"""Middleware that logs one record for each request."""

import logging
import time
from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.utils.functional import SimpleLazyObject

logger = logging.getLogger("poolhouse.requests")


def log_requests(get_response: Callable[[HttpRequest], HttpResponse]) -> Callable:
    def middleware(request: HttpRequest) -> HttpResponse:
        start_time = time.perf_counter()
        response = get_response(request)
        if logger.isEnabledFor(logging.INFO):
            _log_request(request, response, round(1000 * (time.perf_counter() - start_time), 1))
        return response

    return middleware


def _log_request(request: HttpRequest, response: HttpResponse, duration_ms: float) -> None:
    match = request.resolver_match
    # Evaluating request.user would query the database if the view has not already done so.
    user = (
        vars(request).get("_cached_user") if _is_user_lazy(request) else vars(request).get("user")
    )
    log_fields = {
        "method": request.method,
        # An unresolved path may be a mistyped one-time link, and a query string may contain one
        # after `next=`. Neither is logged.
        "path": request.path if match else None,
        "view": match.view_name if match else None,
        "status": response.status_code,
        "ms": duration_ms,
        "user": getattr(user, "pk", None),
        "client": request.META.get("REMOTE_ADDR"),
    }
    logger.info(
        "%(method)s %(path)r %(status)d in %(ms).0f ms",
        log_fields,
        extra={"log_fields": log_fields},
    )


def _is_user_lazy(request: HttpRequest) -> bool:
    return type(vars(request).get("user")) is SimpleLazyObject
