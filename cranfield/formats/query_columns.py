"""Converting a column of query texts in a run or qrels to topic ids."""

from collections.abc import Iterable, Iterator

import polars as pl

from cranfield.diagnostics import Report
from cranfield.formats.ids import SPREADSHEET_ERRORS
from cranfield.formats.query_ids import build_query_id, normalize_query
from cranfield.formats.row_diagnostics import DiagnosticTemplate, format_excerpt
from cranfield.formats.spreadsheet_cells import (
    SCIENTIFIC_NUMBER,
    report_total_row,
    unescape_formula,
)

# A Boolean column that conversion adds: whether the row's text differed from its topic id.
QUERY_TEXT_FLAG = "is_query_text"

SCIENTIFIC_ID = DiagnosticTemplate(
    "id in scientific notation",
    "error",
    "the document id {document} is a number that a spreadsheet rewrote in scientific notation",
    "Digits may be lost. Export the file again, and open its column of ids as text.",
)


class QueryConverter:
    """Converts the blocks of one file, and reports texts in any of them that would share an id.

    `is_escaped` says that a text may have a spreadsheet's apostrophe before a formula character.
    """

    def __init__(self, report: Report, *, is_escaped: bool = False) -> None:
        self.report, self.is_escaped = report, is_escaped
        self.queries_by_id: dict[str, str] = {}

    def convert_rows(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Replace each text in the column `topic` by its id, and add QUERY_TEXT_FLAG."""
        first_rows = rows.select("topic", "line").drop_nulls("topic").unique("topic", keep="first")
        ids_by_text = {
            text: self._register_query(text, line)
            for text, line in first_rows.sort("line", "topic").iter_rows()
        }
        SCIENTIFIC_ID.report(
            self.report, rows.filter(pl.col("document").str.contains(SCIENTIFIC_NUMBER))
        )
        topics = rows["topic"].replace(ids_by_text)
        return rows.with_columns(topics, (topics != rows["topic"]).alias(QUERY_TEXT_FLAG))

    def _register_query(self, text: str, line: int | None) -> str:
        if text in SPREADSHEET_ERRORS:
            return text
        query = normalize_query(unescape_formula(text) if self.is_escaped else text)
        query_id = build_query_id(query)
        if (other_query := self.queries_by_id.setdefault(query_id, query)) != query:
            reason = (
                f"the queries '{format_excerpt(other_query)}' and '{format_excerpt(query)}' "
                f"have the same id, {format_excerpt(query_id)}"
            )
            self.report.error("same query id", reason, "Reword or remove one of them.", line)
        return query_id


def convert_query_blocks(
    blocks: Iterable[pl.DataFrame], report: Report, *, is_escaped: bool = False
) -> Iterator[pl.DataFrame]:
    """Yield `blocks` with topic ids in place of query texts, and then check the last row."""
    converter = QueryConverter(report, is_escaped=is_escaped)
    last_rows: list[tuple] = []
    for rows in blocks:
        last_rows = [*last_rows, *rows.select("topic", "document", "line").tail(2).rows()][-2:]
        yield converter.convert_rows(rows)
    if len(last_rows) == 2 and last_rows[0][0] != last_rows[1][0]:
        query, document, line = last_rows[1]
        report_total_row(query or "", document or "", line, report)
