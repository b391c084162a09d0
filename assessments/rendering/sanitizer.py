"""Sanitizes a collection's HTML pages by removing scripts, external resources and links."""

import re
from html import unescape

import nh3

from assessments.rendering.highlighter import Highlighter

# A page over these limits is shown as plain text. Parsing deeply nested tags takes quadratic time.
MAX_SOURCE_LENGTH = 1_000_000
MAX_TAG_COUNT = 12_000
MAX_SANITIZED_LENGTH = 100_000

# Link and landmark tags are stripped. Their text content is preserved.
ALLOWED_TAGS = nh3.ALLOWED_TAGS - {"a", "area", "map", "details", "summary", "mark", "nav", "aside"}
ALLOWED_ATTRIBUTES = {
    "*": {"dir"},
    "img": {"alt"},
    "ol": {"start"},
    "td": {"colspan", "rowspan"},
    "th": {"colspan", "rowspan"},
}
SANITIZER = nh3.Cleaner(
    tags=ALLOWED_TAGS | {"section", "tfoot"},
    clean_content_tags={"script", "style", "title", "template", "iframe", "noscript", "select"},
    attributes=ALLOWED_ATTRIBUTES,
)
# Valid only for nh3 output, where attribute values are double-quoted and "<" in text is escaped.
TAG_PATTERN = re.compile(r'(<(?:[^>"]++|"[^"]*+")*+>)')


def sanitize_html(source: str, highlighter: Highlighter) -> str | None:
    """Return `source` sanitized and highlighted, or None if it exceeds a size limit."""
    if len(source) > MAX_SOURCE_LENGTH or source.count("<") > MAX_TAG_COUNT:
        return None
    markup = SANITIZER.clean(source)
    if len(markup) > MAX_SANITIZED_LENGTH:
        return None
    tokens = TAG_PATTERN.split(markup)
    tokens[::2] = highlighter.highlight_texts([unescape(text) for text in tokens[::2]])
    return "".join(tokens)
