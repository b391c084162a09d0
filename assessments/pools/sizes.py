"""A pool's item counts, cached per topic. Only changed topics are recounted."""

from typing import NamedTuple

from django.db.models import Count, Q

from assessments.judgments.topic_cache import (
    CacheEntry,
    confirm_topic_versions,
    get_cache_entry,
    get_topic_versions,
    set_cache_entry,
)
from assessments.models import PoolItem
from campaign.models import Track


class GroupSize(NamedTuple):
    """The item counts of one topic in one document language."""

    topic_id: int
    language: str
    item_count: int
    judged_twice_count: int
    imported_count: int


def get_group_sizes(track: Track, split: str) -> list[GroupSize]:
    """Return the size of each (topic, language) that has items, among the accepted topics."""
    versions, key = get_topic_versions(track, split, "pk"), ("pool-sizes", track.pk, split)
    cached = get_cache_entry(key)
    unchanged_ids = cached.find_unchanged_topics(versions)
    sizes = [size for size in cached.value or () if size.topic_id in unchanged_ids]
    if changed_ids := versions.keys() - unchanged_ids:
        rows = PoolItem.objects.filter(topic__in=changed_ids).values_list("topic", "language")
        rows = rows.annotate(
            item_count=Count("pk"),
            judged_twice_count=Count("pk", filter=Q(is_judged_twice=True)),
            imported_count=Count("imported_grade"),
        )
        sizes += map(GroupSize._make, rows)
        confirmed_versions = confirm_topic_versions(track, split, "pk", versions)
        set_cache_entry(key, CacheEntry(sizes, confirmed_versions))
    return sizes
