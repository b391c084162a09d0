"""The view that shows agreement between assessors, and between judgment sources."""

import math

from django.http import HttpResponse
from django.utils.http import urlencode
from django.views.decorators.http import require_safe

from assessments.judgments.snapshot import get_cached_snapshot
from assessments.models import JudgmentImport
from assessments.models.judgment_imports import ASSESSORS
from assessments.quality.adjudication import (
    DisagreementState,
    filter_by_state,
    find_disagreements,
)
from assessments.quality.agreement import (
    MAX_MATRIX_GRADES,
    AssessorComparison,
    build_assessor_comparisons,
    get_default_reference_name,
)
from assessments.quality.grade_pairs import ComparisonKind
from assessments.quality.qrels_comparison import get_source_key
from assessments.views.base import build_split_context, get_track_and_split_or_404
from campaign.views.base import AuthenticatedHttpRequest, paginate_rows, render_page


@require_safe
def show_assessor_agreement(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> HttpResponse:
    track, split = get_track_and_split_or_404(request, campaign_slug, track_slug)
    levels = {
        str(grade): grade
        for grade, _label in track.grade_scale
        if grade and track.type.grading.is_ordered
    }
    snapshot = get_cached_snapshot(track, split)
    imports = list(JudgmentImport.objects.current(track, split))
    reference_name = request.GET.get("reference") or get_default_reference_name(snapshot)
    reference = next((source for source in imports if source.name == reference_name), None)
    comparisons = build_assessor_comparisons(
        snapshot, levels.get(request.GET.get("relevance_level", "")), reference
    )
    comparisons.sort(key=_get_row_sort_key)
    default_comparison = min(
        comparisons,
        key=lambda comparison: (
            not comparison.overall.cells,
            comparison.kind != ComparisonKind.SOURCES,
        ),
    )
    selected_comparison = next(
        (comparison for comparison in comparisons if comparison.key == request.GET.get("compare")),
        default_comparison,
    )
    # `format_grade` already gives the label of an opaque grade.
    scale_labels = {} if track.type.grading.has_opaque_grades else track.grades
    labels = [
        (grade, scale_labels.get(str(grade), "")) for grade in selected_comparison.overall.grades
    ]
    disagreements = find_disagreements(snapshot)
    return render_page(
        request,
        "assessments/judgments/quality.html",
        track,
        **build_split_context(track, split),
        comparisons=[
            comparison
            for comparison in comparisons
            if comparison.overall.cells or comparison.kind != ComparisonKind.SEATS
        ],
        imports=imports,
        tasks=track.tasks.all(),
        leaderboard_query=_build_leaderboard_query(selected_comparison, split),
        reference=reference,
        selected_comparison=selected_comparison,
        labels=labels,
        is_matrix_truncated=len(labels) == MAX_MATRIX_GRADES,
        matrix=zip(labels, selected_comparison.overall.confusion_matrix, strict=True),
        paged=paginate_rows(request, selected_comparison.by_topic),
        levels=levels.values(),
        disagreements=disagreements.height,
        undecided=filter_by_state(disagreements, DisagreementState.OPEN).height,
    )


def _get_row_sort_key(comparison: AssessorComparison) -> tuple[int, float]:
    """Order the seats first, then the sources by decreasing kappa, then the assessor pairs."""
    if comparison.kind in (ComparisonKind.SEATS, ComparisonKind.PAIR):
        return (0 if comparison.kind == ComparisonKind.SEATS else 2), 0
    kappa = comparison.overall.row_figures["cohen_kappa"]
    return 1, math.inf if kappa is None else -kappa


def _build_leaderboard_query(comparison: AssessorComparison, split: str) -> str:
    """Return the query that selects both sides in the comparison form, if both are sources."""
    if comparison.kind not in (ComparisonKind.SOURCE, ComparisonKind.SOURCES):
        return ""
    first_key = get_source_key(ASSESSORS if comparison.source else comparison.first)
    return urlencode(
        {"split": split, "first": first_key, "second": get_source_key(comparison.second)}
    )
