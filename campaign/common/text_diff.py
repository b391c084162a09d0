"""Word-level comparison of two texts, for campaign/topics/text_diff.html."""

import re
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

# Thai, Japanese kana and Han have no spaces between words, so each character is a token.
UNSPACED_SCRIPTS = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
# A token includes its combining marks, so that a segment never starts inside a syllable.
TOKEN_PATTERN = re.compile(
    rf"[{UNSPACED_SCRIPTS}][\u0e31\u0e34-\u0e3a\u0e47-\u0e4e]*|\s+|[^\s{UNSPACED_SCRIPTS}]+"
)
# SequenceMatcher takes at least quadratic time. A longer changed part counts as replaced.
MAX_COMPARED_TOKENS = 300


class DiffSegment(NamedTuple):
    kind: Literal["equal", "deleted", "inserted"]
    text: str


def diff_words(old: str, new: str) -> list[DiffSegment]:
    """Return segments that spell `old` without the inserted ones, and `new` without the deleted."""
    old_tokens, new_tokens = TOKEN_PATTERN.findall(old), TOKEN_PATTERN.findall(new)
    start = _count_common_tokens(old_tokens, new_tokens)
    suffix_length = _count_common_tokens(old_tokens[start:][::-1], new_tokens[start:][::-1])
    old_end, new_end = len(old_tokens) - suffix_length, len(new_tokens) - suffix_length
    segments = [
        DiffSegment("equal", "".join(old_tokens[:start])),
        *_diff_tokens(old_tokens[start:old_end], new_tokens[start:new_end]),
        DiffSegment("equal", "".join(old_tokens[old_end:])),
    ]
    return [segment for segment in segments if segment.text]


def _count_common_tokens(first: list[str], second: list[str]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(first), len(second)))


def _diff_tokens(old_tokens: list[str], new_tokens: list[str]) -> list[DiffSegment]:
    blocks = []
    if max(len(old_tokens), len(new_tokens)) <= MAX_COMPARED_TOKENS:
        matcher = SequenceMatcher(str.isspace, old_tokens, new_tokens, autojunk=False)
        # A matching space alone would split one replaced phrase into alternating words.
        blocks = [
            (old_start, new_start, size)
            for old_start, new_start, size in matcher.get_matching_blocks()
            if "".join(old_tokens[old_start : old_start + size]).strip()
        ]
    segments, old_index, new_index = [], 0, 0
    for old_start, new_start, size in [*blocks, (len(old_tokens), len(new_tokens), 0)]:
        segments += [
            DiffSegment("deleted", "".join(old_tokens[old_index:old_start])),
            DiffSegment("inserted", "".join(new_tokens[new_index:new_start])),
            DiffSegment("equal", "".join(old_tokens[old_start : old_start + size])),
        ]
        old_index, new_index = old_start + size, new_start + size
    return segments
