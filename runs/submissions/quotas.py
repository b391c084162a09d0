"""A team's usage of a task's total and daily quotas."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from campaign.common.prepared_queries import prepare_query
from campaign.common.time_zones import format_datetime, get_time_zone
from campaign.models import Task, Team
from runs.models import Run, Submission

type TaskTeamRows = QuerySet[Any, tuple[int, int]]


@dataclass(frozen=True)
class QuotaUsage:
    task: Task
    used: int
    used_today: int
    tomorrow: datetime

    @property
    def left(self) -> int | None:
        """The remaining total quota, or None if it is unlimited."""
        return None if self.task.quota is None else max(self.task.quota - self.used, 0)

    @property
    def left_today(self) -> int | None:
        limit = self.task.daily_quota
        return None if limit is None else max(limit - self.used_today, 0)

    def require_free_slot(self, *, check_total_quota: bool) -> None:
        if check_total_quota and self.left == 0:
            raise ValidationError(
                _("The team's quota for this task is used up (%(n)d). Replace or withdraw a run.")
                % {"n": self.task.quota}
            )
        if self.left_today == 0:
            reset_time = format_datetime(self.tomorrow, self.task.campaign.time_zone)
            raise ValidationError(
                _("The team's daily quota is used up (%(n)d). The next day starts on %(when)s.")
                % {"n": self.task.daily_quota, "when": reset_time}
            )


def get_quota_usages(
    tasks: Sequence[Task], teams: Sequence[Team], timestamp: datetime
) -> dict[tuple[Task, Team], QuotaUsage]:
    """Return the usage of each (task, team) on the day of `timestamp`, in three queries.

    All `tasks` must belong to one campaign.
    """
    if not tasks:
        return {}
    time_zone = get_time_zone(tasks[0].campaign.time_zone)
    today = datetime.combine(timestamp.astimezone(time_zone).date(), time(), time_zone)
    tomorrow = today + timedelta(days=1)
    task_ids, team_ids = [task.pk for task in tasks], [team.pk for team in teams]
    used = Counter(_select_on_time_runs(task_ids, team_ids))
    used.update(_select_uploads_with_slot(task_ids, team_ids))
    used_today = Counter(_select_uploads_between(task_ids, team_ids, today, tomorrow))
    return {
        (task, team): QuotaUsage(
            task, used[task.pk, team.pk], used_today[task.pk, team.pk], tomorrow
        )
        for task in tasks
        for team in teams
    }


def get_quota_usage(task: Task, team: Team, timestamp: datetime) -> QuotaUsage:
    return get_quota_usages([task], [team], timestamp)[task, team]


def _filter_team_rows(queryset: QuerySet, task_ids: list[int], team_ids: list[int]) -> TaskTeamRows:
    rows = queryset.filter(task__in=task_ids, team__in=team_ids, origin=Run.Origin.SUBMITTED)
    return rows.order_by().values_list("task", "team")


@prepare_query
def _select_on_time_runs(task_ids: list[int], team_ids: list[int]) -> TaskTeamRows:
    return _filter_team_rows(Run.objects.active().filter(is_late=False), task_ids, team_ids)


@prepare_query
def _select_uploads_with_slot(task_ids: list[int], team_ids: list[int]) -> TaskTeamRows:
    # A replacement shares its run's slot, and takes it over if that run is withdrawn meanwhile.
    uploads = Submission.objects.pending_validation().exclude(
        replaces__state=Run.State.STANDING, replaces__is_late=False
    )
    return _filter_team_rows(uploads.filter(is_late=False), task_ids, team_ids)


@prepare_query
def _select_uploads_between(
    task_ids: list[int], team_ids: list[int], start: datetime, end: datetime
) -> TaskTeamRows:
    # Withdrawn and replaced runs stay counted: each may have shown a score on a live leaderboard.
    uploads = Submission.objects.filter(
        state__in=[Submission.State.CHECKING, Submission.State.ACCEPTED],
        is_dry_run=False,
        is_exempt=False,
        arrived_at__gte=start,
        arrived_at__lt=end,
    )
    return _filter_team_rows(uploads, task_ids, team_ids)
