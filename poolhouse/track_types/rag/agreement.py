"""Agreement on nuggets and on sentences separately, since they differ in difficulty."""

from collections import Counter
from dataclasses import replace

import polars as pl

from assessments.judgments.snapshot import JudgmentSnapshot, get_cached_snapshot
from assessments.models import JudgmentImport
from assessments.quality.agreement import AssessorAgreement, AssessorComparison
from assessments.quality.grade_pairs import (
    ComparisonKind,
    count_assessor_grade_pairs,
    load_grade_matrix,
)
from campaign.models import Track
from cranfield.rag.items import IS_ASSIGNMENT

PAIR_COLUMNS = ["is_assignment", "first_grade", "second_grade"]


def _count_with_assessors(track: Track, split: str, imports: list[JudgmentImport]) -> pl.DataFrame:
    """Return `count_assessor_grade_pairs` with a column is_assignment."""

    def count_pairs(snapshot: JudgmentSnapshot) -> pl.DataFrame:
        return pl.concat(
            count_assessor_grade_pairs(
                replace(snapshot, fixed_rows=snapshot.rows.filter(is_assignment == IS_ASSIGNMENT)),
                imports,
            ).with_columns(is_assignment=is_assignment)
            for is_assignment in (True, False)
        )

    inputs = [(source.pk, source.file.name) for source in imports]
    return get_cached_snapshot(track, split).get_derived_table("rag_pairs", inputs, count_pairs)


def split_agreement(
    track: Track, split: str, comparison: AssessorComparison
) -> tuple[AssessorAgreement, AssessorAgreement]:
    """Return the agreement of `comparison` on nuggets in answers, and that on cited sentences."""
    imports = list(JudgmentImport.objects.current(track, split))
    if comparison.kind == ComparisonKind.SOURCES:
        columns = {source.pk: str(index) for index, source in enumerate(imports)}
        topics = [agreement.topic for agreement in comparison.by_topic]
        counts = (
            load_grade_matrix(imports)
            .filter(pl.col("topic").is_in(topics))
            .select(
                is_assignment=IS_ASSIGNMENT,
                first_grade=columns[comparison.first_id],
                second_grade=columns[comparison.second_id],
                count=1,
            )
            .filter(pl.min_horizontal("first_grade", "second_grade") >= 0)
        )
    else:
        counts = _count_with_assessors(track, split, imports).filter(
            kind=comparison.kind.value, first_id=comparison.first_id, second_id=comparison.second_id
        )
    cells: dict[bool, Counter[tuple[int, int]]] = {True: Counter(), False: Counter()}
    totals = counts.group_by(PAIR_COLUMNS).agg(pl.sum("count"))
    for is_assignment, first_grade, second_grade, count in totals.iter_rows():
        cells[is_assignment][first_grade, second_grade] = count
    overall = comparison.overall
    return replace(overall, cells=cells[True]), replace(overall, cells=cells[False])
