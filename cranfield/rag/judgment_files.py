"""A site's judgments of generated answers as JSON Lines, which extend assignments files.

A line names its answer by `answer_id`, by its text, or by `run_id`. It may omit `nuggets` or
`sentences`, and a sentence or a nugget may have an id in place of its text.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from cranfield.diagnostics import Report
from cranfield.formats.files import Source, get_source_name
from cranfield.formats.ids import validate_id
from cranfield.formats.qrels import Qrels
from cranfield.formats.row_diagnostics import format_excerpt
from cranfield.limits import Limits
from cranfield.rag.assignments import SENTENCES_REMEDY, parse_grade
from cranfield.rag.grades import LABEL_BY_GRADE
from cranfield.rag.items import ANSWER_PREFIX, decode_assignments, decode_support
from cranfield.rag.keys import KEY_BYTES, compute_answer_key, compute_key
from cranfield.rag.nuggets import TOPIC_FIELDS
from cranfield.rag.records import Record, get_field, read_objects, write_objects

KEY_PATTERN = re.compile(f"[0-9a-f]{{{2 * KEY_BYTES}}}")
JUDGMENT_SCHEMA = pl.Schema(
    {"topic": pl.String, "document": pl.String, "grade": pl.Int64, "line": pl.Int64}
)
NUGGETS_REMEDY = 'Write "nuggets" as a list of {"text": "...", "assignment": "support"}.'


@dataclass(frozen=True)
class TrackContents:
    """What the lines of a file may refer to."""

    # With NUGGET_SCHEMA.
    nuggets: pl.DataFrame
    # The keys of the answers that runs of a name give to a topic, by (run name, topic).
    answer_keys: Mapping[tuple[str, str], set[str]]


class _LineParser:
    def __init__(self, contents: TrackContents, report: Report, limits: Limits) -> None:
        self.answer_keys, self.report, self.limits = contents.answer_keys, report, limits
        self.run_names = {run for run, _topic in contents.answer_keys}
        self.answers = {
            (topic, key) for (_run, topic), keys in contents.answer_keys.items() for key in keys
        }
        rows = contents.nuggets.select("topic", "nugget_key", "text").rows()
        # A nugget is known by its first wording too, but a current wording takes precedence.
        self.nugget_keys = {(topic, key): key for topic, key, _text in rows}
        self.nugget_keys |= {(topic, compute_key(text)): key for topic, key, text in rows}

    def parse_line(self, record: Record, topic: str, line: int) -> Iterator[tuple[str, int | None]]:
        """Yield the item name and the grade of each judgment in `record`."""
        nuggets, sentences = record.get("nuggets"), record.get("sentences")
        if nuggets is None and sentences is None:
            self.report.error("no nuggets", 'has no list of "nuggets"', NUGGETS_REMEDY, line)
        if sentences is not None:
            yield from self._parse_sentences(sentences, line)
        if nuggets is None:
            return
        answer_key = self._find_answer_key(record, topic, line) if nuggets else None
        nugget: Any
        for nugget in nuggets if isinstance(nuggets, list) else [None]:
            if (key := _get_key(nugget, "nugget_id")) is None:
                self.report.error("bad nugget", "a nugget has no text", NUGGETS_REMEDY, line)
                continue
            grade = parse_grade(nugget, "assignment", line, self.report)
            if "nugget_id" not in nugget:
                if (topic, key) not in self.nugget_keys:
                    reason = f'the topic has no nugget "{format_excerpt(nugget["text"])}"'
                    remedy = "Its judgments count once it has. Add it under Nuggets."
                    self.report.warn("unknown nugget", reason, remedy, line)
                key = self.nugget_keys.get((topic, key), key)
            if answer_key:
                yield f"{ANSWER_PREFIX}{answer_key} {key}", grade

    def _find_answer_key(self, record: Record, topic: str, line: int) -> str | None:
        """Return the key of the line's answer, or None if it is empty, missing or invalid."""
        sentences = record.get("sentences")
        if "answer_id" in record:
            if not (key := _get_key(record, "answer_id")):
                reason = f"answer_id is {format_excerpt(record['answer_id'])}"
                self.report.error("bad answer id", reason, "Copy it from the site's file.", line)
            return key
        if isinstance(sentences, list) and all(_has_text(sentence) for sentence in sentences):
            key = compute_answer_key(sentence["text"] for sentence in sentences)
        elif isinstance(record.get("answer_text"), str):
            key = compute_key(record["answer_text"])
        else:
            return self._find_run_answer(str(get_field(record, ["run_id"]) or ""), topic, line)
        if key == compute_key(""):
            return None
        if (topic, key) not in self.answers:
            reason = f"no run gives this line's answer to topic {format_excerpt(topic)}"
            remedy = "Its judgments count once one does. To match by run_id, omit the text."
            self.report.warn("unknown answer", reason, remedy, line)
        return key

    def _find_run_answer(self, run: str, topic: str, line: int) -> str | None:
        keys = self.answer_keys.get((run, topic), set())
        name = format_excerpt(run or "missing")
        if run not in self.run_names:
            remedy = "Upload the run under that name first, or add answer_text to the line."
            self.report.error("unknown run", f"run_id is {name}, which no run has", remedy, line)
        elif len(keys) > 1:
            reason = f"several runs are named {name}, and their answers differ"
            self.report.error("ambiguous run", reason, "Add answer_text to the line.", line)
        elif not keys:
            reason = f"run {name} has no answer to topic {format_excerpt(topic)}"
            self.report.warn("missing answer", reason, "The line is left out.", line)
        return next(iter(keys), None)

    def _parse_sentences(self, sentences: Any, line: int) -> Iterator[tuple[str, int | None]]:
        sentence: Any
        for number, sentence in enumerate(sentences if isinstance(sentences, list) else [None], 1):
            key = _get_key(sentence, "sentence_id")
            citations = sentence.get("citations") if key else None
            if not isinstance(citations, list) or not all(
                isinstance(citation, dict) for citation in citations
            ):
                reason = f"sentence {number} lacks a text or a list of citations"
                self.report.error("bad sentence", reason, SENTENCES_REMEDY, line)
                continue
            for citation in citations:
                document = citation.get("document")
                document = validate_id(document, "document", line, self.report, self.limits)
                yield f"{document} {key}", parse_grade(citation, "support", line, self.report)


