"""The base class of API views that return files."""

from typing import Any

from rest_framework.request import Request

from campaign.api.base import BaseAPIView


class FileResponseView(BaseAPIView):
    """Allows any Accept header, since no renderer has the file's media type. Errors are JSON."""

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        return super().perform_content_negotiation(request, force=True)
