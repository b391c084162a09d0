"""Nugget files: JSON Lines of each topic's nuggets, or ARGUE's banks of questions and answers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from cranfield.diagnostics import Report
from cranfield.formats.files import Source, get_source_name
from cranfield.formats.ids import validate_id
from cranfield.formats.row_diagnostics import format_excerpt
from cranfield.limits import Limits
from cranfield.rag.keys import compute_key, normalize_text
from cranfield.rag.records import Record, get_field, read_objects, write_objects

VITAL, OKAY = "vital", "okay"
IMPORTANCE_BY_LABEL = {VITAL: VITAL, OKAY: OKAY, "ok": OKAY}
MAX_NUGGET_CHARACTERS = 2000
NUGGET_SCHEMA = pl.Schema(dict.fromkeys(["topic", "nugget_key", "text", "importance"], pl.String))
TOPIC_FIELDS = ["qid", "query_id", "topic_id", "narrative_id"]
NUGGET_REMEDY = (
    'Write each line as {"qid": "1", "nuggets": [{"text": "...", "importance": "vital"}]}.'
)


@dataclass(frozen=True)
class Nugget:
    """A fact that a good answer holds. `importance` is VITAL or OKAY."""

    text: str
    importance: str

    @property
    def key(self) -> str:
        return compute_key(self.text)


@dataclass(frozen=True)
class NuggetFile:
    # Nuggets by topic id, with distinct keys within a topic.
    topics: dict[str, list[Nugget]]
    report: Report
    # The line number at which each topic starts.
    lines: dict[str, int]


def read_nuggets(
    source: Source, *, encoding: str | None = None, limits: Limits | None = None
) -> NuggetFile:
    """Read a nugget file. Each ARGUE question, with its answers, is a nugget. Raises InputError."""
    limits = limits or Limits.from_environment()
    report = Report(get_source_name(source))
    nugget_file = NuggetFile({}, report, {})
    for line, record in read_objects(source, report, limits, encoding):
        topic = validate_id(get_field(record, TOPIC_FIELDS), "topic", line, report, limits)
        if topic is None:
            continue
        if topic in nugget_file.lines:
            reason = f"topic {format_excerpt(topic)} is already at line {nugget_file.lines[topic]}"
            report.error("repeated topic", reason, "List a topic's nuggets together.", line)
            continue
        values = list(_convert_bank(record)) if "nugget_bank" in record else record.get("nuggets")
        nuggets = [nugget for nugget, _value in parse_nuggets(values, line, report)]
        nugget_file.lines[topic] = line
        nugget_file.topics[topic] = _drop_repeats(nuggets, line, report)
    report.raise_errors()
    return nugget_file


def parse_nuggets(values: Any, line: int, report: Report) -> Iterator[tuple[Nugget, Record]]:
    """Yield each valid nugget of the list `values` with its JSON object, and report the others."""
    if not isinstance(values, list):
        report.error("no nuggets", 'has no list of "nuggets"', NUGGET_REMEDY, line)
        return
    for number, value in enumerate(values, 1):
        text = value.get("text") if isinstance(value, dict) else None
        if not isinstance(text, str) or not (text := normalize_text(text)):
            report.error("bad nugget", f"nugget {number} has no text", NUGGET_REMEDY, line)
        elif len(text) > MAX_NUGGET_CHARACTERS:
            reason = f"nugget {number} has {len(text):,} characters"
            report.error("long nugget", reason, f"Shorten it to {MAX_NUGGET_CHARACTERS:,}.", line)
        elif importance := IMPORTANCE_BY_LABEL.get(str(value.get("importance")).strip().lower()):
            yield Nugget(text, importance), value
        else:
            label = format_excerpt(value.get("importance") or "missing")
            reason = f"the importance of nugget {number} is {label}"
            report.error("bad importance", reason, "Write vital or okay.", line)


def _convert_bank(record: Record) -> Iterator[Record | None]:
    """Yield each question of an ARGUE bank as a nugget's JSON object, or None if it is invalid."""
    for question in _list_members(record["nugget_bank"]):
        if not isinstance(question, dict) or not isinstance(question.get("question"), str):
            yield None
            continue
        answers = [
            answer.get("answer") if isinstance(answer, dict) else answer
            for answer in _list_members(question.get("answers") or [])
        ]
        if not all(type(answer) in (str, int, float) for answer in answers):
            yield None
            continue
        operator = " AND " if str(question.get("aggregator_type")).upper() == "AND" else " OR "
        yield {
            "text": f"{question['question']} {operator.join(map(str, answers))}",
            # A bank that weighs no question requires them all.
            "importance": question.get("importance") or VITAL,
        }


def _list_members(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return list(value.values())
    return value if isinstance(value, list) else [value]


def _drop_repeats(nuggets: list[Nugget], line: int, report: Report) -> list[Nugget]:
    nuggets_by_text: dict[str, Nugget] = {}
    for nugget in nuggets:
        first_nugget = nuggets_by_text.setdefault(nugget.text, nugget)
        excerpt = format_excerpt(nugget.text)
        if first_nugget != nugget:
            reason = f'the nugget "{excerpt}" is both vital and okay'
            report.error("conflicting nuggets", reason, "List it once.", line)
        elif first_nugget is not nugget:
            reason = f'the nugget "{excerpt}" is listed twice'
            report.warn("repeated nugget", reason, "It counts once.", line)
    return list(nuggets_by_text.values())


def write_nuggets(topics: Mapping[str, Sequence[Nugget]]) -> bytes:
    return write_objects(
        {
            "qid": topic,
            "nuggets": [
                {"text": nugget.text, "importance": nugget.importance} for nugget in nuggets
            ],
        }
        for topic, nuggets in topics.items()
    )


def build_nugget_table(topics: Mapping[str, Sequence[Nugget]]) -> pl.DataFrame:
    rows = [
        (topic, nugget.key, nugget.text, nugget.importance)
        for topic, nuggets in topics.items()
        for nugget in nuggets
    ]
    return pl.DataFrame(rows, NUGGET_SCHEMA, orient="row")


def group_nuggets(table: pl.DataFrame) -> dict[str, list[Nugget]]:
    """Reverse `build_nugget_table`."""
    topics: dict[str, list[Nugget]] = {}
    for topic, text, importance in table.select("topic", "text", "importance").iter_rows():
        topics.setdefault(topic, []).append(Nugget(text, importance))
    return topics
