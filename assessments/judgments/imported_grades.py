"""Maintains `PoolItem.imported_grade`, which keeps an item from being judged a second time."""

import polars as pl
from django.db.models import Q

from assessments.models import Assignment, JudgmentImport, Pool, PoolItem, Seat
from campaign.documents.id_mappings import get_id_mapping
from campaign.models import Track
from campaign.storage.files import load_table
from cranfield.qa.answers import encode_item_names

IMPORTED_GRADE_SCHEMA = {"topic": pl.Int64, "document": pl.String, "imported_grade": pl.Int64}
ITEM_SCHEMA = {
    "id": pl.Int64,
    "topic": pl.Int64,
    "document": pl.String,
    "answer": pl.String,
    "language": pl.String,
    "is_judged_twice": pl.Boolean,
    "previous_grade": pl.Int64,
}


def get_human_imports(track: Track, split: str) -> list[JudgmentImport]:
    """Return the current imports of human judgments, newest first."""
    imports = JudgmentImport.objects.current(track, split).reverse()
    return [source for source in imports if not source.is_model]


def load_imported_grades(track: Track, split: str) -> pl.DataFrame:
    """Return each item's newest imported human grade, in IMPORTED_GRADE_SCHEMA.

    `topic` is a primary key. A negative grade means unjudged, and is omitted.
    """
    tables = [
        get_id_mapping(track).add_class_judgments(
            load_table(source.file, ["topic", "document", "grade"])
        )
        for source in get_human_imports(track, split)
    ]
    if not tables:
        return pl.DataFrame(schema=IMPORTED_GRADE_SCHEMA)
    topic_ids = dict(track.topics.filter(split=split).values_list("identifier", "pk"))
    grades = pl.concat(tables).filter(pl.col("grade") >= 0, pl.col("topic").is_in(list(topic_ids)))
    return grades.unique(["topic", "document"], keep="first").select(
        pl.col("topic").replace_strict(topic_ids, return_dtype=pl.Int64).cast(pl.Int64),
        "document",
        imported_grade=pl.col("grade").cast(pl.Int64),
    )


def load_applied_grades(track: Track, split: str) -> pl.DataFrame:
    """Return `load_imported_grades`, or no rows if the pool has `rejudge_imported`."""
    if Pool.objects.get_rejudge_imported(track, split):
        return pl.DataFrame(schema=IMPORTED_GRADE_SCHEMA)
    return load_imported_grades(track, split)


def sync_imported_grades(track: Track, split: str) -> None:
    """Update `imported_grade` of the split's items. Call it in the transaction of the change.

    An assignment is reopened if one of its items loses its imported grade.
    """
    # The split has no `Pool` row if its only items came with a moved topic.
    Pool.objects.select_for_update().filter(track=track, split=split).first()
    split_items = PoolItem.objects.filter(topic__in=track.topics.filter(split=split))
    if not split_items.exists():
        return
    grades = load_applied_grades(track, split)
    rows = split_items.filter(
        Q(topic__in=grades["topic"].unique().to_list()) | Q(imported_grade__isnull=False)
    ).values_list(*list(ITEM_SCHEMA)[:-1], "imported_grade")
    changed_items = (
        encode_item_names(pl.DataFrame(list(rows), ITEM_SCHEMA, orient="row"))
        .join(grades, ["topic", "document"], "left")
        .filter(pl.col("imported_grade").ne_missing(pl.col("previous_grade")))
    )
    for grade, item_ids in changed_items.group_by("imported_grade").agg("id").iter_rows():
        PoolItem.objects.filter(pk__in=item_ids).update(imported_grade=grade)
    reopen_assignments(track, split, changed_items.filter(pl.col("imported_grade").is_null()))


def reopen_assignments(track: Track, split: str, items: pl.DataFrame) -> None:
    """Reopen the assignments that gain `items`: topic, language and is_judged_twice."""
    assignments = Assignment.objects.in_split(track, split)
    for seat, seat_items in [(Seat.PRIMARY, items), (Seat.SECOND, items.filter("is_judged_twice"))]:
        assignments.reopen(seat, set(seat_items.select("topic", "language").unique().rows()))
