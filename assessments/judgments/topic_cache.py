"""Cache entries for values that are computed topic by topic from pools and judgments.

An entry records each topic's version, so only the changed topics are computed again.
"""

import json
from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

from django.core.cache import caches

from assessments.models.topic_versions import build_version_expression
from campaign.models import Track

# Equals no topic's version.
UNCONFIRMED = "unconfirmed"


class CacheEntry(NamedTuple):
    value: Any
    # By topic id or identifier.
    versions: Mapping[Any, str]
    # Everything that `value` depends on and that the versions do not cover.
    inputs: object = None

    def find_unchanged_topics[Key](self, versions: Mapping[Key, str]) -> set[Key]:
        return {topic for topic, _version in self.versions.items() & versions.items()}


def get_topic_versions(track: Track, split: str | None, key_field: str) -> dict[Any, str]:
    """Return each accepted topic's version by `key_field`, in the track's order.

    With `split=None`, return those of all the track's topics, accepted or not. Call it before
    reading the data to cache, so that a concurrent write invalidates the entry.
    """
    topics = track.topics.accepted().filter(split=split) if split else track.topics.all()
    return dict(topics.values_list(key_field, build_version_expression()))


def confirm_topic_versions[Key](
    track: Track, split: str | None, key_field: str, versions: Mapping[Key, str]
) -> dict[Key, str]:
    """Return `versions`, with UNCONFIRMED for each outdated one. Call it after reading the data.

    Otherwise later data would be stored under a version that a rollback makes current again.
    """
    current_versions = get_topic_versions(track, split, key_field)
    # A removed topic keeps its key, or the entry would match a request and still have its rows.
    return {
        topic: version if current_versions.get(topic) == version else UNCONFIRMED
        for topic, version in versions.items()
    }


def get_cache_entry(key: Hashable, inputs: object = None) -> CacheEntry:
    """Return the entry stored with equal `inputs`, or an entry with no value and no versions."""
    entry = caches["derived"].get(_format_key(key))
    return entry if entry and entry.inputs == inputs else CacheEntry(None, {})


def set_cache_entry(key: Hashable, entry: CacheEntry) -> None:
    caches["derived"].set(_format_key(key), entry)


def _format_key(key: Hashable) -> str:
    # Unlike `repr`, JSON is the same for a string and for an enumeration member that equals it.
    return f"topics:{json.dumps(key, default=str)}"
