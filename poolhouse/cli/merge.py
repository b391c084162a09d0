"""`poolhouse merge`."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import click
import polars as pl

from cranfield.formats.qrels import read_qrels
from cranfield.logistic import Training
from cranfield.merging import MERGES, Merge, Rescorer, merge
from cranfield.registry import MethodError
from poolhouse.cli.file_options import (
    COUNT_RANGE,
    convert_to_usage_error,
    encoding_option,
    print_reader_warnings,
)
from poolhouse.cli.method_options import (
    build_list_parser,
    build_method_choice,
    build_method_settings,
    depth_option,
    format_method_help,
    parse_language_paths,
    print_run,
    read_rankings,
    tag_option,
)
lazy from cranfield.retrieval.indexing_units import validate_language
lazy from cranfield.retrieval.two_step import SecondStep
lazy from poolhouse.cli.search_input import iterate_documents, load_topic_file

OPTIONS_BY_METHOD = {
    "logistic": ("training", "qrels"),
    "two-step": ("documents", "topics", "language", "dictionary"),
}


@click.command("merge", epilog=format_method_help(MERGES))
@click.argument("runs", metavar="RUN...", nargs=-1, required=True)
@click.option("--method", type=build_method_choice(MERGES), required=True)
@click.option(
    "--take", type=build_list_parser(int), metavar="N,N...", help="biased-round-robin: per turn."
)
@click.option(
    "--weights", type=build_list_parser(float), metavar="W,W...", help="z-score: one for each run."
)
@click.option("--training", metavar="RUN", multiple=True, help="logistic: one for each run.")
@click.option("--qrels", metavar="FILE", help="logistic: the training topics' judgments.")
@click.option(
    "-l", "--relevance-level", type=COUNT_RANGE, default=1, help="The least relevant grade."
)
@click.option("--folds", type=COUNT_RANGE, help="logistic: cross-validate, by default on the runs.")
@click.option("--threshold", type=float, help="logistic: cut a list whose top 15 sum to less.")
@click.option("--keep", type=int, metavar="M", help="What is kept of such a list.  [default: 0]")
@click.option("--documents", metavar="LANGUAGE=FILE", multiple=True, help="two-step.")
@click.option("--topics", metavar="FILE", help="two-step.")
@click.option("--language", metavar="CODE", help="two-step: the topics' language.")
@click.option("--dictionary", metavar="LANGUAGE=FILE", multiple=True, help="two-step: into each.")
@depth_option
@tag_option
@encoding_option
@convert_to_usage_error(MethodError)
def command(runs: tuple[str, ...], tag: str | None, **options: Any) -> None:
    """Print one run from a list for each collection, such as one for each language."""
    settings = build_method_settings(Merge, options)
    for method, names in OPTIONS_BY_METHOD.items():
        if method != settings.method and (
            used_options := [name for name in names if options[name]]
        ):
            raise click.UsageError(f"Only {method} uses --{used_options[0]}.")
    rankings = read_rankings(runs, options["encoding"])
    training = _read_training_data(rankings, options) if settings.method == "logistic" else None
    second_step = _build_second_step(options) if settings.method == "two-step" else None
    merged = merge(rankings, settings, training=training, second_step=second_step)
    print_run(merged, tag or settings.method)


def _read_training_data(rankings: Sequence[pl.DataFrame], options: dict[str, Any]) -> Training:
    if not options["qrels"] or not (options["training"] or options["folds"]):
        raise click.UsageError("logistic needs --qrels, and --training for each run or --folds.")
    qrels = print_reader_warnings(read_qrels(options["qrels"], encoding=options["encoding"]))
    lists = read_rankings(options["training"], options["encoding"]) or rankings
    return Training(lists, qrels.judgments, options["relevance_level"])


def _build_second_step(options: dict[str, Any]) -> Rescorer:
    if not all(options[name] for name in ("documents", "topics", "language")):
        raise click.UsageError("two-step needs --documents, --topics and --language.")

    language, encoding = validate_language(options["language"]), options["encoding"]
    documents = chain.from_iterable(
        iterate_documents([path], validate_language(code), encoding)
        for code, path in parse_language_paths(options["documents"], "--documents")
    )
    topics = load_topic_file(options["topics"], language, encoding).topics
    dictionaries = dict(parse_language_paths(options["dictionary"], "--dictionary"))
    return SecondStep(documents, topics, language, dictionaries)
