"""What the demo's tracks share: their files' directory, and dates relative to today."""

from datetime import timedelta
from pathlib import Path

from django.utils import timezone

from campaign.models import Track, User
from campaign.tracks.updates import save_task, save_track
from runs.models import Release
from runs.releases.publish import release_results

DATA_DIRECTORY = Path(__file__).parent / "data"


def finish_track(track: Track, *, actor: User) -> None:
    """Put the dates of `track` in the past, and release its results and qrels to the public."""
    set_track_dates(track, release_days=-60, deadline_days=-30)
    tasks = list(track.tasks.all())
    release_results(track, tasks, audience=Release.Audience.PUBLIC, with_qrels=True, actor=actor)


def set_track_dates(track: Track, release_days: int, deadline_days: int) -> None:
    """Set the topic release time and the task deadlines, as offsets in days from today."""
    noon = timezone.now().replace(hour=12, minute=0, second=0, microsecond=0)
    track.topics_release_at = noon + timedelta(days=release_days)
    save_track(track, actor=None)
    for task in track.tasks.all():
        task.deadline = noon + timedelta(days=deadline_days)
        save_task(task, task.collections.all(), actor=None)
