"""A pool and its graded judgments as one DataFrame, for bulk computation."""

import zlib
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import polars as pl
from django.core.exceptions import EmptyResultSet
from django.db import connection
from django.db.models import Case, Func, Q, QuerySet, StringAgg, TextField, Value, When
from django.db.models.expressions import RawSQL

from assessments.judgments.postgresql_jit import disable_jit
from assessments.judgments.precedence import FIRST_MODEL_TIER, SEAT_ORDER, Precedence
from assessments.judgments.topic_cache import (
    CacheEntry,
    confirm_topic_versions,
    get_cache_entry,
    get_topic_versions,
    set_cache_entry,
)
from assessments.models import Judgment, PoolItem, Seat
from campaign.models import Topic, Track
from cranfield.qa.answers import encode_item_names

ITEM_SCHEMA = pl.Schema(
    {
        "item": pl.Int64,
        "topic": pl.String,
        "document": pl.String,
        "answer": pl.String,
        "language": pl.String,
    }
)
JUDGMENT_SCHEMA = pl.Schema(
    dict.fromkeys(["item", "judgment", "assessor", "grade", "tier", "flags"], pl.Int64)
)
# The methods of `Precedence` that become boolean columns, in the order of their bits in `flags`.
FLAG_NAMES = ["is_superseded", "is_due_for_review", "completes_item"]
SEATS_BY_TIER = dict(enumerate(seat.value for seat in SEAT_ORDER * 2))
# A split's rows are cached in at most this many entries, so that a judgment rewrites few rows.
SHARD_COUNT = 256


@dataclass(frozen=True)
class JudgmentSnapshot:
    """A row for each current graded judgment, and one with nulls for each item that has none."""

    track: Track
    split: str
    # The split's accepted topics in the track's order, each with its version.
    topic_versions: dict[str, str]
    # If None, `rows` are read from the cache on first use. Otherwise the cache is not used.
    fixed_rows: pl.DataFrame | None = None

    @cached_property
    def rows(self) -> pl.DataFrame:
        """All rows. A page should call `get_derived_table`, which loads only changed topics."""
        if self.fixed_rows is not None:
            return self.fixed_rows
        return _load_cached_rows(self.track, self.split, self.topic_versions)

    @property
    def topics(self) -> list[str]:
        return list(self.topic_versions)

    def get_judgments(self) -> pl.DataFrame:
        return self.rows.drop_nulls("judgment")

    def get_assessor_judgments(self) -> pl.DataFrame:
        """Return the assessors' judgments, excluding adjudications."""
        return self.rows.filter(pl.col("seat") != Seat.ADJUDICATOR.value)

    def get_leading_judgments(self) -> pl.DataFrame:
        """Return the non-superseded grade of each item and seat, in order of precedence."""
        return self.get_judgments().filter(~pl.col("is_superseded")).sort("tier", "item")

    def get_derived_table(
        self, name: str, inputs: object, compute: Callable[[JudgmentSnapshot], pl.DataFrame]
    ) -> pl.DataFrame:
        """Return `compute(snapshot)`, cached under `name`. Only changed topics are recomputed.

        The table must have a `topic` column. `inputs` identifies everything else that `compute`
        reads; a different value invalidates the cache entry.
        """
        if self.fixed_rows is not None:
            return sort_by_topic_order(compute(self), self.topics)
        key = name, self.track.pk, self.split
        cached = get_cache_entry(key, inputs)
        if cached.value is not None and cached.versions == self.topic_versions:
            return sort_by_topic_order(cached.value, self.topics)
        unchanged = cached.find_unchanged_topics(self.topic_versions)
        is_unchanged = pl.col("topic").is_in(list(unchanged))
        changed_versions = {
            topic: version
            for topic, version in self.topic_versions.items()
            if topic not in unchanged
        }
        changed_rows = _load_cached_rows(self.track, self.split, changed_versions)
        table = compute(replace(self, topic_versions=changed_versions, fixed_rows=changed_rows))
        if unchanged:
            table = pl.concat([cached.value.filter(is_unchanged), table])
        versions = confirm_topic_versions(self.track, self.split, "identifier", self.topic_versions)
        set_cache_entry(key, CacheEntry(table, versions, inputs))
        return sort_by_topic_order(table, self.topics)


def sort_by_topic_order(table: pl.DataFrame, topics: list[str]) -> pl.DataFrame:
    """Stable-sort `table` in the order of `topics`. Topics that are not in `topics` come last."""
    position = pl.col("topic").replace_strict(
        topics, range(len(topics)), default=len(topics), return_dtype=pl.Int64
    )
    return table.sort(position, "topic", maintain_order=True)


def load_snapshot(track: Track, split: str) -> JudgmentSnapshot:
    """Return a consistent, uncached snapshot. One statement reads it, so judging may continue."""
    topics = track.topics.accepted().filter(split=split)
    versions = dict.fromkeys(topics.values_list("identifier", flat=True), "")
    rows = _query_snapshot_rows(topics, Precedence.load(track.campaign))
    return JudgmentSnapshot(track, split, versions, rows)


def get_cached_snapshot(track: Track, split: str) -> JudgmentSnapshot:
    """Return a snapshot for a page. Only topics whose version has changed are queried."""
    return JudgmentSnapshot(track, split, get_topic_versions(track, split, "identifier"))


