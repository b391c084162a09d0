"""Topics whose text is their key: Quepid's tables, and OpenSearch's query sets."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from cranfield.formats.delimited import normalize_column_name
from cranfield.formats.query_ids import QUERY_COLUMN_NAMES, build_query_id, normalize_query
from cranfield.formats.spreadsheet_cells import report_total_row
from cranfield.formats.tables import ParsedTable
from cranfield.formats.topics.topic import FIELD_ALIASES, RawTopicRecord, build_topic_field

OPENSEARCH_LIST_KEYS = ("querySetQueries", "judgmentRatings")
# With one of these fields, a record is a judgment, and its other fields are not the topic's.
JUDGMENT_NAMES = {"docid", "doc_id", "document_id", "ratings"}
COMMENT_START = re.compile(r"#+(\s|$)|```")
INFORMATION_NEED_NAME = "information_need"
ID_NAMES = set(FIELD_ALIASES["id"]) - {*QUERY_COLUMN_NAMES}


def find_query_column(names: Iterable[str]) -> str | None:
    """Return the one of `names` that is both the text and the key of a topic, if there is one."""
    names_by_key = {normalize_column_name(name): name for name in names}
    other_keys = names_by_key.keys() - {*QUERY_COLUMN_NAMES}
    if other_keys & ID_NAMES:
        return None
    # Beside a text, `query` is an id. Beside an unknown column, that one may be the id.
    known_keys = {INFORMATION_NEED_NAME, "referenceanswer"}
    if other_keys.isdisjoint(JUDGMENT_NAMES) and other_keys - known_keys:
        return None
    return next((names_by_key[key] for key in QUERY_COLUMN_NAMES if key in names_by_key), None)


def read_query_table(table: ParsedTable, query_column: str) -> Iterator[RawTopicRecord]:
    """Yield the topics of `table`. Report a last row of totals in a table of judgments."""
    # A query may start with "# ", so a row that has a second value is not a comment.
    table.rows = [
        row for row in table.rows if any(row.cells[1:]) or not COMMENT_START.match(row.cells[0])
    ]
    records = list(table.iterate_records())
    document_column = next((name for name in table.header or [] if name in JUDGMENT_NAMES), None)
    if document_column and len(records) > 1:
        (_line, previous_record), (line, record) = records[-2:]
        if record[query_column] != previous_record[query_column]:
            report_total_row(record[query_column], record[document_column], line, table.report)
    return build_query_records(records, query_column)


def build_query_records(
    records: Iterable[tuple[int, dict[str, Any]]], query_column: str
) -> Iterator[RawTopicRecord]:
    """Yield a topic for each record, or for each distinct query if the records are judgments."""
    judged_queries = set()
    for line, record in records:
        value = record.get(query_column)
        query = normalize_query(str(value)) if isinstance(value, str | int) else ""
        if query in judged_queries:
            continue
        names = {name: normalize_column_name(name) for name in record if name != query_column}
        if not JUDGMENT_NAMES.isdisjoint(names.values()):
            judged_queries.add(query)
            names = {name: key for name, key in names.items() if key == INFORMATION_NEED_NAME}
        values = {"id": build_query_id(query), "title": query} | {
            "description" if key == INFORMATION_NEED_NAME else name: record[name]
            for name, key in names.items()
        }
        fields = [build_topic_field(name, value) for name, value in values.items() if value]
        yield RawTopicRecord(line, fields)
