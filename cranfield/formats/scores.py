"""Formatting scores as trec_eval's three columns, TSV, JSON or an aligned table."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from operator import call

import polars as pl

from cranfield.evaluation import Scores
from cranfield.measures import Measure

SUMMARY_TOPIC = "all"
TSV_HEADER = "run\tmeasure\ttopic\tvalue\n"


@dataclass(frozen=True)
class OutputOptions:
    per_topic: bool = False
    summary: bool = True
    digits: int = 4

    def format_value(self, measure: Measure, value: float) -> str:
        return f"{value:.0f}" if measure.is_count else f"{value:.{self.digits}f}"


def format_scores_trec_eval(
    scores: Scores, options: OutputOptions, tags: Mapping[str, str] | None, with_run_header: bool
) -> Iterator[str]:
    """Yield each run's scores in trec_eval's format.

    `tags` are printed as the measure runid. If `tags` is None and `with_run_header` is true, each
    run starts with a runid line that has its name.
    """
    for run_index, run in enumerate(scores.runs):
        lines = (
            [("runid", SUMMARY_TOPIC, _collapse_to_line(run))]
            if with_run_header and tags is None
            else []
        )
        lines += _build_per_topic_rows(scores, run_index, options)
        if options.summary and tags is not None:
            lines.append(("runid", SUMMARY_TOPIC, tags[run]))
        lines += _build_summary_rows(scores, run, options)
        yield "".join(f"{measure:<22}\t{topic}\t{value}\n" for measure, topic, value in lines)


def format_scores_tsv(scores: Scores, options: OutputOptions) -> Iterator[str]:
    """Yield each run's TSV lines, without TSV_HEADER."""
    for run_index, run in enumerate(scores.runs):
        lines = _build_per_topic_rows(scores, run_index, options) + _build_summary_rows(
            scores, run, options
        )
        name = _collapse_to_line(run)
        yield "".join(f"{name}\t{measure}\t{topic}\t{value}\n" for measure, topic, value in lines)


def format_scores_json(scores: Scores, options: OutputOptions) -> str:
    runs = []
    for run_index, run in enumerate(scores.runs):
        entry: dict[str, object] = {"run": run}
        if options.summary:
            entry["means"] = scores.means[run]
        if options.per_topic:
            columns = _get_measure_columns(scores, run_index)
            entry["topics"] = {
                topic: {measure.name: values[topic_index] for measure, values in columns}
                for topic_index, topic in enumerate(scores.topics)
            }
        runs.append(entry)
    return json.dumps(runs, indent=2, ensure_ascii=False) + "\n"


def format_scores_table(scores: Scores, options: OutputOptions) -> str:
    """Return a table with a column per measure and a row per run, or per run and topic."""
    label_count = 2 if options.per_topic else 1
    names = [measure.name for measure in scores.measures]
    rows = [["run", "topic"][:label_count] + names]
    for run_index, run in enumerate(scores.runs):
        values_by_topic: dict[str, dict[str, str]] = {}
        for measure, topic, value in _build_per_topic_rows(scores, run_index, options):
            values_by_topic.setdefault(topic, {})[measure] = value
        summary = {
            measure: value for measure, _, value in _build_summary_rows(scores, run, options)
        }
        for topic, values in [
            *values_by_topic.items(),
            *[(SUMMARY_TOPIC, summary)] * options.summary,
        ]:
            rows.append(
                [_collapse_to_line(run), topic][:label_count]
                + [values.get(name, "") for name in names]
            )
    return align_columns(rows, label_count)


def format_frame(frame: pl.DataFrame, output_format: str, digits: int) -> str:
    """Return `frame`, whose text columns come first, as "json", "tsv" or an aligned "table"."""
    if output_format == "json":
        return json.dumps(frame.to_dicts(), indent=2, ensure_ascii=False) + "\n"
    rows = [frame.columns] + [
        [
            f"{cell:.{digits}f}" if isinstance(cell, float) else _collapse_to_line(str(cell))
            for cell in row
        ]
        for row in frame.iter_rows()
    ]
    if output_format == "tsv":
        return "".join("\t".join(row) + "\n" for row in rows)
    return align_columns(rows, frame.dtypes.count(pl.String()))


def align_columns(rows: list[list[str]], label_column_count: int) -> str:
    """Return `rows` as text, the first `label_column_count` columns left-aligned, others right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    pad_functions = [str.ljust] * label_column_count + [str.rjust] * (
        len(widths) - label_column_count
    )
    return "".join(
        "  ".join(map(call, pad_functions, cells, widths, strict=False)).rstrip() + "\n"
        for cells in rows
    )


def _collapse_to_line(name: str) -> str:
    return " ".join(name.replace("\t", " ").splitlines())


def _get_measure_columns(scores: Scores, run_index: int) -> list[tuple[Measure, list[float]]]:
    per_topic_measures = [
        measure for measure in scores.measures if not measure.definition.summary_only
    ]
    return [
        (measure, scores.values[measure.name][run_index].tolist()) for measure in per_topic_measures
    ]


def _build_per_topic_rows(
    scores: Scores, run_index: int, options: OutputOptions
) -> list[tuple[str, str, str]]:
    if not options.per_topic:
        return []
    columns = _get_measure_columns(scores, run_index)
    return [
        (measure.name, topic, options.format_value(measure, values[topic_index]))
        for topic_index, topic in enumerate(scores.topics)
        for measure, values in columns
    ]


def _build_summary_rows(
    scores: Scores, run: str, options: OutputOptions
) -> list[tuple[str, str, str]]:
    means = scores.means[run]
    measures = scores.measures if options.summary else []
    return [
        (measure.name, SUMMARY_TOPIC, options.format_value(measure, means[measure.name]))
        for measure in measures
    ]
