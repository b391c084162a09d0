"""Runs of generated answers, in the forms of NeuCLIR and RAGTIME, and TREC RAG 2024 and 2025."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from cranfield.diagnostics import InputError, Report
from cranfield.formats.files import Source, get_source_name
from cranfield.formats.ids import validate_id
from cranfield.formats.row_diagnostics import format_excerpt
from cranfield.limits import Limits
from cranfield.rag.keys import compute_answer_key, compute_key, normalize_text
from cranfield.rag.records import Record, get_field, read_objects, write_objects

# One row per citation. A sentence that cites nothing has one row, whose last three columns are
# null. `rank` orders an answer's documents by their first citation, from 1.
STORED_RUN_SCHEMA = pl.Schema(
    {
        "topic": pl.String,
        "answer_key": pl.String,
        "sentence_index": pl.Int32,
        "sentence_key": pl.String,
        "text": pl.String,
        "citation_index": pl.Int32,
        "document": pl.String,
        "rank": pl.Int32,
    }
)
REFERENCE_SCHEMA = pl.Schema({"topic": pl.String, "document": pl.String, "line": pl.Int64})
# Stored texts have single spaces between their words.
WORD_COUNT = pl.col("text").str.count_matches(" ", literal=True) + 1
TOPIC_FIELDS = ["topic_id", "narrative_id", "qid"]
SENTENCE_FIELDS = ["responses", "answer"]
SENTENCE_REMEDY = 'Write "answer" or "responses" as a list of {"text": "...", "citations": [...]}.'
CITATION_REMEDY = (
    'Write "citations" as a list of document ids, a list of zero-based indexes into '
    '"references", or an object of ids and scores.'
)


@dataclass(frozen=True)
class Sentence:
    text: str
    # Distinct document ids, the best first.
    citations: list[str]


@dataclass(frozen=True)
class GeneratedAnswers:
    # With STORED_RUN_SCHEMA, in the order of the file. An empty answer has no row.
    table: pl.DataFrame
    # With REFERENCE_SCHEMA: the distinct documents that each answer cites or lists.
    references: pl.DataFrame
    # The line number of each topic's answer, even an empty one.
    lines: dict[str, int]

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def topics(self) -> pl.Series:
        return pl.Series("topic", list(self.lines), pl.String)

    @property
    def documents(self) -> pl.Series:
        return self.references["document"]


@dataclass(frozen=True)
class GeneratedRun:
    lists: GeneratedAnswers
    tag: str
    report: Report


def read_generated_answers(
    source: Source, *, encoding: str | None = None, limits: Limits | None = None
) -> GeneratedRun:
    """Read a run of generated answers in any of its three forms. Raises InputError."""
    run = parse_generated_answers(source, Report(get_source_name(source)), limits, encoding)
    run.report.raise_errors()
    return run


def is_generated_run(source: Source, encoding: str | None = None) -> bool:
    """Return whether the first JSON object of `source` has a list of sentence objects."""
    report = Report(get_source_name(source))
    try:
        _line, record = next(read_objects(source, report, Limits.from_environment(), encoding))
    except InputError, StopIteration:
        return False
    return any(
        isinstance(value, dict) and "text" in value
        for name in SENTENCE_FIELDS
        if isinstance(record.get(name), list)
        for value in record[name]
    )


def parse_generated_answers(
    source: Source, report: Report, limits: Limits | None, encoding: str | None
) -> GeneratedRun:
    """Return the valid answers of `source`, and add any problems to `report`."""
    limits = limits or Limits.from_environment()
    rows, reference_rows = [], []
    lines: dict[str, int] = {}
    tag = ""
    for line, record in read_objects(source, report, limits, encoding):
        topic = validate_id(get_field(record, TOPIC_FIELDS), "topic", line, report, limits)
        if topic is None:
            continue
        if topic in lines:
            reason = f"topic {format_excerpt(topic)} already has an answer at line {lines[topic]}"
            report.error("repeated topic", reason, "Give one answer for each topic.", line)
            continue
        lines[topic] = line
        line_tag = normalize_text(str(get_field(record, ["run_id"]) or ""))
        tag = tag or line_tag
        if line_tag not in ("", tag):
            reason = f"run_id is {format_excerpt(line_tag)}, but was {format_excerpt(tag)} before"
            report.warn("several tags", reason, "The file is read as one run.", line)
        parser = _AnswerParser(record, line, report, limits)
        sentences = parser.parse_sentences()
        rows += _build_rows(topic, sentences)
        citations = (document for sentence in sentences for document in sentence.citations)
        documents = dict.fromkeys([*citations, *filter(None, parser.references)])
        reference_rows += [(topic, document, line) for document in documents]
    table = pl.DataFrame(rows, STORED_RUN_SCHEMA, orient="row")
    if table.is_empty() and not report.errors:
        report.error("no answers", "has only empty answers", SENTENCE_REMEDY)
    references = pl.DataFrame(reference_rows, REFERENCE_SCHEMA, orient="row")
    return GeneratedRun(GeneratedAnswers(table, references, lines), tag, report)


class _AnswerParser:
    """Parses the sentences and references of one line."""

    def __init__(self, record: Record, line: int, report: Report, limits: Limits) -> None:
        self.record, self.line, self.report, self.limits = record, line, report, limits
        self.field = next((name for name in SENTENCE_FIELDS if name in record), "answer")
        references = record.get("references") or []
        if not isinstance(references, list):
            reason = f'"references" is {format_excerpt(references)}, not a list'
            report.error("bad references", reason, "List document ids in it.", line)
            references = []
        # An invalid id is None, so that indexes keep their meaning.
        self.references = [self._parse_document_id(value) for value in references]
        self.index_texts = set(map(str, range(len(references))))

    def parse_sentences(self) -> list[Sentence]:
        values = self.record.get(self.field)
        if not isinstance(values, list):
            self.report.error(
                "no sentences", "has no list of sentences", SENTENCE_REMEDY, self.line
            )
            return []
        if not values:
            self.report.warn("empty answer", "the answer is empty", "It scores 0.", self.line)
        sentences = []
        for number, value in enumerate(values, 1):
            if not isinstance(value, dict) or not isinstance(value.get("text"), str):
                reason = f'sentence {number} has no "text" string'
                self.report.error("bad sentence", reason, SENTENCE_REMEDY, self.line)
            elif text := normalize_text(value["text"]):
                sentences.append(Sentence(text, self._parse_citations(value, number)))
            else:
                reason = f"sentence {number} is empty"
                self.report.warn("empty sentence", reason, "It is left out.", self.line)
        return sentences

    def _parse_citations(self, sentence: Record, number: int) -> list[str]:
        values = sentence.get("citations")
        if isinstance(values, dict) and all(
            type(score) in (int, float) for score in values.values()
        ):
            values = sorted(values, key=values.__getitem__, reverse=True)
        if values is None:
            return []
        if not isinstance(values, list):
            reason = f"the citations of sentence {number} are {format_excerpt(values)}"
            self.report.error("bad citations", reason, CITATION_REMEDY, self.line)
            return []
        documents = list(filter(None, (self._resolve_citation(value, number) for value in values)))
        distinct_documents = list(dict.fromkeys(documents))
        if len(distinct_documents) < len(documents):
            reason = f"sentence {number} cites a document twice"
            self.report.warn("repeated citation", reason, "It counts once.", self.line)
        return distinct_documents

    def _resolve_citation(self, value: Any, number: int) -> str | None:
        if type(value) is float and value.is_integer() and abs(value) < len(self.references):
            value = int(value)
        if type(value) not in (int, str) or self._is_quoted_index(value):
            reason = f"sentence {number} cites {format_excerpt(json.dumps(value))}"
            reason += ', which is neither an id in "references" nor an integer'
            self.report.error("bad citation", reason, CITATION_REMEDY, self.line)
            return None
        # Only TREC RAG's forms have indexes. In NeuCLIR's, an integer is a document id.
        if type(value) is not int or self.field != "answer":
            return self._parse_document_id(value)
        if 0 <= value < len(self.references):
            return self.references[value]
        reason = (
            f"sentence {number} cites index {format_excerpt(value)}, "
            f'but "references" has length {len(self.references)}'
        )
        self.report.error("bad citation index", reason, CITATION_REMEDY, self.line)
        return None

    def _is_quoted_index(self, value: int | str) -> bool:
        return value in self.index_texts and value not in self.references

    def _parse_document_id(self, value: Any) -> str | None:
        return validate_id(value, "document", self.line, self.report, self.limits)


def _build_rows(topic: str, sentences: list[Sentence]) -> list[tuple[Any, ...]]:
    """Return one answer's rows of STORED_RUN_SCHEMA."""
    answer_key = compute_answer_key(sentence.text for sentence in sentences)
    ranks: dict[str, int] = {}
    rows: list[tuple[Any, ...]] = []
    for sentence_index, sentence in enumerate(sentences):
        prefix = (topic, answer_key, sentence_index, compute_key(sentence.text), sentence.text)
        rows += [
            (*prefix, citation_index, document, ranks.setdefault(document, len(ranks) + 1))
            for citation_index, document in enumerate(sentence.citations)
        ] or [(*prefix, None, None, None)]
    return rows


