"""A lenient parser for SGML and malformed XML: unclosed tags, bare `<` and `&`, any case.

An XML parser rejects these files, and its recovery mode drops text from them.
"""

import html
import re
from collections.abc import Container
from html.entities import html5
from typing import NamedTuple

from cranfield.diagnostics import build_input_error
from cranfield.formats.json_records import MAX_NESTING_DEPTH, NESTING_REMEDY

NAME = r"[^\W\d][\w.:-]*+"
VALUE = r"""(?:"[^"<]*+"|'[^'<]*+'|[^\s"'<>]++)"""
# An attribute must have a value, so that "x <y and y> z" stays text.
ATTRIBUTES = rf"(?:\s*+{NAME}\s*+=\s*+{VALUE})*+"
TAG = re.compile(rf"<(/?)({NAME})({ATTRIBUTES})\s*+(/?)>")
ATTRIBUTE = re.compile(rf"({NAME})\s*=\s*({VALUE})")
ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][\da-fA-F]{1,6}|[A-Za-z]\w{1,31});")
COMMENT_OR_CDATA = re.compile(
    r"<!\[CDATA\[(.*?)(\]\]>|\Z)|<!--.*?(-->|\Z)|<\?xml[^<>]*+>", re.DOTALL
)
LEAF_ELEMENT = re.compile(r"<(\w++)[^<>]*+>[^<]*+</\1>")
BLANK_LINES = re.compile(r"\n\s*\n")

ENTITIES = html5 | {"hyph;": "-", "blank;": " "}  # as the Federal Register uses them
INLINE_TAGS = {"a", "b", "em", "font", "i", "small", "span", "strong", "sub", "sup", "u"}
UNCLOSED_TAGS = {"br", "hr", "img", "li", "p", "td", "th", "tr"}
FORMATTING_TAGS = INLINE_TAGS | UNCLOSED_TAGS


class Element(NamedTuple):
    """An element. `name` is in lower case, or empty for bare text. `content` is raw markup."""

    name: str
    attributes: str
    content: str


def strip_comments(markup: str) -> str:
    """Return `markup` without comments and with CDATA escaped. Line numbers are preserved."""

    def replace_match(match: re.Match[str]) -> str:
        if match[2]:
            return html.escape(match[1], quote=False)
        is_unterminated = match[2] == "" or match[3] == ""
        return match[0] if is_unterminated else "\n" * match[0].count("\n")

    return (
        COMMENT_OR_CDATA.sub(replace_match, markup) if "<!" in markup or "<?" in markup else markup
    )


def _decode_entity(match: re.Match[str]) -> str:
    return html.unescape(match[0]) if match[0][1] == "#" else ENTITIES.get(match[0][1:], match[0])


def unescape_entities(text: str) -> str:
    """Decode entities. Unlike `html.unescape`, require the `;`, so "&copy=1" is unchanged."""
    return ENTITY.sub(_decode_entity, text) if "&" in text else text


def parse_attributes(attributes: str) -> dict[str, str]:
    return {
        name.lower(): unescape_entities(value[1:-1] if value[0] in "\"'" else value).strip()
        for name, value in ATTRIBUTE.findall(attributes)
    }


def _match_tags(markup: str) -> tuple[list[re.Match[str]], list[str], dict[int, int]]:
    """Return the tags, their names, and a map from each opening tag's index to its closer's."""
    tags = list(TAG.finditer(markup))
    names = [tag[2].lower() for tag in tags]
    closers: dict[int, int] = {}
    open_tags: dict[str, list[int]] = {}
    for index, tag in enumerate(tags):
        if tag[4]:
            closers[index] = index
        elif not tag[1]:
            open_tags.setdefault(names[index], []).append(index)
        elif openers := open_tags.get(names[index]):
            closers[openers.pop()] = index
    return tags, names, closers


def check_nesting(markup: str, file: str, first_line: int = 1) -> None:
    """Raise InputError if closed elements are nested deeper than MAX_NESTING_DEPTH."""
    if markup.count("</") <= MAX_NESTING_DEPTH:
        return
    # An element with no tag inside is a leaf, and most are. Counting them is cheaper than pairing.
    if markup.count("</") - len(LEAF_ELEMENT.findall(markup)) < MAX_NESTING_DEPTH:
        return
    tags, _names, closers = _match_tags(markup)
    subtrees: list[tuple[int, int]] = []  # the index of each opening tag, and its element's depth
    for opener in closers:  # in the order of the closing tags, so children come first
        depth = 1
        while subtrees and subtrees[-1][0] > opener:
            depth = max(depth, subtrees.pop()[1] + 1)
        if depth > MAX_NESTING_DEPTH:
            line = first_line + markup.count("\n", 0, tags[opener].start())
            reason = f"has elements nested more than {MAX_NESTING_DEPTH} levels deep"
            raise build_input_error(file, "nested too deeply", reason, NESTING_REMEDY, line)
        subtrees.append((opener, depth))


def is_at_line_start(tag: re.Match[str]) -> bool:
    preceding_text = tag.string[max(0, tag.start() - 40) : tag.start()]
    return preceding_text.rstrip(" \t").endswith("\n")


def parse_elements(markup: str, field_names: Container[str]) -> list[Element]:
    """Return the outermost elements of `markup`, and the text between them.

    An unclosed element ends at the next element. An unclosed tag in the middle of a line is literal
    text, unless its name is in `field_names`.
    """
    tags, names, closers = _match_tags(markup)
    elements = []
    name, attributes, start = "", "", 0
    for index, tag in enumerate(tags):
        if tag[1] or tag.start() < start or names[index] in FORMATTING_TAGS:
            continue
        closer = closers.get(index)
        # Where </url> was typed as <url>, it still ends the element.
        is_field = names[index] in field_names or names[index] == name
        if closer is None and not is_field and not is_at_line_start(tag):
            continue
        content = markup[start : tag.start()]
        if name or content.strip():
            elements.append(Element(name, attributes, content))
        if closer is None:
            name, attributes, start = names[index], tag[3], tag.end()
        else:
            elements.append(Element(names[index], tag[3], markup[tag.end() : tags[closer].start()]))
            name, attributes, start = "", "", tags[closer].end()
    if name or markup[start:].strip():
        elements.append(Element(name, attributes, markup[start:]))
    return elements


def strip_tags(markup: str) -> str:
    """Return the text of `markup`, still escaped. Literal text such as "a <word> b" is kept."""
    if "<" not in markup:
        return markup
    tags, names, closers = _match_tags(markup)
    fragments, start = [], 0
    for index, tag in enumerate(tags):
        name = names[index]
        if tag[1] or tag[3] or index in closers or name in FORMATTING_TAGS or is_at_line_start(tag):
            separator = "" if name in INLINE_TAGS else "\n\n" if name == "p" else "\n"
            fragments += [markup[start : tag.start()], separator]
            start = tag.end()
    return BLANK_LINES.sub("\n\n", "".join([*fragments, markup[start:]]))


def extract_plain_text(markup: str) -> str:
    return unescape_entities(strip_tags(markup).strip())


def collapse_whitespace(text: str) -> str:
    """Return `text` with each run of whitespace as one space, keeping paragraph breaks."""
    return "\n\n".join(" ".join(paragraph.split()) for paragraph in BLANK_LINES.split(text.strip()))
