"""Submission windows and deadline extensions."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils.translation import gettext as _

from campaign.audit.log import record_event
from campaign.common.prepared_queries import prepare_query
from campaign.common.time_zones import validate_time_zone_or_offset
from campaign.common.zoned_times import ZonedTime, get_zone_name, get_zoned_time, infer_zone_name
from campaign.mail.outbox import build_absolute_url, enqueue_mail
from campaign.models import Split, Task, Team, Topic, User
from campaign.topics.workflow import RELEASE_FIELDS
from campaign.tracks.embargo_confirmation import require_withholding_confirmation
from runs.models import Entry, Release


class SubmissionPhase(StrEnum):
    WAITING = "waiting"
    OPEN = "open"
    LATE = "late"
    CLOSED = "closed"


@dataclass(frozen=True)
class SubmissionWindow:
    """The period in which one team may upload to one task."""

    task: Task
    # When the first of the task's topics are released. None while no time is set.
    topics_at: datetime | None
    extended_to: ZonedTime | None
    # Whether the task has a test release that is not retracted.
    is_released: bool

    @property
    def opens_at(self) -> datetime | None:
        """The opening time. It is never before the topics' release, when no run could be valid."""
        return self.topics_at and max(self.topics_at, self.task.opens_at or self.topics_at)

    @property
    def zoned_opens_at(self) -> ZonedTime | None:
        """`opens_at` in the zone of the task's or track's setting that decides it."""
        times = [get_zoned_time(self.task, "opens_at")]
        times += [get_zoned_time(self.task.track, name) for name in RELEASE_FIELDS.values()]
        return next((time for time in times if time and time.instant == self.opens_at), None)

    @property
    def deadline(self) -> datetime | None:
        deadline, extension = self.task.deadline, self.extended_to
        return max(deadline, extension.instant) if deadline and extension else deadline

    @property
    def zoned_deadline(self) -> ZonedTime | None:
        return self.extended_to if self.is_extended else get_zoned_time(self.task, "deadline")

    @property
    def is_extended(self) -> bool:
        return self.deadline != self.task.deadline

    def has_topics(self, timestamp: datetime) -> bool:
        return self.topics_at is not None and self.topics_at <= timestamp

    def is_over(self, timestamp: datetime) -> bool:
        """Return whether on-time submission has ended at `timestamp`."""
        return self.is_released or (self.deadline is not None and timestamp > self.deadline)

    def get_phase(self, timestamp: datetime) -> SubmissionPhase:
        if self.is_over(timestamp):
            return SubmissionPhase.LATE if self.task.stays_open else SubmissionPhase.CLOSED
        return (
            SubmissionPhase.OPEN
            if self.opens_at and self.opens_at <= timestamp
            else SubmissionPhase.WAITING
        )

    def explain_phase(self, timestamp: datetime) -> str:
        """Return why the task is not open at `timestamp`, or "" if it is open."""
        if self.get_phase(timestamp) == SubmissionPhase.OPEN:
            return ""
        if self.get_phase(timestamp) == SubmissionPhase.WAITING:
            if self.opens_at:
                return _("Uploads open on %(when)s.") % {"when": self.zoned_opens_at}
            return _("Uploads open once the topics are released.")
        if self.deadline and timestamp > self.deadline:
            return _("The deadline passed on %(when)s.") % {"when": self.zoned_deadline}
        return _("The results of this task have been released.")


@prepare_query
def _select_released_task_ids(task_ids: list[int]) -> QuerySet[Any, int]:
    releases = Release.objects.active().filter(task__in=task_ids, split=Split.TEST)
    return releases.values_list("task", flat=True)


@prepare_query
def _select_extensions(task_ids: list[int]) -> QuerySet[Any, tuple[int, int, Any, str]]:
    entries = Entry.objects.filter(task__in=task_ids, extended_to__isnull=False)
    return entries.values_list("task", "team", "extended_to", "extended_to_zone")


@prepare_query
def _select_track_splits(track_ids: set[int]) -> QuerySet[Any, tuple[int, str]]:
    topics = Topic.objects.accepted().filter(track__in=track_ids).order_by()
    return topics.values_list("track", "split").distinct()


@prepare_query
def _select_topic_splits(
    track_ids: set[int], identifiers: set[str]
) -> QuerySet[Any, tuple[int, str, str]]:
    topics = Topic.objects.accepted().filter(track__in=track_ids, identifier__in=identifiers)
    return topics.order_by().values_list("track", "identifier", "split")


@prepare_query
def _select_task_for_update(pk: int) -> QuerySet[Task]:
    tasks = Task.objects.select_related("campaign", "track__campaign").order_by()
    return tasks.select_for_update(of=["self"], no_key=True).filter(pk=pk)


def _get_extensions(tasks: Sequence[Task]) -> dict[tuple[int, int], ZonedTime]:
    """Return the extended deadlines by (task id, team id)."""
    tasks_by_id = {task.pk: task for task in tasks}
    return {
        (task_id, team_id): ZonedTime(instant, zone_name or tasks_by_id[task_id].campaign.time_zone)
        for task_id, team_id, instant, zone_name in _select_extensions(list(tasks_by_id))
    }


