"""Document and topic loading for `search` and `merge`, with warnings and progress."""

import sys
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import click

from cranfield.diagnostics import Report
from cranfield.formats.documents import Document, read_documents
from cranfield.formats.topics import Topics, read_topics
from cranfield.limits import Limits
from cranfield.retrieval import require_indexable
from poolhouse.cli.file_options import print_reader_warnings, print_warnings

# Collections of this size are counted first. Counting is several times faster than indexing.
PRECOUNT_THRESHOLD_BYTES = 2**29


def load_topic_file(path: str, language: str | None, encoding: str | None) -> Topics:
    return print_reader_warnings(read_topics(path, language=language, encoding=encoding))


def iterate_documents(
    paths: Sequence[str], language: str, encoding: str | None
) -> Iterator[Document]:
    for path in paths:
        report = Report(path)
        yield from read_documents(path, language=language, encoding=encoding, report=report)
        print_warnings(report)


def validate_document_count(paths: Sequence[str], language: str, encoding: str | None) -> None:
    """Raise MethodError before indexing if large files exceed the indexed document limit."""
    files = [file for path in map(Path, paths) for file in (path, *path.rglob("*"))]
    if sum(file.stat().st_size for file in files if file.is_file()) < PRECOUNT_THRESHOLD_BYTES:
        return
    readers = (read_documents(path, language=language, encoding=encoding) for path in paths)
    max_documents = Limits.from_environment().indexed_documents
    require_indexable(sum(1 for _ in islice(chain.from_iterable(readers), max_documents + 1)))


def show_progress(document_count: int) -> None:
    if sys.stderr.isatty():
        click.echo(f"{document_count:,} documents\r", err=True, nl=False)
