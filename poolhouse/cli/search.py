"""`poolhouse search`."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import click
import polars as pl

from cranfield.diagnostics import InputError, Report
from cranfield.formats.documents import Document, read_documents
from cranfield.formats.topics import Topic, Topics
from cranfield.registry import MethodError
from cranfield.retrieval import (
    MODELS,
    QUERY_FIELDS,
    UNITS,
    Indexing,
    Search,
    Weighting,
    build_index,
)
from cranfield.retrieval.concepts import ConceptSearch, search_concepts
from cranfield.retrieval.image_features import read_document_images
from cranfield.retrieval.indexing_units import validate_language
from cranfield.retrieval.per_language import (
    LANGUAGE_WEIGHTS,
    PerLanguage,
    build_indexes,
    search_per_language,
)
from cranfield.retrieval.queries import build_queries
from cranfield.retrieval.searcher import search_terms
from cranfield.retrieval.visual import VisualSearch, build_visual_index, search_visually
from poolhouse.cli.file_options import (
    COUNT_RANGE,
    convert_to_usage_error,
    encoding_option,
    print_warnings,
)
from poolhouse.cli.method_options import (
    build_list_parser,
    build_method_choice,
    build_method_settings,
    depth_option,
    format_method_help,
    print_run,
    tag_option,
)
from poolhouse.cli.search_input import (
    iterate_documents,
    load_topic_file,
    show_progress,
    validate_document_count,
)

DocumentLoader = Callable[[], Iterator[Document]]

# Maps an option to the option that it requires.
OPTION_DEPENDENCIES = {
    "feedback_terms": "feedback_documents",
    "identify": "languages",
    "language_weights": "languages",
    "strongest": "concepts",
    "concept_weight": "concepts",
    "synonym_weight": "thesaurus",
}


@click.command("search", epilog=format_method_help(MODELS, UNITS))
@click.option("--documents", metavar="FILE", multiple=True, required=True, help="Or a folder.")
@click.option("--topics", metavar="FILE", required=True)
@click.option("--language", metavar="CODE", required=True, help="The documents' language.")
@click.option("--model", type=build_method_choice(MODELS), help="[default: okapi]")
@click.option("--k1", type=float, help=f"okapi, lemur-tfidf.  [default: {Weighting.k1}]")
@click.option("--b", type=float, help=f"okapi, lemur-tfidf.  [default: {Weighting.b}]")
@click.option("--c", type=float, help=f"prosit.  [default: {Weighting.c}]")
@click.option("--slope", type=float, help=f"lnu-ltc.  [default: {Weighting.slope}]")
@click.option(
    "--units", type=build_method_choice(UNITS), help="[default: those usual for the language]"
)
@click.option("--gram-size", type=COUNT_RANGE, metavar="N", help="For ngrams.  [default: 4]")
@click.option("--stop-words/--no-stop-words", default=True, help="Use the language's stop list.")
@click.option(
    "--fields", type=click.Choice(QUERY_FIELDS, case_sensitive=False), help="[default: TD]"
)
@click.option(
    "--feedback", "feedback_documents", type=COUNT_RANGE, metavar="K", help="Rocchio, top K."
)
@click.option("--feedback-terms", type=COUNT_RANGE, help=f"[default: {Search.feedback_terms}]")
@click.option("--thesaurus", metavar="FILE", help="A table of synonyms, or wordnet:LEXICON.")
@click.option("--synonym-weight", type=float, help=f"[default: {Search.synonym_weight}]")
@click.option("--topic-language", metavar="CODE", help="If it is not the documents'.")
@click.option(
    "--dictionary", "dictionaries", metavar="FILE", multiple=True, help="Table or .index."
)
@click.option("--senses", type=COUNT_RANGE, help=f"Used of each word.  [default: {Search.senses}]")
@click.option("--translation", "translations", metavar="FILE", multiple=True, help="Of the topics.")
@click.option(
    "--per-language",
    "languages",
    type=build_list_parser(str),
    metavar="L,L...",
    help="An index each.",
)
@click.option("--identify", is_flag=True, help="Find each field's language from its words.")
@click.option(
    "--language-weights", type=build_method_choice(LANGUAGE_WEIGHTS), help="[default: top-score]"
)
@click.option(
    "--concepts",
    nargs=2,
    metavar="FILE FILE",
    help="Aligned articles: in the topics' language, and in the documents'.",
)
@click.option(
    "--strongest", type=COUNT_RANGE, help=f"Concepts.  [default: {ConceptSearch.strongest}]"
)
@click.option("--concept-weight", type=float, help=f"[default: {ConceptSearch.concept_weight}]")
@click.option(
    "--visual", type=COUNT_RANGE, metavar="N", help="Search by the pictures of the top N."
)
@depth_option
@tag_option
@encoding_option
@convert_to_usage_error(MethodError)
def command(**options: Any) -> None:
    """Print a baseline run: the documents' titles and texts, searched for each topic."""
    _validate_options(options)
    indexing = build_method_settings(Indexing, options)
    if options["gram_size"] and indexing.units != "ngrams":
        raise click.UsageError("--gram-size is only for the units ngrams. Add --units ngrams.")
    topic_file = _read_search_topics(indexing.language, options)
    topics = (
        topic_file.topics + topic_file.translations if options["languages"] else topic_file.topics
    )
    nested_settings = {"indexing": indexing, "weighting": build_method_settings(Weighting, options)}
    settings = build_method_settings(
        Search, options | nested_settings | {"topic_language": topics[0].language}
    )
    reader_args = options["documents"], settings.indexing.language, options["encoding"]
    load_documents = partial(iterate_documents, *reader_args)
    validate_document_count(*reader_args)
    if options["languages"]:
        ranking = _search_language_indexes(load_documents, topics, settings, options)
    else:
        ranking = _search_single_index(load_documents, topics, settings, options)
    if options["visual"]:
        ranking = _search_images(ranking, settings, options)
    report = Report(options["topics"])
    matched_topics = set(ranking["topic"].unique())
    for topic in (topic for topic in topic_file.topics if topic.id not in matched_topics):
        remedy = "It is missing from the run. Check the languages, or try --units ngrams."
        report.warn("no match", f"no document matches topic {topic.id}", remedy, topic.line)
    print_warnings(report)
    print_run(ranking, options["tag"] or ("visual" if options["visual"] else settings.name))


