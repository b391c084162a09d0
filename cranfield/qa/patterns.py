"""Answer patterns, matched by Polars' regex engine, whose time is linear in the text length."""

from collections.abc import Sequence

import polars as pl

MAX_PATTERN_CHARACTERS = 500
MAX_PATTERN_COUNT = 100
PATTERN_REMEDY = (
    "Write a regular expression without look-around, back-references or very long repeats."
)


def match_answers(patterns: Sequence[str], answers: Sequence[str]) -> list[bool]:
    """Return whether each answer contains a match of a pattern, as whole words, ignoring case."""
    if not patterns:
        return [False] * len(answers)
    alternation = "|".join(f"(?:{pattern})" for pattern in patterns)
    return _search_texts(rf"(?i)\b{{start-half}}(?:{alternation})\b{{end-half}}", answers)


def find_pattern_error(patterns: Sequence[str]) -> str:
    """Return why one question's `patterns` are invalid, or "" if they are valid."""
    if len(patterns) > MAX_PATTERN_COUNT or any(
        len(pattern) > MAX_PATTERN_CHARACTERS for pattern in patterns
    ):
        return (
            f"a question has at most {MAX_PATTERN_COUNT} patterns of {MAX_PATTERN_CHARACTERS} "
            "characters"
        )
    try:
        # Compile the alternation first, so the engine's size limit bounds the total work.
        match_answers(patterns, [""])
        combined_error = ""
    except pl.exceptions.ComputeError:
        combined_error = "these patterns are too large together"
    for pattern in patterns:
        try:
            _search_texts(pattern, [""])
        except pl.exceptions.ComputeError:
            return f"the pattern {pattern[:80]} cannot be used"
        if combined_error and len(patterns) == 1:
            return f"the pattern {pattern[:80]} cannot be used"
    return combined_error


def _search_texts(expression: str, texts: Sequence[str]) -> list[bool]:
    return pl.Series(texts, dtype=pl.String).str.contains(expression).to_list()
