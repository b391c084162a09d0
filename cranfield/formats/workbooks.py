"""The visible sheets of an xlsx file, as rows of the text that each cell shows."""

import datetime
import io
import re
import warnings
import zipfile
from itertools import chain, pairwise

import openpyxl
from openpyxl.cell.text import Text
from openpyxl.reader.excel import ExcelReader
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS
from openpyxl.xml.functions import iterparse

from cranfield.diagnostics import InputError, Report, build_input_error
from cranfield.formats.delimited import Row
from cranfield.formats.files import build_file_size_error
from cranfield.limits import Limits

# ECMA-376's escape for a UTF-16 code unit, as in _x000D_.
ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
ROW_END = re.compile(rb"</(?:\w+:)?row\s*>")
MAX_TAGS_PER_ROW = 16_384 * 10


class _WorkbookReader(ExcelReader):
    def read_strings(self) -> None:
        """Keep `_x005F_`. openpyxl removes it, so a literal `_x000D_` would look like an escape."""
        if (member := self.package.find(SHARED_STRINGS)) is None:
            return
        with self.archive.open(member.PartName[1:]) as stream:
            for _, node in iterparse(stream):
                if node.tag == f"{{{SHEET_MAIN_NS}}}si":
                    self.shared_strings.append(Text.from_tree(node).content)
                    node.clear()


def _unescape_text(text: str) -> str:
    if "_x" in text:
        text = ESCAPE.sub(lambda match: chr(int(match[1], 16)), text).replace("\0", "")
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _format_cell(cell: openpyxl.cell.ReadOnlyCell) -> str:
    value = cell.value
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        value = value.date()
    text = "" if value is None else _unescape_text(str(value)).strip()
    # An id typed as 051 is stored as 51 with the format 000.
    is_zero_padded = text.isdecimal() and set(cell.number_format) == {"0"}
    return text.zfill(len(cell.number_format)) if is_zero_padded else text


def _check_archive_limits(data: bytes, report: Report, limits: Limits) -> None:
    archive = zipfile.ZipFile(io.BytesIO(data))
    if sum(member.file_size for member in archive.infolist()) > limits.table_bytes:
        raise build_file_size_error(
            report.file, limits.table_bytes, Limits.get_variable_name("table_bytes")
        )
    element_count = 0
    for member in archive.infolist():
        xml = archive.read(member)
        element_count += xml.count(b"<") - xml.count(b"</")
        # openpyxl builds a whole row before it returns any cell.
        if b"sheetData" in xml and _find_max_row_tag_count(xml) > MAX_TAGS_PER_ROW:
            raise ValueError("a row has more cells than a spreadsheet can hold")
    # openpyxl keeps an object for each element, however few bytes it has in the file.
    if element_count > limits.table_items:
        reason = f"has more than the limit of {limits.table_items:,} XML elements"
        remedy = f"Save it as CSV, or raise {Limits.get_variable_name('table_items')}."
        raise build_input_error(report.file, "too large", reason, remedy)


def _find_max_row_tag_count(xml: bytes) -> int:
    ends = chain([0], (match.end() for match in ROW_END.finditer(xml)))
    return max((xml.count(b"<", start, end) for start, end in pairwise(ends)), default=0)


def read_sheets(data: bytes, report: Report, limits: Limits) -> list[list[Row]]:
    """Return the non-empty rows of each sheet that is not hidden."""
    sheets: list[list[Row]] = []
    cell_bytes = text_size = 0
    try:
        _check_archive_limits(data, report, limits)
        with warnings.catch_warnings(action="ignore"):
            reader = _WorkbookReader(io.BytesIO(data), read_only=True, data_only=True)
            reader.read()
            for sheet in reader.wb:
                if sheet.sheet_state != "visible":
                    continue
                sheet.reset_dimensions()  # some programs write wrong dimensions
                sheets.append([])
                for line, row in enumerate(sheet.rows, 1):
                    # Cells and rows that the file omits take memory or time too.
                    cell_bytes += 8 * (len(row) or 1)
                    cells = []
                    for cell in row:
                        cells.append(_format_cell(cell))
                        # Any number of cells can share one string.
                        if (text_size := text_size + len(cells[-1])) > limits.table_bytes:
                            break
                    if max(cell_bytes, text_size) > limits.table_bytes:
                        variable_name = Limits.get_variable_name("table_bytes")
                        raise build_file_size_error(report.file, limits.table_bytes, variable_name)
                    if any(cells):
                        sheets[-1].append(Row(line, cells))
    except InputError:
        raise
    except Exception as error:  # openpyxl raises arbitrary exceptions for a damaged member
        reason = f"is a damaged workbook ({error})"
        raise build_input_error(report.file, "damaged workbook", reason, "Save it again.") from None
    return sheets
