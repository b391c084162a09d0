"""Topics in SGML or XML."""

import re
from collections.abc import Iterator
from itertools import pairwise

from cranfield import languages
from cranfield.diagnostics import Report
from cranfield.formats import markup
from cranfield.formats.markup import TAG, Element
from cranfield.formats.topics.topic import (
    FIELD_ALIASES,
    KNOWN_FIELD_NAMES,
    RawTopicField,
    RawTopicRecord,
    split_language,
)

RECORD_NAMES = ("top", "topic", "inex_topic", "query")
ID_NAMES = set(FIELD_ALIASES["id"]) - set(RECORD_NAMES)
TOPIC_FIELD_TAGS = ID_NAMES | {"title", "query", "desc", "description"}
# In a topic with this element, line breaks and repeated spaces are part of the text.
PRESERVE_WHITESPACE = "<whitespace>preserve</whitespace>"
# <title> is written on one line. This element has the same words with their line breaks.
TITLE_LINES = "title_lines"
HAN_CHARACTER = re.compile("[\u4e00-\u9fff]")
# TREC repeats a field's name at the start of its text.
FIELD_LABELS = {
    "num": "number",
    "title": "topic|title",
    "desc": "description",
    "narr": "narrative",
    "smry": "summary",
    "dom": "domain",
    "con": r"concept\(?s\)?",
    "def": r"definition\(?s\)?",
    "fac": r"factor\(?s\)?",
    "nat": "nationality",
    "time": "time",
    "price": "price",
}
LABEL_PATTERNS = {
    name: re.compile(rf"(?i)\s*(?:{label}) ?:") for name, label in FIELD_LABELS.items()
}
LABEL_PATTERNS["narr"] = re.compile(r"(?i)\s*narrative(?: ?:| *\n(?=\s*\S))")
LABEL_PATTERNS["desc"] = re.compile(r"(?i)\s*description(?: ?:| *\n(?=\s*\S))")


class _KnownFieldNames:
    def __contains__(self, name: object) -> bool:
        return split_language(str(name))[0] in KNOWN_FIELD_NAMES or name in FIELD_LABELS


def _detect_record_tag(tags: list[re.Match[str]]) -> str | None:
    """Return the topics' tag name: one of RECORD_NAMES, or else the parent of the first id."""
    names = [tag[2].lower() for tag in tags if not tag[1]]
    if "top" in names:
        return "top"
    if standard_name := next((name for name in names if name in RECORD_NAMES[:-1]), None):
        return standard_name
    open_names: list[str] = []
    for tag in tags:
        name = tag[2].lower()
        if tag[1]:
            if open_names[-1:] == [name]:
                open_names.pop()
        elif open_names and name in ID_NAMES:
            return open_names[-1]
        elif ID_NAMES & markup.parse_attributes(tag[3]).keys():
            return name
        elif not tag[4]:
            open_names.append(name)
    return "query" if "query" in names else None


def read_sgml_topic_records(text: str, report: Report) -> Iterator[RawTopicRecord]:
    text = markup.strip_comments(text)
    markup.check_nesting(text, report.file)
    tags = list(TAG.finditer(text))
    name = _detect_record_tag(tags)
    record_tags = [tag for tag in tags if tag[2].lower() == name]
    if not record_tags:
        return
    line, counted_offset = 1, 0
    # Published files omit some opening and closing tags, so parse the text between any two tags.
    for start_tag, end_tag in pairwise([None, *record_tags, None]):
        is_opened = start_tag is not None and not start_tag[1]
        start = start_tag.end() if start_tag else 0
        body = text[start : end_tag.start() if end_tag else len(text)]
        if start_tag is None:
            body = body[_find_first_field(body) :]
        fields = list(_parse_fields(body, start_tag[3] if start_tag and is_opened else ""))
        if PRESERVE_WHITESPACE in body:
            fields = _restore_title_lines(fields)
        if is_opened and fields or any(field.name in TOPIC_FIELD_TAGS for field in fields):
            line += text.count("\n", counted_offset, start)
            counted_offset = start
            yield RawTopicRecord(line, fields)
    if (
        not record_tags[-1][1]
        and any(tag[1] for tag in record_tags)
        and not text.rstrip().endswith(">")
    ):
        reason = f"the file ends inside this topic, before </{record_tags[-1][2]}>"
        report.warn("cut short", reason, "Check that the file is complete.", line)


def join_lines(text: str) -> str:
    return " ".join(filter(None, map(str.strip, re.split(r"[\r\n]", text))))


def _restore_title_lines(fields: list[RawTopicField]) -> list[RawTopicField]:
    """Restore the title's line breaks from TITLE_LINES, unless the title has been edited."""
    originals = {
        join_lines(str(field.value)): field.value for field in fields if field.name == TITLE_LINES
    }
    return [
        field._replace(value=originals.get(field.value, field.value))
        if field.name == "title"
        else field
        for field in fields
        if field.name != TITLE_LINES
    ]


def _find_first_field(preamble: str) -> int:
    starts = (tag.start() for tag in TAG.finditer(preamble) if tag[2].lower() in ID_NAMES)
    return next(starts, len(preamble))


def _parse_fields(body: str, attributes: str) -> Iterator[RawTopicField]:
    for name, value in markup.parse_attributes(attributes).items():
        yield RawTopicField("number" if name in ("q", "n") else name, value)
    preserve_whitespace = PRESERVE_WHITESPACE in body
    for element in markup.parse_elements(body.replace(PRESERVE_WHITESPACE, ""), _KnownFieldNames()):
        if field := _parse_field(element, preserve_whitespace):
            yield field


def _parse_field(element: Element, preserve_whitespace: bool) -> RawTopicField | None:
    name, language = split_language(element.name or "text")
    content = element.content
    if name in LABEL_PATTERNS and (label := LABEL_PATTERNS[name].match(content)):
        content = content[label.end() :]
    if not preserve_whitespace:
        content = markup.collapse_whitespace(markup.strip_tags(content))
    text = markup.unescape_entities(content.strip())
    attributes = markup.parse_attributes(element.attributes)
    for key in FIELD_ALIASES["language"] + ["xml:lang"]:
        if declared_language := languages.parse_language_label(attributes.get(key, "")):
            # NTCIR writes CS for simplified Chinese, where ISO has Czech.
            language = (
                "zh"
                if attributes[key] == "CS" and HAN_CHARACTER.search(text)
                else declared_language
            )
            del attributes[key]
    if attributes and name not in KNOWN_FIELD_NAMES:
        return RawTopicField(name, attributes | {"text": text}, language)
    return RawTopicField(name, text, language) if text else None
