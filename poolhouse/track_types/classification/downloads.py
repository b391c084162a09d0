"""The archive in which teams receive a task's items. Only training items come with labels."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import polars as pl

from campaign.audit.log import record_event
from campaign.common.errors import NotFoundError
from campaign.documents.downloads import iter_collection_files
from campaign.models import DocumentBatch, QrelsVersion, RequestUser, Role, Split, Task, User
from campaign.models.permissions import get_user_permissions
from campaign.models.topics import TopicQuerySet
from campaign.storage.files import load_table
from poolhouse.track_types.classification import KIND
from poolhouse.track_types.classification.items import filter_task_items, load_items
from poolhouse.track_types.classification.judging import write_gold_labels
from poolhouse.track_types.classification.label_codes import LabelCodec
from runs.models import Release

ITEMS_FILE_NAME = "items.jsonl"


def get_downloadable_batches(task: Task, user: RequestUser) -> TopicQuerySet:
    """Return all accepted batches for an overseer, and the released ones for a team member."""
    topics = task.get_topics()
    if task.track.is_overseen_by(user):
        return topics
    is_member = task.campaign_id in get_user_permissions(user).get_joined_campaign_ids(
        Role.Kind.MEMBER
    )
    return topics.released() if is_member else topics.none()


@dataclass(frozen=True)
class ItemDownload:
    task: Task
    split: str
    # In ITEM_SCHEMA.
    items: pl.DataFrame

    @classmethod
    def authorize(cls, task: Task, split: str, user: RequestUser) -> ItemDownload:
        """Raises NotFoundError if `user` may receive no item of `split`."""
        items = load_items(get_downloadable_batches(task, user).filter(split=split))
        if task.track.kind != KIND or items.is_empty():
            raise NotFoundError
        return cls(task, split, filter_task_items(task, items))

    @property
    def file_name(self) -> str:
        return f"{self.task.slug}-{self.split}-items.zip"

    def start(self, *, actor: User) -> Iterator[tuple[str, Iterable[bytes]]]:
        """Record the download, and return the archive's entries. Reading them makes no query."""
        task = self.task
        record_event(task.campaign, actor, "items.downloaded", task, split=self.split)
        names = LabelCodec.from_track(task.track).names
        entries = {"labels.txt": "".join(f"{name}\n" for name in names).encode()}
        entries |= self._build_gold_file()
        batches = DocumentBatch.objects.filter(collection__in=task.collections.all())
        item_files = iter_collection_files(
            list(batches.prefetch_related("files")), set(self.items["id"]), ITEMS_FILE_NAME
        )
        return chain(item_files, ((name, [content]) for name, content in entries.items()))

    def _build_gold_file(self) -> dict[str, bytes]:
        track = self.task.track
        version = QrelsVersion.objects.get_latest_frozen(track, Split.TRAINING)
        if self.split != Split.TRAINING or version is None:
            return {}
        # A batch that was moved from the test split may still be scored there.
        releases = Release.objects.active().filter(task__track=track, split=Split.TEST)
        test_versions = [
            release.scoring.version for release in releases.select_related("scoring__version")
        ]
        test_versions += filter(None, [QrelsVersion.objects.get_latest_frozen(track, Split.TEST)])
        test_topics = {topic for test in test_versions for topic in test.topic_identifiers}
        items = self.items.filter(~pl.col("topic").is_in(test_topics)).rename({"id": "document"})
        gold = load_table(version.file).join(items, on=["topic", "document"], how="semi")
        name = "gold-model-labelled.tsv" if version.model_sources else "gold.tsv"
        return {name: write_gold_labels(gold.sort("document"), LabelCodec.from_version(version))}
