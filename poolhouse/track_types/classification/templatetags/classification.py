"""Template tags of templates/track_types/classification/."""

from typing import Any

from django import template

from campaign.models import QrelsVersion, Split, Task, Track
from poolhouse.track_types.classification.downloads import get_downloadable_batches
from poolhouse.track_types.classification.label_codes import LabelCodec
from runs.models import Run
lazy from assessments.quality.adjudication import AdjudicationCase
lazy from runs.leaderboards.queries import get_leaderboard_or_none

register = template.Library()
MAX_PROPOSAL_COUNT = 9


@register.inclusion_tag("track_types/classification/item_downloads.html", takes_context=True)
def render_item_downloads(context: dict[str, Any], task: Task) -> dict[str, Any]:
    batches = get_downloadable_batches(task, context["request"].user)
    splits = set(batches.order_by().values_list("split", flat=True).distinct())
    return {
        "task": task,
        "has_test_items": Split.TEST in splits,
        "has_training_items": Split.TRAINING in splits,
        "has_training_labels": Split.TRAINING in splits
        and QrelsVersion.objects.get_latest_frozen(task.track, Split.TRAINING),
    }


@register.inclusion_tag("track_types/classification/label_scores.html", takes_context=True)
def render_label_scores(context: dict[str, Any], run: Run) -> dict[str, Any]:
    split_scores = []
    for split in Split:
        leaderboard = get_leaderboard_or_none(run.task, context["request"].user, split)
        if leaderboard and (row := next((row for row in leaderboard.rows if row.run == run), None)):
            scores = {name: row.means[name] for name in leaderboard.computed}
            split_scores.append((split, leaderboard, row, scores))
    return {"split_scores": split_scores, "request": context["request"], "task": run.task}


@register.simple_tag
def get_label_codec(track: Track) -> LabelCodec:
    return LabelCodec.from_track(track)


@register.simple_tag
def get_adjudication_choices(
    case: AdjudicationCase, imported_grades: list[tuple[Any, int]], track: Track
) -> dict[str, Any]:
    """Return the distinct grades that were given, and the labels that start out selected."""
    decision = case.decision.grade if case.decision else None
    given_grades = [
        *(judgment.grade for judgment in case.assessor_judgments),
        *(grade for _source, grade in imported_grades),
    ]
    grades = [grade for grade in dict.fromkeys([*given_grades, decision]) if grade is not None]
    labels_by_grade = LabelCodec.from_track(track).decode_grades(grades)
    selected_grade = decision or next(iter(grades), 0)
    return {
        "grades": grades[:MAX_PROPOSAL_COUNT],
        "selected": labels_by_grade.get(selected_grade, []),
    }
