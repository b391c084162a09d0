"""Bulk reading and insertion of pool items, and sampling of the double-judged items."""

from itertools import chain

import numpy as np
import polars as pl
from django.core.exceptions import ValidationError
from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from assessments.judgments.imported_grades import (
    load_applied_grades,
    reopen_assignments,
    sync_imported_grades,
)
from assessments.models import AdaptivePlan, Assignment, Judgment, Pool, PoolItem, Seat
from campaign.audit.log import record_event
from campaign.models import Split, Track, User
from cranfield.qa.answers import decode_item_names, encode_item_names

POOL_ITEM_SCHEMA = {"id": pl.Int64, "topic": pl.Int64, "document": pl.String, "language": pl.String}
POOL_ITEM_SCHEMA |= {"answer": pl.String}
# An item's id is its topic's id followed by this many random bits. Assessors see ids, and serial
# ones would tell them which build, and so which depth or late run, brought a document. The common
# prefix keeps a topic's rows together on disk, and the id is a safe JavaScript integer.
RANDOM_BITS = 26
# Keeps a statement within 999 parameters, the lowest limit of any SQLite version.
ROWS_PER_INSERT = 110


def load_pool_items(track: Track, split: str) -> pl.DataFrame:
    rows = PoolItem.objects.in_split(track, split).values_list(*POOL_ITEM_SCHEMA)
    return encode_item_names(pl.DataFrame(list(rows), POOL_ITEM_SCHEMA, orient="row"))


def export_pool_tsv(track: Track, split: str) -> tuple[str, str, str]:
    """Return (content, file name, content type) of the pool in the format of `poolhouse pool`."""
    rows = PoolItem.objects.in_split(track, split).order_by("topic_id", "document", "answer")
    items = rows.values_list("topic__identifier", "document", "answer")
    lines = "".join("\t".join(filter(None, item)) + "\n" for item in items)
    return lines, f"{track.slug}-{split}-pool.tsv", "text/tab-separated-values; charset=utf-8"


def add_pool_items(
    pool: Pool, new_items: pl.DataFrame, existing_items: pl.DataFrame, *, shuffled: bool
) -> int:
    """Insert `new_items` into `pool`, which must be locked and contain `existing_items`.

    `new_items` has the columns topic, document, language and, unless `shuffled`, position. Without
    a column sample_bucket, buckets are drawn. A column order overrides `shuffled`. Returns the
    number of items with an imported grade.
    """
    if new_items.is_empty():
        return 0
    rng = np.random.default_rng()
    new_items = new_items[rng.permutation(new_items.height)].with_columns(
        shift=rng.random(new_items.height), shuffle_key=rng.integers(2**31, size=new_items.height)
    )
    if "sample_bucket" not in new_items.columns:
        # Buckets are spread evenly within each topic and language, so each gets `twice_percent`.
        sample_bucket = (pl.int_range(pl.len()) + pl.col("shift").first()) * 100 / pl.len()
        new_items = new_items.with_columns(
            sample_bucket=sample_bucket.over("topic", "language").cast(pl.Int64).clip(0, 99)
        )
    if "order" not in new_items.columns:
        new_items = new_items.with_columns(order="shuffle_key" if shuffled else "position")
    new_items = new_items.with_columns(
        id=_generate_unused_ids(
            new_items["topic"].to_numpy(), existing_items["id"].to_numpy(), rng
        ),
        is_judged_twice=pl.col("sample_bucket") < pool.twice_percent,
    ).join(load_applied_grades(pool.track, pool.split), ["topic", "document"], "left")
    columns = ["id", "document", "answer", "language", "order", "sample_bucket"]
    columns += ["is_judged_twice", "imported_grade"]
    _insert_items(decode_item_names(new_items).select(*columns, topic_id="topic").sort("id"))
    issued_items = new_items.filter(pl.col("imported_grade").is_null())
    reopen_assignments(pool.track, pool.split, issued_items)
    return new_items.height - issued_items.height


