"""Validation and normalization of topic and document ids."""

from cranfield.diagnostics import Report
from cranfield.limits import LONG_ID_REMEDY, Limits

SPREADSHEET_ERRORS = (
    "#N/A",
    "#REF!",
    "#NAME?",
    "#VALUE!",
    "#DIV/0!",
    "#NUM!",
    "#NULL!",
    "#SPILL!",
    "#ERROR!",
)


def validate_id(
    value: object, record_type: str, line: int, report: Report, limits: Limits
) -> str | None:
    """Return `value` as a string id, or report an error and return None if it is invalid."""
    if value is None or value == "":
        remedy = f"Give each {record_type} an id, in a field such as id, num or DOCNO."
        report.error("missing id", f"this {record_type} has no id", remedy, line)
    elif type(value) not in (str, int):
        reason = f"the {record_type}'s id is {str(value)[:60]}, not a string or an integer"
        report.error("bad id", reason, f"Give each {record_type} one id, as text.", line)
    elif value in SPREADSHEET_ERRORS:
        reason = f"the {record_type} id is {value}, a spreadsheet's error value"
        report.error("spreadsheet error", reason, "Correct the formula in that cell.", line)
    elif len(tokens := str(value).split()) != 1:
        reason = f'the {record_type} id "{str(value)[:60]}" holds a blank'
        remedy = "A run could not name it: use ids without blanks, and check the separator."
        report.error("blank in id", reason, remedy, line)
    elif len(tokens[0].encode()) > limits.id_bytes:
        reason = f"the {record_type}'s id is longer than the limit of {limits.id_bytes:,} bytes"
        report.error("long id", reason, LONG_ID_REMEDY, line)
    else:
        return tokens[0]
    return None


def strip_leading_zeros(topic: str) -> str:
    """Return 51 for 051, as in early TREC qrels. A non-numeric `topic` is unchanged."""
    return (topic.lstrip("0") or "0") if topic.isdecimal() else topic
