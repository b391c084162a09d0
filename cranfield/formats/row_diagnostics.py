"""Reporting diagnostics for the invalid rows of a frame."""

from dataclasses import dataclass
from string import Formatter

import polars as pl

from cranfield.diagnostics import (
    MAX_EXAMPLES,
    Example,
    Report,
    Severity,
    active_collector,
    escape_unprintable,
)

MAX_EXCERPT_CHARACTERS = 120
# Matches every character for which `str.isprintable` is false.
UNPRINTABLE_PATTERN = r"[\p{C}\p{Z}--[ ]]"


def format_excerpt(value: object) -> str:
    """Return `value` truncated for a message, with unprintable characters escaped."""
    text = str(value)
    if len(text) > MAX_EXCERPT_CHARACTERS:
        text = text[:MAX_EXCERPT_CHARACTERS] + "..."
    return escape_unprintable(text)


def _format_excerpts(values: pl.Series) -> pl.Series:
    """Return `format_excerpt` of each value. Only those that it would change go through Python."""
    if values.dtype.is_integer() and not values.has_nulls():
        return values.cast(pl.String)
    if values.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return pl.Series([format_excerpt(value) for value in values], dtype=pl.String)
    texts = values.cast(pl.String).fill_null("None")
    is_long = texts.str.len_chars() > MAX_EXCERPT_CHARACTERS
    indexes = (is_long | texts.str.contains(UNPRINTABLE_PATTERN)).arg_true()
    if indexes.is_empty():
        return texts
    return texts.scatter(indexes, [format_excerpt(text) for text in texts.gather(indexes)])


def _add_first_location(rows: pl.DataFrame) -> pl.DataFrame:
    if "first_line" not in rows:
        return rows
    return rows.with_columns(
        first_location=pl.format("at line {}", "first_line").fill_null("listed")
    )


@dataclass(frozen=True)
class DiagnosticTemplate:
    """A diagnostic to report for rows.

    `reason` is a format string over the row's columns. For rows from `find_duplicate_rows`, it may
    also use `{first_location}`, the location of the first occurrence.
    """

    kind: str
    severity: Severity
    reason: str
    remedy: str

    def report(self, report: Report, rows: pl.DataFrame) -> None:
        if rows.is_empty():
            return
        example_rows = rows[rows["line"].arg_sort()[:MAX_EXAMPLES]] if "line" in rows else rows
        example_rows = _add_first_location(example_rows)
        examples = [
            Example(
                row.get("line"),
                self.reason.format(**{name: format_excerpt(value) for name, value in row.items()}),
            )
            for row in example_rows.head(MAX_EXAMPLES).iter_rows(named=True)
        ]
        collector, all_rows = active_collector.get(), None
        if collector and collector.remaining_count and len(rows) > MAX_EXAMPLES:
            all_rows = self._format_occurrences(rows, collector.remaining_count)
        report.add(self.kind, self.severity, self.remedy, examples, len(rows), all_rows)

    def _format_occurrences(self, rows: pl.DataFrame, max_count: int) -> pl.DataFrame:
        """Return the line and reason of the first `max_count` of `rows`."""
        if "line" not in rows:
            rows = rows.with_columns(line=None)
        elif len(rows) > max_count:
            rows = rows[rows["line"].arg_sort()[:max_count]]
        rows = _add_first_location(rows.head(max_count))
        parts = []
        for literal, column, _specification, _conversion in Formatter().parse(self.reason):
            parts.append(pl.lit(escape_unprintable(literal)))
            if column:
                parts.append(pl.lit(_format_excerpts(rows[column])))
        return rows.select(pl.col("line").cast(pl.Int64), reason=pl.concat_str(parts))

    def report_and_filter(
        self, report: Report, rows: pl.DataFrame, mask: pl.Series
    ) -> pl.DataFrame:
        """Report the rows that `mask` selects. Return the others, or all rows for a warning."""
        if not mask.any():
            return rows
        mask = mask.fill_null(False)
        self.report(report, rows.filter(mask))
        return rows.filter(~mask) if self.severity == "error" else rows


def find_duplicate_rows(rows: pl.DataFrame, *key: str) -> pl.DataFrame:
    """Return the rows that repeat `key`, with the first occurrence's columns prefixed `first_`."""
    if not rows["line"].is_sorted():
        rows = rows.sort("line", maintain_order=True)
    indexed_rows = rows.with_row_index()
    first_indexes = indexed_rows.select(pl.col("index").first().over(key)).to_series()
    is_duplicate = first_indexes != indexed_rows["index"]
    first_rows = rows.select(pl.exclude(key).name.prefix("first_"))[
        first_indexes.filter(is_duplicate)
    ]
    return rows.filter(is_duplicate).hstack(first_rows)
