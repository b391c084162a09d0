"""Checks that the values of a file without a known header fit the assumed column order.

Each `describe_` function returns the reason for a refusal, or None if the values fit.
"""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise

from cranfield.formats.column_roles import ColumnFormat, ColumnRoles
from cranfield.formats.row_diagnostics import format_excerpt

ITERATION_PLACEHOLDERS = ("0", "Q0")
# The second column of qrels: an iteration, a judging round or a subtopic.
ITERATION = re.compile(r"Q?\d{1,2}(?:\.\d)?")
# A larger number in a column that is only assumed to hold grades is an id.
MAX_PLAUSIBLE_GRADE = 100

type Rows = list[list[str]]


def has_iteration_column(rows: Rows) -> bool:
    """Return whether the second field of every row is TREC's unused 0 or Q0."""
    return all(len(row) > 3 and row[1].upper() in ITERATION_PLACEHOLDERS for row in rows)


def is_implausible_grade(field: str) -> bool:
    return field.isdecimal() and float(field) > MAX_PLAUSIBLE_GRADE


def is_generated_header(row: list[str]) -> bool:
    """Return whether `row` is numbered like pandas' `0 1 2` or R's `V1 V2 V3`."""
    match = re.fullmatch(r"(\D*)([01])", row[0]) if len(row) > 1 else None
    return match is not None and row == [
        f"{match[1]}{number}" for number in range(int(match[2]), int(match[2]) + len(row))
    ]


def find_empty_cell(
    column_format: ColumnFormat, roles: ColumnRoles, cell_rows: Rows, all_rows: Iterator[list[str]]
) -> tuple[int, str] | None:
    """Return the row index and role of an empty cell that made a wider order look like `roles`.

    `cell_rows` are the first rows with their empty cells. `all_rows` omits empty cells.
    """
    width = len(cell_rows[0])
    orders = [
        order for order in column_format.column_orders if len(order) == width and order[1] is None
    ]
    if not orders or width <= len(roles) or any(len(row) != width for row in cell_rows):
        return None
    if not has_iteration_column(cell_rows):
        return None
    if "stratum" in orders[0] and not any(row[-1] for row in cell_rows):
        # Ordinary qrels with a trailing delimiter are binary, or have a grade that is no stratum.
        values = {row[3] for row in all_rows if len(row) > 3}
        if values == {"1"} or not all(re.fullmatch(r"[1-9]\d*", value) for value in values):
            return None
    for index, row in enumerate(cell_rows):
        for role, cell in zip(orders[0], row, strict=True):
            if role and not cell:
                return index, role
    return None


def describe_three_column_mismatch(rows: Rows, all_rows: Iterator[list[str]]) -> str | None:
    """Detect TREC lines that lack their last columns, so that 0 or Q0 would be the document."""
    if len(rows) == 1 and not is_implausible_grade(rows[0][2]):
        return None
    if all(row[1] in ITERATION_PLACEHOLDERS for row in all_rows if len(row) == 3):
        return f"the second of three columns is always {rows[0][1]}, so a column is missing"
    return None


def describe_four_column_mismatch(rows: Rows, all_rows: Iterator[list[str]]) -> str | None:
    """Detect `topic document grade extra` and `row_number topic document grade`."""
    has_iterations = all(ITERATION.fullmatch(row[1]) for row in rows)
    has_unique_pairs = 1 < len(rows) == len({(row[0], row[1]) for row in rows})
    grade_pattern = r"-?\d{1,2}|100" if has_unique_pairs else r"-?\d"
    if not has_iterations and all(re.fullmatch(grade_pattern, row[2]) for row in rows):
        return (
            f"the second column has {format_excerpt(rows[0][1])} and the third has {rows[0][2]}, "
            "which look like a document and a grade, not an iteration and a document"
        )
    if len(rows) < 2 or not _has_rising_first_column(rows):
        return None
    if len(rows) < 3 or any(row[0] != str(number) for number, row in enumerate(rows)):
        rows = [row for row in all_rows if len(row) == 4]
        if not _has_rising_first_column(rows) or not _has_topics_in_second_column(rows):
            return None
    return "the first column rises on every line, so it looks like a row number, not a topic"


def _has_rising_first_column(rows: Rows) -> bool:
    return all(row[0].isdecimal() for row in rows) and all(
        float(row[0]) < float(next_row[0]) for row, next_row in pairwise(rows)
    )


def _has_topics_in_second_column(rows: Rows) -> bool:
    fields = [row[1] for row in rows]
    if not all(map(ITERATION.fullmatch, fields)):
        return any(re.search(r"\d", field) for field in fields)
    # Small numbers may be iterations, unless they form consecutive groups as topics do.
    group_count = sum(1 for _ in groupby(fields))
    return "0" not in fields and 1 < group_count == len(set(fields)) < len(fields)
