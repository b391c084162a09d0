"""The tables of docs/retrieval.md: `python -m benchmarks.retrieval_tables`.

Needs ../shared/data, and Debian's dict-freedict-eng-{ara,deu,hin,rus,spa} for translation.
"""

import io
import json
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from pathlib import Path

import click
import polars as pl

from benchmarks.speed.harness import REPOSITORY_ROOT
from cranfield import InputWarning, evaluate, read_qrels, read_run
from cranfield.diagnostics import Report
from cranfield.formats.documents import Document, read_documents
from cranfield.formats.files import Upload
from cranfield.formats.topics import Topic, read_topics
from cranfield.fusion import Fusion, fuse
from cranfield.logistic import Training
from cranfield.merging import Merge, merge
from cranfield.retrieval import (
    MODELS,
    UNITS,
    Index,
    Indexing,
    Search,
    Weighting,
    build_index,
    search,
    varied_set,
)
from cranfield.retrieval.concepts import ConceptSearch, search_concepts
from cranfield.retrieval.image_features import read_document_images
from cranfield.retrieval.per_language import (
    LANGUAGE_WEIGHTS,
    PerLanguage,
    build_indexes,
    search_per_language,
)
from cranfield.retrieval.two_step import SecondStep
from cranfield.retrieval.visual import VisualSearch, build_visual_index, search_visually

DATA = REPOSITORY_ROOT.parent / "shared" / "data"
XQUAD = DATA / "xquad"
LANGUAGES = ["en", "de", "es", "ru", "ar", "hi", "zh"]
COLLECTIONS = ["vaswani", *LANGUAGES]
FREEDICT = {"de": "deu", "es": "spa", "ru": "rus", "ar": "ara", "hi": "hin"}


@cache
def load_documents(name: str) -> list[Document]:
    if name == "vaswani":
        return list(read_documents(DATA / name / "documents.trec.gz"))
    return list(read_documents(XQUAD / "documents" / f"{name}.jsonl.gz", language=name))


@cache
def load_topics(name: str, split: str = "") -> list[Topic]:
    xquad_path = XQUAD / split / "topics" / f"{name}.xml"
    return read_topics(DATA / name / "topics.trec" if name == "vaswani" else xquad_path).topics


@cache
def load_qrels(name: str = "", split: str = "") -> pl.DataFrame:
    """Return the judgments of collection `name`, or of all XQuAD languages if it is empty."""
    directory = DATA / name if name == "vaswani" else XQUAD / split
    judgments = read_qrels(directory / "qrels.txt").judgments
    if name not in LANGUAGES:
        return judgments
    return judgments.filter(
        pl.col("document").is_in([document.id for document in load_documents(name)])
    )


def get_default_indexing(name: str, units: str = "") -> Indexing:
    return Indexing("en" if name == "vaswani" else name, units)


@cache
def get_index(name: str, indexing: Indexing) -> Index:
    return build_index(load_documents(name), indexing)


def run_search(name: str, settings: Search) -> pl.DataFrame:
    return search(get_index(name, settings.indexing), load_topics(name), settings)


def compute_map(judgments: pl.DataFrame, ranking: pl.DataFrame) -> float:
    """Return the MAP of `ranking`. A topic without results scores 0."""
    with warnings.catch_warnings(action="ignore", category=InputWarning):
        return evaluate(judgments, ranking, "AP").mean["AP"]


def print_table(title: str, columns: Sequence[str], rows: Mapping[str, Iterable[object]]) -> None:
    click.echo(f"\n| {' | '.join([title, *columns])} |\n|{'---|' * (len(columns) + 1)}")
    for name, values in rows.items():
        cells = (f"{value:.3f}" if isinstance(value, float) else str(value) for value in values)
        click.echo(f"| {' | '.join([name, *cells])} |")


def print_monolingual_tables() -> None:
    def score_collections(
        units: str = "", model: str = "okapi", feedback: int = 0
    ) -> Iterator[float]:
        for name in COLLECTIONS:
            settings = Search(
                get_default_indexing(name, units), Weighting(model), feedback_documents=feedback
            )
            yield compute_map(load_qrels(name), run_search(name, settings))

    print_table("Model", COLLECTIONS, {model: score_collections(model=model) for model in MODELS})
    print_table("Units", COLLECTIONS, {units: score_collections(units=units) for units in UNITS})
    rows = {
        f"{model}, top {top}" if top else f"{model}, none": score_collections(
            model=model, feedback=top
        )
        for model in ("okapi", "prosit")
        for top in (0, 3, 10)
    }
    print_table("Feedback", COLLECTIONS, rows)


