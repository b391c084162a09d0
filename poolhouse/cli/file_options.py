"""Options and input/output helpers shared by the commands that work on files."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from tempfile import SpooledTemporaryFile
from typing import Any, Protocol

import click

from cranfield.diagnostics import Report
from cranfield.formats.files import READ_BUFFER_BYTES, Source, Upload, build_file_size_error
from cranfield.limits import Limits

STANDARD_INPUT = "-"
COUNT_RANGE = click.IntRange(min=1, max=2**31 - 1)
GRADE_RANGE = click.IntRange(min=0, max=2**31 - 1)

encoding_option = click.option(
    "--encoding", metavar="NAME", help="The files' encoding, if it is not Unicode."
)
digits_option = click.option(
    "--digits", type=click.IntRange(0, 17), default=4, metavar="N", help="Decimals."
)
languages_option = click.option(
    "--languages", metavar="FILE", help="Each document's language: document, tab, language."
)


def add_scoring_options(command: Any) -> Any:
    for option in [
        click.option(
            "--top-grade", type=GRADE_RANGE, metavar="N", help="The scale's highest, for ERR."
        ),
        click.option("-J", "--judged-only", is_flag=True, help="Leave out unjudged documents."),
        click.option(
            "-M", "--depth", type=COUNT_RANGE, metavar="N", help="Score each topic's top N."
        ),
        click.option(
            "-l",
            "--relevance-level",
            type=GRADE_RANGE,
            default=1,
            metavar="N",
            help="The lowest relevant grade.",
        ),
    ]:
        command = option(command)
    return command


def build_format_option(*formats: str) -> Callable[[Any], Any]:
    """Return a --format option with the choices `formats`. The first is the default."""
    return click.option("--format", "output_format", type=click.Choice(formats), default=formats[0])


@contextmanager
def convert_to_usage_error(error_type: type[ValueError]) -> Iterator[None]:
    try:
        yield
    except error_type as error:
        raise click.UsageError(str(error)) from None


def resolve_sources(paths: Iterable[str]) -> list[Source]:
    """Return `paths` as sources, with - replaced by standard input."""
    paths = list(paths)
    if paths.count(STANDARD_INPUT) > 1:
        raise click.UsageError("Only one file can come from standard input.")
    return [read_standard_input() if path == STANDARD_INPUT else path for path in paths]


def read_standard_input(limited: bool = True) -> Upload:
    # Spool the input to a seekable file, because a zip archive is read from its end.
    buffer = SpooledTemporaryFile(max_size=16 * READ_BUFFER_BYTES)  # noqa: SIM115
    click.get_current_context().with_resource(buffer)
    limits = Limits.from_environment()
    while block := sys.stdin.buffer.read(READ_BUFFER_BYTES):
        buffer.write(block)
        if limited and buffer.tell() > limits.run_bytes:
            raise build_file_size_error(
                "stdin", limits.run_bytes, limits.get_variable_name("run_bytes")
            )
    return Upload("stdin", buffer)


def print_warnings(report: Report) -> None:
    for line in report.lines():
        click.echo(line, err=True)


class _HasReport(Protocol):
    @property
    def report(self) -> Report: ...


def print_reader_warnings[Read: _HasReport](result: Read) -> Read:
    """Print the warnings in `result.report`, and return `result`."""
    print_warnings(result.report)
    return result


def write_stdout(text: str) -> None:
    """Write `text` as UTF-8 regardless of the locale, so that ids keep their bytes."""
    click.echo(text.encode(errors="surrogateescape"), nl=False)
