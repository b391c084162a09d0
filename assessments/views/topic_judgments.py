"""The page that lists one topic's judgments, comments and passages."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from assessments.models.judgment_imports import ASSESSORS
from assessments.quality.topic_judgments import (
    MAX_SEARCH_LENGTH,
    JudgmentFilters,
    JudgmentSubset,
    TopicJudgments,
    pool_imported_item,
)
from assessments.track_types import get_judging_scheme
from assessments.views.base import get_track_and_split_or_404
from campaign.models import Topic, Track
from campaign.teams.agreements import must_accept_agreement
from campaign.views.agreement_redirect import redirect_to_agreement
from campaign.views.base import (
    AuthenticatedHttpRequest,
    paginate_rows,
    render_page,
    require_form_methods,
)
from cranfield import languages

PAGE_SIZE = 50
ALL_OPTION = ("", _("All"))


class FilterForm(forms.Form):
    """The fields of JudgmentFilters. A menu with a single value is left out."""

    grade = forms.TypedChoiceField(label=_("Grade"), coerce=int, empty_value=None, required=False)
    show = forms.ChoiceField(
        label=_("Show"), choices=[ALL_OPTION, *JudgmentSubset.choices], required=False
    )
    assessor = forms.ChoiceField(label=_("Assessor"), required=False)
    source = forms.ChoiceField(label=_("Source"), required=False)
    language = forms.ChoiceField(label=_("Language"), required=False)
    q = forms.CharField(
        label=_("Id, comment or passage"),
        max_length=MAX_SEARCH_LENGTH,
        required=False,
        widget=forms.SearchInput({"dir": "auto"}),
    )

    def __init__(self, topic: Topic, data: QueryDict) -> None:
        super().__init__(data, label_suffix="")
        unfiltered, track = TopicJudgments(topic, JudgmentFilters()), topic.track
        is_opaque = track.type.grading.has_opaque_grades
        choices: dict[str, list[Any]] = {
            "grade": [
                (grade, label if is_opaque else f"{track.type.format_grade(track, grade)} {label}")
                for grade, label in unfiltered.get_grade_labels().items()
            ],
            "assessor": [(user.email, str(user)) for user in unfiltered.get_assessors()],
            "source": [
                (name, _("Assessors") if name == ASSESSORS else name)
                for name in unfiltered.source_names
            ],
            "language": [
                (code, languages.get_language_name(code)) for code in track.document_languages
            ],
        }
        for name, options in choices.items():
            if len(options) > 1 or data.get(name):
                self.fields[name].choices = [ALL_OPTION, *options]  # type: ignore[attr-defined]
            else:
                del self.fields[name]


def build_list_url(topic: Topic, query_string: str) -> str:
    """Return the URL of the judgments of `topic`. `query_string` may come from a user."""
    return reverse(
        "topic-judgments", args=[*topic.track.url_args, topic.pk], query=QueryDict(query_string)
    )


def _get_adjacent_topics(track: Track, topic: Topic) -> dict[str, Topic | None]:
    topics = track.topics.accepted().filter(split=topic.split).order_by("pk")
    return {
        "previous_topic": topics.filter(pk__lt=topic.pk).last(),
        "next_topic": topics.filter(pk__gt=topic.pk).first(),
    }


@require_form_methods
def list_topic_judgments(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str, pk: int
) -> HttpResponse:
    """List the judgments. A POST pools the imported item `name`, and leads to its adjudication."""
    track, _split = get_track_and_split_or_404(request, campaign_slug, track_slug)
    topic = get_object_or_404(track.topics, pk=pk)
    if must_accept_agreement(request.user, track.campaign):
        return redirect_to_agreement(track.campaign, request.get_full_path())
    if request.method == "POST":
        return _open_imported_item(request, topic)
    form = FilterForm(topic, request.GET)
    # An invalid filter is ignored, and its error is shown beside it.
    form.is_valid()
    judgments = TopicJudgments(topic, JudgmentFilters(**form.cleaned_data))
    return render_page(
        request,
        "assessments/judgments/topic_judgments.html",
        track,
        topic=topic,
        form=form,
        paged=paginate_rows(request, judgments, PAGE_SIZE),
        is_filtered=judgments.filters != JudgmentFilters(),
        can_pool_items=get_judging_scheme(track).pools_by_rank,
        list_query=request.GET.urlencode(),
        **_get_adjacent_topics(track, topic),
    )


def _open_imported_item(request: AuthenticatedHttpRequest, topic: Topic) -> HttpResponse:
    try:
        item = pool_imported_item(topic, request.POST.get("name", ""), actor=request.user)
    except ValidationError as error:
        messages.error(request, " ".join(error.messages))
        return redirect(request.get_full_path())
    query = {"list": request.GET.urlencode()}
    return redirect(reverse("adjudicate", args=[*topic.track.url_args, item.pk], query=query))


@require_safe
def find_topic_judgments(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> HttpResponse:
    """Redirect to the judgments of the topic with the id `?topic=`, by default the first one."""
    track, split = get_track_and_split_or_404(request, campaign_slug, track_slug)
    query = request.GET.copy()
    identifier = query.pop("topic", [""])[-1].strip()
    topic = track.topics.filter(identifier=identifier).first()
    if identifier and topic is None:
        messages.error(request, _("The track has no topic %s.") % identifier)
    topics = track.topics.accepted().order_by("pk")
    if topic := topic or topics.filter(split=split).first() or topics.first():
        return redirect(build_list_url(topic, query.urlencode()))
    messages.info(request, _("There are no judgments to read until the track has topics."))
    return redirect("topics", *track.url_args)
