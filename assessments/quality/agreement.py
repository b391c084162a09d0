"""Comparing seats, pairs of assessors, and any two judgment sources."""

import math
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

import numpy as np
import polars as pl
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from assessments.judgments.snapshot import JudgmentSnapshot, get_cached_snapshot
from assessments.models import JudgmentImport, Seat
from assessments.models.judgment_imports import ASSESSORS
from assessments.progress.counts import get_min_relevance_level
from assessments.qrels.aggregation import count_judged_items, select_sources
from assessments.quality.grade_pairs import (
    ComparisonKind,
    count_assessor_grade_pairs,
    count_import_grade_pairs,
    load_grade_matrix,
)
from campaign.common.errors import NotFoundError
from campaign.models import Track, User
from cranfield.agreement import Ratings, compute_nominal_agreement

# How often the first side and the second side gave each pair of grades.
GradePairCounts = Counter[tuple[int, int]]
GradePairItems = tuple[tuple[tuple[int, int], int], ...]
# The columns of a count table that identify a comparison.
COMPARISON_COLUMNS = ["kind", "first_id", "second_id"]

MAX_MATRIX_GRADES = 30


@dataclass
class AssessorAgreement:
    """Two sides' grades of the documents that both judged, in one topic or in all."""

    scale: tuple[int, ...]
    relevance_level: int
    is_ordered: bool
    topic: str | None = None
    cells: GradePairCounts = field(default_factory=Counter)

    @property
    def figures(self) -> dict[str, float | None]:
        """Return the agreement statistics by name. An undefined statistic is None."""
        if not self.is_ordered:
            return _replace_nan(compute_nominal_agreement(self.cells))
        return _compute_agreement_statistics(
            tuple(sorted(self.cells.items())), self.scale, self.relevance_level
        )

    @cached_property
    def row_figures(self) -> dict[str, float | None]:
        """Return only the statistics of a table row, which cost a fifth of `figures`."""
        if not self.is_ordered:
            figures = self.figures
            return figures | {"alpha": figures["krippendorff_alpha"]}
        ratings = _build_ratings(tuple(self.cells.items()), self.scale)
        return _replace_nan(
            {
                "judged_by_all": self.cells.total(),
                "raw_agreement": ratings.raw_agreement(),
                "overlap": ratings.overlap(self.relevance_level),
                "cohen_kappa": ratings.cohen_kappa(),
                "alpha": ratings.krippendorff_alpha("ordinal"),
            }
        )

    @property
    def grades(self) -> list[int]:
        """Return the grades of the confusion matrix: the scale's, and any other used ones.

        Of more than MAX_MATRIX_GRADES, only the most frequent are returned.
        """
        counts = Counter(dict.fromkeys(self.scale, 0))
        for pair, count in sorted(self.cells.items()):
            for grade in pair:
                counts[grade] += count
        if len(counts) > MAX_MATRIX_GRADES:
            return [grade for grade, _count in (+counts).most_common(MAX_MATRIX_GRADES)]
        return sorted(counts) if self.is_ordered else list(counts)

    @property
    def confusion_matrix(self) -> list[list[int]]:
        grades = self.grades
        return [[self.cells[first, second] for second in grades] for first in grades]


@dataclass(eq=False)
class AssessorComparison:
    kind: ComparisonKind
    first_id: int
    second_id: int
    first: str
    second: str
    overall: AssessorAgreement
    is_model_labelled: bool
    # The count table that has this comparison's rows, among others.
    count_table: pl.DataFrame
    # The import that is compared with the assessors, if `kind` is SOURCE.
    source: JudgmentImport | None = None

    @property
    def key(self) -> str:
        return "-".join([self.kind, *(str(pk) for pk in (self.first_id, self.second_id) if pk)])

    @cached_property
    def by_topic(self) -> list[AssessorAgreement]:
        counts = self.count_table.filter(
            kind=self.kind.value, first_id=self.first_id, second_id=self.second_id
        ).select("topic", "first_grade", "second_grade", "count")
        cells_by_topic: dict[str, GradePairCounts] = defaultdict(Counter)
        for topic, first_grade, second_grade, count in counts.iter_rows():
            cells_by_topic[topic][first_grade, second_grade] += count
        return [
            replace(self.overall, topic=topic, cells=cells)
            for topic, cells in cells_by_topic.items()
        ]


def select_reference(snapshot: JudgmentSnapshot, name: str) -> JudgmentImport | None:
    """Return the import called `name`, or None for the assessors.

    Raises ValidationError if the split has no such source.
    """
    try:
        return next(iter(select_sources(snapshot.track, snapshot.split, [name]).imports), None)
    except ValidationError as error:
        raise ValidationError({"reference": error.messages}) from error


