"""Views that list, freeze, download and compare qrels versions."""

from typing import Any

from django import forms
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from assessments.judgments.snapshot import get_cached_snapshot
from assessments.models import JudgmentImport
from assessments.models.judgment_imports import ASSESSORS
from assessments.qrels.aggregation import (
    count_judged_items,
    count_outdated_grades,
    count_topic_coverage,
    count_ungraded_items,
    get_model_assessor_names,
    is_judged_adaptively,
    select_sources,
)
from assessments.qrels.diff import diff_against_snapshot, diff_qrels_versions
from assessments.qrels.exports import export_qrels_version
from assessments.qrels.versions import request_qrels_freeze
from assessments.track_types import allows_model_labels
from assessments.views.base import build_split_context, get_track_and_split_or_404
from campaign.http.pagination import DataFrameRows
from campaign.http.responses import build_download_response
from campaign.models import QrelsVersion, Track
from campaign.teams.agreements import must_accept_agreement
from campaign.tracks.qrels_drift import describe_drift
from campaign.views.agreement_redirect import redirect_to_agreement
from campaign.views.base import (
    AuthenticatedHttpRequest,
    paginate_rows,
    render_page,
    require_form_methods,
)
from campaign.views.forms import build_form, handle_form
from cranfield.languages import get_language_name

# Limits the freeze form's list of unfinished topics, which can have thousands of entries.
MAX_LISTED_TOPICS = 200


class FreezeForm(forms.Form):
    sources = forms.MultipleChoiceField(
        label=_("Sources"),
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": _("Choose at least one source.")},
    )
    rule = forms.ChoiceField(
        label=_("Where grades differ"),
        choices=QrelsVersion.Rule.choices,
        widget=forms.RadioSelect,
        help_text=_(
            "An adjudication always wins. “Primary assessor” takes the first grade in this order: "
            "primary seat, second seat, imports by people, models. The same order breaks a tie "
            "under “Majority”."
        ),
    )
    keep_unfinished = forms.BooleanField(label=_("Keep unfinished topics"), required=False)
    provisional = forms.BooleanField(
        label=_("Provisional"),
        required=False,
        help_text=_(
            "Only organizers see its scores. It cannot be released, and moves no leaderboard."
        ),
    )
    note = forms.CharField(label=_("Note"), max_length=300, required=False)

    def __init__(self, track: Track, split: str, **kwargs: Any) -> None:
        latest_version = QrelsVersion.objects.get_latest_frozen(track, split)
        initial = {
            "sources": list(select_sources(track, split).kinds_by_name),
            "rule": latest_version.rule if latest_version else QrelsVersion.Rule.PRIMARY,
        }
        super().__init__(initial=initial, **kwargs)
        source_choices = {ASSESSORS: str(_("The track's assessors, and adjudications"))}
        if model_names := get_model_assessor_names(get_cached_snapshot(track, split)):
            label = _("(with a model's labels, from %s: every export will say so)")
            source_choices[ASSESSORS] += " " + label % ", ".join(model_names)
        for source in JudgmentImport.objects.current(track, split):
            label = (
                _("%s (a model: every export will say so)") if source.is_model else _("%s (people)")
            )
            source_choices[source.name] = label % source.name
        self.source_choices = source_choices
        self.fields["rule"].choices = QrelsVersion.get_rule_choices(track)  # type: ignore[attr-defined]
        self.fields["sources"].choices = source_choices  # type: ignore[attr-defined]


def get_qrels_version_or_404(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str, number: int
) -> QrelsVersion:
    track, _split = get_track_and_split_or_404(request, campaign_slug, track_slug)
    return get_object_or_404(track.qrels_versions, number=number)


