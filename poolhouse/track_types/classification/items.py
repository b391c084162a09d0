"""A track's items: which batch has each, and adding batches."""

import re
from collections.abc import Iterable

import polars as pl
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from assessments.models import PoolItem
from assessments.pools.build import lock_and_configure_pool
from assessments.pools.items import POOL_ITEM_SCHEMA, add_pool_items
from campaign.documents.ids import locate_track_documents
from campaign.models import Task, Topic, TopicText, Track
from campaign.models.qrels import TopicDeletion
from campaign.storage.files import load_table

ITEM_SCHEMA = pl.Schema({"topic": pl.String, "id": pl.String})


def load_items(topics: Iterable[Topic]) -> pl.DataFrame:
    """Return the items of `topics`, in ITEM_SCHEMA."""
    rows = list(
        PoolItem.objects.filter(topic__in=topics).values_list("topic__identifier", "document")
    )
    columns = list(zip(*rows, strict=True)) or None
    return pl.DataFrame(columns, ITEM_SCHEMA, orient="col")


def load_frozen_items(track: Track, topic_ids: Iterable[str]) -> pl.DataFrame:
    """Return the items that the newest versions have for `topic_ids`, which may be deleted."""
    tables, remaining_ids = [ITEM_SCHEMA.to_frame()], set(topic_ids)
    for version in track.qrels_versions.filter(is_provisional=False) if remaining_ids else ():
        if version_ids := remaining_ids.intersection(version.topic_identifiers):
            items = load_table(version.file).select("topic", id="document").cast(ITEM_SCHEMA)
            tables.append(items.filter(pl.col("topic").is_in(version_ids)))
            remaining_ids -= version_ids
    return pl.concat(tables)


def filter_task_items(task: Task, items: pl.DataFrame) -> pl.DataFrame:
    """Return the `items` that are in a collection of `task`."""
    collection_ids = [collection.pk for collection in task.collections.all()]
    locations = locate_track_documents(task.track, items["id"])
    task_ids = locations.filter(pl.col("collection").is_in(collection_ids))["document"]
    return items.filter(pl.col("id").is_in(task_ids.implode()))


def create_batches(track: Track, split: str, count: int, language: str) -> list[Topic]:
    """Create `count` empty batches, under ids that no topic of the locked `track` ever had."""
    used_ids = [
        *track.topics.values_list("identifier", flat=True),
        *TopicDeletion.objects.filter(track=track).values_list("identifier", flat=True),
    ]
    matches = (re.fullmatch(rf"{split}-([0-9]{{1,9}})", identifier) for identifier in used_ids)
    start = max((int(match[1]) for match in matches if match), default=0) + 1
    topics = Topic.objects.bulk_create(
        Topic(
            track=track, identifier=f"{split}-{number:03}", split=split, original_language=language
        )
        for number in range(start, start + count)
    )
    TopicText.objects.bulk_create(
        TopicText(topic=topic, language=language, title=track.title) for topic in topics
    )
    return topics


def add_items(track: Track, split: str, items: pl.DataFrame) -> None:
    """Add `items`, with the columns topic, id and language, to batches of `split`.

    Call it in a transaction. Raises ValidationError if the track already has one of the ids.
    """
    pool = lock_and_configure_pool(track, split)
    stored_items = PoolItem.objects.filter(topic__track=track)
    if duplicate := stored_items.filter(document__in=items["id"].to_list()).first():
        reason = _(
            "The track already has an item %(id)s, in the batch %(batch)s. Give the items of "
            "all splits and collections different ids, or delete that batch under Topics."
        )
        raise ValidationError(reason % {"id": duplicate.document, "batch": duplicate.topic})
    topic_ids = dict(track.topics.values_list("identifier", "pk"))
    new_items = items.select(
        pl.col("topic").replace_strict(topic_ids, return_dtype=pl.Int64), "language", document="id"
    )
    existing_ids = stored_items.filter(topic__in=set(new_items["topic"])).values_list(
        "pk", flat=True
    )
    existing_items = pl.DataFrame({"id": list(existing_ids)}, {"id": POOL_ITEM_SCHEMA["id"]})
    add_pool_items(pool, new_items, existing_items, shuffled=True)