def _generate_unused_ids(
    topic_ids: np.ndarray, existing_ids: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    ids = np.zeros_like(topic_ids)
    is_duplicate = np.ones(len(topic_ids), bool)
    while count := is_duplicate.sum():
        ids[is_duplicate] = topic_ids[is_duplicate] << RANDOM_BITS | rng.integers(
            2**RANDOM_BITS, size=count
        )
        is_first_occurrence = pl.Series(np.concatenate([existing_ids, ids])).is_first_distinct()
        is_duplicate = ~is_first_occurrence.to_numpy()[len(existing_ids) :]
    return ids


def _insert_items(items: pl.DataFrame) -> None:
    # bulk_create takes several times as long, and judgments wait while SQLite is locked.
    quote_name = connection.ops.quote_name
    table, columns = quote_name(PoolItem._meta.db_table), ", ".join(map(quote_name, items.columns))
    row_placeholders = f"({', '.join(['%s'] * items.width)})"
    with connection.cursor() as cursor:
        for batch in items.iter_slices(ROWS_PER_INSERT):
            placeholders = ", ".join([row_placeholders] * batch.height)
            cursor.execute(
                f"INSERT INTO {table} ({columns}) VALUES {placeholders}",
                list(chain.from_iterable(batch.rows())),
            )


def validate_twice_percent(percent: int) -> None:
    if not 0 <= percent <= 100:
        raise ValidationError(
            _("The share that is judged twice is a percentage, from 0 to 100, got %s.") % percent
        )


@transaction.atomic
def set_twice_percent(
    track: Track, percent: int, *, split: str = Split.TEST, actor: User | None
) -> None:
    """Set the percentage of double-judged items, and resample them.

    No item is removed from a topic and language that already has a second-seat judgment. Raises
    ValidationError if the added second opinions exceed the budget of active adaptive judging.
    """
    validate_twice_percent(percent)
    pool = Pool.objects.get_for_update(track, split)
    if percent == pool.twice_percent:
        return
    items = PoolItem.objects.in_split(track, split)
    added_items = items.filter(is_judged_twice=False, sample_bucket__lt=percent)
    issued_items = added_items.filter(imported_grade=None)
    # An item that was double-judged before has been charged for already.
    _charge_budget(pool, issued_items.filter(was_judged_twice=False))
    Assignment.objects.in_split(track, split).reopen(
        Seat.SECOND, set(issued_items.values_list("topic", "language").distinct())
    )
    added_items.update(is_judged_twice=True)
    second_judgments = Judgment.objects.filter(item__in=items, seat=Seat.SECOND)
    started_pairs = set(second_judgments.values_list("item__topic", "item__language").distinct())
    excess_items = items.filter(is_judged_twice=True, sample_bucket__gte=percent)
    for code in set(excess_items.values_list("language", flat=True).distinct()):
        started_topics = [topic for topic, language in started_pairs if language == code]
        removed_items = excess_items.filter(language=code).exclude(topic__in=started_topics)
        removed_items.update(is_judged_twice=False, was_judged_twice=True)
    change = [pool.twice_percent, percent]
    record_event(track.campaign, actor, "pool.changed", track, split=split, twice_percent=change)
    pool.twice_percent = percent
    pool.save()


def _charge_budget(pool: Pool, items: QuerySet[PoolItem]) -> None:
    """Charge a second opinion on each of `items` to the pool's active plan, if it has one."""
    if not (plan := AdaptivePlan.objects.in_split(pool.track, pool.split).active().first()):
        return
    if (count := items.count()) > plan.remaining_budget:
        message = _(
            "That share adds %(count)d second opinions, and the budget has %(remaining)d "
            "judgments left. Choose a lower share, or stop adaptive judging first."
        )
        raise ValidationError(message % {"count": count, "remaining": plan.remaining_budget})
    plan.issued_count += count
    plan.save(update_fields=["issued_count"])


def set_rejudge_imported(pool: Pool, rejudge_imported: bool, *, actor: User | None) -> None:
    """Set whether items with an imported human grade are issued. `pool` must be locked."""
    if rejudge_imported == pool.rejudge_imported:
        return
    track, change = pool.track, [pool.rejudge_imported, rejudge_imported]
    pool.rejudge_imported = rejudge_imported
    pool.save(update_fields=["rejudge_imported"])
    sync_imported_grades(track, pool.split)
    record_event(
        track.campaign, actor, "pool.changed", track, split=pool.split, rejudge_imported=change
    )


def add_assignment_document(pool: Pool, assignment: Assignment, document: str) -> None:
    """Add `document` to `pool`, which must be locked, and to the items of `assignment`."""
    topic, language = assignment.topic_id, assignment.language
    items = PoolItem.objects.filter(topic=topic)
    if not items.filter(document=document).exists():
        new_items = pl.DataFrame({"topic": [topic], "document": document, "language": language})
        existing_items = pl.DataFrame(
            {"id": list(items.values_list("pk", flat=True))}, {"id": pl.Int64}
        )
        add_pool_items(pool, new_items, existing_items, shuffled=True)
    if assignment.seat == Seat.SECOND:
        # Bucket 0 stays double-judged at any positive `twice_percent`.
        items.filter(document=document).update(is_judged_twice=True, sample_bucket=0)
        Assignment.objects.filter(topic=topic).reopen(Seat.SECOND, {(topic, language)})
