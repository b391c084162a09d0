"""Checks of a submission's deadline, quotas, run name and replaced run."""

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from runs.models import Run, Submission
from runs.submissions.deadlines import SubmissionPhase, get_submission_window
from runs.submissions.quotas import get_quota_usage
from runs.submissions.run_names import require_unique_run_name


def check_eligibility(submission: Submission) -> None:
    """Set `submission.is_late`, or raise ValidationError if it may not become a run.

    `submission` must not count toward the quota yet. The result is valid only while the task is
    locked.
    """
    window, arrived_at = (
        get_submission_window(submission.task, submission.team),
        submission.arrived_at,
    )
    if submission.is_dry_run:
        if submission.is_under_team_rules and not window.has_topics(arrived_at):
            raise ValidationError(_("A run can be checked once the topics are released."))
        return
    if submission.replaces:
        _require_replaceable(submission.replaces)
    require_unique_run_name(submission)
    if not submission.is_under_team_rules:
        # An exempt submission takes `is_late` from the campaign file.
        if not submission.is_exempt:
            submission.is_late = window.is_released
        return
    phase = window.get_phase(arrived_at)
    if phase in (SubmissionPhase.WAITING, SubmissionPhase.CLOSED):
        raise ValidationError(window.explain_phase(arrived_at))
    submission.is_late = phase == SubmissionPhase.LATE
    if submission.is_late and submission.replaces:
        raise ValidationError(
            f"{window.explain_phase(arrived_at)} {_('Runs can no longer be replaced.')}"
        )
    # A late run uses no quota slot, so its replacement inherits none.
    has_slot = submission.replaces is not None and not submission.replaces.is_late
    quota_usage = get_quota_usage(submission.task, submission.team, arrived_at)
    quota_usage.require_free_slot(check_total_quota=not (submission.is_late or has_slot))


def _require_replaceable(run: Run) -> None:
    if not Run.objects.active().filter(pk=run.pk).exists():
        reason = _("“%(run)s” has been withdrawn or replaced. Upload the file as a new run.")
    elif Submission.objects.pending_validation().filter(replaces=run).exists():
        reason = _("Another replacement for “%(run)s” is being checked. Wait for its verdict.")
    else:
        return
    raise ValidationError({"replaces": reason % {"run": run}})
