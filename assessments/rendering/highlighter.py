"""Highlights topic terms, an assessor's custom terms and answers in document text."""

import re
import unicodedata
from collections import deque
from collections.abc import Iterable, Sequence
from copy import copy
from functools import lru_cache
from html import escape
from typing import Self

from campaign.models import TopicText
from cranfield import languages, tokenizer

# Covers a document's first chunk with its title and fields, and bounds the cache's memory.
MAX_CACHED_TEXT_LENGTH = 15_000

_find_cached_matches = lru_cache(maxsize=1024)(tokenizer.matches)


def find_answer_pattern(answer: str, texts: Sequence[str]) -> re.Pattern[str] | None:
    """Return a pattern that matches `answer` in `texts`, or None if it does not occur.

    A whole-word pattern is preferred to a substring pattern.
    """
    if not answer:
        return None
    normalized_forms = {unicodedata.normalize(form, answer) for form in ("NFC", "NFD")}
    phrase = "|".join(
        r"[^\S\n]++".join(map(re.escape, spelling.split())) for spelling in normalized_forms
    )
    patterns = (
        re.compile(regex, re.IGNORECASE) for regex in (rf"(?<!\w)(?:{phrase})(?!\w)", phrase)
    )
    return next((pattern for pattern in patterns if any(map(pattern.search, texts))), None)


class Highlighter:
    answer: re.Pattern[str] | None = None

    def __init__(self, language: str | None, topic_text: str, custom_terms: str = "") -> None:
        self.language = language
        self.custom_terms = frozenset(tokenizer.terms(custom_terms, language))
        self.topic = frozenset(tokenizer.terms(topic_text, language)) - self.custom_terms

    @classmethod
    def for_topic(cls, texts: Iterable[TopicText], language: str | None, custom_terms: str) -> Self:
        """Return a highlighter for the `texts` in `language`, or else for the first text.

        Narratives are excluded: they also describe non-relevant content and match too many terms.
        """
        texts = list(texts)
        base_language = languages.get_base_language(language or "")
        matching_texts = [
            text for text in texts if languages.get_base_language(text.language) == base_language
        ] or texts[:1]
        topic_text = "\n".join(f"{text.title}\n{text.description}" for text in matching_texts)
        return cls(language, topic_text, custom_terms)

    def copy_with_answer(self, answer: re.Pattern[str] | None) -> Self:
        """Return a copy that also highlights matches of `answer`."""
        highlighter = copy(self)
        highlighter.answer = answer
        return highlighter

    def _find_spans(self, text: str) -> deque[tuple[int, int, str]]:
        is_cached = len(text) <= MAX_CACHED_TEXT_LENGTH
        find_matches = _find_cached_matches if is_cached else tokenizer.matches
        spans = [
            (start, end, tag)
            for tag, terms in (('<mark class="own">', self.custom_terms), ("<mark>", self.topic))
            if terms
            for start, end in find_matches(text, self.language, terms)
        ]
        if self.answer:
            # An answer is highlighted as one span, which replaces any term spans that overlap it.
            answer_mask = bytearray(len(text))
            answer_spans = [match.span() for match in self.answer.finditer(text)]
            for start, end in answer_spans:
                answer_mask[start:end] = b"\1" * (end - start)
            spans = [span for span in spans if not any(answer_mask[span[0] : span[1]])]
            spans += [(start, end, '<mark class="answer">') for start, end in answer_spans]
        return deque(sorted(spans))

    def highlight_texts(self, texts: Sequence[str]) -> list[str]:
        """Return each text as escaped HTML with `<mark>` tags.

        The texts are joined and searched once, which is much faster than one search per text.
        """
        joined_text = "\n".join(texts)
        spans, results, offset = self._find_spans(joined_text), [], 0
        for text in texts:
            fragments, text_end = [], offset + len(text)
            while spans and spans[0][0] < text_end:
                start, end, tag = spans.popleft()
                # Character bigrams from the topic terms and the custom terms can overlap.
                if end > (start := max(start, offset)):
                    fragments += [
                        escape(joined_text[offset:start]),
                        tag,
                        escape(joined_text[start:end]),
                        "</mark>",
                    ]
                    offset = end
            results.append("".join(fragments) + escape(joined_text[offset:text_end]))
            offset = text_end + 1
        return results
