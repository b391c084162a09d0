"""Middleware that tells the sender of an upload that their session has ended."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin

# static/js/uploads/progress.js sends the first header, and reads the second.
SCRIPTED_UPLOAD_HEADER = "Poolhouse-Upload"
SIGNED_OUT_HEADER = "Poolhouse-Signed-Out"


class SignedOutUploadMiddleware(MiddlewareMixin):
    """Respond with 403, where Django would show the sign-in page or call the form expired.

    It must precede CsrfViewMiddleware, because clearing cookies removes the CSRF cookie too.
    """

    def process_view(
        self, request: HttpRequest, view: Any, *_arguments: Any
    ) -> HttpResponse | None:
        if (
            request.content_type != "multipart/form-data"
            or not getattr(view, "login_required", True)
            or request.user.is_authenticated
            or not (SCRIPTED_UPLOAD_HEADER in request.headers or request.FILES)
        ):
            return None
        response = render(request, "403_signed_out.html", status=403)
        response[SIGNED_OUT_HEADER] = "true"
        return response
