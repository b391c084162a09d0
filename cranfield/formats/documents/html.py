"""Extraction of the title and visible text of an HTML page."""

__lazy_modules__ = ["lxml"]

import re

from lxml import etree

from cranfield.formats.markup import INLINE_TAGS

HIDDEN_TAGS = {"script", "style", "title", "template"}
HTML_INLINE_TAGS = INLINE_TAGS | {"abbr", "big", "cite", "code", "mark", "q", "s", "time", "tt"}
HTML_CHUNK = re.compile(r".{1,4096}[^<]*", re.DOTALL)
MAX_ELEMENT_DEPTH = 500


class _TextCollector:
    """An lxml parser target. Unlike a tree, it keeps text that is nested deep or after </html>."""

    def __init__(self) -> None:
        self.title: list[str] = []
        self.text: list[str] = []
        self.hidden_tag: str | None = None
        self.depth = 0

    def start(self, tag: str, attributes: object) -> None:
        self.depth += 1
        if tag in HIDDEN_TAGS and self.hidden_tag is None:
            self.hidden_tag = tag
        elif tag not in HTML_INLINE_TAGS:
            self.text.append("\0")

    def end(self, tag: str) -> None:
        self.depth -= 1
        if tag == self.hidden_tag:
            self.hidden_tag = None
        elif tag not in HTML_INLINE_TAGS:
            self.text.append("\0")

    def data(self, text: str) -> None:
        if self.hidden_tag is None:
            self.text.append(text)
        elif self.hidden_tag == "title":
            self.title.append(text)

    def close(self) -> None:
        """lxml requires this method."""


def parse_html_page(page: str) -> tuple[str, str]:
    """Return the title of `page`, and its visible text with one line per block element."""
    collector = _TextCollector()
    if page.strip():
        parser = etree.HTMLParser(target=collector, encoding="utf-8", huge_tree=True)
        for chunk in HTML_CHUNK.findall(page.replace("\0", " ")):
            # libxml2 searches all open elements at each unmatched closing tag, so reset the parser.
            if collector.depth > MAX_ELEMENT_DEPTH and collector.hidden_tag is None:
                parser.close()
                collector.depth = 0
            parser.feed(chunk.encode())
        parser.close()
    lines = (" ".join(block.split()) for block in "".join(collector.text).split("\0"))
    return " ".join("".join(collector.title).split()), "\n".join(filter(None, lines))
