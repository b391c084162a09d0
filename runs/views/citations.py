"""Downloading the citation of a campaign or a release."""

from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from campaign.http.responses import build_download_response
from runs.releases.citation_formats import CITATION_FORMATTERS
from runs.releases.citations import find_citation


@login_not_required
@require_safe
def download_citation(request: HttpRequest, file_name: str, **url_kwargs: Any) -> HttpResponse:
    citation = find_citation(request.user, **url_kwargs)
    return build_download_response(CITATION_FORMATTERS[file_name](citation), file_name)
