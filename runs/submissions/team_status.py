"""A team's status in each task: its deadline, quota usage and runs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from django.db.models import Max
from django.utils import timezone

from campaign.models import Campaign, RequestUser, Task, Team
from runs.models import Run, Submission
from runs.submissions.deadlines import SubmissionPhase, SubmissionWindow, get_submission_windows
from runs.submissions.quotas import QuotaUsage, get_quota_usages


@dataclass
class TeamTaskStatus:
    task: Task
    team: Team
    window: SubmissionWindow
    slots: QuotaUsage
    timestamp: datetime
    runs: list[Run] = field(default_factory=list)
    # The submissions being validated, and the newest one if it was not accepted.
    uploads: list[Submission] = field(default_factory=list)

    @property
    def phase(self) -> SubmissionPhase:
        return self.window.get_phase(self.timestamp)

    @property
    def explanation(self) -> str:
        return self.window.explain_phase(self.timestamp)

    @property
    def has_topics(self) -> bool:
        return self.window.has_topics(self.timestamp)

    @property
    def can_upload(self) -> bool:
        """Whether the phase and the quotas allow a new run."""
        has_quota = self.phase == SubmissionPhase.LATE or (
            self.phase == SubmissionPhase.OPEN and self.slots.left != 0
        )
        return has_quota and self.slots.left_today != 0


def get_team_task_statuses(tasks: Sequence[Task], teams: Sequence[Team]) -> list[TeamTaskStatus]:
    """Return the status of each (task, team) of one campaign, in a constant number of queries."""
    now = timezone.now()
    windows, quota_usages = (
        get_submission_windows(tasks, teams),
        get_quota_usages(tasks, teams, now),
    )
    statuses = {
        (task.pk, team.pk): TeamTaskStatus(task, team, window, quota_usages[task, team], now)
        for (task, team), window in windows.items()
    }
    lookup = {"task__in": tasks, "team__in": teams}
    for run in Run.objects.active().filter(**lookup).order_by("priority", "pk"):
        status = statuses[run.task_id, run.team_id]
        run.task = status.task
        status.runs.append(run)
    uploads = Submission.objects.filter(**lookup, is_dry_run=False)
    newest_ids = uploads.order_by().values("task", "team").annotate(last=Max("pk")).values("last")
    reported_uploads = uploads.pending_validation() | uploads.filter(pk__in=newest_ids)
    for upload in reported_uploads.exclude(state=Submission.State.ACCEPTED).defer("report"):
        status = statuses[upload.task_id, upload.team_id]
        upload.task = status.task
        status.uploads.append(upload)
    return list(statuses.values())


def get_user_task_statuses(user: RequestUser, campaign: Campaign) -> list[TeamTaskStatus]:
    """Return the status of each approved team of `user` in every task of `campaign`."""
    teams = list(Team.objects.joined_by(user).approved().filter(campaign=campaign))
    return (
        get_team_task_statuses(list(campaign.tasks.select_related("track")), teams) if teams else []
    )
