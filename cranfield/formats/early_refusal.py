"""Filters that stop reading a file that is certain to be refused, to bound memory use.

Each filter takes a reader's blocks of rows. It acts only when another block follows, so a file of
one block is always reported in full.
"""

import random
from collections.abc import Callable, Iterable, Iterator, Sequence

import polars as pl

from cranfield.diagnostics import Report

READING_STOPPED_KIND = "reading stopped"
MAX_ERROR_COUNT = 10_000
MAX_REPEAT_COUNT = 100_000
SAMPLE_ROWS_PER_BLOCK = 256

type RowBlocks = Iterable[pl.DataFrame]


def has_stopped_reading(report: Report) -> bool:
    """Return whether `report` covers only the start of its file."""
    return any(problem.kind == READING_STOPPED_KIND for problem in report.problems)


def limit_errors(blocks: RowBlocks, report: Report) -> Iterator[pl.DataFrame]:
    """Stop once `report` has more than MAX_ERROR_COUNT errors."""

    def find_reason(rows: pl.DataFrame) -> str | None:
        if sum(problem.count for problem in report.errors) > MAX_ERROR_COUNT:
            return f"has more than {MAX_ERROR_COUNT:,} errors"
        return None

    return _stop_when(find_reason, blocks, report, "Correct the other errors first.")


def limit_rows(
    blocks: RowBlocks, report: Report, topic_count: int | None, depth: int | None
) -> Iterator[pl.DataFrame]:
    """Stop past `topic_count` times `depth` rows. Without `topic_count`, count the topics read."""
    row_count = 0
    seen_topics: set[str] = set()

    def find_reason(rows: pl.DataFrame) -> str | None:
        nonlocal row_count
        if depth is None:
            return None
        row_count += len(rows)
        if topic_count is None:
            seen_topics.update(rows["topic"].unique().to_list())
        count = len(seen_topics) if topic_count is None else topic_count
        if row_count <= count * depth:
            return None
        return f"has more rows than topics ({count:,}) times depth ({depth:,})"

    return _stop_when(find_reason, blocks, report, "Cut each topic's list to the depth.")


def stop_at_repeat(blocks: RowBlocks, report: Report) -> Iterator[pl.DataFrame]:
    """Stop when a random sample of the rows has a topic and document twice.

    Comparing all rows here would slow down every valid run. A file that is large only because it
    repeats itself has so many equal pairs that a sample soon holds one.
    """
    generator = random.Random(0)  # Importing numpy.random would slow down every command.
    sampled_pairs: set[str] = set()

    def find_reason(rows: pl.DataFrame) -> str | None:
        indexes = generator.sample(range(len(rows)), min(len(rows), SAMPLE_ROWS_PER_BLOCK))
        pairs = rows["topic"].gather(indexes) + " " + rows["document"].gather(indexes)
        expected_count = len(sampled_pairs) + len(pairs)
        sampled_pairs.update(pairs.to_list())
        return "repeats documents" if len(sampled_pairs) < expected_count else None

    return _stop_when(find_reason, blocks, report, "Correct the other errors first.")


def limit_repeats(blocks: RowBlocks, report: Report, key: Sequence[str]) -> Iterator[pl.DataFrame]:
    """Stop when most rows, and more than MAX_REPEAT_COUNT, repeat the `key` of an earlier row."""
    hashes: list[pl.Series] = []
    row_count, next_check = 0, MAX_REPEAT_COUNT

    def find_reason(rows: pl.DataFrame) -> str | None:
        nonlocal row_count, next_check
        hashes.append(rows.select(key).hash_rows())
        row_count += len(rows)
        if row_count <= next_check:
            return None
        next_check = row_count * 3 // 2
        repeat_count = row_count - pl.concat(hashes).n_unique()
        if repeat_count <= max(MAX_REPEAT_COUNT, row_count // 2):
            return None
        return f"has {repeat_count:,} repeats in its first {row_count:,} rows"

    return _stop_when(find_reason, blocks, report, "Remove the repeated rows.")


def _stop_when(
    find_reason: Callable[[pl.DataFrame], str | None],
    blocks: RowBlocks,
    report: Report,
    remedy: str,
) -> Iterator[pl.DataFrame]:
    previous_rows = None
    for rows in blocks:
        if previous_rows is not None and (reason := find_reason(previous_rows)):
            line = rows["line"].first() if len(rows) else None
            line_number = line if isinstance(line, int) else None
            report.error(
                READING_STOPPED_KIND, f"{reason}, so the rest was not read", remedy, line_number
            )
            return
        yield rows
        previous_rows = rows
