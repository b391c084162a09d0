"""`poolhouse pool`."""

from collections.abc import Iterator

import click
import polars as pl

from cranfield.formats.document_languages import read_languages
from cranfield.formats.qrels import read_qrels
from cranfield.formats.qrels_details import write_detailed_qrels
from cranfield.formats.runs import read_run
from cranfield.id_mapping import IdMapping
from cranfield.parallel import map_in_threads
from cranfield.pooling import DEFAULT_POOLING_METHOD, MAX_POOL_DEPTH, POOLING_METHODS, pool_rankings
from cranfield.rankings import RankedLists
from cranfield.sampling import (
    MAX_SEED,
    build_stratified_qrels,
    describe_sample_deviations,
    parse_strata,
    sample_pool,
)
from poolhouse.cli.file_options import (
    convert_to_usage_error,
    encoding_option,
    languages_option,
    print_reader_warnings,
    resolve_sources,
    write_stdout,
)
from poolhouse.cli.mapping_options import add_mapping_options


@click.command("pool")
@click.argument("runs", metavar="RUN...", nargs=-1, required=True)
@click.option(
    "-k",
    "--depth",
    "depths",
    metavar="[LANGUAGE=]K",
    multiple=True,
    help="Pool each run's top K. Repeat it as de=50 to give a language a depth of its own.",
)
@languages_option
@click.option(
    "--budget",
    type=click.IntRange(1, MAX_POOL_DEPTH),
    metavar="N",
    help="Keep at most N documents per topic.",
)
@click.option(
    "--by",
    "order",
    type=click.Choice(list(POOLING_METHODS)),
    help="Choose and list the likeliest first. "
    + "".join(f"{name}: {method.label}. " for name, method in POOLING_METHODS.items())
    + f"A budget's default is {DEFAULT_POOLING_METHOD}.",
)
@click.option(
    "--strata",
    metavar="K:RATE,...",
    help="Sample the pool by best rank: 10:1,100:0.2 takes all to rank 10, and a fifth to 100.",
)
@click.option("--seed", type=click.IntRange(0, MAX_SEED), metavar="N", help="Of the sample.")
@click.option(
    "--judgments",
    metavar="QRELS",
    help="The sample's grades. Print stratified qrels for xinfAP and infNDCG instead.",
)
@encoding_option
@add_mapping_options
def command(
    runs: tuple[str, ...],
    depths: tuple[str, ...],
    languages: str | None,
    budget: int | None,
    order: str | None,
    strata: str | None,
    seed: int | None,
    judgments: str | None,
    encoding: str | None,
    mapping: IdMapping,
) -> None:
    """Print the documents to judge: topic, tab, document. A RUN of - is standard input."""
    if strata is not None:
        if depths or budget or order or languages:
            raise click.UsageError("--strata excludes --depth, --budget, --by and --languages.")
        _print_sample(runs, strata, seed or 0, judgments, encoding, mapping)
        return
    if seed is not None or judgments:
        raise click.UsageError("--seed and --judgments need --strata.")
    by_language = {}
    for written in ",".join(depths).split(",") if depths else []:
        language, _, depth = written.rpartition("=")
        if not depth.strip().isdecimal() or not 0 < int(depth) <= MAX_POOL_DEPTH:
            raise click.UsageError(
                f"--depth {written}: give a depth from 1 to {MAX_POOL_DEPTH:,}, as in 100 or de=50."
            )
        by_language[language.strip().lower()] = int(depth)
    default_depth = by_language.pop("", None)
    if not depths and budget is None:
        raise click.UsageError("Give --depth K, --budget N or both, or else --strata.")
    if by_language and not languages:
        raise click.UsageError("A depth for a language needs --languages FILE.")
    document_languages = read_languages(languages, encoding=encoding) if languages else None
    if document_languages is not None:
        present = set(document_languages["language"].unique())
        if absent := sorted(set(by_language) - present):
            raise click.UsageError(f"No document in {languages} has the language {absent[0]}.")
        if (
            by_language
            and default_depth is None
            and (excluded := sorted(present - set(by_language)))
        ):
            click.echo(f"warning: with no depth, {', '.join(excluded)} is left out.", err=True)

    items = pool_rankings(
        _read_rankings(runs, encoding, mapping),
        depth=default_depth,
        depth_by_language=by_language,
        budget=budget,
        order=order or DEFAULT_POOLING_METHOD,
        languages=document_languages,
    ).select("topic", "document")
    if order is None:
        # In the order of ids, the list tells an assessor nothing about ranks.
        items = items.sort("topic", "document")
    _print_items(items)


def _read_rankings(
    runs: tuple[str, ...], encoding: str | None, mapping: IdMapping
) -> Iterator[RankedLists]:
    parsed_runs = map_in_threads(
        lambda source: read_run(source, encoding=encoding), resolve_sources(runs)
    )
    return (mapping.map_lists(print_reader_warnings(run).lists) for run in parsed_runs)


def _print_items(items: pl.DataFrame) -> None:
    write_stdout(items.write_csv(separator="\t", include_header=False, quote_style="never"))


def _print_sample(
    runs: tuple[str, ...],
    strata_text: str,
    seed: int,
    judgments: str | None,
    encoding: str | None,
    mapping: IdMapping,
) -> None:
    with convert_to_usage_error(ValueError):
        strata = parse_strata(strata_text)
    candidates = pool_rankings(_read_rankings(runs, encoding, mapping), depth=strata[-1][0])
    sample = sample_pool(candidates, strata, seed).sort("topic", "document")
    if judgments is None:
        _print_items(sample.filter("is_sampled").select("topic", "document"))
        return
    qrels = print_reader_warnings(read_qrels(*resolve_sources([judgments]), encoding=encoding))
    grades = mapping.map_judgments(qrels.judgments.select("topic", "document", "grade"))
    if grades.join(sample, ["topic", "document"], "semi").is_empty():
        raise click.UsageError(f"--judgments {judgments} grades no document of these runs' pool.")
    for warning in describe_sample_deviations(sample, grades):
        click.echo(f"warning: {warning} Use the runs, --strata and --seed of the sample.", err=True)
    stratified_qrels = build_stratified_qrels(sample, grades).sort("topic", "document")
    write_stdout(write_detailed_qrels(stratified_qrels).decode())
