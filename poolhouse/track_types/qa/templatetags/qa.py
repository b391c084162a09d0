"""Template tags of templates/track_types/qa/."""

from typing import Any

from django import template

from campaign.models import QrelsVersion, Split, Track
from cranfield.qa.answers import GRADE_BY_VERDICT
from runs.models import Run
lazy from poolhouse.track_types.qa.nil_judgments import (
    NilJudgments,
    compute_current_nil_judgments,
    has_outdated_answer_keys,
)
lazy from poolhouse.track_types.qa.reports import (
    QaReports,
    get_question_type_labels,
    get_scores_by_question_type,
)
lazy from runs.leaderboards.leaderboard import Leaderboard
lazy from runs.leaderboards.queries import get_leaderboard_or_none

register = template.Library()


@register.inclusion_tag("track_types/qa/answer_reports.html", takes_context=True)
def render_answer_reports(context: dict[str, Any], leaderboard: Leaderboard) -> dict[str, Any]:
    return {
        "leaderboard": leaderboard,
        "request": context["request"],
        "rows_with_scores": [
            (row, get_scores_by_question_type(row, leaderboard.order.name))
            for row in leaderboard.rows
        ],
        "type_labels": get_question_type_labels(),
        "combinations": QaReports(leaderboard).compute_combinations()
        if leaderboard.shows_qrels
        else [],
    }


@register.inclusion_tag("track_types/qa/answer_scores.html", takes_context=True)
def render_answer_scores(context: dict[str, Any], run: Run) -> dict[str, Any]:
    split_scores = []
    for split in Split:
        leaderboard = get_leaderboard_or_none(run.task, context["request"].user, split)
        if leaderboard and (row := next((row for row in leaderboard.rows if row.run == run), None)):
            measure_scores = [
                (measure, row.means[name], get_scores_by_question_type(row, name))
                for name, measure in leaderboard.computed.items()
            ]
            split_scores.append((split, leaderboard, row, measure_scores))
    return {
        "split_scores": split_scores,
        "request": context["request"],
        "task": run.task,
        "type_labels": get_question_type_labels(),
    }


@register.inclusion_tag("track_types/qa/nil_notices.html", takes_context=True)
def render_nil_notices(
    context: dict[str, Any], track: Track, nil_judgments: NilJudgments | None = None
) -> dict[str, Any]:
    if not track.is_overseen_by(context["request"].user):
        return {}
    split = context.get("split", Split.TEST)
    latest_version = QrelsVersion.objects.get_latest_frozen(track, split)
    return {
        "track": track,
        "right_grade": GRADE_BY_VERDICT["R"],
        "overturned": (nil_judgments or compute_current_nil_judgments(track, split)).overturned,
        "has_outdated_keys": latest_version and has_outdated_answer_keys(latest_version),
    }
