"""`poolhouse convert`: print an input file in a standard format."""

import json
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import click

from cranfield import languages
from cranfield.diagnostics import Report
from cranfield.formats.documents import Document, read_documents_or_ids
from cranfield.formats.files import Source, get_source_name
from cranfield.formats.topics import (
    TOPIC_WRITERS,
    UnwritableTopicError,
    read_topics,
    serialize_topic,
    write_topics,
)
from poolhouse.cli.file_options import (
    STANDARD_INPUT,
    convert_to_usage_error,
    encoding_option,
    print_reader_warnings,
    print_warnings,
    read_standard_input,
)
lazy from cranfield.formats.qrels import read_qrels, write_qrels  # imports Polars
lazy from cranfield.rag.nuggets import read_nuggets, write_nuggets
lazy from cranfield.rag.runs import read_generated_answers, write_generated_answers

encode_json = json.JSONEncoder(ensure_ascii=False).encode


def _resolve_source(ctx: click.Context, param: click.Parameter, file: str) -> Source:
    # A collection has no limit on its size.
    return (
        read_standard_input(limited=ctx.command is not documents)
        if file == STANDARD_INPUT
        else file
    )


def _add_text_options(function: Callable[..., None]) -> Callable[..., None]:
    language = click.option(
        "--language",
        type=languages.normalize_language,
        metavar="CODE",
        help="The language, such as de.",
    )
    return language(encoding_option(function))


def _print_records(records: Iterable[dict[str, Any]]) -> None:
    sys.stdout.buffer.writelines(f"{encode_json(record)}\n".encode() for record in records)


@click.group()
def command() -> None:
    """Show what is read from a file, in a standard form."""


@command.command()
@click.argument("file", callback=_resolve_source)
@_add_text_options
@click.option(
    "--to",
    "output_format",
    type=click.Choice(list(TOPIC_WRITERS)),
    default="jsonl",
    show_default=True,
)
@click.option("--strip-zeros", is_flag=True, help="Read the id 051 as 51.")
def topics(
    file: Source, language: str | None, encoding: str | None, output_format: str, strip_zeros: bool
) -> None:
    """Print topics as JSON Lines, one topic a line.

    From a file in several languages, --language picks one. Without it, each line has the topic's
    original language, and the others under "translations".

    --to queries prints id, tab and query, for PyTerrier and Anserini. --to tsv is for spreadsheets.
    """
    topic_file = print_reader_warnings(
        read_topics(file, language=language, encoding=encoding, strip_zeros=strip_zeros)
    )
    if language or output_format != "jsonl":
        with convert_to_usage_error(UnwritableTopicError):
            sys.stdout.buffer.write(write_topics(topic_file.topics, output_format))
        return
    translations = defaultdict(list)
    for topic in topic_file.translations:
        translations[topic.id].append(topic)
    _print_records(serialize_topic(topic, translations[topic.id]) for topic in topic_file.topics)


def _build_document_record(document: Document) -> dict[str, Any]:
    record = {"id": document.id, "text": document.text, **document.fields}
    if document.language:
        record["language"] = document.language
    return record


@command.command()
@click.argument("file", callback=_resolve_source)
@_add_text_options
def documents(file: Source, language: str | None, encoding: str | None) -> None:
    """Print the documents of a file, directory, archive or list of ids as JSON Lines."""
    report = Report(get_source_name(file))
    parsed_documents = read_documents_or_ids(
        file, language=language, encoding=encoding, report=report
    )
    _print_records(map(_build_document_record, parsed_documents))
    print_warnings(report)


@command.command()
@click.argument("file", callback=_resolve_source)
@encoding_option
@click.option("--judge", metavar="NAME", help="The column to read, if the file has several judges.")
def qrels(file: Source, encoding: str | None, judge: str | None) -> None:
    """Print qrels in TREC's four columns."""

    parsed_qrels = print_reader_warnings(read_qrels(file, encoding=encoding, judge=judge))
    sys.stdout.buffer.write(write_qrels(parsed_qrels.judgments))


@command.command(name="answers")
@click.argument("file", callback=_resolve_source)
@encoding_option
def convert_answers(file: Source, encoding: str | None) -> None:
    """Print a run of generated answers in TREC RAG 2025's form, with ids as citations."""
    run = print_reader_warnings(read_generated_answers(file, encoding=encoding))
    sys.stdout.buffer.write(write_generated_answers(run.lists.table, run.tag))


@command.command("nuggets")
@click.argument("file", callback=_resolve_source)
@encoding_option
def convert_nuggets(file: Source, encoding: str | None) -> None:
    """Print a nugget file or an ARGUE bank as JSON Lines, one topic a line."""
    nugget_file = print_reader_warnings(read_nuggets(file, encoding=encoding))
    sys.stdout.buffer.write(write_nuggets(nugget_file.topics))
