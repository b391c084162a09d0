"""`evaluate_nuggets`: scoring an assignments file."""

from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from cranfield.api import emit_input_warnings
from cranfield.diagnostics import Report
from cranfield.formats.files import Source
from cranfield.formats.row_diagnostics import DiagnosticTemplate
from cranfield.measures.registry import MeasureError
from cranfield.rag.assignments import Assignments, read_assignments
from cranfield.rag.judged import JudgedAnswers
from cranfield.rag.measures import (
    ANSWER_MEASURES,
    AnswerMeasure,
    compute_topic_scores,
    parse_answer_measures,
    summarize_topic_scores,
)
from cranfield.rag.nuggets import read_nuggets

MISSING_ANSWER = DiagnosticTemplate(
    "missing topic", "warning", "{run} has no line for topic {topic}", "It scores 0."
)
UNSCORED_TOPIC = DiagnosticTemplate(
    "unknown topic", "warning", "topic {topic} is not in the nugget file", "It is not scored."
)


@dataclass(frozen=True, eq=False)
class NuggetEvaluation:
    # Each measure's summary over topics, as {run_id: {measure: value}}.
    means: dict[str, dict[str, float]]
    # The columns run and topic, and one for each measure.
    per_topic: pl.DataFrame
    measures: list[AnswerMeasure]
    reports: list[Report]


def evaluate_nuggets(
    assignments: Source,
    measures: Iterable[str] = (),
    *,
    nuggets: Source | None = None,
    encoding: str | None = None,
) -> NuggetEvaluation:
    """Score each run of an assignments file, by default on all measures that its fields allow.

    The topics are those of the file `nuggets`, or else all in `assignments`. A run scores 0 on one
    that it lacks. Raises InputError or MeasureError.
    """
    evaluation = score_assignments(assignments, list(measures), nuggets, encoding)
    emit_input_warnings(evaluation.reports)
    return evaluation


def score_assignments(
    source: Source, measure_names: list[str], nuggets: Source | None, encoding: str | None
) -> NuggetEvaluation:
    """Return the result of `evaluate_nuggets` without emitting its warnings."""
    assignments = read_assignments(source, encoding=encoding)
    lines, reports = assignments.answers, [assignments.report]
    measures = _select_measures(assignments, measure_names)
    runs, topics = lines["run"].unique(maintain_order=True).to_list(), sorted(set(lines["topic"]))
    if nuggets is not None:
        nugget_file = read_nuggets(nuggets, encoding=encoding)
        topics = sorted(nugget_file.topics)
        reports.append(nugget_file.report)
        UNSCORED_TOPIC.report(assignments.report, lines.filter(~pl.col("topic").is_in(topics)))
    answers = lines.filter(pl.col("length").ne_missing(0))
    judged = JudgedAnswers(answers, assignments.table, assignments.citations)
    scores = compute_topic_scores(judged, runs, topics, measures)
    missing_answers = scores.join(lines, ["run", "topic"], "anti", maintain_order="left")
    MISSING_ANSWER.report(
        assignments.report, missing_answers.select(pl.col("run").replace("", "the run"), "topic")
    )
    return NuggetEvaluation(summarize_topic_scores(scores, measures), scores, measures, reports)


def _select_measures(assignments: Assignments, names: list[str]) -> list[AnswerMeasure]:
    missing_fields: dict[str, str] = {}
    if not assignments.answers["has_sentences"].all():
        missing_fields |= dict.fromkeys(["support_precision", "support_recall"], "sentences")
    if assignments.answers["length"].has_nulls():
        missing_fields["length"] = "answer_text"
    if not names:
        return [
            measure
            for measure in ANSWER_MEASURES
            if not measure.is_count and measure.name not in missing_fields
        ]
    measures = parse_answer_measures(names)
    for measure in measures:
        if field := missing_fields.get(measure.name):
            raise MeasureError(f'{measure.name} needs the field "{field}" on every line.')
    return measures
