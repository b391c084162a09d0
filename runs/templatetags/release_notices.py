"""Notices that a release is retracted or superseded, or that scores are under embargo."""

from typing import Any

from django import template

from campaign.models import QrelsVersion, Split, Task
from campaign.tracks.embargo_confirmation import format_withheld_scores
from campaign.tracks.qrels_drift import describe_drift
from runs.leaderboards.embargo import find_embargo, get_embargoed_tasks, get_tasks_withheld_by
from runs.leaderboards.errors import ScoresUnavailable
from runs.leaderboards.queries import get_leaderboard
from runs.models import Release

register = template.Library()


@register.inclusion_tag("runs/releases/release_notices.html", takes_context=True)
def release_notices(context: dict[str, Any], release: Release) -> dict[str, Any]:
    """Say that `release` is retracted or superseded, and link the reader's newest release."""
    successors = release.get_successors()
    successor = successors.visible_to(context["request"].user).first()
    return {
        "release": release,
        "is_superseded": successor is not None or successors.exists(),
        "successor": successor,
        "successor_url": successor and successor.get_absolute_url(),
    }


@register.inclusion_tag("runs/releases/embargo_notices.html")
def embargo_notices(task: Task) -> dict[str, Any]:
    """Tell overseers which embargoes cover the task's releases, and which the task causes."""
    embargoed_tasks = get_embargoed_tasks(task.track)
    releases = Release.objects.active().filter(task=task).select_related("scoring__version")
    embargoes = (find_embargo(release.scoring, embargoed_tasks) for release in releases)
    withheld_tasks = get_tasks_withheld_by(task) if task in embargoed_tasks else []
    return {
        "embargoes": {embargo.reason: embargo for embargo in embargoes if embargo}.values(),
        "withheld_scores": format_withheld_scores(task, withheld_tasks),
    }


@register.inclusion_tag("runs/leaderboards/drift_notice.html")
def drift_notice(version: QrelsVersion) -> dict[str, Any]:
    """Tell overseers what has changed since `version` was frozen, and so is not in its scores."""
    return {"track": version.track, "sentences": describe_drift(version)}


@register.inclusion_tag("runs/releases/withheld_notices.html", takes_context=True)
def withheld_notices(context: dict[str, Any], task: Task) -> dict[str, Any]:
    """Tell a team why the page of its run has no scores, if they are withheld or retracted."""
    user, notices = context["request"].user, []
    for split in () if task.track.is_overseen_by(user) else Split:
        try:
            get_leaderboard(task, user, split)
        except ScoresUnavailable as error:
            if error.code in ("withheld", "retracted"):
                notices.append(error.message)
    return {"notices": notices}
