"""Views that list the adjudication queue and decide a disagreement."""

import re
from dataclasses import dataclass
from typing import Any
from uuid import NAMESPACE_OID, uuid5

import polars as pl
from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils.http import urlencode
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from assessments.judgments.save import MAX_COMMENT_LENGTH
from assessments.judgments.snapshot import get_cached_snapshot
from assessments.judgments.subtopics import list_subtopic_choices
from assessments.models import JudgmentImport, PoolItem
from assessments.quality.adjudication import (
    DisagreementState,
    adjudicate_item,
    filter_by_state,
    find_disagreements,
    find_next_open_item,
    get_adjudication_case,
    get_imported_grades,
)
from assessments.rendering.documents import build_display
from assessments.track_types import get_judging_scheme
from assessments.views.base import build_split_context, get_track_and_split_or_404
from assessments.views.topic_judgments import build_list_url
from campaign.http.pagination import DataFrameRows
from campaign.models import Track
from campaign.teams.agreements import must_accept_agreement
from campaign.views.agreement_redirect import redirect_to_agreement
from campaign.views.base import (
    AuthenticatedHttpRequest,
    paginate_rows,
    render_page,
    require_form_methods,
)
from campaign.views.forms import build_form, handle_form

WITHDRAW = "withdraw"
# The value of `grade` that decides by the field `labels`.
BY_LABELS = "labels"
EMPTY_QUEUE = pl.DataFrame(schema={"item": pl.Int64, "decision": pl.Int64})


@dataclass
class AdjudicationQueue:
    """Disagreements filtered by the query string. `build_url` preserves the filters."""

    track: Track
    split: str
    source: JudgmentImport | None
    topic: str

    @classmethod
    def from_request(
        cls, request: AuthenticatedHttpRequest, track: Track, split: str
    ) -> AdjudicationQueue:
        sources = {
            judgment_import.name: judgment_import
            for judgment_import in JudgmentImport.objects.current(track, split)
        }
        source = sources.get(request.GET.get("against", ""))
        return cls(track, split, source, request.GET.get("topic", ""))

    def get_items(self) -> pl.DataFrame:
        return find_disagreements(
            get_cached_snapshot(self.track, self.split), self.source, self.topic
        )

    def build_query_string(self, **extra_params: int) -> str:
        params = {"split": self.split, "against": self.source, "topic": self.topic, **extra_params}
        return urlencode({name: str(value) for name, value in params.items() if value})

    def build_url(self, item: int | None = None, **extra_params: int) -> str:
        url_name, extra_args = ("adjudicate", [item]) if item else ("adjudication", [])
        path = reverse(url_name, args=[*self.track.url_args, *extra_args])
        return f"{path}?{self.build_query_string(**extra_params)}"


class DecisionForm(forms.Form):
    grade = forms.ChoiceField()
    replaces = forms.UUIDField(required=False)
    comment = forms.CharField(label=_("Reason"), max_length=MAX_COMMENT_LENGTH, required=False)

    def __init__(self, track: Track, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        posted_grade = self.data.get("grade", "")
        grades = [int(posted_grade)] if re.fullmatch(r"[0-9]{1,9}", posted_grade) else []
        choices = [
            *track.type.get_grade_labels(track, grades).items(),
            (WITHDRAW, ""),
            (BY_LABELS, ""),
        ]
        self.fields["grade"].choices = choices  # type: ignore[attr-defined]


@require_safe
def list_disagreements(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> HttpResponse:
    track, split = get_track_and_split_or_404(request, campaign_slug, track_slug)
    queue = AdjudicationQueue.from_request(request, track, split)
    state = (
        DisagreementState(requested_state)
        if (requested_state := request.GET.get("state")) in DisagreementState.values
        else DisagreementState.OPEN
    )
    items = queue.get_items()
    open_items = filter_by_state(items, DisagreementState.OPEN)["item"]
    return render_page(
        request,
        "assessments/judgments/adjudication.html",
        track,
        **build_split_context(track, split),
        queue=queue,
        state=state,
        states=[
            (option, option.label, filter_by_state(items, option).height)
            for option in DisagreementState
        ],
        sources=JudgmentImport.objects.current(track, queue.split),
        paged=paginate_rows(request, DataFrameRows(filter_by_state(items, state))),
        start_url=queue.build_url(open_items[0]) if len(open_items) else "",
    )


@never_cache
@require_form_methods
def decide_disagreement(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str, pk: int
) -> HttpResponse:
    track, _split = get_track_and_split_or_404(request, campaign_slug, track_slug)
    pool_items = PoolItem.objects.filter(topic__track=track).select_related(
        "topic__track__campaign"
    )
    item = get_object_or_404(pool_items, pk=pk)
    if must_accept_agreement(request.user, track.campaign):
        return redirect_to_agreement(track.campaign, request.get_full_path())
    queue = AdjudicationQueue.from_request(request, track, item.topic.split)
    # `list` holds the filters of the topic's list of judgments, if the user came from there.
    is_from_list = "list" in request.GET
    list_url = f"{build_list_url(item.topic, request.GET.get('list', ''))}#item-{item.pk}"
    items = EMPTY_QUEUE if is_from_list else queue.get_items()
    next_item = find_next_open_item(items, item)

    subtopics = list_subtopic_choices(item.topic)

    def save_decision(form: DecisionForm) -> str:
        data = form.cleaned_data
        if data["grade"] == BY_LABELS:
            data["grade"] = str(track.type.encode_labels(track, request.POST.getlist("labels")))
        marked = request.POST.getlist("subtopics")
        data["subtopics"] = [subtopic.number for subtopic in subtopics if subtopic.number in marked]
        # Idempotency key: submitting the same form data twice stores one decision.
        key = uuid5(NAMESPACE_OID, repr((request.user.pk, item.pk, data)))
        grade = None if data["grade"] == WITHDRAW else int(data["grade"])
        replaces, comment = data["replaces"], data["comment"]
        adjudicate_item(
            item,
            grade=grade,
            key=key,
            replaces=replaces,
            comment=comment,
            subtopics=data["subtopics"],
            actor=request.user,
        )
        if is_from_list:
            message = _("The decision on %s is saved. It counts from the next qrels version.")
            if grade is None:
                message = _("The decision on %s is withdrawn.")
            messages.success(request, message % item.name)
            return list_url
        if grade is None:
            return queue.build_url(item.pk)
        if next_item is None:
            messages.success(request, _("The decision is saved, and none is left open here."))
            return queue.build_url()
        return queue.build_url(next_item, after=item.pk)

    previous_item = request.GET.get("after", "")
    previous_rows = (
        items.filter(pl.col("item").cast(pl.String) == previous_item)
        .drop_nulls("decision")
        .to_dicts()
    )
    original_language = item.topic.original_language
    return handle_form(
        request,
        build_form(request, DecisionForm, track=track),
        save_decision,
        track,
        template="assessments/judgments/adjudicate.html",
        queue=queue,
        list_url=list_url,
        is_from_list=is_from_list,
        imported_grades=get_imported_grades(item),
        case=get_adjudication_case(item),
        texts=sorted(item.topic.texts.all(), key=lambda text: text.language != original_language),
        subtopics=subtopics,
        shown=build_display(item),
        **get_judging_scheme(track).get_judging_context(request.user, item.topic, item.language),
        labels={} if track.type.grading.has_opaque_grades else dict(track.grade_scale),
        undecided=filter_by_state(items, DisagreementState.OPEN).height,
        next_url=queue.build_url(next_item) if next_item else "",
        last=previous_rows[0] if previous_rows else None,
    )