def get_submission_windows(
    tasks: Sequence[Task], teams: Sequence[Team]
) -> dict[tuple[Task, Team], SubmissionWindow]:
    """Return the window of each (task, team), in three or four queries."""
    task_ids = [task.pk for task in tasks]
    released_task_ids = set(_select_released_task_ids(task_ids))
    extensions = _get_extensions(tasks)
    topics_at = _get_topic_release_times(tasks)
    return {
        (task, team): SubmissionWindow(
            task, topics_at[task], extensions.get((task.pk, team.pk)), task.pk in released_task_ids
        )
        for task in tasks
        for team in teams
    }


def get_submission_window(task: Task, team: Team) -> SubmissionWindow:
    return get_submission_windows([task], [team])[task, team]


def get_latest_submission_window(task: Task) -> SubmissionWindow:
    """Return the window of the team with the latest deadline."""
    extended_to = max(_get_extensions([task]).values(), key=lambda time: time.instant, default=None)
    is_released = bool(_select_released_task_ids([task.pk]))
    return SubmissionWindow(task, _get_topic_release_times([task])[task], extended_to, is_released)


def _get_topic_release_times(tasks: Sequence[Task]) -> dict[Task, datetime | None]:
    track_ids = {task.track_id for task in tasks}
    selected_ids = {identifier for task in tasks for identifier in task.only_topics}
    split_by_topic = {
        (track, identifier): split
        for track, identifier, split in _select_topic_splits(track_ids, selected_ids)
    }
    splits_by_track = defaultdict(set)
    for track, split in _select_track_splits(track_ids):
        splits_by_track[track].add(split)

    def get_first_release_time(task: Task) -> datetime | None:
        splits = {
            split_by_topic.get((task.track_id, identifier)) for identifier in task.only_topics
        }
        times = {
            Split.TEST: task.track.topics_release_at,
            Split.TRAINING: task.track.training_release_at,
        }
        task_splits = splits or splits_by_track[task.track_id]
        return min(
            (
                release_time
                for split, release_time in times.items()
                if release_time and split in task_splits
            ),
            default=None,
        )

    return {task: get_first_release_time(task) for task in tasks}


def lock_task(task: Task) -> Task:
    """Reload `task` and lock it until the transaction ends.

    Uploads, changes to runs and releases all take this lock, so two uploads cannot share the last
    slot and no upload races with a release. PostgreSQL locks the row, and SQLite the database.
    """
    if not (locked_tasks := _select_task_for_update(task.pk)):
        raise Task.DoesNotExist(f"Task {task.pk} has been deleted.")
    return locked_tasks[0]


@transaction.atomic
def set_deadline_extension(
    task: Task,
    team: Team,
    extended_to: datetime | None,
    *,
    zone_name: str = "",
    withhold_results: bool = False,
    actor: User | None,
) -> Entry:
    """Extend the deadline of `team` to `extended_to`, or revoke its extension if that is None.

    Without `zone_name`, the zone is that of the offset of `extended_to`, or else the deadline's.
    The team's members get a message. If reopening the task embargoes a release, `withhold_results`
    must confirm it.
    """
    task = lock_task(task)
    if extended_to:
        if get_submission_window(task, team).is_released:
            raise ValidationError(_("The results are released, so an extension changes nothing."))
        if task.deadline is None:
            raise ValidationError(_("This task has no deadline to extend."))
        if extended_to <= task.deadline:
            reason = _("Give a time after the task's deadline, %(when)s.")
            deadline = get_zoned_time(task, "deadline")
            raise ValidationError({"extended_to": reason % {"when": deadline}})
        likely_names = [get_zone_name(task, "deadline"), task.campaign.time_zone]
        zone_name = zone_name or infer_zone_name(extended_to, likely_names) or likely_names[0]
        validate_time_zone_or_offset(zone_name)
        extended_to = extended_to.astimezone(UTC)
    entry, _is_new = Entry.objects.get_or_create(task=task, team=team)
    if (entry.extended_to, entry.extended_to_zone) != (extended_to, zone_name):
        change = [entry.extended_to, extended_to]
        entry.extended_to, entry.extended_to_zone = extended_to, zone_name
        with require_withholding_confirmation(task, withhold_results):
            entry.save()
        action = "extension.granted" if extended_to else "extension.revoked"
        record_event(task.campaign, actor, action, entry, extended_to=change)
        _announce_deadline(task, team)
    return entry


def _announce_deadline(task: Task, team: Team) -> None:
    if (deadline := get_submission_window(task, team).zoned_deadline) is None:
        return
    names = {"team": team, "task": task, "campaign": task.campaign, "when": deadline}
    body = _("The deadline of %(team)s for %(task)s, in %(campaign)s, is now %(when)s.") % names
    if settings.PUBLIC_URL:
        body += "\n\n" + build_absolute_url(reverse("runs", args=task.url_args))
    members = User.objects.filter(roles__team=team, is_active=True)
    enqueue_mail(task.campaign, members, _("Your deadline for %(task)s") % names, body)


def get_deadline_extensions(task: Task) -> QuerySet[Entry]:
    extensions = Entry.objects.filter(task=task, extended_to__isnull=False)
    return extensions.select_related("team", "task__campaign").order_by("team__name")