@require_safe
def list_qrels_versions(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> HttpResponse:
    track, split = get_track_and_split_or_404(request, campaign_slug, track_slug)
    latest_version = QrelsVersion.objects.get_latest_frozen(track, split)
    snapshot, changes = get_cached_snapshot(track, split), {}
    if latest_version:
        diff = diff_against_snapshot(latest_version, snapshot)
        changes = diff.totals | {"left_out": len(diff.left_out)}
    return render_page(
        request,
        "assessments/qrels/qrels.html",
        track,
        allows_model_labels=allows_model_labels(track),
        **build_split_context(track, split),
        paged=paginate_rows(request, track.qrels_versions.filter(split=split)),
        newest=latest_version,
        drift=describe_drift(latest_version) if latest_version else [],
        changes=changes if any(changes.values()) else None,
        judged=count_judged_items(snapshot),
        sources=JudgmentImport.objects.current(track, split),
    )


@require_form_methods
def freeze_qrels_version(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> HttpResponse:
    track, split = get_track_and_split_or_404(request, campaign_slug, track_slug)
    form = build_form(request, FreezeForm, track=track, split=split)
    # Toggling a source requests this page with `ticked`, to recompute the unfinished topics.
    selected_names = (
        request.GET.getlist("sources") if "ticked" in request.GET else form["sources"].value()
    )
    sources = select_sources(
        track, split, [name for name in selected_names if name in form.source_choices]
    )
    unfinished: dict[str, list[tuple[str, int]]] = {}
    snapshot = get_cached_snapshot(track, split)
    for topic, language_code, item_count in count_ungraded_items(snapshot, sources).iter_rows():
        unfinished.setdefault(topic, []).append((get_language_name(language_code), item_count))
    return handle_form(
        request,
        form,
        lambda form: request_qrels_freeze(
            track, split=split, **form.cleaned_data, actor=request.user
        ),
        track,
        template="assessments/qrels/freeze.html",
        title=_("Freeze a qrels version"),
        intro=_(
            "A version never changes, and every run is scored on the newest. Assessors can go on "
            "judging. An item that nobody has judged gets no grade."
        ),
        submit=_("Freeze"),
        split=split,
        unfinished=list(unfinished.items())[:MAX_LISTED_TOPICS],
        unfinished_count=len(unfinished),
        outdated_grades=count_outdated_grades(snapshot, sources),
        adaptive_coverage=(
            count_topic_coverage(snapshot, sources)
            if is_judged_adaptively(snapshot, sources)
            else None
        ),
    )


@require_safe
def show_qrels_version(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str, number: int
) -> HttpResponse:
    version = get_qrels_version_or_404(request, campaign_slug, track_slug, number)
    unfinished = list((version.left_out or version.kept_unfinished).items())
    context = {"version": version, "paged": paginate_rows(request, unfinished)}
    return render_page(request, "assessments/qrels/qrels_version.html", version.track, **context)


@require_safe
def download_qrels_version(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str, number: int
) -> HttpResponse:
    version = get_qrels_version_or_404(request, campaign_slug, track_slug, number)
    if must_accept_agreement(request.user, version.track.campaign):
        return redirect_to_agreement(
            version.track.campaign,
            reverse("qrels-version", args=[campaign_slug, track_slug, number]),
        )
    return build_download_response(*export_qrels_version(version))


@require_safe
def show_qrels_diff(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str, number: int
) -> HttpResponse:
    """Compare version `number` with query parameter `to` (default: the current judgments)."""
    base_version = get_qrels_version_or_404(request, campaign_slug, track_slug, number)
    if must_accept_agreement(request.user, base_version.track.campaign):
        return redirect_to_agreement(base_version.track.campaign, request.get_full_path())
    versions = base_version.track.qrels_versions.filter(split=base_version.split).exclude(
        pk=base_version.pk
    )
    other_versions = {str(version.number): version for version in versions}
    if (target_number := request.GET.get("to", "")) and target_number not in other_versions:
        raise Http404
    diff, topic = (
        diff_qrels_versions(base_version, other_versions.get(target_number)),
        request.GET.get("topic", ""),
    )
    return render_page(
        request,
        "assessments/qrels/qrels_changes.html",
        base_version.track,
        before=base_version,
        after=other_versions.get(target_number),
        others=other_versions.values(),
        difference=diff,
        topic=topic,
        paged=paginate_rows(
            request,
            DataFrameRows(diff.filter_by_topic(topic) if topic else diff.by_topic),
        ),
    )
