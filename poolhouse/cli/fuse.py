"""`poolhouse fuse`."""

from typing import Any

import click

from cranfield.fusion import FUSIONS, Fusion, fuse
from cranfield.normalization import NORMALIZATIONS
from cranfield.registry import MethodError
from poolhouse.cli.file_options import convert_to_usage_error, encoding_option
from poolhouse.cli.method_options import (
    build_list_parser,
    build_method_choice,
    build_method_settings,
    depth_option,
    format_method_help,
    print_run,
    read_rankings,
    tag_option,
)


@click.command("fuse", epilog=format_method_help(FUSIONS))
@click.argument("runs", metavar="RUN...", nargs=-1, required=True)
@click.option("--method", type=build_method_choice(FUSIONS), required=True)
@click.option(
    "--normalization",
    type=build_method_choice(NORMALIZATIONS),
    help="[default: minmax; raw for text-image]",
)
@click.option(
    "--weights", type=build_list_parser(float), metavar="W,W...", help="One for each run."
)
@click.option("--k", type=float, help=f"rrf's constant.  [default: {Fusion.k}]")
@click.option("--text-only", type=float, help=f"A text-image score.  [default: {Fusion.text_only}]")
@click.option("--visual-only", type=float, help=f"The other.  [default: {Fusion.visual_only}]")
@click.option("--keep-order", is_flag=True, help="Rank those two groups as their own lists do.")
@depth_option
@tag_option
@encoding_option
@convert_to_usage_error(MethodError)
def command(runs: tuple[str, ...], tag: str | None, encoding: str | None, **options: Any) -> None:
    """Print one run from several on the same collection. For text-image, the text run is first."""
    settings = build_method_settings(Fusion, options)
    print_run(fuse(read_rankings(runs, encoding), settings), tag or settings.method)
