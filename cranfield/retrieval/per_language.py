"""An index for each language, for records that mix them (Sorg and Cimiano, CLEF 2009)."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl

from cranfield.formats.documents import Document
from cranfield.formats.documents.document import FIELD_ALIASES
from cranfield.formats.topics import Topic
from cranfield.fusion import Fusion, fuse_combsum
from cranfield.languages import get_base_language, parse_language_label
from cranfield.normalization import (
    LIST_KEY_COLUMNS,
    build_list_weight_expression,
    build_ranking,
    normalize_scores,
    stack_rankings,
)
from cranfield.registry import (
    MethodError,
    MethodRegistry,
    SerializableSettings,
    check_argument,
    import_optional_module,
)
from cranfield.retrieval.index import Index, IndexBuilder, ProgressCallback, iterate_with_progress
from cranfield.retrieval.indexing_units import validate_language
from cranfield.retrieval.searcher import search
from cranfield.retrieval.settings import Search

TEXT_FIELD_PATTERN = "|".join(
    [*FIELD_ALIASES["text"], *FIELD_ALIASES["title"], "subject", "alternative", "description"]
)
LANGUAGE_TAGGED_FIELD = re.compile(
    rf"(?i)(?:{TEXT_FIELD_PATTERN})[_@-]([a-z]{{2,3}})|([a-z]{{2,3}})[_-](?:{TEXT_FIELD_PATTERN})"
)

LANGUAGE_WEIGHTS: MethodRegistry[Callable[[pl.DataFrame, Sequence[Index]], pl.DataFrame]] = (
    MethodRegistry("language weight")
)


@dataclass(frozen=True)
class PerLanguage(SerializableSettings):
    """Settings for running `search` on one index per language in `languages`.

    Text in any other language goes to the index of `search`'s language. With `identify`, the
    language of a title or text is detected from its words, not taken from a tag.
    """

    search: Search
    languages: tuple[str, ...]
    identify: bool = False
    language_weights: str = "top-score"

    def validate_fields(self) -> None:
        codes = map(validate_language, [self.search.indexing.language, *self.languages])
        self.set_field("languages", tuple(dict.fromkeys(map(get_base_language, codes))))
        LANGUAGE_WEIGHTS.validate_name(self.language_weights)
        check_argument(
            not (self.search.dictionaries or self.search.translations or self.search.thesaurus),
            "Per-language indexes take no dictionary or thesaurus. Give translated topics.",
        )

    def build_language_search(self, language: str) -> Search:
        """Return the settings for `language`. Default units become that language's default."""
        indexing = self.search.indexing
        has_default_units = indexing.units == replace(indexing, units="").units
        indexing = replace(
            indexing, language=language, units="" if has_default_units else indexing.units
        )
        return replace(self.search, indexing=indexing)


def build_indexes(
    documents: Iterable[Document],
    settings: PerLanguage,
    *,
    progress: ProgressCallback | None = None,
) -> dict[str, Index]:
    """Build an index for each language that has text in `documents`."""
    identify = _build_language_identifier(settings.languages) if settings.identify else None
    builders: dict[str, IndexBuilder] = {}
    seen_ids: set[str] = set()
    for document in iterate_with_progress(documents, progress):
        check_argument(
            document.id not in seen_ids, f"Document {document.id} occurs twice. Give it once."
        )
        seen_ids.add(document.id)
        texts = defaultdict(list)
        for language, text in _extract_texts_by_language(document, settings.languages, identify):
            texts[language].append(text)
        for language, field_texts in texts.items():
            if language not in builders:
                builders[language] = IndexBuilder(settings.build_language_search(language).indexing)
            builders[language].add(document, "\n\n".join(field_texts))
    check_argument(builders, "There are no documents to index.")
    return {language: builders[language].build_index() for language in sorted(builders)}


def _build_language_identifier(languages: Sequence[str]) -> Callable[[str], str]:
    langid = import_optional_module("py3langid.langid", "langid")
    identifier = langid.LanguageIdentifier.from_model_file(langid.MODEL_FILE)
    if unknown := sorted(set(languages) - set(identifier.labels)):
        raise MethodError(f"{unknown[0]} cannot be identified. Tag the fields instead.")
    identifier.set_languages(languages)
    return lambda text: identifier.classify(text)[0]


def _extract_texts_by_language(
    document: Document, languages: Sequence[str], identify: Callable[[str], str] | None
) -> Iterator[tuple[str, str]]:
    """Yield (language, text) for the title, the text and tagged fields such as caption_de."""
    document_language = get_base_language(document.language or "")
    for text in filter(None, [document.fields.get("title"), document.text]):
        language = identify(str(text)) if identify else document_language
        yield language if language in languages else languages[0], str(text)
    for name, value in document.fields.items():
        tag = LANGUAGE_TAGGED_FIELD.fullmatch(name)
        if (
            tag
            and value
            and (language := parse_language_label(tag[1] or tag[2]) or "") in languages
        ):
            yield language, "\n".join(map(str, value)) if isinstance(value, list) else str(value)


def search_per_language(
    indexes: Mapping[str, Index], topics: Iterable[Topic], settings: PerLanguage
) -> pl.DataFrame:
    """Search each index with the topics in its language, and sum the weighted scores.

    `topics` may have several versions of a topic. The first is used for languages that it lacks.
    """
    versions: dict[str, dict[str, Topic]] = defaultdict(dict)
    for topic in topics:
        versions[topic.id].setdefault(get_base_language(topic.language or ""), topic)
    rankings = []
    for language, index in indexes.items():
        language_topics = [
            by_language.get(language) or next(iter(by_language.values()))
            for by_language in versions.values()
        ]
        rankings.append(search(index, language_topics, settings.build_language_search(language)))
    rows = LANGUAGE_WEIGHTS[settings.language_weights](
        stack_rankings(rankings), list(indexes.values())
    )
    return build_ranking(fuse_combsum(rows, Fusion()), settings.search.depth)


@LANGUAGE_WEIGHTS.add("top-score")
def weight_by_top_score(rows: pl.DataFrame, indexes: Sequence[Index]) -> pl.DataFrame:
    """One over the top score in the language's list."""
    return normalize_scores(rows.filter(pl.col("score").max().over(LIST_KEY_COLUMNS) > 0), "max")


@LANGUAGE_WEIGHTS.add("list-length")
def weight_by_list_length(rows: pl.DataFrame, indexes: Sequence[Index]) -> pl.DataFrame:
    """The language's share of the documents retrieved for the topic."""
    return rows.with_columns(
        pl.col("score") * pl.len().over(LIST_KEY_COLUMNS) / pl.len().over("topic")
    )


@LANGUAGE_WEIGHTS.add("language-share")
def weight_by_language_share(rows: pl.DataFrame, indexes: Sequence[Index]) -> pl.DataFrame:
    """The language's share of the collection's terms."""
    sizes = [float(index.lengths.sum()) for index in indexes]
    return rows.with_columns(
        pl.col("score") * build_list_weight_expression(sizes, len(sizes)) / sum(sizes)
    )
