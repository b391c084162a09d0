"""`poolhouse compare`."""

from typing import Any

import click
import numpy as np

from cranfield.arrays import FloatArray
from cranfield.evaluation import concatenate_scores, score_in_batches
from cranfield.formats.document_languages import read_languages
from cranfield.formats.scores import align_columns
from cranfield.measures import MeasureError, parse_measures
from cranfield.measures.join import QrelsMatcher
from cranfield.measures.judged import EvaluationSettings
from cranfield.measures.registry import GEOMETRIC_FLOOR
from cranfield.run_files import assign_run_names, read_and_match_runs
from cranfield.significance import (
    ALPHA,
    CORRECTIONS,
    SEED,
    TESTS,
    TRIALS,
    Comparison,
    compare,
    compute_effect_size,
    count_wins_ties_losses,
    tables,
)
from poolhouse.cli.file_options import (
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
from poolhouse.cli.measure_input import read_qrels_for_measures


@click.command("compare")
@click.argument("qrels")
@click.argument("runs", metavar="RUN...", nargs=-1, required=True)
@click.option("-m", "--measure", "names", metavar="M", multiple=True, help="[default: AP]")
@click.option("--test", type=click.Choice(TESTS), default="t", show_default=True)
@click.option(
    "--correction",
    type=click.Choice(CORRECTIONS),
    default="holm",
    show_default=True,
    help="For the number of pairs. Tukey's test needs none.",
)
@click.option("--against-first", is_flag=True, help="Test the first run with each of the others.")
@click.option(
    "--trials",
    type=click.IntRange(1, 10**8),
    default=TRIALS,
    metavar="N",
    help=f"Of the randomization test. [default: {TRIALS}]",
)
@click.option("--seed", type=click.IntRange(min=0), default=SEED, metavar="N", help="Of its draws.")
@add_scoring_options
@languages_option
@build_format_option("table", "tsv")
@digits_option
@encoding_option
@convert_to_usage_error(MeasureError)
def command(
    qrels: str,
    runs: tuple[str, ...],
    names: tuple[str, ...],
    test: str,
    correction: str,
    against_first: bool,
    trials: int,
    seed: int,
    languages: str | None,
    output_format: str,
    digits: int,
    encoding: str | None,
    **settings: Any,
) -> None:
    """Test whether runs differ: every pair, two-sided, on the topics of the qrels."""
    qrels_source, *run_sources = resolve_sources([qrels, *runs])
    runs_by_name = assign_run_names(run_sources)
    if len(runs_by_name) < 2:
        raise click.UsageError("Give at least two different run files, after the qrels.")
    measure, *extra_measures = parse_measures(names or ["AP"])
    if extra_measures:
        raise click.UsageError("Compare by one measure at a time, such as -m AP or -m P@10.")
    parsed_qrels = read_qrels_for_measures(qrels_source, [measure], encoding)
    document_languages = read_languages(languages, encoding=encoding) if languages else None
    matcher = QrelsMatcher(
        parsed_qrels.judgments, [measure], EvaluationSettings(**settings), document_languages
    )
    judged_runs = read_and_match_runs(
        matcher, runs_by_name, lambda name, tag, report: print_warnings(report), encoding
    )
    scores = concatenate_scores(list(score_in_batches(matcher, judged_runs, [measure])))
    values = scores.values[measure.name].astype(np.float64)
    means = (values.mean(axis=1) if measure.is_count else measure.summarize(values)).tolist()
    if measure.definition.summary == "geometric mean":
        values = np.log(np.maximum(values, GEOMETRIC_FLOOR))
    against = 0 if against_first else None
    comparison = compare(
        values, test, correction=correction, against=against, trials=trials, seed=seed
    )
    if len(scores.topics) == 1:
        click.echo("One topic can show no difference: every p is 1.", err=True)
    if output_format == "tsv":
        write_stdout(tables.format_comparison_tsv(comparison, scores.runs, means, digits))
        return
    method_notes = [f"{measure.name} on {len(scores.topics)} topics", f"two-sided {test} test"]
    if comparison.trials:
        method_notes.append(f"{comparison.trials:,} trials with seed {seed}")
    if comparison.correction == "holm" and len(comparison.p) > 1:
        method_notes.append(f"Holm's correction for {len(comparison.p):,} pairs")
    gains = values if measure.higher_is_better else -values
    write_stdout(_format_comparison_table(comparison, scores.runs, means, gains, digits))
    write_stdout(f"\n{', '.join(method_notes)}. * p < {ALPHA}\n")


def _format_comparison_table(
    comparison: Comparison, names: list[str], means: list[float], gains: FloatArray, digits: int
) -> str:
    rows = [[*tables.COMPARISON_COLUMNS[:4], "wins", "ties", "losses", "effect", "p", ""]]
    pairs = tables.iterate_comparison_rows(
        comparison, [" ".join(name.split()) for name in names], means
    )
    for a, b, (*runs, mean_a, mean_b, p) in zip(comparison.a, comparison.b, pairs, strict=True):
        effect = compute_effect_size(gains[a], gains[b])
        counts = count_wins_ties_losses(gains[a], gains[b])
        rows.append(
            [*runs, f"{mean_a:.{digits}f}", f"{mean_b:.{digits}f}"]
            + [*map(str, counts), "-" if effect is None else f"{effect:.2f}"]
            + [tables.format_p_value(p), "*" * (p < ALPHA)]
        )
    return align_columns(rows, label_column_count=2)