def get_default_reference_name(snapshot: JudgmentSnapshot) -> str:
    """Return the assessors' name or, if they have no judgment, that of the first human import."""
    imports = list(JudgmentImport.objects.current(snapshot.track, snapshot.split))
    if len(imports) < 2 or count_judged_items(snapshot):
        return ASSESSORS
    return min(imports, key=lambda source: source.is_model).name


def build_assessor_comparisons(
    snapshot: JudgmentSnapshot,
    relevance_level: int | None = None,
    reference: JudgmentImport | None = None,
) -> list[AssessorComparison]:
    """Return comparisons of the seats, of the sources, and of assessor pairs with shared items.

    Every other source is compared with `reference`, by default the assessors. A grade is relevant
    if it is at least `relevance_level`, by default the lowest level among the track's tasks.
    """
    track = snapshot.track
    level = relevance_level or get_min_relevance_level(track)
    scale = tuple(track.type.get_grade_labels(track))
    imports = list(JudgmentImport.objects.current(track, snapshot.split))
    count_table = count_assessor_grade_pairs(snapshot, imports)
    if reference and reference not in imports:
        raise NotFoundError
    if reference:
        import_counts = count_import_grade_pairs(reference, imports, snapshot.topics)
        count_table = pl.concat([count_table, import_counts])
    totals = count_table.group_by(*COMPARISON_COLUMNS, "first_grade", "second_grade").agg(
        pl.sum("count"), pl.col("has_model").any()
    )
    cells_by_group: dict[tuple[str, int, int], GradePairCounts] = defaultdict(Counter)
    for kind, first_id, second_id, first_grade, second_grade, count, _has_model in totals.rows():
        cells_by_group[kind, first_id, second_id][first_grade, second_grade] = count
    model_groups = set(totals.filter("has_model").select(COMPARISON_COLUMNS).rows())

    def build_comparison(
        group: tuple[ComparisonKind, int, int],
        names: tuple[str, str],
        compared_imports: tuple[JudgmentImport, ...] = (),
    ) -> AssessorComparison:
        overall = AssessorAgreement(
            scale, level, track.type.grading.is_ordered, cells=cells_by_group[group]
        )
        has_model = group in model_groups or any(source.is_model for source in compared_imports)
        source = compared_imports[0] if group[0] == ComparisonKind.SOURCE else None
        return AssessorComparison(*group, *names, overall, has_model, count_table, source)

    user_pairs = sorted(group[1:] for group in cells_by_group if group[0] == ComparisonKind.PAIR)
    users_by_id = User.objects.in_bulk({user_id for pair in user_pairs for user_id in pair})
    seat_labels = str(Seat.PRIMARY.label), str(Seat.SECOND.label)
    comparisons = [build_comparison((ComparisonKind.SEATS, 0, 0), seat_labels)]
    for source in imports:
        if reference and reference != source:
            group = ComparisonKind.SOURCES, reference.pk, source.pk
            comparison = build_comparison(group, (reference.name, source.name), (reference, source))
        else:
            group = ComparisonKind.SOURCE, 0, source.pk
            comparison = build_comparison(group, (_("Assessors"), source.name), (source,))
        comparisons.append(comparison)
    for first_id, second_id in user_pairs:
        names = str(users_by_id[first_id]), str(users_by_id[second_id])
        comparisons.append(build_comparison((ComparisonKind.PAIR, first_id, second_id), names))
    return comparisons


def precompute_comparisons(track: Track, split: str) -> None:
    """Fill the caches that `build_assessor_comparisons` reads for any reference."""
    imports = list(JudgmentImport.objects.current(track, split))
    count_assessor_grade_pairs(get_cached_snapshot(track, split), imports)
    load_grade_matrix(imports)


def get_comparison(
    snapshot: JudgmentSnapshot, key: str, relevance_level: int | None = None
) -> AssessorComparison:
    """Return the comparison with `key`, whatever its reference. Raises NotFoundError."""
    reference = None
    if match := re.fullmatch(rf"{ComparisonKind.SOURCES}-(\d{{1,18}})-\d+", key):
        imports = JudgmentImport.objects.current(snapshot.track, snapshot.split)
        reference = imports.filter(pk=int(match[1])).first()
    for comparison in build_assessor_comparisons(snapshot, relevance_level, reference):
        if comparison.key == key:
            return comparison
    raise NotFoundError


@lru_cache(maxsize=4096)
def _compute_agreement_statistics(
    cells: GradePairItems, scale: tuple[int, ...], relevance_level: int
) -> dict[str, float | None]:
    summary = _build_ratings(cells, scale).summary(relevance_level)
    del summary["judged_by_several"]
    return _replace_nan(summary)


def _build_ratings(cells: GradePairItems, scale: tuple[int, ...]) -> Ratings:
    rows = np.reshape([pair for pair, _count in cells], (-1, 2))
    return Ratings(rows, [count for _pair, count in cells], sorted(scale))


def _replace_nan(statistics: dict[str, float]) -> dict[str, float | None]:
    return {name: None if math.isnan(value) else value for name, value in statistics.items()}
