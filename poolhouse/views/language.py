"""The target of the language switch."""

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST
from django.views.i18n import set_language


@login_not_required
@require_POST
def set_interface_language(request: HttpRequest) -> HttpResponse:
    """Store the posted `language` in a cookie, and redirect to `next` if it is on this site."""
    return set_language(request)
