"""Indexing units: the ways of converting text to terms."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

from cranfield import languages
from cranfield.registry import MethodError, MethodRegistry, SerializableSettings, check_argument
from cranfield.tokenizer import extract_proper_names, tokenize_texts

TermLists = list[list[str]]

UNITS: MethodRegistry[Callable[[Sequence[str], Indexing], TermLists]] = MethodRegistry(
    "indexing unit"
)
DEFAULT_UNITS = {"fi": "ngrams"} | dict.fromkeys(["ja", "ko", "yue", "zh"], "bigrams")
# These units span words. Every other unit can be computed for each raw token separately.
MULTIWORD_UNITS = ("word-bigrams", "names")
PROPER_NAME_PREFIX = "^"


def validate_language(code: str) -> str:
    try:
        return languages.normalize_language(code)
    except ValueError as error:
        raise MethodError(str(error)) from None


@dataclass(frozen=True)
class Indexing(SerializableSettings):
    """The settings that determine an index's terms. Equal `Indexing` values can share an index."""

    language: str
    units: str = ""  # empty for the language's default
    gram_size: int = 4
    stop_words: bool = True

    def validate_fields(self) -> None:
        self.set_field("language", validate_language(self.language))
        self.set_field(
            "units",
            self.units or DEFAULT_UNITS.get(languages.get_base_language(self.language), "stems"),
        )
        UNITS.validate_name(self.units)
        check_argument(
            1 <= self.gram_size <= 10,
            f"gram_size must be from 1 to 10 characters, got {self.gram_size}.",
        )

    def terms(self, texts: Sequence[str]) -> TermLists:
        return UNITS[self.units](texts, self)


@UNITS.add("stems")
def extract_stems(texts: Sequence[str], indexing: Indexing) -> TermLists:
    """Snowball stems, or words where Snowball lacks the language."""
    return tokenize_texts(texts, indexing.language, remove_stop_words=indexing.stop_words)


@UNITS.add("words")
def extract_words(texts: Sequence[str], indexing: Indexing) -> TermLists:
    """Words as they are written between blanks and punctuation, in lower case."""
    return tokenize_texts(
        texts,
        indexing.language,
        stem=False,
        remove_stop_words=indexing.stop_words,
        use_bigrams=False,
    )


@UNITS.add("ngrams")
def extract_ngrams(texts: Sequence[str], indexing: Indexing) -> TermLists:
    """Overlapping character n-grams within each word; a shorter word stays whole."""
    n = indexing.gram_size
    return [
        [word[start : start + n] for word in text for start in range(max(len(word) - n, 0) + 1)]
        for text in extract_words(texts, indexing)
    ]


@UNITS.add("bigrams")
def extract_bigrams(texts: Sequence[str], indexing: Indexing) -> TermLists:
    """Overlapping pairs of characters in Chinese, Japanese and Korean; other words stay whole."""
    return tokenize_texts(
        texts, indexing.language, stem=False, remove_stop_words=indexing.stop_words
    )


@UNITS.add("word-bigrams")
def extract_word_bigrams(texts: Sequence[str], indexing: Indexing) -> TermLists:
    """Stems, and each pair of neighbouring stems."""
    return [text + list(map(" ".join, pairwise(text))) for text in extract_stems(texts, indexing)]


@UNITS.add("names")
def extract_stems_and_names(texts: Sequence[str], indexing: Indexing) -> TermLists:
    """Stems, and each stretch of capitalized words as one more term."""
    names_by_text = list(map(extract_proper_names, texts))
    name_terms = iter(
        extract_words([name for text_names in names_by_text for name in text_names], indexing)
    )
    return [
        text
        + [
            PROPER_NAME_PREFIX + " ".join(name)
            for name in islice(name_terms, len(text_names))
            if name
        ]
        for text, text_names in zip(extract_stems(texts, indexing), names_by_text, strict=True)
    ]