def print_fusion_table() -> None:
    runs_by_collection = {
        name: [
            run_search(name, settings)
            for settings in varied_set(get_default_indexing(name).language)
        ]
        for name in COLLECTIONS
    }
    single_scores = [
        [compute_map(load_qrels(name), ranking) for ranking in runs]
        for name, runs in runs_by_collection.items()
    ]
    rows = {
        "okapi alone": [scores[0] for scores in single_scores],
        "the best part": list(map(max, single_scores)),
    }
    for method in ("combsum", "combmnz", "rrf"):
        rows[method] = [
            compute_map(load_qrels(n), fuse(runs, Fusion(method)))
            for n, runs in runs_by_collection.items()
        ]
    print_table("Fusing the varied set", COLLECTIONS, rows)


def build_concept_articles(language: str) -> Upload:
    """Return the training questions' paragraphs, aligned by their first question's id."""
    text_by_id = {document.id: document.text for document in load_documents(language)}
    first_topics = (
        load_qrels(language, "training")
        .group_by("document")
        .agg(pl.col("topic").min())
        .sort("topic")
    )
    lines = (
        json.dumps({"id": topic, "text": text_by_id[document_id]})
        for document_id, topic in first_topics.rows()
    )
    return Upload(f"{language}.jsonl", io.BytesIO("\n".join(lines).encode()))


def print_bilingual_table(dictionaries: Mapping[str, Path]) -> None:
    """Print the results of English topics on the paragraphs that are not used as concepts."""
    rows: dict[str, list[object]] = defaultdict(list)
    for language in LANGUAGES[1:]:
        concepts = set(load_qrels(language, "training")["document"])
        searched = [
            document for document in load_documents(language) if document.id not in concepts
        ]
        stems = build_index(searched, Indexing(language))
        grams = build_index(searched, Indexing(language, "ngrams"))
        files = {"from": build_concept_articles("en"), "to": build_concept_articles(language)}
        untranslated = Search(stems.indexing, topic_language="en")
        by_concepts = partial(search_concepts, stems, load_topics("en"), files=files)
        runs = {
            "untranslated": search(stems, load_topics("en"), untranslated),
            "concepts alone": by_concepts(
                ConceptSearch(untranslated, "from", "to", concept_weight=1)
            ),
            "concepts and untranslated": by_concepts(ConceptSearch(untranslated, "from", "to")),
        }
        if language in dictionaries:
            files["dictionary"] = dictionaries[language]
            by_words = replace(untranslated, dictionaries=("dictionary",))
            variants = {
                "dictionary, first translation": (stems, replace(by_words, senses=1)),
                "dictionary": (stems, by_words),
                "dictionary, 4-grams": (grams, replace(by_words, indexing=grams.indexing)),
            }
            for name, (variant_index, settings) in variants.items():
                runs[name] = search(variant_index, load_topics("en"), settings, files=files)
            runs["concepts and dictionary"] = by_concepts(ConceptSearch(by_words, "from", "to"))
        reference = compute_map(load_qrels(language), search(stems, load_topics(language)))
        rows["monolingual MAP"].append(reference)
        for name, ranking in runs.items():
            rows[name].append(f"{compute_map(load_qrels(language), ranking) / reference:.0%}")
    width = len(LANGUAGES) - 1
    print_table(
        "From English", LANGUAGES[1:], {name: [*cells, "-"][:width] for name, cells in rows.items()}
    )


