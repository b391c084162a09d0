"""Ids of passages that are numbered within their documents, as in TREC iKAT."""

from collections.abc import Iterator
from enum import Enum, auto
from functools import lru_cache
from itertools import chain
from typing import Any

from cranfield.diagnostics import Report
from cranfield.formats.delimited import normalize_column_name
from cranfield.formats.documents.document import normalize_field_names

type NumberedRecords = Iterator[tuple[int, Any]]

DOCUMENT_ID_NAMES = (
    "doc_id",
    "docid",
    "document_id",
    "documentid",
    "docno",
    "doc_no",
    "article_id",
    "id",
)
PASSAGE_ID_NAMES = tuple(
    f"{unit}{suffix}"
    for unit in ("passage", "paragraph", "segment", "chunk")
    for suffix in ("_id", "id", "_no", "_number", "_index")
) + ("pid",)
SAMPLE_RECORDS = 1000
SAMPLE_CHARACTERS = 4_000_000
MAX_PASSAGE_NUMBER_DIGITS = 3


@lru_cache(maxsize=256)
def _find_id_keys(keys: tuple[str, ...]) -> tuple[str, str, str] | None:
    """Return the keys of the document id, of the passage id, and of the one read as the id."""
    by_name = {normalize_column_name(key): key for key in keys}
    document_key = next((by_name[name] for name in DOCUMENT_ID_NAMES if name in by_name), None)
    passage_key = next((by_name[name] for name in PASSAGE_ID_NAMES if name in by_name), None)
    id_key = normalize_field_names({key: key for key in keys}).get("id")
    if document_key and passage_key and id_key in (document_key, passage_key):
        return document_key, passage_key, id_key
    return None


class IdScheme(Enum):
    """Which fields of a passage form its id."""

    DEFAULT = auto()  # the first field of FIELD_ALIASES["id"]
    PASSAGE = auto()
    JOINED = auto()


class PassageIdResolver:
    """Chooses the ids of records that have both a document id and a passage id.

    The first records of a file decide. A scheme other than DEFAULT also applies to the later
    files of the collection.
    """

    def __init__(self) -> None:
        self.scheme = IdScheme.DEFAULT

    def resolve_ids(self, records: NumberedRecords, report: Report) -> NumberedRecords:
        if (first := next(records, None)) is None:
            return records
        keys = _find_id_keys(tuple(first[1])) if isinstance(first[1], dict) else None
        if keys is None:
            return chain([first], records)
        sample = _read_sample(chain([first], records))
        records = chain(sample, records)
        if self.scheme is IdScheme.DEFAULT:
            self.scheme = _choose_scheme(sample, *keys, report)
        return records if self.scheme is IdScheme.DEFAULT else _apply_scheme(records, self.scheme)


def _read_sample(records: NumberedRecords) -> list[tuple[int, Any]]:
    sample, character_count = [], 0
    for line, record in records:
        sample.append((line, record))
        character_count += len(str(record))
        if len(sample) == SAMPLE_RECORDS or character_count > SAMPLE_CHARACTERS:
            break
    return sample


def _choose_scheme(
    sample: list[tuple[int, Any]], document_key: str, passage_key: str, id_key: str, report: Report
) -> IdScheme:
    """Return the scheme that gives the passages of `sample` unique ids. Warn if it is uncertain."""
    pairs = {
        (str(record.get(document_key)), str(record.get(passage_key)))
        for _line, record in sample
        if isinstance(record, dict)
    }
    document_ids, passage_ids = map(set, zip(*pairs, strict=True))
    are_passages_unique = len(passage_ids) == len(pairs)
    # By convention, `pid` numbers the passages of a whole collection.
    may_be_positions = normalize_column_name(passage_key) != "pid" and all(
        passage_id.isdecimal() and len(passage_id) <= MAX_PASSAGE_NUMBER_DIGITS
        for passage_id in passage_ids
    )
    remedy = "If runs name passages in another way, put that id in a field named id."
    line = sample[0][0]
    if id_key == document_key:
        needs_joining = len(document_ids) < len(pairs)
        if needs_joining and are_passages_unique and not any(map(str.isdecimal, passage_ids)):
            return IdScheme.PASSAGE
    else:
        # Positions within a single document are unique, but will collide with the next one's.
        needs_joining = not are_passages_unique or (may_be_positions and len(document_ids) == 1)
    if needs_joining:
        reason = (
            f"{id_key} alone does not identify a passage, so ids are {document_key}:{passage_key}"
        )
        report.warn("joined ids", reason, remedy, line)
        return IdScheme.JOINED
    if normalize_column_name(id_key) != "id" and (may_be_positions or id_key == document_key):
        reason = f"ids are {id_key} alone, although records have {document_key} and {passage_key}"
        report.warn("passage ids", reason, remedy, line)
    return IdScheme.DEFAULT


def _apply_scheme(records: NumberedRecords, scheme: IdScheme) -> NumberedRecords:
    for line, record in records:
        if isinstance(record, dict) and (keys := _find_id_keys(tuple(record))):
            document_id, passage_id = record[keys[0]], record[keys[1]]
            if scheme is IdScheme.PASSAGE:
                parent = {"doc_id": document_id} if keys[0] == "id" else {}
                record = record | parent | {"id": passage_id}
            else:
                record = record | {"id": _join_ids(document_id, passage_id)}
        yield line, record


def _join_ids(document_id: Any, passage_id: Any) -> Any:
    """Return `document:passage`, or a missing or mistyped component for `validate_id` to report."""
    for component in document_id, passage_id:
        if type(component) not in (str, int) or component == "":
            return component
    return f"{document_id}:{passage_id}"
