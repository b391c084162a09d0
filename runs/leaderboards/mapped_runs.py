"""A run under the id mapping of the qrels that a user's leaderboard is scored on."""

import polars as pl

from campaign.common.errors import NotFoundError
from campaign.documents.id_mappings import get_id_mapping
from campaign.models import QrelsVersion, RequestUser, Split, Task, Track
from campaign.storage.files import load_table
from runs.models import Release, Run
from runs.models.releases import ReleaseQuerySet


def map_ranking_by_split(
    ranking: pl.DataFrame, track: Track, versions: list[QrelsVersion]
) -> pl.DataFrame:
    """Map each topic as the first of `versions` that has it does, and other topics as `track`."""
    if all(version.id_mapping_key == track.id_mapping_key for version in versions):
        return get_id_mapping(track).map_ranking(ranking)
    parts = []
    for version in versions:
        is_pinned = pl.col("topic").cast(pl.String).is_in(version.topic_identifiers)
        parts.append(get_id_mapping(version).map_ranking(ranking.filter(is_pinned)))
        ranking = ranking.filter(~is_pinned)
    return pl.concat([*parts, get_id_mapping(track).map_ranking(ranking)])


def _get_visible_releases(task: Task, user: RequestUser) -> ReleaseQuerySet:
    releases = Release.objects.visible_to(user).active().filter(task=task)
    return releases.select_related("scoring__version")


def _get_leaderboard_versions(task: Task, user: RequestUser) -> list[QrelsVersion]:
    """Return the version of each split: the newest, or for a team that of the newest release."""
    versions = []
    for split in Split:
        version = QrelsVersion.objects.get_latest_frozen(task.track, split)
        is_live = split == Split.TRAINING and task.live_training_scores
        if version and not (is_live or task.track.is_overseen_by(user)):
            release = _get_visible_releases(task, user).filter(split=split).first()
            version = release.scoring.version if release else version
        versions += [version] if version else []
    return versions


def load_mapped_ranking(run: Run, user: RequestUser, release_number: str = "") -> pl.DataFrame:
    """Return the stored ranking as it is scored. Raises NotFoundError for an unknown release."""
    versions = _get_leaderboard_versions(run.task, user)
    if release_number:
        releases = {
            str(release.number): release for release in _get_visible_releases(run.task, user)
        }
        if release_number not in releases:
            raise NotFoundError
        versions.insert(0, releases[release_number].scoring.version)
    return map_ranking_by_split(load_table(run.ranking), run.task.track, versions)


def get_releases_with_other_mapping(run: Run, user: RequestUser) -> list[Release]:
    """Return the releases of `run` whose scores its default download does not reproduce."""
    if not (releases := list(_get_visible_releases(run.task, user).filter(runs=run))):
        return []
    keys = {
        version.split: version.id_mapping_key
        for version in _get_leaderboard_versions(run.task, user)
    }
    return [
        release
        for release in releases
        if release.scoring.version.id_mapping_key != keys.get(release.split)
    ]
