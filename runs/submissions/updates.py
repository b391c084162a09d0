"""Withdrawal and reprioritization of runs."""

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from campaign.audit.log import record_event
from campaign.models import RequestUser, User
from runs.models import Run
from runs.submissions.deadlines import SubmissionPhase, get_submission_window, lock_task


def get_update_error(run: Run, user: RequestUser | None) -> str:
    """Return why `user` cannot change `run`, or "" if they can. `run` must be visible to them."""
    if run.state != Run.State.STANDING:
        return _("“%(run)s” has been withdrawn or replaced.") % {"run": run}
    if user is None or run.task.track.is_overseen_by(user):
        return ""
    if run.origin != Run.Origin.SUBMITTED:
        return _("Only the track's organizers change a baseline.")
    window, now = get_submission_window(run.task, run.team), timezone.now()
    if window.get_phase(now) in (SubmissionPhase.LATE, SubmissionPhase.CLOSED):
        return f"{window.explain_phase(now)} {_('Runs can no longer be changed.')}"
    return ""


def _lock_for_update(run: Run, actor: User | None) -> None:
    task = lock_task(run.task)
    run.refresh_from_db()
    run.task = task
    if error_message := get_update_error(run, actor):
        raise ValidationError(error_message)


def _get_other_team_runs(run: Run) -> list[Run]:
    runs = Run.objects.active().filter(task=run.task, team=run.team).exclude(pk=run.pk)
    return list(runs.order_by("priority", "pk"))


def _renumber_priorities(runs: list[Run]) -> None:
    for priority, run in enumerate(runs, start=1):
        run.priority = priority
    Run.objects.bulk_update(runs, ["priority"])


@transaction.atomic
def withdraw_run(run: Run, *, actor: User | None) -> None:
    """Exclude `run` from future pools and leaderboards, and free its slot. Its files are kept."""
    _lock_for_update(run, actor)
    run.state = Run.State.WITHDRAWN
    run.save(update_fields=["state"])
    _renumber_priorities(_get_other_team_runs(run))
    record_event(
        run.task.campaign, actor, "run.withdrawn", run, task=run.task.slug, team=run.team.name
    )


@transaction.atomic
def set_run_priority(run: Run, priority: int, *, actor: User | None) -> None:
    """Set the pooling `priority` of `run` (1 is highest), and renumber the team's other runs."""
    _lock_for_update(run, actor)
    old_priority, runs = run.priority, _get_other_team_runs(run)
    if not 1 <= priority <= len(runs) + 1:
        reason = _("priority must be from 1 to %(maximum)d, got %(priority)d.")
        reason %= {"maximum": len(runs) + 1, "priority": priority}
        raise ValidationError({"priority": reason})
    runs.insert(priority - 1, run)
    _renumber_priorities(runs)
    if priority != old_priority:
        details = {
            "task": run.task.slug,
            "team": run.team.name,
            "priority": [old_priority, priority],
        }
        record_event(run.task.campaign, actor, "run.prioritized", run, **details)
