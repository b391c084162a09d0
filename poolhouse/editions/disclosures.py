"""What a track has kept from its participants, which its use as training data would disclose."""

from django.utils.translation import gettext as _

from campaign.models import QrelsVersion, Split, Track
from campaign.topics.status import get_split_statuses
from runs.leaderboards.embargo import find_embargo, format_tasks, get_embargoed_tasks
from runs.models import Release


def list_disclosures(track: Track) -> list[str]:
    """Return a sentence for each part of the topics and newest qrels that teams have not had."""
    sentences = []
    for status in get_split_statuses(track, track.topics.accepted()):
        params = {"track": track, "split": status.split.value}
        if not status.is_released:
            sentences.append(_("The %(split)s topics of “%(track)s” are not released.") % params)
        if version := QrelsVersion.objects.get_latest_frozen(track, status.split):
            sentences += _list_qrels_disclosures(track, version)
    return sentences


def _list_qrels_disclosures(track: Track, version: QrelsVersion) -> list[str]:
    embargoed_tasks = get_embargoed_tasks(track)
    releases = Release.objects.active().filter(scoring__version=version, with_qrels=True)
    released_task_ids = {
        release.task_id
        for release in releases.select_related("scoring__version")
        if not find_embargo(release.scoring, embargoed_tasks)
    }
    params = {"track": track, "split": version.split, "number": version.number}
    sentences = []
    unreleased_tasks = [task for task in track.tasks.all() if task.pk not in released_task_ids]
    if not released_task_ids:
        sentence = _("The %(split)s qrels of “%(track)s”, version %(number)d, are not released.")
        sentences.append(sentence % params)
    elif unreleased_tasks:
        sentence = _(
            "The %(split)s qrels of “%(track)s”, version %(number)d, are not released for "
            "%(tasks)s."
        )
        sentences.append(sentence % (params | {"tasks": format_tasks(unreleased_tasks)}))
    own_tasks = [task for task in embargoed_tasks if task.track_id == track.pk]
    if own_tasks and version.split == Split.TEST:
        sentence = _(
            "“%(track)s” has open or unreleased tasks (%(count)d). Until they are released, the "
            "new edition withholds from teams the training scores that use their judgments."
        )
        sentences.append(sentence % {"track": track, "count": len(own_tasks)})
    return sentences
