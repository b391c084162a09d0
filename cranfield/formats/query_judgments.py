"""Judgments keyed by a query's text: Quepid's tables and OpenSearch's judgment lists."""

import re
from collections.abc import Iterator
from typing import Any

import polars as pl

from cranfield.diagnostics import InputError, Report
from cranfield.formats.blocks import get_stored_size
from cranfield.formats.column_roles import NAMES_BY_ROLE, NON_DOCUMENT_NAMES
from cranfield.formats.columns import parse_numbers, validate_ids
from cranfield.formats.delimited import Row, normalize_column_name
from cranfield.formats.files import Source, get_source_name, open_source
from cranfield.formats.json_records import STARTS_AS_JSON, read_json_records
from cranfield.formats.query_columns import QueryConverter, convert_query_blocks
from cranfield.formats.query_ids import QUERY_COLUMN_NAMES
from cranfield.formats.tables import read_text_or_sheets, stream_table, validate_row_width
from cranfield.limits import Limits

HEAD_BYTES = 2**16
FORMAT_HINT = re.compile(rb"(?i)\APK|query(?![-_ ]?id)|judgmentRatings")
DOCUMENT_NAMES = ("docid", "doc_id", "docno", "document_id")
HEADER_NAMES = {*QUERY_COLUMN_NAMES, *DOCUMENT_NAMES}
RUN_NAMES = {*NAMES_BY_ROLE["rank"], *NAMES_BY_ROLE["score"]}
TOPIC_ID_NAMES = set(NAMES_BY_ROLE["topic"]) - {*QUERY_COLUMN_NAMES}
# Ratings with more decimal places are rounded.
RATING_FACTORS = (1, 10, 100, 1000)
OPENSEARCH_REMEDY = 'Write {"query": "...", "ratings": [{"docId": "...", "rating": "1.0"}]}.'
ROW_SCHEMA = {"topic": pl.String, "document": pl.String, "line": pl.UInt32}


def read_query_judgments(
    source: Source, limits: Limits, encoding: str | None
) -> tuple[dict[str, pl.DataFrame], Report] | None:
    """Return each judge's rows (topic, document, grade, line), or None for any other format.

    The judge is "" if the file names none. Errors in rows are added to the report.
    """
    report = Report(get_source_name(source))
    try:
        if not _may_have_query_texts(source):
            return None
        content = read_text_or_sheets(source, report, None, encoding, limits)
    except InputError:
        return None
    if isinstance(content, str) and STARTS_AS_JSON.match(content):
        rows_by_judge = _read_judgment_list(content, report)
    else:
        rows_by_judge = _read_table(content, report)
    if rows_by_judge is None:
        return None
    return {
        judge: validate_ids(rows, report, limits) for judge, rows in rows_by_judge.items()
    }, report


def _may_have_query_texts(source: Source) -> bool:
    # A pipe cannot be read a second time.
    if not get_stored_size(source):
        return False
    with open_source(source) as stream:
        head = stream.read(HEAD_BYTES)
    # Without its zero bytes, UTF-16 matches too. A compressed file matches its signature.
    return bool(FORMAT_HINT.search(head.replace(b"\0", b""))) or not head.isascii()


