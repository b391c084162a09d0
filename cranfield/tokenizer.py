"""Tokenization, shared by highlighting and search.

A term is a word's stem. In scripts without word separators, it is a character bigram.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Set
from functools import cache, lru_cache
from itertools import chain, compress, pairwise
from typing import NamedTuple

import Stemmer

from cranfield.stop_words import STOP_WORDS

Span = tuple[int, int]

UNSPACED_CHARACTERS = (
    "\u0e01-\u0e30\u0e32\u0e33\u0e40-\u0e46\u0e81-\u0eb0\u0eb2\u0eb3\u0ebd-\u0ec6"  # Thai, Lao
    "\u0f40-\u0f6c\u1000-\u102a\u1780-\u17b3"  # Tibetan, Burmese, Khmer
    "\u3005-\u3007\u3041-\u3096\u309d-\u309f\u30a1-\u30fa\u30fc-\u30ff\uff66-\uff9d"  # kana
    "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"  # Han
    "\uac00-\ud7a3"  # Hangul, which has spaces, but not before its particles
)
# Optional characters within a word: soft hyphen, joiners, Arabic and Hebrew vowel marks.
IGNORABLE_CHARACTER = re.compile(
    "[\xad\u200d\u2060\ufe00-\ufe0f\u0640\u064b-\u0652\u0670\u05b0-\u05bc]"
)
# Letters that are interchangeable in a language's spelling.
LETTER_VARIANTS = {
    "ar": str.maketrans("أإآ", "ااا"),
    "fa": str.maketrans("يىك", "ییک"),
    "ru": str.maketrans("ё", "е"),
    "tr": str.maketrans("İI", "iı"),
}
# Snowball stems an Arabic noun differently with and without its article, so each word's article and
# particles are replaced with the bare article.
ARABIC_ARTICLE = re.compile("^(?:[وف]?(?:[بك]?ال|لل)(?=..))?(?:و(?=...))?(?=[ء-ي]{2})")
STEMMER_CODES = {"nb": "no", "nn": "no"}
PUNCTUATION_TO_SPACES = bytes(n if n > 127 or chr(n).isalnum() else ord(" ") for n in range(256))
SENTENCE_END = re.compile(r"[.!?¿¡]|\n\n")
MAX_CACHED_WORD_COUNT, MAX_CACHED_WORD_LENGTH = 100_000, 40


class _TokenPatterns(NamedTuple):
    token: re.Pattern[str]
    unspaced: re.Pattern[str]


@cache
def _get_token_patterns() -> _TokenPatterns:
    # `\w` excludes combining marks, and so would split Hindi words at every vowel sign.
    marks = [c for c in map(chr, range(0x300, 0x10000)) if unicodedata.category(c)[0] == "M"]
    mark_class = "[" + "".join(marks) + "\xad\u200d\u2060\uff9e\uff9f]"
    character = f"[{UNSPACED_CHARACTERS}]{mark_class}*+"
    letters = rf"[^\W_{UNSPACED_CHARACTERS}]"
    token = f"{letters}++(?:{mark_class}++{letters}*+)*+|(?:{character})++"
    return _TokenPatterns(re.compile(token), re.compile(character))


def _get_base_language(language: str | None) -> str:
    return (language or "").partition("-")[0]


def _normalize_word(word: str, language: str) -> str:
    if not word.isascii():
        word = IGNORABLE_CHARACTER.sub("", unicodedata.normalize("NFKC", word))
    return (
        word.translate(LETTER_VARIANTS[language]) if language in LETTER_VARIANTS else word
    ).casefold()


@lru_cache(maxsize=64)
def _get_stop_words(language: str) -> frozenset[str]:
    return frozenset(
        _normalize_word(word, language) for word in STOP_WORDS.get(language, "").split()
    )


def _stem_words(words: list[str], language: str) -> list[str]:
    try:
        # A stemmer is not thread-safe, so each call creates one.
        stemmer = Stemmer.Stemmer(STEMMER_CODES.get(language, language), 0)
    except KeyError:
        return words
    if language == "ar":
        words = [ARABIC_ARTICLE.sub("ال", word) for word in words]
    return [stem or word for stem, word in zip(stemmer.stemWords(words), words, strict=True)]


def _map_words_to_terms(
    tokens: Iterable[str], language: str, stem: bool, remove_stop_words: bool = True
) -> dict[str, str]:
    """Map each distinct token of a spaced script to its term, or to "" if it is a stop word."""
    is_unspaced = _get_token_patterns().unspaced.match
    stop_words = _get_stop_words(language) if remove_stop_words else frozenset()
    folded = {
        token: _normalize_word(token, language) for token in set(tokens) if not is_unspaced(token)
    }
    content_words = [word for word in set(folded.values()) if word and word not in stop_words]
    stems = dict(
        zip(
            content_words,
            _stem_words(content_words, language) if stem else content_words,
            strict=True,
        )
    )
    return {token: stems.get(word, "") for token, word in folded.items()}


@lru_cache(maxsize=8)
def _get_term_cache(language: str) -> dict[str, str]:
    return {}


def _map_words_to_cached_terms(tokens: Set[str], language: str) -> dict[str, str]:
    """Return `_map_words_to_terms` with stemming, computing it only for words not seen before."""
    term_cache = _get_term_cache(language)
    term_by_word = {word: term for word in tokens if (term := term_cache.get(word)) is not None}
    if new_tokens := tokens - term_by_word.keys():
        new_terms = _map_words_to_terms(new_tokens, language, stem=True)
        if len(term_cache) > MAX_CACHED_WORD_COUNT:
            term_cache.clear()
        term_cache.update(
            {word: term for word, term in new_terms.items() if len(word) <= MAX_CACHED_WORD_LENGTH}
        )
        term_by_word |= new_terms
    return term_by_word


def _split_characters(token: str) -> tuple[list[str], list[str]]:
    """Split an unspaced `token` into characters with their marks: original and normalized."""
    characters = _get_token_patterns().unspaced.findall(token)
    if len(characters) == len(token) and unicodedata.is_normalized("NFKC", token):
        return characters, characters
    return characters, [_normalize_word(character, "") for character in characters]


def _build_character_bigrams(token: str) -> list[str]:
    characters = _split_characters(token)[1]
    return [first + second for first, second in pairwise(characters)] or characters


def _build_single_term(token: str) -> list[str]:
    return ["".join(_split_characters(token)[1])]


def tokenize_texts(
    texts: Iterable[str],
    language: str | None,
    *,
    stem: bool = True,
    remove_stop_words: bool = True,
    use_bigrams: bool = True,
) -> list[list[str]]:
    """Return the terms of each of `texts`. Without `use_bigrams`, an unspaced token is one term."""
    tokenized = list(map(_get_token_patterns().token.findall, texts))
    term_by_word = _map_words_to_terms(
        chain.from_iterable(tokenized), _get_base_language(language), stem, remove_stop_words
    )
    split_unspaced = _build_character_bigrams if use_bigrams else _build_single_term
    return [
        [
            term
            for token in tokens
            for term in ((term_by_word[token],) if token in term_by_word else split_unspaced(token))
            if term
        ]
        for tokens in tokenized
    ]


def terms(text: str, language: str | None, *, stem: bool = True) -> list[str]:
    """Return the terms of `text` in order, without stop words. `language` is a canonical code."""
    return tokenize_texts([text], language, stem=stem)[0]


def split_raw_tokens(text: str) -> list[bytes]:
    """Encode `text` as UTF-8 and split it at ASCII spaces and punctuation, which no term spans."""
    return text.encode(errors="replace").translate(PUNCTUATION_TO_SPACES).split()


def extract_proper_names(text: str) -> list[str]:
    """Return each sequence of capitalized words, except a single word that starts a sentence."""
    sequences: list[tuple[int, int, bool]] = []
    previous_end = 0
    for token in _get_token_patterns().token.finditer(text):
        separator = text[previous_end : token.start()]
        if token[0][0].isupper():
            if (
                sequences
                and sequences[-1][1] == previous_end
                and separator in (" ", "-", "\n", "\xa0")
            ):
                sequences[-1] = (sequences[-1][0], token.end(), True)
            else:
                sequences.append(
                    (*token.span(), previous_end > 0 and not SENTENCE_END.search(separator))
                )
        previous_end = token.end()
    return [text[start:end] for start, end, is_name in sequences if is_name]


def _find_unspaced_matches(token: str, start: int, query_terms: Set[str]) -> Iterator[Span]:
    characters, folded = _split_characters(token)
    for index, character in enumerate(folded):
        end = start + len(characters[index])
        if index + 1 < len(folded) and character + folded[index + 1] in query_terms:
            yield start, end + len(characters[index + 1])
        elif character in query_terms:  # a word of one character
            yield start, end
        start = end


def matches(text: str, language: str | None, terms: Set[str]) -> list[Span]:
    """Return the code point spans of `terms` in `text`, in order, with adjacent spans merged."""
    tokens = list(_get_token_patterns().token.finditer(text))
    words = list(map(re.Match.group, tokens))
    distinct_words = set(words)
    term_by_word = _map_words_to_cached_terms(distinct_words, _get_base_language(language))
    candidates = {word for word, term in term_by_word.items() if term and term in terms}
    candidates |= distinct_words - term_by_word.keys()
    spans: list[Span] = []
    for token in compress(tokens, map(candidates.__contains__, words)):
        token_spans: Iterable[Span] = (
            [token.span()]
            if token[0] in term_by_word
            else _find_unspaced_matches(token[0], token.start(), terms)
        )
        for start, end in token_spans:
            if spans and start <= spans[-1][1]:
                start = spans.pop()[0]
            spans.append((start, end))
    return spans
