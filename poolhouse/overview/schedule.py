"""The task counts, language matrix and schedule on a campaign's public page."""

from collections import defaultdict
from dataclasses import dataclass, field

from django.db.models import Count, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from campaign.common.zoned_times import ZonedTime, get_zoned_time
from campaign.models import Campaign, RequestUser, Split, Task, Team
from runs.leaderboards.embargo import find_embargo, get_embargoed_tasks
from runs.models import Release, Run


@dataclass
class TaskCounts:
    """A task's run count and teams, in total or for one topic language."""

    task: Task
    run_count: int = 0
    team_ids: set[int] = field(default_factory=set)
    is_released: bool = False
    is_withheld: bool = False


def compute_task_counts(
    tasks: QuerySet[Task], user: RequestUser
) -> tuple[list[TaskCounts], dict[tuple[int, str], TaskCounts]]:
    """Return the counts of each of `tasks`, and the counts by (task id, topic language).

    A task counts as released only if `user` may see a release of it.
    """
    prefetched_tasks = tasks.select_related("campaign", "track__campaign").prefetch_related(
        "collections"
    )
    releases = Release.objects.visible_to(user).active().filter(task__in=tasks, split=Split.TEST)
    released_task_ids = set(releases.values_list("task", flat=True))
    counts_by_task = {
        task.pk: TaskCounts(task, is_released=task.pk in released_task_ids)
        for task in prefetched_tasks
    }
    for task_id in _get_withheld_task_ids(releases):
        counts_by_task[task_id].is_withheld = True
    counts_by_language = {
        (pk, language): TaskCounts(task_counts.task)
        for pk, task_counts in counts_by_task.items()
        for language in task_counts.task.topic_languages
    }
    run_rows = (
        Run.objects.active()
        .filter(task__in=tasks)
        .values_list("task", "topic_language", "team", "origin")
    )
    organizer_team_ids = set(Team.objects.filter(is_organizers=True).values_list("pk", flat=True))
    for task, language, team_id, origin, run_count in run_rows.annotate(Count("pk")).order_by():
        for task_counts in filter(
            None, [counts_by_task[task], counts_by_language.get((task, language))]
        ):
            task_counts.run_count += run_count
            if origin == Run.Origin.SUBMITTED:
                task_counts.team_ids |= {team_id} - organizer_team_ids
    return list(counts_by_task.values()), counts_by_language


def _get_withheld_task_ids(releases: QuerySet[Release]) -> list[int]:
    """Return the tasks whose newest release among `releases` is under embargo."""
    oldest_first = releases.select_related("scoring__version__track").reverse()
    scorings = {release.task_id: release.scoring for release in oldest_first}
    tracks = {scoring.version.track for scoring in scorings.values()}
    embargoed_tasks = {track.pk: get_embargoed_tasks(track) for track in tracks}
    return [
        task_id
        for task_id, scoring in scorings.items()
        if find_embargo(scoring, embargoed_tasks[scoring.version.track_id])
    ]


@dataclass
class LanguageMatrix:
    """Task counts with a row per topic language and a column per set of document languages."""

    targets: list[tuple[str, ...]]
    rows: list[tuple[str, list[list[TaskCounts]]]]


def build_language_matrix(counts_by_language: dict[tuple[int, str], TaskCounts]) -> LanguageMatrix:
    cells = defaultdict(list)
    for (_task, source), task_counts in counts_by_language.items():
        cells[source, tuple(sorted(task_counts.task.document_languages))].append(task_counts)
    targets = sorted({target for _source, target in cells}, key=lambda codes: (len(codes), codes))
    sources = sorted({source for source, _target in cells})
    return LanguageMatrix(
        targets, [(source, [cells[source, target] for target in targets]) for source in sources]
    )


@dataclass
class ScheduleEntry:
    time: ZonedTime
    label: str
    titles: list[str]

    @property
    def is_past(self) -> bool:
        return self.time.instant <= timezone.now()


def build_schedule(campaign: Campaign) -> list[ScheduleEntry]:
    """Return the campaign's dates in order. Equal times with the same label share one entry."""
    titles_by_event = defaultdict(list)
    for track in campaign.tracks.prefetch_related("tasks__campaign"):
        titles_by_event[get_zoned_time(track, "training_release_at"), _("Training topics")].append(
            track.title
        )
        titles_by_event[get_zoned_time(track, "topics_release_at"), _("Test topics")].append(
            track.title
        )
        tasks = list(track.tasks.all())
        for label, field_name in [(_("Uploads open"), "opens_at"), (_("Runs due"), "deadline")]:
            times = {get_zoned_time(task, field_name) for task in tasks}
            if len(times) == 1:
                titles_by_event[times.pop(), label].append(track.title)
            else:
                for task in tasks:
                    titles_by_event[get_zoned_time(task, field_name), label].append(task.title)
    return sorted(
        (
            ScheduleEntry(time, label, titles)
            for (time, label), titles in titles_by_event.items()
            if time
        ),
        key=lambda entry: entry.time.instant,
    )
