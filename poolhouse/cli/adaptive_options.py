"""The arguments and options that `select`, `estimate` and `simulate` share."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from cranfield.adaptive.inputs import AdaptiveInputs
from cranfield.measures import MeasureError
from cranfield.pooling import MAX_POOL_DEPTH
from cranfield.registry import MethodError
from cranfield.run_files import assign_run_names
from poolhouse.cli.file_options import (
    COUNT_RANGE,
    convert_to_usage_error,
    encoding_option,
    print_warnings,
    resolve_sources,
)

measures_option = click.option(
    "-m",
    "--measure",
    "measures",
    metavar="M",
    multiple=True,
    default=["AP"],
    help="AP, P@k, RBP or nDCG@k. Repeat it for more. [default: AP]",
)


def pass_adaptive_inputs(command: Callable[..., None]) -> Callable[..., None]:
    """Add the shared parameters to `command`, which receives them as one AdaptiveInputs."""

    @click.argument("qrels")
    @click.argument("runs", metavar="RUN...", nargs=-1, required=True)
    @click.option(
        "-k",
        "--depth",
        type=click.IntRange(1, MAX_POOL_DEPTH),
        metavar="K",
        required=True,
        help="The pool is each run's top K.",
    )
    @click.option(
        "-l",
        "--relevance-level",
        type=COUNT_RANGE,
        default=1,
        metavar="N",
        help="The lowest relevant grade.",
    )
    @click.option(
        "--model-labels",
        metavar="FILE",
        help="A model's grades, as qrels. They only help to predict people's grades.",
    )
    @click.option(
        "--documents", metavar="FILE", help="The collection, whose texts help to predict grades."
    )
    @encoding_option
    @convert_to_usage_error(MeasureError)
    @convert_to_usage_error(MethodError)
    @wraps(command)
    def call_with_inputs(
        qrels: str,
        runs: tuple[str, ...],
        depth: int,
        relevance_level: int,
        model_labels: str | None,
        documents: str | None,
        encoding: str | None,
        **options: Any,
    ) -> None:
        qrels_source, *run_sources = resolve_sources([qrels, *runs])
        inputs = AdaptiveInputs(
            qrels_source,
            assign_run_names(run_sources),
            depth,
            print_warnings,
            relevance_level,
            model_labels,
            documents,
            encoding,
        )
        command(inputs, **options)

    return call_with_inputs
