"""Assignments files: for each run and topic, which nuggets the answer supports.

A line may add `answer_text`, as Nuggetizer does, and `sentences` with their support judgments.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from cranfield.diagnostics import Report
from cranfield.formats.files import Source, get_source_name
from cranfield.formats.ids import validate_id
from cranfield.formats.row_diagnostics import format_excerpt
from cranfield.limits import Limits
from cranfield.rag.grades import GRADE_BY_LABEL, LABEL_BY_GRADE
from cranfield.rag.judged import JudgedAnswers
from cranfield.rag.keys import compute_key, normalize_text
from cranfield.rag.nuggets import TOPIC_FIELDS, parse_nuggets
from cranfield.rag.records import Record, get_field, read_objects, write_objects

UNJUDGED = "unjudged"
# Nuggetizer writes `failed` when its model gives no valid reply.
UNJUDGED_LABELS = (UNJUDGED, "failed")
ANSWER_COLUMNS = {"run": pl.String, "topic": pl.String}
LINE_SCHEMA = pl.Schema(
    ANSWER_COLUMNS | {"length": pl.Int64, "has_sentences": pl.Boolean, "line": pl.Int64}
)
ASSIGNMENT_SCHEMA = pl.Schema(
    ANSWER_COLUMNS
    | dict.fromkeys(["nugget_key", "text", "importance"], pl.String)
    | {"grade": pl.Int64, "line": pl.Int64}
)
CITATION_SCHEMA = pl.Schema(
    ANSWER_COLUMNS
    | {"sentence_index": pl.Int32, "text": pl.String, "document": pl.String, "grade": pl.Int64}
)
SENTENCES_REMEDY = (
    'Write "sentences" as a list of {"text": "...", "citations": [{"document": "...", '
    '"support": "support"}]}.'
)


@dataclass(frozen=True)
class Assignments:
    """The content of an assignments file. A null `grade` means unjudged."""

    # With LINE_SCHEMA. `run` is empty for a line with no `run_id`.
    answers: pl.DataFrame
    # With ASSIGNMENT_SCHEMA.
    table: pl.DataFrame
    # With CITATION_SCHEMA, as `JudgedAnswers.citations`.
    citations: pl.DataFrame
    report: Report


def read_assignments(
    source: Source, *, encoding: str | None = None, limits: Limits | None = None
) -> Assignments:
    """Read the assignments of one or more runs. Raises InputError."""
    limits = limits or Limits.from_environment()
    report = Report(get_source_name(source))
    lines: dict[tuple[str, str], int] = {}
    answer_rows, nugget_rows, citation_rows = [], [], []
    for line, record in read_objects(source, report, limits, encoding):
        topic = validate_id(get_field(record, TOPIC_FIELDS), "topic", line, report, limits)
        if topic is None:
            continue
        run_id = get_field(record, ["run_id"])
        run = "" if run_id is None else normalize_text(str(run_id))
        if (run, topic) in lines:
            reason = f"topic {format_excerpt(topic)} is already at line {lines[run, topic]}"
            remedy = "Give one line for each run_id and qid."
            report.error("repeated topic", reason, remedy, line)
            continue
        lines[run, topic] = line
        for nugget, value in parse_nuggets(record.get("nuggets"), line, report):
            grade = parse_grade(value, "assignment", line, report)
            key = compute_key(nugget.text)
            nugget_rows.append((run, topic, key, nugget.text, nugget.importance, grade, line))
        has_sentences = record.get("sentences") is not None
        citations = list(_parse_sentences(record, line, report, limits)) if has_sentences else []
        citation_rows += [(run, topic, *row) for row in citations]
        text = record.get("answer_text")
        if has_sentences:
            text = " ".join({index: sentence for index, sentence, *_rest in citations}.values())
        length = len(text.split()) if isinstance(text, str) else None
        answer_rows.append((run, topic, length, has_sentences, line))
    report.raise_errors()
    return Assignments(
        pl.DataFrame(answer_rows, LINE_SCHEMA, orient="row"),
        pl.DataFrame(nugget_rows, ASSIGNMENT_SCHEMA, orient="row"),
        pl.DataFrame(citation_rows, CITATION_SCHEMA, orient="row"),
        report,
    )


def parse_grade(record: Record, field: str, line: int, report: Report) -> int | None:
    label = str(record.get(field, "missing")).strip().lower()
    if label in UNJUDGED_LABELS:
        report.warn("unjudged", f'"{field}" is {label}', "It earns no credit.", line)
    elif label not in GRADE_BY_LABEL:
        remedy = "Write support, partial_support or not_support."
        report.error(f"bad {field}", f'"{field}" is {format_excerpt(label)}', remedy, line)
    return GRADE_BY_LABEL.get(label)


def _parse_sentences(
    record: Record, line: int, report: Report, limits: Limits
) -> Iterator[tuple[int, str, str | None, int | None]]:
    """Yield the sentence index, text, document and grade of each citation of `record`."""
    sentences = record["sentences"]
    for index, sentence in enumerate(sentences if isinstance(sentences, list) else [None]):
        match sentence:
            case {"text": str(text), "citations": list(citations)} if all(
                isinstance(citation, dict) for citation in citations
            ):
                text = normalize_text(text)
                if not citations:
                    yield index, text, None, None
                for citation in citations:
                    document = validate_id(
                        citation.get("document"), "document", line, report, limits
                    )
                    yield index, text, document, parse_grade(citation, "support", line, report)
            case _:
                reason = f"sentence {index + 1} lacks a text or a list of citations"
                report.error("bad sentence", reason, SENTENCES_REMEDY, line)


def build_assignment_records(
    judged: JudgedAnswers, nuggets: pl.DataFrame, topics: list[str], run_name: str
) -> list[Record]:
    """Return a JSON object per topic for the one run of `judged`. `nuggets` has NUGGET_SCHEMA.

    A missing answer has no sentences, and supports no nugget.
    """
    records: Mapping[str, Any] = {
        topic: {"run_id": run_name, "qid": topic, "nuggets": [], "sentences": []}
        for topic in topics
    }
    missed_nuggets = nuggets.join(judged.answers, "topic", "anti", maintain_order="left")
    for table in (judged.nuggets, missed_nuggets.with_columns(grade=GRADE_BY_LABEL["not_support"])):
        rows = table.filter(pl.col("topic").is_in(topics))
        for topic, text, importance, grade in rows["topic", "text", "importance", "grade"].rows():
            records[topic]["nuggets"].append(
                {"text": text, "importance": importance, "assignment": _format_grade(grade)}
            )
    citations = judged.citations.filter(pl.col("topic").is_in(topics)).drop("run")
    for topic, sentence_index, text, document, grade in citations.iter_rows():
        sentences = records[topic]["sentences"]
        if sentence_index == len(sentences):
            sentences.append({"text": text, "citations": []})
        if document is not None:
            sentences[-1]["citations"].append(
                {"document": document, "support": _format_grade(grade)}
            )
    return list(records.values())


def _format_grade(grade: int | None) -> str:
    return UNJUDGED if grade is None else LABEL_BY_GRADE[grade]


def write_assignments(
    judged: JudgedAnswers, nuggets: pl.DataFrame, topics: list[str], run_name: str
) -> bytes:
    return write_objects(build_assignment_records(judged, nuggets, topics, run_name))
