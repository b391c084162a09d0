"""Options and input/output helpers shared by `search`, `merge` and `fuse`."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields
from typing import Any

import click
import polars as pl

from cranfield.formats.runs import read_run, write_run
from cranfield.parallel import map_in_threads
from cranfield.registry import MethodRegistry, SerializableSettings
from poolhouse.cli.file_options import COUNT_RANGE, print_reader_warnings, resolve_sources

depth_option = click.option(
    "--depth", type=COUNT_RANGE, help="Documents per topic.  [default: 1000]"
)
tag_option = click.option("--tag", help="The run's last column.  [default: the method's name]")


def build_method_choice(registry: MethodRegistry[Any]) -> click.Choice[str]:
    return click.Choice(list(registry), case_sensitive=False)


def format_method_help(*registries: MethodRegistry[Any]) -> str:
    """Format each method's name and explanation for the epilog of --help."""
    explanations = (item for registry in registries for item in registry.explanations().items())
    return "\n\n".join(f"{name}: {text}" for name, text in explanations)


def build_list_parser(item_type: Callable[[str], object]) -> Callable[[str], tuple[object, ...]]:
    """Return a parser of comma-separated option values, such as 2,1,1, into `item_type`."""
    return lambda text: tuple(item_type(item.strip()) for item in text.split(","))


def build_method_settings[Settings: SerializableSettings](
    settings_class: type[Settings], options: Mapping[str, Any]
) -> Settings:
    """Build `settings_class` from the `options` named like its fields. None keeps the default."""
    values = {field.name: options.get(field.name) for field in fields(settings_class)}
    return settings_class(**{name: value for name, value in values.items() if value is not None})


def parse_language_paths(values: Iterable[str], option: str) -> list[tuple[str, str]]:
    """Parse `values` such as de=FILE into (language, path) pairs."""
    pairs = [(language, path) for language, _, path in (value.partition("=") for value in values)]
    if not all(path for _, path in pairs):
        raise click.UsageError(f"Give {option} as LANGUAGE=FILE, such as de=german.txt.")
    return pairs


def read_rankings(paths: Iterable[str], encoding: str | None) -> list[pl.DataFrame]:
    runs = map_in_threads(
        lambda source: read_run(source, encoding=encoding), resolve_sources(paths)
    )
    return [print_reader_warnings(run).ranking for run in runs]


def print_run(ranking: pl.DataFrame, tag: str) -> None:
    click.echo(write_run(ranking, tag), nl=False)
