"""Imported grades that are due for review, because their document changed after the import."""

from collections.abc import Sequence

import polars as pl
from django.db.models import F, Q

from assessments.judgments.precedence import Precedence, to_boolean
from assessments.models import Judgment, JudgmentImport, Seat
from campaign.models import Track
from campaign.storage.files import load_table, save_table
from cranfield.qa.answers import decode_item_names, encode_item_names

ITEM_COLUMNS = ["topic", "document"]
OUTDATED_GRADE_SCHEMA = pl.Schema(dict.fromkeys([*ITEM_COLUMNS, "source"], pl.String))
HUMAN_GRADE_SCHEMA = pl.Schema(
    dict.fromkeys([*ITEM_COLUMNS, "answer"], pl.String) | {"ends_review": pl.Boolean}
)
# With more ids than this, a query reads whole topics instead of listing the ids as parameters.
MAX_QUERY_ID_COUNT = 10_000


def record_changed_documents(source: JudgmentImport, ids: pl.Series) -> None:
    """Add those of `ids` that `source` has to its `changed_documents`. Needs the track's lock."""
    documents = decode_item_names(load_table(source.file, ["document"])).select("document")
    changed_documents = documents.filter(pl.col("document").is_in(ids.implode()))
    if changed_documents.is_empty():
        return
    if source.changed_documents:
        changed_documents = pl.concat([load_table(source.changed_documents), changed_documents])
    # The earlier file becomes an orphan. A freezing job may still be reading it.
    source.changed_documents = save_table("judgments", changed_documents.unique())
    source.save(update_fields=["changed_documents"])


def find_outdated_imported_grades(
    track: Track, imports: Sequence[JudgmentImport], topics: list[str]
) -> pl.DataFrame:
    """Return the grades of `imports` for `topics` that are due for review.

    The columns are topic, document (the item's name) and source. A grade is omitted if a person
    has graded the current text, or if it counts under no rule: its item is adjudicated, or it is a
    model's grade of an item that has a human grade.
    """
    tables = [pl.DataFrame(schema=OUTDATED_GRADE_SCHEMA)]
    for source in imports:
        if source.changed_documents:
            grades = _load_graded_items(source, topics)
            changed_ids = load_table(source.changed_documents)["document"]
            is_changed = decode_item_names(grades)["document"].is_in(changed_ids.implode())
            tables.append(grades.filter(is_changed).with_columns(source=pl.lit(source.name)))
    if (grades := pl.concat(tables)).is_empty():
        return grades
    human_grades = _load_human_grades(track, grades)
    grades = grades.join(human_grades.filter("ends_review"), ITEM_COLUMNS, "anti")
    is_model = pl.col("source").is_in([source.name for source in imports if source.is_model])
    if (model_grades := grades.filter(is_model)).is_empty():
        return grades
    human_items = [_load_graded_items(source, topics) for source in imports if not source.is_model]
    human_items.append(human_grades.select(ITEM_COLUMNS))
    model_grades = model_grades.join(pl.concat(human_items), ITEM_COLUMNS, "anti")
    return pl.concat([grades.filter(~is_model), model_grades])


def _load_graded_items(source: JudgmentImport, topics: list[str]) -> pl.DataFrame:
    rows = load_table(source.file, [*ITEM_COLUMNS, "grade"])
    return rows.filter(pl.col("topic").is_in(topics), pl.col("grade") >= 0).select(ITEM_COLUMNS)


def _load_human_grades(track: Track, items: pl.DataFrame) -> pl.DataFrame:
    """Return a row for each grade that a person gave on the site, for at least all of `items`."""
    judgments = Judgment.objects.graded().filter(
        ~Q(assessor__in=Precedence.load(track.campaign).model_ids),
        item__topic__in=track.topics.filter(identifier__in=items["topic"].unique().to_list()),
    )
    document_ids = decode_item_names(items)["document"].unique()
    if len(document_ids) <= MAX_QUERY_ID_COUNT:
        judgments = judgments.filter(item__document__in=document_ids.to_list())
    # An item that was pooled after the change has `document_revision` 0. An adjudication of the
    # earlier text still overrules the import, and is itself due for review.
    ends_review = Q(topic_revision__gte=F("item__document_revision")) | Q(seat=Seat.ADJUDICATOR)
    rows = judgments.values_list(
        "item__topic__identifier", "item__document", "item__answer", to_boolean(ends_review)
    )
    return encode_item_names(pl.DataFrame(list(rows), HUMAN_GRADE_SCHEMA, orient="row"))