def _has_text(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("text"), str)


def _get_key(value: Any, id_field: str) -> str | None:
    """Return the key that the JSON object `value` has in `id_field` or for its text, or None."""
    if isinstance(value, dict) and id_field in value:
        key = value[id_field]
        return key if isinstance(key, str) and KEY_PATTERN.fullmatch(key) else None
    return compute_key(value["text"]) if _has_text(value) and value["text"].strip() else None


def read_judgments(source: Source, contents: TrackContents, limits: Limits) -> Qrels:
    """Return the judgments of `source`, by pool item name. Raises InputError."""
    report = Report(get_source_name(source))
    parser = _LineParser(contents, report, limits)
    judgments: dict[tuple[str, str], tuple[int, int]] = {}
    for line, record in read_objects(source, report, limits, None):
        if not (
            topic := validate_id(get_field(record, TOPIC_FIELDS), "topic", line, report, limits)
        ):
            continue
        for name, grade in parser.parse_line(record, topic, line):
            if grade is None:
                continue
            first_grade, first_line = judgments.setdefault((topic, name), (grade, line))
            if first_grade != grade:
                reason = f"differs from line {first_line} about an identical answer or sentence"
                report.warn("conflicting judgments", reason, "The earlier line counts.", line)
    if not judgments and not report.errors:
        report.error("no judgments", "has no judgment of an answer", NUGGETS_REMEDY)
    report.raise_errors()
    rows = [(*item, *judgment) for item, judgment in judgments.items()]
    return Qrels(pl.DataFrame(rows, JUDGMENT_SCHEMA, orient="row"), report)


def write_judgments(judgments: pl.DataFrame, nuggets: pl.DataFrame) -> bytes:
    """Serialize `judgments`, with the texts of `nuggets`. No line has an answer's text or run."""
    judgments = judgments.select("topic", "document", "grade").filter(pl.col("grade") >= 0)
    assignments = decode_assignments(judgments).join(
        nuggets, ["topic", "nugget_key"], "left", maintain_order="left"
    )
    answer_lines: dict[tuple[str, str], list[Record]] = {}
    for topic, answer_key, nugget_key, grade, text, importance in assignments.iter_rows():
        nugget = {"text": text, "importance": importance} if text else {"nugget_id": nugget_key}
        answer_lines.setdefault((topic, answer_key), []).append(
            nugget | {"assignment": LABEL_BY_GRADE[grade]}
        )
    sentence_lines: dict[tuple[str, str], list[Record]] = {}
    for topic, sentence_key, document, grade in decode_support(judgments).iter_rows():
        sentence_lines.setdefault((topic, sentence_key), []).append(
            {"document": document, "support": LABEL_BY_GRADE[grade]}
        )
    return write_objects(
        {"qid": topic, "answer_id": key, "nuggets": values}
        for (topic, key), values in answer_lines.items()
    ) + write_objects(
        {"qid": topic, "sentences": [{"sentence_id": key, "citations": citations}]}
        for (topic, key), citations in sentence_lines.items()
    )
