"""The ids of all of a track's judgments, cached per topic, for listing them page by page."""

import polars as pl

from assessments.judgments.topic_cache import (
    CacheEntry,
    confirm_topic_versions,
    get_cache_entry,
    get_topic_versions,
    set_cache_entry,
)
from assessments.models import Judgment
from campaign.models import Track

ID_SCHEMA = pl.Schema({"topic": pl.Int64, "judgment": pl.Int64})


def get_judgment_ids(track: Track) -> pl.Series:
    """Return the ascending ids of the track's judgments, including replaced ones."""
    key, versions = ("judgment_ids", track.pk), get_topic_versions(track, None, "pk")
    cached = get_cache_entry(key)
    if cached.value is not None and cached.versions == versions:
        return cached.value["judgment"]
    unchanged = cached.find_unchanged_topics(versions)
    judgments = Judgment.objects.filter(item__topic__in=versions.keys() - unchanged)
    rows = list(judgments.values_list("item__topic", "pk"))
    table = pl.DataFrame(rows, ID_SCHEMA, orient="row").sort("judgment")
    if unchanged:
        unchanged_rows = cached.value.filter(pl.col("topic").is_in(list(unchanged)))
        table = unchanged_rows.merge_sorted(table, "judgment")
    set_cache_entry(key, CacheEntry(table, confirm_topic_versions(track, None, "pk", versions)))
    return table["judgment"]
