"""`poolhouse eval`."""

from collections.abc import Iterator
from tempfile import SpooledTemporaryFile
from typing import Any

import click

from cranfield.diagnostics import Report
from cranfield.evaluation import (
    Scores,
    build_per_language_measures,
    concatenate_scores,
    score_in_batches,
)
from cranfield.formats import scores as formats
from cranfield.formats.document_languages import read_languages
from cranfield.formats.files import READ_BUFFER_BYTES
from cranfield.id_mapping import IdMapping
from cranfield.measures import MeasureError, parse_measures
from cranfield.measures.join import QrelsMatcher
from cranfield.measures.judged import EvaluationSettings
from cranfield.measures.names import is_run_id_requested, sort_in_trec_eval_order
from cranfield.run_files import assign_run_names, read_and_match_runs
from poolhouse.cli.file_options import (
    COUNT_RANGE,
    add_scoring_options,
    build_format_option,
    convert_to_usage_error,
    digits_option,
    encoding_option,
    languages_option,
    print_warnings,
    resolve_sources,
    write_stdout,
)
from poolhouse.cli.mapping_options import add_mapping_options
from poolhouse.cli.measure_input import read_qrels_for_measures


@click.command("eval")
@click.argument("qrels")
@click.argument("runs", metavar="RUN...", nargs=-1, required=True)
@click.option(
    "-m",
    "--measure",
    "names",
    metavar="M",
    multiple=True,
    help="A measure, such as map, P.5,10, nDCG@10 or all_trec. Repeat it for more. "
    "[default: official]",
)
@click.option("-q", "--per-topic", is_flag=True, help="Print each topic's values too.")
@click.option("-n", "--no-summary", is_flag=True, help="Leave out the summary over topics.")
@click.option(
    "-c", "--complete", is_flag=True, expose_value=False, help="Always on: missing topics score 0."
)
@add_scoring_options
@click.option(
    "-N",
    "--collection-size",
    type=click.IntRange(min=1, max=2**53),
    metavar="N",
    help="The number of documents, for utility.",
)
@click.option(
    "--recall-cutoffs",
    type=click.Choice(["trec9", "round"]),
    default="trec9",
    help="Interpolate precision as trec_eval 9 does, or round as version 10 does.",
)
@languages_option
@click.option(
    "--per-language",
    type=COUNT_RANGE,
    metavar="K",
    help="Add each language's P_LD term, share, precision and recall at K, and its AP.",
)
@build_format_option("trec", "tsv", "json", "table")
@digits_option
@encoding_option
@add_mapping_options
@convert_to_usage_error(MeasureError)
def command(
    qrels: str,
    runs: tuple[str, ...],
    names: tuple[str, ...],
    per_topic: bool,
    no_summary: bool,
    languages: str | None,
    per_language: int | None,
    output_format: str,
    digits: int,
    encoding: str | None,
    mapping: IdMapping,
    **settings: Any,
) -> None:
    """Score runs on qrels, as trec_eval does. A RUN of - is standard input."""
    if per_language and not languages:
        raise click.UsageError("--per-language needs --languages FILE.")
    names = names or ("official",)
    tags: dict[str, str] = {}

    def on_read(name: str, tag: str, report: Report) -> None:
        tags[name] = tag
        print_warnings(report)

    measures = parse_measures(names)
    if output_format == "trec":
        measures = sort_in_trec_eval_order(measures)
    qrels_source, *run_sources = resolve_sources([qrels, *runs])
    parsed_qrels = read_qrels_for_measures(qrels_source, measures, encoding)
    document_languages = read_languages(languages, encoding=encoding) if languages else None
    if per_language and document_languages is not None:
        for language_measures in build_per_language_measures(
            document_languages, per_language
        ).values():
            measures += [measure for measure in language_measures if measure not in measures]
    matcher = QrelsMatcher(
        mapping.map_judgments(parsed_qrels.judgments),
        measures,
        EvaluationSettings(**settings),
        document_languages,
    )
    runs_by_name = assign_run_names(run_sources)
    judged_runs = read_and_match_runs(matcher, runs_by_name, on_read, encoding, mapping)
    batches = score_in_batches(matcher, judged_runs, measures)
    output_options = formats.OutputOptions(per_topic, not no_summary, digits)
    printed_tags = tags if is_run_id_requested(names) else None
    _print_buffered_output(
        _format_scores(batches, output_format, output_options, printed_tags, len(runs_by_name) > 1)
    )


def _format_scores(
    batches: Iterator[Scores],
    output_format: str,
    output_options: formats.OutputOptions,
    tags: dict[str, str] | None,
    has_several_runs: bool,
) -> Iterator[str]:
    if output_format in ("json", "table"):
        format_scores = (
            formats.format_scores_json if output_format == "json" else formats.format_scores_table
        )
        yield format_scores(concatenate_scores(list(batches)), output_options)
    elif output_format == "tsv":
        yield formats.TSV_HEADER
        for scores in batches:
            yield from formats.format_scores_tsv(scores, output_options)
    else:
        for scores in batches:
            yield from formats.format_scores_trec_eval(
                scores, output_options, tags, has_several_runs
            )


def _print_buffered_output(chunks: Iterator[str]) -> None:
    """Print `chunks` only after all are produced, so a rejected run causes no partial output."""
    with SpooledTemporaryFile(
        8 * READ_BUFFER_BYTES, "w+", encoding="utf-8", errors="surrogateescape"
    ) as buffer:
        for chunk in chunks:
            buffer.write(chunk)
        buffer.seek(0)
        while text := buffer.read(READ_BUFFER_BYTES):
            write_stdout(text)
