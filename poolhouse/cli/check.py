"""`poolhouse check`."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import batched
from pathlib import Path
from typing import Any

import click
import polars as pl

from cranfield.diagnostics import Report
from cranfield.formats.documents import read_documents_or_ids
from cranfield.formats.topics import read_topics
from cranfield.validation import ValidationResult, check_run
from poolhouse.cli import INPUT_ERROR_EXIT_CODE
from poolhouse.cli.file_options import (
    COUNT_RANGE,
    build_format_option,
    encoding_option,
    print_warnings,
    resolve_sources,
    write_stdout,
)
lazy from cranfield.qa.questions import read_questions
lazy from cranfield.qa.validation import check_answers
lazy from cranfield.rag.runs import is_generated_run
lazy from cranfield.rag.topic_limits import parse_topic_limits
lazy from cranfield.rag.validation import check_generated_answers

ID_BATCH_SIZE = 100_000


@click.command("check")
@click.argument("run")
@click.option("--topics", metavar="FILE", multiple=True, help="The topics that it should answer.")
@click.option(
    "--questions", metavar="FILE", multiple=True, help="In their place, for a run of answers."
)
@click.option(
    "--documents",
    metavar="FILE",
    multiple=True,
    help="The collection: a file, folder, archive or list of ids. Repeat it for several.",
)
@click.option(
    "--depth", type=COUNT_RANGE, metavar="N", help="The most documents or answers per topic."
)
@click.option("--generated", is_flag=True, help="The run has generated answers with citations.")
@click.option("--max-words", type=COUNT_RANGE, metavar="N", help="Of a generated answer.")
@click.option("--max-characters", type=COUNT_RANGE, metavar="N", help="Of a generated answer.")
@build_format_option("text", "json")
@encoding_option
def command(
    run: str,
    topics: tuple[str, ...],
    questions: tuple[str, ...],
    documents: tuple[str, ...],
    depth: int | None,
    generated: bool,
    max_words: int | None,
    max_characters: int | None,
    output_format: str,
    encoding: str | None,
) -> None:
    """Report a run's problems, as an upload would. Exits 2 if it would be refused."""
    if topics and questions:
        raise click.UsageError("Give --topics for a ranking or --questions for answers, not both.")
    (source,) = resolve_sources([run])
    validate: Callable[..., ValidationResult[Any]] = check_answers if questions else check_run
    nouns = ("answer", "question") if questions else ("document", "topic")
    read_topic_file = read_questions if questions else read_topics
    file_topics = [topic for path in topics or questions for topic in read_topic_file(path).topics]
    if expects_generated_run := generated or max_words or max_characters:
        validate = partial(
            check_generated_answers,
            max_words=max_words,
            max_characters=max_characters,
            topic_limits=parse_topic_limits(
                (topic.id, topic.extra) for topic in file_topics if topics
            ),
        )
        nouns = ("answer", "topic")
    result = validate(
        source,
        topics={topic.id for topic in file_topics} or None,
        documents=_read_document_ids(documents) if documents else None,
        depth=depth,
        encoding=encoding,
    )
    # A named pipe cannot be read a second time.
    is_rereadable = not isinstance(source, str) or Path(source).is_file()
    is_refused_as_other_kind = result.run is None and not expects_generated_run
    if is_refused_as_other_kind and is_rereadable and is_generated_run(source, encoding):
        report = Report(result.report.file)
        report.error(
            "generated answers", "is a run of generated answers", "Check it with --generated."
        )
        result = ValidationResult(None, report)
    if output_format == "json":
        write_stdout(json.dumps(result.report.to_dict(), indent=2, ensure_ascii=False) + "\n")
    else:
        write_stdout("".join(f"{line}\n" for line in _format_report_lines(result, *nouns)))
    if not _is_stderr_same_as_stdout():
        print_warnings(result.report)
    if result.run is None:
        click.get_current_context().exit(INPUT_ERROR_EXIT_CODE)


def _format_report_lines(
    result: ValidationResult[Any], row_noun: str, topic_noun: str
) -> Iterator[str]:
    report = result.report
    if result.run is None:
        yield f"{report.file}: refused."
    else:
        lists = result.run.lists
        size = (
            f"{_format_count(len(lists), row_noun)} for "
            f"{_format_count(len(lists.topics), topic_noun)}"
        )
        yield f"{report.file}: accepted, with {size}."
    for problem in report.errors + report.warnings:
        yield f"\n{problem.severity.capitalize()}: {problem.kind} ({problem.count:,})"
        yield from Report(report.file, [problem]).lines()


def _is_stderr_same_as_stdout() -> bool:
    """Return whether stderr and stdout are the same file, where warnings would appear twice."""
    try:
        return os.path.sameopenfile(sys.stdout.fileno(), sys.stderr.fileno())
    except OSError:
        return False


def _read_document_ids(paths: tuple[str, ...]) -> pl.LazyFrame:
    ids = (document.id for path in paths for document in read_documents_or_ids(path))
    column = pl.Series("id", dtype=pl.String)
    for batch in batched(ids, ID_BATCH_SIZE, strict=False):
        column.append(pl.Series(batch))
    return column.to_frame().lazy()


def _format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
