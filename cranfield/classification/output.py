"""Scores in trec_eval's three columns, and confusion matrices as tables."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from cranfield.classification.measures import STATISTICS
from cranfield.formats.tables import escape_formula

MISSING_COLUMN = "(missing)"


@dataclass(frozen=True)
class ConfusionMatrix:
    """A row per gold label. The columns are `labels` and, if `has_missing`, missing items."""

    labels: list[str]
    has_missing: bool
    rows: list[list[int]]


def build_confusion_matrix(cells: pl.DataFrame) -> ConfusionMatrix:
    """Return the dense form of `cells`, which has the columns gold, predicted and count."""
    counts = {(gold, predicted): count for gold, predicted, count in cells.iter_rows()}
    labels = sorted({label for pair in counts for label in pair} - {None})
    has_missing = cells["predicted"].has_nulls()
    columns = [*labels, None] if has_missing else labels
    rows = [[counts.get((gold, predicted), 0) for predicted in columns] for gold in labels]
    return ConfusionMatrix(labels, has_missing, rows)


def format_confusion_matrix(cells: pl.DataFrame) -> str:
    matrix = build_confusion_matrix(cells)
    labels = list(map(escape_formula, matrix.labels))
    rows = [["gold", *labels, *[MISSING_COLUMN] * matrix.has_missing]]
    rows += [[label, *map(str, row)] for label, row in zip(labels, matrix.rows, strict=True)]
    return "".join("\t".join(row) + "\n" for row in rows)


def format_scores(
    scores: Mapping[str, float], classes: pl.DataFrame | None = None, digits: int = 4
) -> str:
    """Return lines of measure, class or `all`, and value."""
    rows = []
    for row in () if classes is None else classes.iter_rows(named=True):
        rows += [(name, row["label"], row[name]) for name in STATISTICS]
        rows.append(("support", row["label"], row["gold"]))
    rows += [(name, "all", value) for name, value in scores.items()]
    return "".join(
        f"{name:<22}\t{scope}\t{value if isinstance(value, int) else f'{value:.{digits}f}'}\n"
        for name, scope, value in rows
    )