def print_merging_table(dictionaries: Mapping[str, Path]) -> None:
    """Print merging results for XQuAD's own lists and for lists from translated English topics."""

    def read_provided_lists(split: str) -> list[pl.DataFrame]:
        return [
            read_run(XQUAD / split / "lists" / f"{language}.txt.gz").ranking
            for language in LANGUAGES
        ]

    def search_translated(split: str) -> list[pl.DataFrame]:
        lists = []
        for language in LANGUAGES:
            dictionary_names = (language,) if language in dictionaries else ()
            settings = Search(
                Indexing(language), topic_language="en", dictionaries=dictionary_names
            )
            index = get_index(language, settings.indexing)
            lists.append(search(index, load_topics("en", split), settings, files=dictionaries))
        return lists

    take_counts = (2, *[1] * (len(LANGUAGES) - 1))
    methods = {name: Merge(name) for name in ("round-robin", "raw", "max", "minmax", "z-score")}
    methods |= {
        "biased-round-robin, 2 from English": Merge("biased-round-robin", take=take_counts),
        "logistic": Merge("logistic"),
        "logistic, threshold 0.5, keep 0": Merge("logistic", threshold=0.5),
        "logistic, threshold 0.5, keep 3": Merge("logistic", threshold=0.5, keep=3),
        "two-step, from English topics": Merge("two-step"),
    }
    all_documents = list(chain.from_iterable(map(load_documents, LANGUAGES)))
    second_step = SecondStep(all_documents, load_topics("en"), "en", dictionaries)
    rows = defaultdict(list)
    for source in (read_provided_lists, search_translated):
        lists, training = source(""), Training(source("training"), load_qrels("", "training"))
        for name, settings in methods.items():
            merged = merge(lists, settings, training=training, second_step=second_step)
            rows[name].append(compute_map(load_qrels(), merged))
    print_table("Merging", ["Translators' topics", "Dictionaries"], rows)


def print_per_language_table() -> None:
    """Print the results for XQuAD as one collection, with each topic in all its languages."""
    all_documents = list(chain.from_iterable(map(load_documents, LANGUAGES)))
    versions = list(chain.from_iterable(map(load_topics, LANGUAGES)))
    joined = [
        Topic(topic.id, " ".join(version.title for version in versions if version.id == topic.id))
        for topic in load_topics("en")
    ]
    single = compute_map(load_qrels(), search(build_index(all_documents, Indexing("en")), joined))
    rows = {"one English index": [single, "-"]} | {name: [] for name in LANGUAGE_WEIGHTS}
    for identify in (False, True):
        settings = PerLanguage(Search(Indexing("en")), tuple(LANGUAGES), identify)
        indexes = build_indexes(all_documents, settings)
        for name in LANGUAGE_WEIGHTS:
            ranking = search_per_language(
                indexes, versions, replace(settings, language_weights=name)
            )
            rows[name].append(compute_map(load_qrels(), ranking))
    print_table("Per-language indexes", ["Tagged", "Identified"], rows)


def print_image_table() -> None:
    """Print image results. A topic is a category name and one held-out image's caption."""
    path = DATA / "images" / "documents.jsonl"
    report, by_category = Report(str(path)), defaultdict(list)
    for document in read_documents(path):
        by_category[document.fields["category"].split("/")[1]].append(document)
    topics = [Topic(name, name, members.pop(0).text) for name, members in by_category.items()]
    captioned = list(chain.from_iterable(by_category.values()))
    pairs = [(name, member.id, 1) for name, members in by_category.items() for member in members]
    judgments = pl.DataFrame(pairs, ["topic", "document", "grade"], orient="row")
    text = search(build_index(captioned, Indexing("en")), topics)
    visual_index = build_visual_index(read_document_images(captioned, path, report), report)
    visual = search_visually(visual_index, text, VisualSearch())
    runs = {
        "captions": text,
        "visual, one search": search_visually(visual_index, text, VisualSearch(feedback=0)),
        "visual, searched again": visual,
    }
    runs |= {method: fuse([text, visual], Fusion(method)) for method in ("text-image", "combsum")}
    runs["text-image, --keep-order"] = fuse([text, visual], Fusion("text-image", keep_order=True))
    runs["text-image, top 30 pictures"] = fuse(
        [text, visual.filter(pl.col("rank") <= 30)], Fusion("text-image")
    )
    print_table(
        "Images",
        ["MAP"],
        {name: [compute_map(judgments, ranking)] for name, ranking in runs.items()},
    )


@click.command()
@click.option("--dictd", type=Path, default="/usr/share/dictd", help="FreeDict's directory.")
def main(dictd: Path) -> None:
    dictionaries = {code: dictd / f"freedict-eng-{name}.index" for code, name in FREEDICT.items()}
    for code, path in dictionaries.items():
        if not path.exists():
            raise SystemExit(f"{path} is missing. Install dict-freedict-eng-{FREEDICT[code]}.")
    print_monolingual_tables()
    print_fusion_table()
    print_bilingual_table(dictionaries)
    print_merging_table(dictionaries)
    print_per_language_table()
    print_image_table()


if __name__ == "__main__":
    main()
