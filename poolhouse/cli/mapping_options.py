"""The options that map retrieved ids to documents and classes."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from cranfield.id_mapping import IdMapping, validate_separator
from poolhouse.cli.file_options import convert_to_usage_error
lazy from cranfield.formats.id_tables import open_id_mapping

MAPPING_OPTIONS = [
    click.option(
        "--passage-separator",
        metavar="TEXT",
        default="",
        help="Map passages to documents: with -, the run's D1-7 counts as D1.",
    ),
    click.option(
        "--classes",
        metavar="FILE",
        help="Map ids to their class, by lines of 'class member' or 'class:member,member'.",
    ),
    click.option(
        "--class-prefix", metavar="TEXT", default="", help="Added to the ids in --classes."
    ),
    click.option("--member-first", is_flag=True, help="The lines of --classes are 'member class'."),
]


def add_mapping_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options to `command`, which gets them as the IdMapping `mapping`."""

    @wraps(command)
    def run_with_mapping(
        passage_separator: str,
        classes: str | None,
        class_prefix: str,
        member_first: bool,
        **options: Any,
    ) -> None:
        with convert_to_usage_error(ValueError):
            validate_separator(passage_separator)
        if classes is None:
            if class_prefix or member_first:
                raise click.UsageError("--class-prefix and --member-first need --classes FILE.")
            return command(mapping=IdMapping(passage_separator), **options)
        with open_id_mapping(
            classes,
            passage_separator=passage_separator,
            prefix=class_prefix,
            member_first=member_first,
            encoding=options.get("encoding"),
        ) as mapping:
            return command(mapping=mapping, **options)

    decorated: Callable[..., None] = run_with_mapping
    for option in reversed(MAPPING_OPTIONS):
        decorated = option(decorated)
    return decorated
