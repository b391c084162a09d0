"""Validation of track and task settings against stored judgments and runs."""

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from campaign import hooks
from campaign.models import Task, Track
from campaign.track_types import Feature, get_kinds_with_feature


def find_withheld_tasks(task: Task) -> set[Task]:
    return {withheld for tasks in hooks.get_withheld_tasks.call(task) for withheld in tasks}


def validate_removed_grades(track: Track) -> None:
    """Raise ValidationError if `track.grades` drops a grade that judgments or tasks require.

    A removed grade would remain in the qrels, and count as relevant without being displayed.
    """
    stored_track = Track.objects.filter(pk=track.pk).first()
    removed_grades = (
        {int(grade) for grade in stored_track.grades.keys() - track.grades}
        if stored_track
        else set()
    )
    if not removed_grades:
        return
    used_grades = {grade for grades in hooks.get_used_grades.call(track) for grade in grades}
    if conflicting_grades := removed_grades & used_grades:
        reason = _(
            "Judgments have the grade %(grade)d, so it stays. You can change its label, or "
            "raise the tasks' relevance level."
        )
        raise ValidationError({"grades": reason % {"grade": min(conflicting_grades)}})
    if task := track.tasks.filter(relevance_level__gt=track.grade_scale[-1][0]).first():
        reason = _("Nothing could be relevant in “%(task)s”. Lower its relevance level first.")
        raise ValidationError({"grades": reason % {"task": task}})


def validate_depth_against_runs(task: Task) -> None:
    """Raise ValidationError if `task.depth` is lowered below the depth of an accepted run.

    Runs are not truncated for scoring, so earlier, deeper runs would have an advantage.
    """
    deeper_stored_task = Task.objects.filter(
        pk=task.pk,
        depth__gt=task.depth,
        track__kind__in=get_kinds_with_feature(Feature.RANKED_RUNS),
    )
    if deeper_stored_task.exists() and any(hooks.has_runs_beyond_depth.call(task)):
        reason = _(
            "Accepted runs list more documents than that, and are scored on them all. Have "
            "them withdrawn first, or choose measures with a cut-off, such as AP@%(depth)d."
        )
        raise ValidationError({"depth": reason % {"depth": task.depth}})
