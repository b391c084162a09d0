"""Counting how often two sides gave each pair of grades, per topic.

A count table has the columns of COUNT_SCHEMA. `first_id` and `second_id` are the primary keys of
two assessors or two imports, and 0 for a seat or for the assessors as a whole.
"""

from collections.abc import Sequence
from enum import StrEnum

import numpy as np
import polars as pl

from assessments.judgments.snapshot import JudgmentSnapshot, sort_by_topic_order
from assessments.models import JudgmentImport, Seat
from assessments.qrels.aggregation import TOPIC_DOCUMENT_COLUMNS
from campaign.common.memoization import call_cached
from campaign.storage.files import load_table

COUNT_SCHEMA = pl.Schema(
    {
        "kind": pl.String,
        "first_id": pl.Int64,
        "second_id": pl.Int64,
        "topic": pl.String,
        "first_grade": pl.Int64,
        "second_grade": pl.Int64,
        # Whether either grade came through a model's account.
        "has_model": pl.Boolean,
        "count": pl.Int64,
    }
)
UNJUDGED_GRADE = -1


class ComparisonKind(StrEnum):
    SEATS = "seats"
    # Two assessors.
    PAIR = "pair"
    # The assessors and an import.
    SOURCE = "source"
    # Two imports.
    SOURCES = "sources"


def count_assessor_grade_pairs(
    snapshot: JudgmentSnapshot, imports: Sequence[JudgmentImport]
) -> pl.DataFrame:
    """Return the count table of the seats, assessor pairs, and the assessors with `imports`."""
    return snapshot.get_derived_table(
        "grade_pairs",
        [(source.pk, source.file.name) for source in imports],
        lambda partial_snapshot: pl.concat(
            [
                _count_double_judgments(partial_snapshot),
                _count_against_assessors(partial_snapshot, imports),
            ]
        ),
    )


def count_import_grade_pairs(
    reference: JudgmentImport, imports: Sequence[JudgmentImport], topics: list[str]
) -> pl.DataFrame:
    """Return the count table of `reference`, which is in `imports`, with each of `imports`."""
    grades = load_grade_matrix(imports).with_columns(
        grade=pl.col(str(imports.index(reference))), is_model=False
    )
    grades = grades.filter(pl.col("grade") >= 0, pl.col("topic").is_in(topics))
    counts = _count_against_imports(grades, imports, ComparisonKind.SOURCES, reference.pk)
    return sort_by_topic_order(counts, topics)


def load_grade_matrix(imports: Sequence[JudgmentImport]) -> pl.DataFrame:
    """Return a row per judged document: topic, document, and a grade column for each import.

    A column's name is its index in `imports`. A missing grade is UNJUDGED_GRADE. The matrix is
    cached, so that a page joins document ids once, not once per import.
    """
    return call_cached(_build_grade_matrix, [source.file.name for source in imports])


def _build_grade_matrix(file_names: list[str]) -> pl.DataFrame:
    matrix = pl.DataFrame(schema=dict.fromkeys(TOPIC_DOCUMENT_COLUMNS, pl.String))
    for index, file_name in enumerate(file_names):
        judgments = load_table(file_name).filter(pl.col("grade") >= 0)
        grades = judgments.select(
            *TOPIC_DOCUMENT_COLUMNS, pl.col("grade").cast(pl.Int32).alias(str(index))
        )
        matrix = matrix.join(grades, on=TOPIC_DOCUMENT_COLUMNS, how="full", coalesce=True)
    return matrix.with_columns(pl.exclude(TOPIC_DOCUMENT_COLUMNS).fill_null(UNJUDGED_GRADE))


def _count_double_judgments(snapshot: JudgmentSnapshot) -> pl.DataFrame:
    def count_pairs(
        joined: pl.DataFrame, kind: ComparisonKind, first_id: int | str, second_id: int | str
    ) -> pl.DataFrame:
        pairs = joined.select(
            kind=pl.lit(kind.value),
            first_id=first_id,
            second_id=second_id,
            topic="topic",
            first_grade="grade",
            second_grade="grade_right",
            has_model=pl.col("is_model") | pl.col("is_model_right"),
        )
        return pairs.group_by(pl.all()).len("count").cast(COUNT_SCHEMA)

    leading_judgments = snapshot.get_leading_judgments()
    primary, second = (
        leading_judgments.filter(seat=seat.value) for seat in (Seat.PRIMARY, Seat.SECOND)
    )
    shared_judgments = snapshot.get_assessor_judgments().filter(pl.col("item").is_duplicated())
    assessor_pairs = shared_judgments.join(shared_judgments, on="item").filter(
        pl.col("assessor") < pl.col("assessor_right")
    )
    return pl.concat(
        [
            count_pairs(primary.join(second, on="item"), ComparisonKind.SEATS, 0, 0),
            count_pairs(assessor_pairs, ComparisonKind.PAIR, "assessor", "assessor_right"),
        ]
    )


def _count_against_assessors(
    snapshot: JudgmentSnapshot, imports: Sequence[JudgmentImport]
) -> pl.DataFrame:
    grades = snapshot.get_leading_judgments().unique("item", keep="first")
    if grades.is_empty() or not imports:
        return COUNT_SCHEMA.to_frame()
    grades = grades.select(*TOPIC_DOCUMENT_COLUMNS, "grade", "is_model").join(
        load_grade_matrix(imports), on=TOPIC_DOCUMENT_COLUMNS
    )
    return _count_against_imports(grades, imports, ComparisonKind.SOURCE, 0)


def _count_keys(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct non-negative `keys` and their counts. Dense ones need no sort."""
    if keys.max() > 4 * len(keys):
        return np.unique(keys, return_counts=True)
    counts = np.bincount(keys)
    return np.flatnonzero(counts), counts[counts > 0]


def _count_against_imports(
    grades: pl.DataFrame, imports: Sequence[JudgmentImport], kind: ComparisonKind, first_id: int
) -> pl.DataFrame:
    """`grades` has the grade matrix's columns, and the first side's `grade` and `is_model`."""
    if grades.is_empty():
        return COUNT_SCHEMA.to_frame()
    # Number the distinct values of the first side, so that each import needs one `bincount`.
    first_side = grades.select("topic", first_grade="grade", has_model="is_model")
    groups = first_side.unique().with_row_index("group")
    group_indexes = first_side.join(groups, on=first_side.columns, maintain_order="left")["group"]
    second_grades = grades.select(map(str, range(len(imports)))).to_numpy(order="fortran")
    bin_count = int(second_grades.max()) + 1 - UNJUDGED_GRADE
    offsets = group_indexes.to_numpy().astype(np.int64) * bin_count - UNJUDGED_GRADE
    keys, counts = zip(*(_count_keys(offsets + column) for column in second_grades.T), strict=True)
    group_index, grade_bin = np.divmod(np.concatenate(keys), bin_count)
    return (
        groups[group_index]
        .with_columns(
            kind=pl.lit(kind.value),
            first_id=first_id,
            second_id=np.repeat([source.pk for source in imports], list(map(len, keys))),
            second_grade=grade_bin + UNJUDGED_GRADE,
            count=np.concatenate(counts),
        )
        .filter(pl.col("second_grade") != UNJUDGED_GRADE)
        .select(COUNT_SCHEMA.names())
        .cast(COUNT_SCHEMA)
    )
