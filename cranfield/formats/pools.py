"""Reading a pool: the topic and document of each item to judge."""

from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from cranfield.diagnostics import Report
from cranfield.formats.column_roles import ColumnFormat
from cranfield.formats.columns import read_columns
from cranfield.formats.files import Source, get_source_name
from cranfield.limits import Limits

POOL_FORMAT = ColumnFormat(
    # TREC qrels also list a pool. Their grades are ignored.
    column_orders=(("topic", "document"), ("topic", None, "document", "grade")),
    required=({"topic"}, {"document"}),
    remedy="A line of a pool is: topic, tab, document.",
    nested_role="grade",
)


@dataclass(frozen=True, eq=False)
class Pool:
    """A parsed pool. `items` has the columns topic, document and line, and no repeated item."""

    items: pl.DataFrame
    report: Report


def read_pool(source: Source, *, limits: Limits | None = None, encoding: str | None = None) -> Pool:
    """Read the output of `poolhouse pool`, or qrels. Raises InputError for invalid input."""
    report = Report(get_source_name(source))
    limits = limits or Limits.from_environment()
    return build_pool_from_blocks(
        read_columns(source, POOL_FORMAT, report, limits, encoding), report
    )


def build_pool_from_blocks(blocks: Iterable[pl.DataFrame], report: Report) -> Pool:
    frames = [rows.select("topic", "document", "line") for rows in blocks]
    if not report.errors and not any(map(len, frames)):
        report.error("empty", "contains no items", POOL_FORMAT.remedy)
    report.raise_errors()
    items = pl.concat(frames).unique(["topic", "document"], keep="first", maintain_order=True)
    return Pool(items, report)
