"""The documents of ir_datasets, which are named tuples with different fields in each data set."""

from datetime import date
from enum import Enum
from typing import Any

from cranfield.formats.documents.document import extract_text

TITLE_NAMES = ("title", "headline", "page_title", "document_title", "conclusion")
# The fields that make up the text of a type that has no field `text`, in reading order.
BODY_NAMES = ["condition", "abstract", "summary", "detailed_description", "eligibility"]
BODY_NAMES += ["body", "spans", "passages", "premises_texts", "code"]
SCALAR_TYPES = frozenset({str, int, float, bool, type(None)})


def convert_named_tuple(record: Any) -> dict[str, Any]:
    """Return the record's fields as JSON values, with `title` and `text` under these names.

    `doc_id` and binary fields are omitted. `text` is absent if no field is known to hold it.
    """
    fields = _convert_value(record)
    del fields["doc_id"]
    if title_name := next((name for name in TITLE_NAMES if name in fields), None):
        fields["title"] = fields.pop(title_name)
    if "code" in fields and "language" in fields:
        fields["programming_language"] = fields.pop("language")
    if "pages" in fields:  # the web pages on which an image of Touché was found
        pages = fields.pop("pages")
        fields["page_urls"] = [page["url"] for page in pages]
        fields["text"] = [page["text"] for page in pages]
    names = ["text", "extra_text"] if "text" in fields else BODY_NAMES
    if text_values := [fields.pop(name) for name in names if name in fields]:
        fields["text"] = "\n\n".join(filter(None, map(extract_text, text_values)))
    elif hasattr(record, "default_text"):
        # Web crawls hold a page as bytes, which only the data set knows how to decode.
        text = record.default_text()
        fields["text"] = text.removeprefix(fields.get("title") or "").strip()
    return fields


def _convert_value(value: Any) -> Any:
    if type(value) in SCALAR_TYPES:
        return value
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {
            str(name): item if type(item) is str else _convert_value(item)
            for name, item in value.items()
            if not isinstance(item, bytes)
        }
    if isinstance(value, list | tuple):
        return [_convert_value(item) for item in value if not isinstance(item, bytes)]
    if isinstance(value, Enum):
        return value.name
    return value.isoformat() if isinstance(value, date) else str(value)