def _read_table(content: str | list[list[Row]], report: Report) -> dict[str, pl.DataFrame] | None:
    header, rows = stream_table(content, HEADER_NAMES, report, keeps_header_spelling=True)
    names = list(map(normalize_column_name, header or []))
    compact_names = [name.replace("_", "") for name in names]
    key_indexes = [
        next((index for index, name in enumerate(names) if name in candidates), None)
        for candidates in (QUERY_COLUMN_NAMES, DOCUMENT_NAMES)
    ]
    if not header or None in key_indexes or TOPIC_ID_NAMES.intersection(compact_names):
        return None
    if grade_names := [name for name in NAMES_BY_ROLE["grade"] if name in compact_names]:
        if grade_names[0] in RUN_NAMES or compact_names.count(grade_names[0]) > 1:
            return None
        judges = {compact_names.index(grade_names[0]): ""}
    elif RUN_NAMES.intersection(compact_names):
        return None
    else:
        judges = {
            index: " ".join(header[index].split())
            for index, name in enumerate(compact_names)
            if name not in NON_DOCUMENT_NAMES or (not name and header[index].strip())
        }
    valid_rows = [row for row in rows if validate_row_width(row, header, report)]

    def build_column(index: Any) -> list[str]:
        return [cells[index] if index < len(cells) else "" for _line, cells in valid_rows]

    key_columns = [*map(build_column, key_indexes), [row.line for row in valid_rows]]
    keys = pl.DataFrame(dict(zip(ROW_SCHEMA, key_columns, strict=True)), ROW_SCHEMA)
    # All rows at once, so that queries of different judges, or unrated ones, cannot share an id.
    [keys] = convert_query_blocks([keys], report)
    rows_by_judge: dict[str, pl.DataFrame] = {}
    for index, judge in judges.items():
        # An empty cell is a document that this judge has not rated.
        judge_rows = keys.with_columns(grade=pl.Series(build_column(index), dtype=pl.String))
        judge_rows = judge_rows.filter(pl.col("grade") != "")
        if judge and not judge_rows["grade"].str.contains(r"^[-+−L]?\d").any():
            reason = f"the column {judge} has no grades"
            report.warn("column without grades", reason, "It was not read as a judge.")
        elif judge in rows_by_judge:
            report.error("repeated judge", f"two columns are named {judge}", "Rename one.")
        else:
            rows_by_judge[judge] = judge_rows
    return rows_by_judge or None


def _read_judgment_list(text: str, report: Report) -> dict[str, pl.DataFrame] | None:
    if '"judgmentRatings"' not in text:
        return None
    records = [value for _line, value in read_json_records([text], report)]
    report.raise_errors()
    if not all(isinstance(record, dict) and "judgmentRatings" in record for record in records):
        return None
    if len(records) != 1:
        reason = f"has {len(records)} judgment lists"
        report.error("several lists", reason, "Save each list in a file of its own.")
    ratings = list(_iterate_ratings(records[0]["judgmentRatings"], report))
    schema = {"topic": pl.String, "document": pl.String, "grade": pl.String}
    rows = pl.DataFrame(ratings, schema, orient="row").with_columns(line=pl.lit(None, pl.UInt32))
    return {"": _scale_ratings(QueryConverter(report).convert_rows(rows), report)}


def _iterate_ratings(entries: Any, report: Report) -> Iterator[tuple[str, str, str]]:
    for number, entry in enumerate(entries if isinstance(entries, list) else [entries], 1):
        match entry:
            case {"query": str(query), "ratings": list(ratings)}:
                pass
            case _:
                reason = f"entry {number} of judgmentRatings lacks a query or a list of ratings"
                report.error("bad JSON", reason, OPENSEARCH_REMEDY)
                continue
        for rating in ratings:
            match rating:
                case {"rating": None | ""}:
                    pass
                case {"docId": str() | int() as document, "rating": value}:
                    yield query, str(document).strip(), str(value).strip()
                case _:
                    reason = f"a rating of the query '{query[:60]}' lacks docId or rating"
                    report.error("bad JSON", reason, OPENSEARCH_REMEDY)


def _scale_ratings(rows: pl.DataFrame, report: Report) -> pl.DataFrame:
    """Multiply fractional ratings by the first of RATING_FACTORS that makes them all whole."""
    ratings = parse_numbers(rows["grade"])
    for factor in RATING_FACTORS:
        grades = (ratings * factor).round()
        if is_exact := ((ratings * factor - grades).abs() < 1e-9).all():
            break
    if factor == 1:
        return rows
    reason = f"has fractional ratings, so all were multiplied by {factor}"
    remedy = f"Grades are whole numbers: the rating 1.0 is the grade {factor}."
    report.warn("scaled ratings", reason if is_exact else f"{reason} and rounded", remedy)
    # An invalid rating keeps its text, for the error message.
    return rows.with_columns(grade=grades.cast(pl.String).fill_null(rows["grade"]))
