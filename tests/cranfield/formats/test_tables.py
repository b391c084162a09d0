"""Reading of CSV, TSV and xlsx tables."""

import io

import openpyxl
import pytest

from cranfield.diagnostics import InputError
from cranfield.formats.files import Upload
from cranfield.formats.tables import read_table
from cranfield.formats.topics import Topic, read_topics
from cranfield.limits import Limits


def parse_roster(content, **kwargs):
    return read_table(Upload("roster", io.BytesIO(content)), {"team", "email"}, **kwargs)


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_table_parses_with_any_separator_and_encoding(separator, encoding):
    text = (
        'Teams, 2027\r\n\r\n TEAM ~Email:~\r\n~~\r\n"Köln, ""B""\r\nside"~ a@b.example~\r\nSolo\r\n'
    )
    table = parse_roster(text.replace("~", separator).encode(encoding))
    assert table.header == ["team", "email", "column_3"]
    assert [
        (line, [cells[name] for name in table.header]) for line, cells in table.iterate_records()
    ] == [
        (5, ['Köln, "B"\nside', "a@b.example", ""]),
        (7, ["Solo", "", ""]),
    ]


def test_without_a_header_every_row_is_kept():
    table = parse_roster(b"Owls;a@b.example\nTeam;c@d.example\n")
    assert table.header is None
    assert table.rows == [(1, ["Owls", "a@b.example"]), (2, ["Team", "c@d.example"])]


def make_workbook():
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes on filling this in"])
    sheet = workbook.create_sheet()
    for row in (["Our topics"], [], [None, "ID", "Title"], [None, 51, "owls"], [None, 52.0, 1984]):
        sheet.append(row)
    sheet["B4"].number_format = "000"
    output = io.BytesIO()
    workbook.save(output)
    return output.getvalue()


def test_workbook_uses_the_header_sheet_and_number_formats():
    topics = read_topics(Upload("topics", io.BytesIO(make_workbook()))).topics
    assert topics == [Topic("051", "owls"), Topic("52", "1984")]
    assert [topic.line for topic in topics] == [4, 5]


def test_corrupt_or_oversized_workbook_is_refused():
    with pytest.raises(InputError, match="damaged workbook"):
        parse_roster(make_workbook()[:-30])
    with pytest.raises(InputError, match="POOLHOUSE_MAX_TABLE_BYTES"):
        parse_roster(make_workbook(), limits=Limits(table_bytes=len(make_workbook())))
