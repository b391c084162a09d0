"""Translation of NotFoundError for pages. `campaign.api.errors` translates it for the API."""

from django.http import Http404, HttpRequest
from django.utils.deprecation import MiddlewareMixin

from campaign.common.errors import NotFoundError


class NotFoundMiddleware(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, exception: Exception) -> None:
        if isinstance(exception, NotFoundError):
            raise Http404(*exception.args) from exception
