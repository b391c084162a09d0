"""Views for collection search from the topic page and from the judging screen."""

from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from assessments.models import Assignment
from assessments.search.searcher import (
    MAX_PAGE_NUMBER,
    MAX_QUERY_LENGTH,
    TopicSearcher,
    add_document_to_pool,
    get_searchable_assignments,
)
from assessments.views.judging import get_assessor_campaign_or_404
from campaign.http.media import serve_media
from campaign.models import Topic
from campaign.teams.agreements import must_accept_agreement, require_accepted_agreement
from campaign.views.agreement_redirect import redirect_to_agreement
from campaign.views.base import AuthenticatedHttpRequest, render_page
from campaign.views.forms import run_action_and_redirect
from campaign.views.topic_detail import get_topic_or_404


class SearchForm(forms.Form):
    q = forms.CharField(required=False, max_length=MAX_QUERY_LENGTH)
    page = forms.IntegerField(required=False, min_value=1, max_value=MAX_PAGE_NUMBER)


def _build_author_searcher(
    request: AuthenticatedHttpRequest, **kwargs: Any
) -> tuple[TopicSearcher, list[str]]:
    topic = get_topic_or_404(Topic.objects.developed_by(request.user), **kwargs)
    document_languages = topic.track.document_languages
    preferred_languages = [
        request.GET.get("language"),
        topic.original_language,
        *document_languages,
    ]
    language = next(
        (code for code in preferred_languages if code in document_languages),
        topic.original_language,
    )
    return TopicSearcher.for_author(request.user, topic, str(language)), document_languages


def _get_assignment_or_404(
    request: AuthenticatedHttpRequest, campaign_slug: str, pk: int
) -> Assignment:
    assignments = get_searchable_assignments(
        get_assessor_campaign_or_404(request, campaign_slug), request.user
    )
    return get_object_or_404(assignments, pk=pk)


def _render_search_results(
    request: AuthenticatedHttpRequest, searcher: TopicSearcher, template: str, **context: Any
) -> HttpResponse:
    track = searcher.topic.track
    if must_accept_agreement(request.user, track.campaign):
        return redirect_to_agreement(track.campaign, request.get_full_path())
    form = SearchForm(request.GET)
    is_valid = form.is_valid()
    query = form.cleaned_data.get("q") or searcher.default_query
    page_number = form.cleaned_data.get("page") or 1
    try:
        if not is_valid:
            raise ValidationError(form.errors.as_data())
        context["results"] = searcher.search(query, page_number)
    except ValidationError as error:
        context["refusal"] = " ".join(error.messages)
    context |= {"query": query, "number": page_number, "longest": MAX_QUERY_LENGTH}
    return render_page(request, template, track, searcher=searcher, topic=searcher.topic, **context)


def _serve_result_image(
    request: AuthenticatedHttpRequest, searcher: TopicSearcher
) -> HttpResponseBase:
    require_accepted_agreement(request.user, searcher.topic.track.campaign)
    return serve_media(request, *searcher.locate_image(request.GET.get("document", "")))


@require_safe
@never_cache
def show_topic_search(request: AuthenticatedHttpRequest, **kwargs: Any) -> HttpResponse:
    searcher, document_languages = _build_author_searcher(request, **kwargs)
    return _render_search_results(
        request, searcher, "assessments/search/topic.html", languages=document_languages
    )


@require_safe
def serve_topic_search_image(request: AuthenticatedHttpRequest, **kwargs: Any) -> HttpResponseBase:
    return _serve_result_image(request, _build_author_searcher(request, **kwargs)[0])


@require_safe
@never_cache
def show_judging_search(request: AuthenticatedHttpRequest, **kwargs: Any) -> HttpResponse:
    searcher = TopicSearcher.for_assessor(_get_assignment_or_404(request, **kwargs))
    return _render_search_results(request, searcher, "assessments/search/judging.html")


@require_safe
def serve_judging_search_image(
    request: AuthenticatedHttpRequest, **kwargs: Any
) -> HttpResponseBase:
    return _serve_result_image(
        request, TopicSearcher.for_assessor(_get_assignment_or_404(request, **kwargs))
    )


@require_POST
def add_search_result(
    request: AuthenticatedHttpRequest, campaign_slug: str, pk: int
) -> HttpResponse:
    """Add the posted `document` to the pool and redirect to the search with the same query."""
    assignment = _get_assignment_or_404(request, campaign_slug, pk)
    require_accepted_agreement(request.user, assignment.topic.track.campaign)
    document = request.POST.get("document", "")
    return run_action_and_redirect(
        request,
        lambda: add_document_to_pool(assignment, document, actor=request.user),
        reverse("judging-search", args=[campaign_slug, pk], query=request.GET),
        _("%s is in the pool.") % document,
    )
