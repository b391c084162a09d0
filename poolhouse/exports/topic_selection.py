"""Selecting the topics to export: the accepted ones, and all that the newest qrels score."""

from dataclasses import dataclass

from django.db.models import QuerySet

from campaign.models import QrelsVersion, Split, Task, Topic, Track
from campaign.topics.deletions import get_deletion_times
from campaign.tracks.qrels_drift import find_removed_topics


@dataclass(frozen=True)
class ExportedTopics:
    # The split of each exported topic id.
    splits: dict[str, str]
    # The ids in `splits` whose topic is deleted. They are exported with a placeholder title.
    deleted: set[str]

    def get_split_ids(self, split: str) -> list[str]:
        return [topic for topic, topic_split in self.splits.items() if topic_split == split]

    def get_stored_topics(self, track: Track) -> QuerySet[Topic]:
        return track.topics.filter(identifier__in=self.splits.keys() - self.deleted)

    def get_task_ids(self, task: Task) -> list[str]:
        selected_ids = set(task.only_topics)
        return [topic for topic in self.splits if not selected_ids or topic in selected_ids]


def select_exported_topics(track: Track) -> ExportedTopics:
    splits = dict(track.topics.accepted().values_list("identifier", "split"))
    deleted_ids: set[str] = set()
    # A topic that the versions of both splits score is exported as a test topic.
    for split in (Split.TRAINING, Split.TEST):
        if version := QrelsVersion.objects.get_latest_frozen(track, split):
            removed_ids = find_removed_topics(version)
            splits |= dict.fromkeys(removed_ids, str(split))
            deleted_ids |= get_deletion_times(version).keys() & removed_ids
    return ExportedTopics(splits, deleted_ids)
