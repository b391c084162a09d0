"""Conversion of a table cell or a JSON value to label names."""

import ast
import json
import re
from collections.abc import Container

from cranfield.formats.ids import SPREADSHEET_ERRORS
from cranfield.formats.json_records import parse_json_value

# A label of a multi-label task cannot contain these, so they always separate labels.
LABEL_SEPARATOR = re.compile(r"[;|]")
MAX_LABEL_LENGTH = 200
MAX_LIST_LITERAL_LENGTH = 100_000


def describe_invalid_label(label: str, *, multi_label: bool) -> str:
    """Return why a file could not name `label`, as a predicate, or "" if it is valid."""
    if not label or label != label.strip():
        return "is empty, or starts or ends with a blank"
    if len(label) > MAX_LABEL_LENGTH:
        return f"is longer than {MAX_LABEL_LENGTH} characters"
    if any(character < " " for character in label):
        return "contains a control character"
    if label in SPREADSHEET_ERRORS:
        return "is a spreadsheet's error value"
    if multi_label and LABEL_SEPARATOR.search(label):
        return "contains ; or |, the separators of labels"
    return ""


def format_label(value: object) -> str:
    """Return the name of the scalar JSON `value`. Raises ValueError for any other value."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, int | float):
        return json.dumps(value)
    raise ValueError(value)


def parse_list_literal(text: str) -> list[object] | None:
    """Return the list that `text` spells in JSON or, as pandas saves one, in Python."""
    if not (text.startswith("[") and text.endswith("]")) or len(text) > MAX_LIST_LITERAL_LENGTH:
        return None
    # NumPy omits the commas, and Python would concatenate the adjacent strings.
    python_text = re.sub(r"'\s+'", "', '", text)
    for parse, source in ((parse_json_value, text), (ast.literal_eval, python_text)):
        try:
            value = parse(source)
        except ValueError, SyntaxError, TypeError, RecursionError, MemoryError:
            continue
        return value if isinstance(value, list) else None
    return None


def parse_labels(
    value: object, *, is_multi_label: bool, known_labels: Container[str] = ()
) -> list[str]:
    """Return the distinct, sorted labels in `value`. Raises ValueError if it holds other data.

    Text is split only if `is_multi_label`, and no member of `known_labels` is ever split.
    """
    if isinstance(value, str) and (value := value.strip()) not in known_labels:
        if (elements := parse_list_literal(value)) is not None:
            value = elements
        elif is_multi_label:
            value = _split_text(value, known_labels)
    values = value if isinstance(value, list) else [] if value is None else [value]
    return sorted(set(map(format_label, values)) - {""})


def _split_text(text: str, known_labels: Container[str]) -> list[str]:
    if LABEL_SEPARATOR.search(text):
        return LABEL_SEPARATOR.split(text)
    if "," in text:
        return text.split(",")
    words = text.split()
    return words if all(word in known_labels for word in words) else [text]
