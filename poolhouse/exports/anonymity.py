"""Which teams an export must not name, and the names that it uses instead.

A team that is anonymous in one task can be identified from any other table or run file that names
it, by equal scores or rankings. So it is named nowhere in the export.
"""

from dataclasses import replace

from django.db.models import Q

from campaign.models import Campaign, Split, Task
from runs.leaderboards.leaderboard import Leaderboard
from runs.leaderboards.pseudonyms import DisplayNames
from runs.models import Release, Run
from runs.scores.jobs import get_active_runs


class AnonymityPolicy:
    """The naming policy of one export. If `with_names` is true, it hides nothing."""

    def __init__(self, campaign: Campaign, *, with_names: bool = False) -> None:
        self.with_names = with_names
        self.anonymous_releases = {} if with_names else _get_anonymous_releases(campaign)
        # The organizers' team is exempt: every table marks its runs as baselines or fused.
        runs = Run.objects.filter(task__in=self.anonymous_releases, team__is_organizers=False)
        entered_task_ids = Run.objects.filter(team__in=runs.values("team")).values("task")
        tasks = campaign.tasks.filter(
            Q(pk__in=self.anonymous_releases) | Q(pk__in=entered_task_ids)
        )
        self.hidden_task_ids = {task.pk for task in tasks}
        self.hidden_track_ids = {task.track_id for task in tasks}

    def get_task_names(self, task: Task) -> DisplayNames:
        """Return the names for the run files and current tables of `task`."""
        if task.pk in self.anonymous_releases:
            return DisplayNames(self.anonymous_releases[task.pk])
        if task.pk in self.hidden_task_ids:
            return DisplayNames.generate_pseudonyms(get_active_runs(task))
        return DisplayNames(None)

    def should_hide_names(self, release: Release) -> bool:
        """Return whether `release` shows real names that the export must replace."""
        return not release.is_anonymous and release.task_id in self.hidden_task_ids

    def should_omit_table(self, release: Release) -> bool:
        """Return whether `release` is anonymous, while the export names its task's teams.

        This happens after a later public release has named them.
        """
        is_named = not self.with_names and release.task_id not in self.hidden_task_ids
        return release.is_anonymous and is_named

    def hide_reference_names(self, leaderboard: Leaderboard) -> None:
        """Remove the names of the monolingual reference, which may be from any task of a track."""
        if leaderboard.task.track_id in self.hidden_track_ids and leaderboard.reference:
            leaderboard.reference = replace(leaderboard.reference, run="", team="")


def _get_anonymous_releases(campaign: Campaign) -> dict[int, Release]:
    """Map task ids to an anonymous release that no later, active, public one has named.

    A retracted anonymous release counts, because its table may have been downloaded.
    """
    is_active_and_public = Q(audience=Release.Audience.PUBLIC, retracted_at=None)
    releases = Release.objects.filter(Q(is_anonymous=True) | is_active_and_public)
    latest_releases = {
        (release.task_id, release.split): release
        for release in releases.filter(task__campaign=campaign).reverse()
    }
    # The test release wins where both splits have one.
    return {
        release.task_id: release
        for split in (Split.TRAINING, Split.TEST)
        for release in latest_releases.values()
        if release.split == split and release.is_anonymous
    }
