"""The topic ids that an upload may answer, and those on which it will be scored."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from campaign.common.prepared_queries import prepare_query
from campaign.models import QrelsVersion, Split, Task, Topic
from campaign.topics.deletions import get_deletion_times
from campaign.topics.withdrawals import get_withdrawn_topic_splits
from runs.models import Release, Submission


@dataclass(frozen=True)
class UploadTopics:
    # The split of each accepted topic that the uploader may see.
    current: dict[str, str]
    # The same for ids that were released, and that no topic in `current` has.
    withdrawn: dict[str, str]
    # Each split's ids that a qrels version in use scores, among `current` and `withdrawn`.
    scored: dict[str, set[str]]
    # Ids in `current` under which such a version scores an earlier, deleted topic.
    reused: list[str]
    # The ids that teams have received.
    released: set[str]

    @property
    def splits(self) -> dict[str, str]:
        return self.current | self.withdrawn

    def get_expected_ids(self, answered: set[str]) -> set[str]:
        """Return the ids that a complete run has, for the splits of the `answered` ids."""
        used_splits = {split for topic, split in self.splits.items() if topic in answered}
        current = {topic for topic, split in self.current.items() if split in used_splits}
        return current.union(answered, *(self.scored[split] for split in used_splits))


@prepare_query
def _select_topic_splits(
    track_id: int, released_at: datetime | None
) -> QuerySet[Any, tuple[str, str]]:
    topics = Topic.objects.filter(track=track_id)
    topics = topics.accepted() if released_at is None else topics.released_at(released_at)
    return topics.values_list("identifier", "split")


def _get_topic_splits(task: Task, released_at: datetime | None) -> dict[str, str]:
    """Return the split of each topic of `task`, or only of those released at `released_at`."""
    splits = dict(_select_topic_splits(task.track_id, released_at))
    if not (selected_ids := set(task.only_topics)):
        return splits
    return {topic: split for topic, split in splits.items() if topic in selected_ids}


def get_upload_topics(submission: Submission) -> UploadTopics:
    task = submission.task
    released = _get_topic_splits(task, released_at=timezone.now())
    # For a team, an unreleased topic must be indistinguishable from a nonexistent one.
    if submission.is_under_team_rules:
        current = released
    else:
        current = _get_topic_splits(task, released_at=None)
    ever_withdrawn = get_withdrawn_topic_splits(task)
    withdrawn = {topic: split for topic, split in ever_withdrawn.items() if topic not in current}
    scored: dict[str, set[str]] = {split: set() for split in Split.values}
    reused: set[str] = set()
    for version in _get_scoring_versions(task) if ever_withdrawn else ():
        replaced = get_deletion_times(version).keys() & current.keys()
        reused |= replaced & ever_withdrawn.keys()
        scored[version.split] |= (ever_withdrawn.keys() & version.topic_identifiers) - replaced
    return UploadTopics(current, withdrawn, scored, sorted(reused), {*released, *withdrawn})


def _get_scoring_versions(task: Task) -> set[QrelsVersion]:
    """Return the qrels versions on which a new run of `task` is scored."""
    versions = {QrelsVersion.objects.get_latest_frozen(task.track, split) for split in Split}
    if release := Release.objects.active().filter(task=task, split=Split.TEST).first():
        versions.add(release.scoring.version)
    return {version for version in versions if version}