def select_sentences(run: pl.DataFrame) -> pl.DataFrame:
    """Return the first row of each sentence of `run`. Its `document` is null if it cites none."""
    return run.filter(pl.col("citation_index").fill_null(0) == 0)


def select_judged_citations(run: pl.DataFrame, judged_citations: int) -> pl.DataFrame:
    """Return the rows of the first `judged_citations` citations of each sentence of `run`."""
    return run.filter(pl.col("citation_index") < judged_citations)


def select_cited_documents(run: pl.DataFrame) -> pl.DataFrame:
    """Return the columns topic, document and rank: each answer's documents, as a ranking."""
    citations = run.select("topic", "document", "rank").drop_nulls("document")
    return citations.unique(["topic", "document"], keep="first", maintain_order=True)


def iterate_answers(run: pl.DataFrame) -> Iterator[tuple[str, list[Sentence]]]:
    """Yield each topic of the stored `run` with its sentences."""
    sentences = run.group_by("topic", "sentence_index", maintain_order=True).agg(
        pl.col("text").first(), pl.col("document").drop_nulls()
    )
    answers = sentences.group_by("topic", maintain_order=True).agg("text", "document")
    for topic, texts, citations in answers.iter_rows():
        yield topic, list(map(Sentence, texts, citations, strict=True))


def write_generated_answers(run: pl.DataFrame, name: str) -> bytes:
    """Serialize the stored `run` in TREC RAG 2025's form, with document ids as citations."""
    return write_objects(
        {
            "metadata": {"run_id": name, "narrative_id": topic},
            "references": list(
                dict.fromkeys(document for sentence in sentences for document in sentence.citations)
            ),
            "answer": [
                {"text": sentence.text, "citations": sentence.citations} for sentence in sentences
            ],
        }
        for topic, sentences in iterate_answers(run)
    )
