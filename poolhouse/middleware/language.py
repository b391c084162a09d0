"""Activation of the user's language, for the URLs that are translated."""

from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils import translation
from django.utils.cache import patch_vary_headers
from django.views import defaults

from campaign.common.localization import match_interface_languages
from poolhouse.i18n.pages import LOCALIZED_ENDPOINTS, is_page_localized

# Programs often send Accept-Language unknowingly, so the API ignores it.
SCRIPT_LANGUAGE_HEADER = "Poolhouse-Language"


class LanguageMiddleware:
    """Sets `request.is_localized`, for the language switch, on a page that is translated."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        try:
            response = self.get_response(request)
            if hasattr(request, "is_localized"):
                patch_vary_headers(response, ["Accept-Language", "Cookie"])
                response["Content-Language"] = str(translation.get_language())
            return response
        finally:
            # The thread serves other users next.
            translation.deactivate()

    def process_view(self, request: Any, *view_call: Any) -> None:
        view_name = request.resolver_match.view_name
        if view_name in LOCALIZED_ENDPOINTS:
            requested_language = request.headers.get(SCRIPT_LANGUAGE_HEADER, settings.LANGUAGE_CODE)
            for language in match_interface_languages([requested_language]):
                translation.activate(language)
        elif is_page_localized(view_name, request.user):
            activate_user_language(request)


def activate_user_language(request: Any) -> None:
    """Activate the language of the switch's cookie, or else of the Accept-Language header."""
    request.is_localized = True
    translation.activate(translation.get_language_from_request(request))


def handle_not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    """Return the 404 page in the user's language, whichever page was requested."""
    if not request.path.startswith("/api/"):
        activate_user_language(request)
    return defaults.page_not_found(request, exception)