def _validate_options(options: dict[str, Any]) -> None:
    flags = {parameter.name: parameter.opts[0] for parameter in command.params}
    for name, required_option in OPTION_DEPENDENCIES.items():
        if options[name] and not options[required_option]:
            raise click.UsageError(f"{flags[name]} needs {flags[required_option]}.")
    if options["languages"] and options["concepts"]:
        raise click.UsageError("Give --per-language or --concepts, not both.")


def _read_search_topics(language: str, options: dict[str, Any]) -> Topics:
    """Read the topics in --topic-language, or else in `language`.

    Without --topic-language, a file that lacks `language` is read in its own language.
    """
    path, topic_language = options["topics"], options["topic_language"]
    try:
        return load_topic_file(
            path, validate_language(topic_language or language), options["encoding"]
        )
    except InputError as error:
        if topic_language or error.report.errors[0].kind != "other language":
            raise
    if not (options["dictionaries"] or options["translations"] or options["concepts"]):
        click.echo(f"{path}: warning: the topics are searched untranslated.", err=True)
    return load_topic_file(path, None, options["encoding"])


def _search_single_index(
    load_documents: DocumentLoader, topics: list[Topic], settings: Search, options: dict[str, Any]
) -> pl.DataFrame:
    articles = options["concepts"] or ()
    names = [*settings.dictionaries, *settings.translations, settings.thesaurus, *articles]
    files = {name: name for name in names}
    # Build the queries first, so that an invalid dictionary is reported before indexing.
    queries = build_queries(topics, settings, files)
    index = build_index(load_documents(), settings.indexing, progress=show_progress)
    if not articles:
        return search_terms(index, queries, settings)
    concept_options = {
        "search": settings,
        "topic_articles": articles[0],
        "document_articles": articles[1],
    }
    return search_concepts(
        index, topics, build_method_settings(ConceptSearch, options | concept_options), files=files
    )


def _search_language_indexes(
    load_documents: DocumentLoader, topics: list[Topic], settings: Search, options: dict[str, Any]
) -> pl.DataFrame:
    per_language_settings = build_method_settings(
        PerLanguage, options | {"search": replace(settings, translations=())}
    )
    versions = list(topics)
    for path in settings.translations:
        topic_file = load_topic_file(path, None, options["encoding"])
        if not all(topic.language for topic in topic_file.topics):
            raise click.UsageError(f"{path} does not state its language. Add a language field.")
        versions += topic_file.topics + topic_file.translations
    indexes = build_indexes(load_documents(), per_language_settings, progress=show_progress)
    return search_per_language(indexes, versions, per_language_settings)


def _search_images(
    text_run: pl.DataFrame, settings: Search, options: dict[str, Any]
) -> pl.DataFrame:
    report = Report(", ".join(options["documents"]))
    read_collection = partial(
        read_documents, language=settings.indexing.language, encoding=options["encoding"]
    )
    images = (
        read_document_images(read_collection(path), path, report) for path in options["documents"]
    )
    index = build_visual_index(chain.from_iterable(images), report, progress=show_progress)
    print_warnings(report)
    return search_visually(index, text_run, VisualSearch(options["visual"], depth=settings.depth))
