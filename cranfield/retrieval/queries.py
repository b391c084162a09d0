"""Query construction from topics, with translation and synonym expansion."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from cranfield.formats.files import Source
from cranfield.formats.topics import Topic, read_topics
from cranfield.registry import check_argument
from cranfield.retrieval.lexicons import (
    WORDNET_PREFIX,
    load_wordnet,
    read_dictionary,
    read_thesaurus,
)
from cranfield.retrieval.settings import QUERY_FIELDS, Search
from cranfield.tokenizer import terms

NamedSources = Mapping[str, Source]
Lexicon = Callable[[str], list[str]]
WeightedTexts = list[tuple[str, float]]


def get_query_text(topic: Topic, fields: str) -> str:
    return "\n\n".join(getattr(topic, name) for name in QUERY_FIELDS[fields])


def build_queries(
    topics: Sequence[Topic], settings: Search, files: NamedSources
) -> dict[str, dict[str, float]]:
    """Return each topic's query term frequencies, summed over all of its sources."""
    texts = {topic.id: get_query_text(topic, settings.fields) for topic in topics}
    check_argument(
        len(texts) == len(topics), "A topic occurs twice. Give each in one language only."
    )
    language = settings.indexing.language
    sources: dict[str, WeightedTexts] = {
        topic: [] if settings.dictionaries or settings.translations else [(text, 1)]
        for topic, text in texts.items()
    }
    for name in settings.translations:
        translated_topics = read_topics(get_named_source(files, name), language=language).topics
        versions = {topic.id: get_query_text(topic, settings.fields) for topic in translated_topics}
        for topic, weighted_texts in sources.items():
            check_argument(topic in versions, f"{name} lacks topic {topic}. Translate every topic.")
            weighted_texts.append((versions[topic], 1))
    for name in settings.dictionaries:
        dictionary = read_dictionary(
            get_named_source(files, name), settings.topic_language, language
        )
        for topic, weighted_texts in sources.items():
            for word in terms(texts[topic], settings.topic_language, stem=False):
                translations = translate_word(word, dictionary, settings.senses)
                weighted_texts += [
                    (translation, 1 / len(translations)) for translation in translations
                ]
    if name := settings.thesaurus:
        if name.startswith(WORDNET_PREFIX):
            thesaurus = load_wordnet(name.removeprefix(WORDNET_PREFIX))
        else:
            thesaurus = read_thesaurus(get_named_source(files, name), language)
        for weighted_texts in sources.values():
            weighted_texts += list(_expand_synonyms(weighted_texts, thesaurus, settings))
    return {
        topic: _compute_term_frequencies(weighted_texts, settings)
        for topic, weighted_texts in sources.items()
    }


def translate_word(word: str, dictionary: Lexicon, senses: int) -> list[str]:
    """Return the first `senses` translations of `word`, or the word itself (likely a name)."""
    return dictionary(word)[:senses] or [word]


def _expand_synonyms(
    weighted_texts: Iterable[tuple[str, float]], thesaurus: Lexicon, settings: Search
) -> Iterator[tuple[str, float]]:
    for text, weight in weighted_texts:
        for word in terms(text, settings.indexing.language, stem=False):
            synonyms = thesaurus(word)[: settings.senses]
            yield from (
                (synonym, weight * settings.synonym_weight / len(synonyms)) for synonym in synonyms
            )


def _compute_term_frequencies(weighted_texts: WeightedTexts, settings: Search) -> dict[str, float]:
    frequencies: dict[str, float] = defaultdict(float)
    term_lists = settings.indexing.terms([text for text, _ in weighted_texts])
    for text_terms, (_, weight) in zip(term_lists, weighted_texts, strict=True):
        for term in text_terms:
            frequencies[term] += weight
    return frequencies


def get_named_source(files: NamedSources, name: str) -> Source:
    # Never treat a name in stored settings as a path: it may be user input from a form.
    check_argument(name in files, f"The settings name the file {name}. Pass it in files.")
    return files[name]
