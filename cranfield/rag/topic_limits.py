"""The length limits that topics state, as RAGTIME's report requests do."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl

# By unit of length, the topic field that limits it.
FIELD_BY_UNIT = {"characters": "limit", "words": "word_limit"}
TOPIC_LIMIT_SCHEMA = pl.Schema({"topic": pl.String} | dict.fromkeys(FIELD_BY_UNIT, pl.Int64))
# Spreadsheets and XML give numbers as text, sometimes with a zero fraction.
LIMIT_PATTERN = re.compile(r"([1-9][0-9]{0,17})(?:\.0+)?")


def parse_topic_limits(topics: Iterable[tuple[str, Mapping[str, Any]]]) -> pl.DataFrame:
    """Return TOPIC_LIMIT_SCHEMA for pairs of a topic id and the topic's extra fields.

    A limit is null unless its field is a positive integer. A repeated id gets its lowest limits.
    """
    rows = [
        (topic, *(_parse_limit(fields.get(name)) for name in FIELD_BY_UNIT.values()))
        for topic, fields in topics
    ]
    return pl.DataFrame(rows, TOPIC_LIMIT_SCHEMA, orient="row").group_by("topic").min()


def _parse_limit(value: Any) -> int | None:
    match = LIMIT_PATTERN.fullmatch(str(value).strip())
    return int(match[1]) if match else None
