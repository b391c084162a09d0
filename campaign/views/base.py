"""Layout selection, pagination and the request type that all HTML views share."""

from typing import Any

from django.core.paginator import Page, Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods

from campaign.models import Campaign, Task, Track, User

PageScope = Campaign | Track | Task | None

require_form_methods = require_http_methods(["GET", "HEAD", "POST"])


class AuthenticatedHttpRequest(HttpRequest):
    """The request of a view that is not marked `login_not_required`."""

    user: User


def render_page(
    request: HttpRequest, template: str, scope: PageScope, /, **context: Any
) -> HttpResponse:
    """Render `template`, which `{% extends layout %}`, in the layout for `scope`.

    The context gets `layout` and, as far as `scope` has them, `campaign`, `track` and `task`.
    """
    layout_context: dict[str, Any] = {"layout": "base.html"}
    if isinstance(scope, Task):
        layout_context = {"layout": "layouts/task.html", "task": scope, "track": scope.track}
    elif isinstance(scope, Track):
        layout_context = {"layout": "layouts/track.html", "track": scope}
    elif isinstance(scope, Campaign):
        layout_context = {"layout": "layouts/campaign.html", "campaign": scope}
    if isinstance(scope, Task | Track):
        layout_context["campaign"] = scope.campaign
    return render(request, template, layout_context | context)


def paginate_rows(
    request: HttpRequest, rows: Any, page_size: int = 100, parameter: str = "page"
) -> Page:
    """Return the page of `rows` that the query `parameter` selects, for pagination.html."""
    return Paginator(rows, page_size).get_page(request.GET.get(parameter))