def _load_cached_rows(track: Track, split: str, versions: dict[str, str]) -> pl.DataFrame:
    """Return the rows of the topics in `versions`. Query and cache those that have changed."""
    keys = {
        topic: ("snapshot", track.pk, split, zlib.crc32(topic.encode()) % SHARD_COUNT)
        for topic in versions
    }
    shards = {key: get_cache_entry(key) for key in dict.fromkeys(keys.values())}
    unchanged_by_key: dict[tuple[str, int, str, int], list[str]] = defaultdict(list)
    changed_by_key: dict[tuple[str, int, str, int], list[str]] = defaultdict(list)
    for topic, key in keys.items():
        is_unchanged = shards[key].versions.get(topic, "") == versions[topic]
        (unchanged_by_key if is_unchanged else changed_by_key)[key].append(topic)
    tables = [
        shards[key].value.filter(pl.col("topic").is_in(topics))
        for key, topics in unchanged_by_key.items()
    ]
    if tables and not changed_by_key:
        return pl.concat(tables, rechunk=True)
    changed_topics = [topic for topics in changed_by_key.values() for topic in topics]
    new_rows = _query_snapshot_rows(
        track.topics.filter(identifier__in=changed_topics), Precedence.load(track.campaign)
    )
    current_versions = get_topic_versions(track, split, "identifier")
    for key, topics in changed_by_key.items():
        shard = shards[key]
        kept_topics = list(shard.find_unchanged_topics(current_versions) - set(topics))
        rows = new_rows.filter(pl.col("topic").is_in(topics))
        if kept_topics:
            rows = pl.concat([shard.value.filter(pl.col("topic").is_in(kept_topics)), rows])
        # A topic that changed while it was read gets no version, as in `confirm_topic_versions`.
        read_topics = [topic for topic in topics if current_versions.get(topic) == versions[topic]]
        shard_versions = {topic: current_versions[topic] for topic in kept_topics + read_topics}
        set_cache_entry(key, CacheEntry(rows, shard_versions))
    return pl.concat([*tables, new_rows], rechunk=True)


@lru_cache(maxsize=32)
def _compile_snapshot_query(precedence: Precedence) -> tuple[str, tuple[Any, ...]]:
    """Return the SQL and parameters that read the items and judgments of `snapshot_topics`.

    Creating Python objects costs more than the query, so a topic's judgments, which are all
    integers, arrive as CSV in the `document` column of one extra row whose `item` is 0.
    """
    topics = RawSQL("SELECT id FROM snapshot_topics", [])
    flags = _pack_bits(*(getattr(precedence, name)() for name in FLAG_NAMES))
    csv_line = Func(
        *("item", "pk", "assessor", "grade", precedence.get_tier(), flags),
        template="%(expressions)s",
        arg_joiner=" || ',' || ",
        output_field=TextField(),
    )
    judgments = (
        Judgment.objects.graded()
        .filter(item__topic__in=topics)
        .values("item__topic")
        .annotate(csv=StringAgg(csv_line, Value("\n")))
        .values_list(Value(0), Value(""), "csv", Value(""), Value(""))
    )
    items = PoolItem.objects.filter(topic__in=topics).values_list(
        "pk", "topic__identifier", "document", "answer", "language"
    )
    return items.union(judgments, all=True).query.sql_with_params()


def _query_snapshot_rows(topics: QuerySet[Topic], precedence: Precedence) -> pl.DataFrame:
    """Read the items and judgments of `topics` in one statement."""
    sql, parameters = _compile_snapshot_query(precedence)
    records = []
    with suppress(EmptyResultSet), disable_jit(), connection.cursor() as cursor:
        topic_sql, topic_parameters = topics.order_by().values("pk").query.sql_with_params()
        cursor.execute(
            f"WITH snapshot_topics (id) AS ({topic_sql}) {sql}", (*topic_parameters, *parameters)
        )
        records = cursor.fetchall()
    columns = {name: [row[index] for row in records] for index, name in enumerate(ITEM_SCHEMA)}
    rows = pl.DataFrame(columns, ITEM_SCHEMA)
    csv = "\n".join(rows.filter(item=0)["document"]).encode()
    grades = pl.read_csv(csv, has_header=False, schema=JUDGMENT_SCHEMA, raise_if_empty=False)
    grades = grades.with_columns(
        seat=pl.col("tier").replace_strict(SEATS_BY_TIER, return_dtype=pl.String).cast(pl.String),
        is_model=pl.col("tier") >= FIRST_MODEL_TIER,
        **{name: pl.col("flags") & (1 << bit) != 0 for bit, name in enumerate(FLAG_NAMES)},
    )
    return encode_item_names(rows.filter(pl.col("item") != 0)).join(
        grades.drop("flags"), on="item", how="left", maintain_order="left_right"
    )


def _pack_bits(*conditions: Q) -> Func:
    """Return an integer in which bit n is set if `conditions[n]` holds."""
    bits = (Case(When(condition, 1 << bit), default=0) for bit, condition in enumerate(conditions))
    return Func(*bits, template="(%(expressions)s)", arg_joiner=" + ")
