"""Documents in TREC and CLEF SGML, delimited by <DOC> and </DOC>."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from cranfield.diagnostics import Report
from cranfield.formats import markup
from cranfield.formats.markup import Element
from cranfield.formats.streams import check_record_size

TITLE_TAGS = {"title", "headline", "head", "hl", "ti", "titl", "tite", "doctitle"}
BODY_TAGS = {"text", "tx", "te", "body", "content", "contents", "ld", "le", "lp", "lead", "lead1"}
BODY_TAGS |= {"leadpara", "st", "abst", "abse", ""}
ID_TAGS = ("docno", "docid", "doc_id", "id")
KNOWN_TAGS = TITLE_TAGS | BODY_TAGS | set(ID_TAGS)
FIELD_START_TAG = re.compile(
    rf"(?i)<(?:{'|'.join(sorted((TITLE_TAGS | BODY_TAGS | {'docno'}) - {''}))})[\s>]"
)
LEAF_TAGS = TITLE_TAGS | {"text", ""}
MAX_CONTAINER_DEPTH = 4
LEAF_ELEMENT = re.compile(r"<([A-Za-z]\w*+)>([^<]*+)</\1>")
DOCNO_TAG = re.compile(r"(?i)<docno>")
LEADING_ID_TAG = re.compile(r"(?i)\s*<doc(no|id)>")
DOCHDR_ELEMENT = re.compile(r"(?is)<dochdr>(.*?)(?:</dochdr>|\Z)")
HTML_START = re.compile(r"(?i)(?:<text>\s*)?(<!doctype html|<html[\s>])")
WEB_DOCUMENT_MARKER = re.compile(r"<(?i:dochdr|html|!doctype)")
TRAILING_TEXT_TAG = re.compile(r"(?i)</text>\s*\Z")


def detect_record_tag(sample: str) -> str | None:
    """Return the documents' tag name: `doc`, another usual name, or the first DOCNO's parent."""
    if re.search(rf"(?i)<doc{markup.ATTRIBUTES}\s*>", sample):
        return "doc"
    # Of the others, one may be the file's root, or a part of each document as in CLEF's TEL.
    names = re.findall(rf"(?i)<(document|rec|record){markup.ATTRIBUTES}\s*>", sample)
    if counts := Counter(map(str.lower, names)):
        return next((name for name in counts if counts[name] > 1 or name != "document"), "document")
    enclosing_tag = re.search(rf"(?i)<({markup.NAME})>\s*<docno>", sample)
    return enclosing_tag[1] if enclosing_tag else None


def read_sgml_records(
    blocks: Iterable[str], name: str, report: Report, limit: int
) -> Iterator[tuple[int, dict[str, Any]]]:
    for line, attributes, body in _split_records(blocks, name, report, limit):
        yield line, _parse_fields(body, attributes, report.file, line)


def _split_records(
    blocks: Iterable[str], name: str, report: Report, limit: int
) -> Iterator[tuple[int, str, str]]:
    """Yield each document's line, attributes and body, even if one of its two tags is missing."""
    record_tag = re.compile(rf"<(/?)(?i:{re.escape(name)})(?![\w.:-])({markup.ATTRIBUTES})\s*>")
    text, line, attributes = "", 1, None  # attributes are None between documents
    for block in chain(blocks, [None]):
        text, start = text + (block or ""), 0
        for tag in record_tag.finditer(text):
            if not tag[1] and attributes is not None and _is_literal_tag(tag):
                continue
            body = text[start : tag.start()]
            if attributes is not None or (
                len(body) > 2 and _is_unopened_document(body, line, report)
            ):
                check_record_size(body, report, limit, line)
                yield line, attributes or "", body
            line += text.count("\n", start, tag.end())
            start, attributes = tag.end(), None if tag[1] else tag[2]
        text = text[start:]
        check_record_size(text, report, limit, line)
    if attributes is not None or _is_unopened_document(text, line, report):
        reason = f"the file ends inside this document, before </{name.upper()}>"
        report.error("cut short", reason, "Check that the file is complete.", line)


def _is_literal_tag(tag: re.Match[str]) -> bool:
    """Return whether an opening `tag` inside a document is text rather than the next document."""
    return not (
        markup.is_at_line_start(tag) or tag[2] or LEADING_ID_TAG.match(tag.string, tag.end())
    )


def _is_unopened_document(text_between: str, line: int, report: Report) -> bool:
    """Return whether `text_between` is a document without its opening tag. Warn of other text."""
    if DOCNO_TAG.search(text_between):
        return True
    if line > 1 and (
        words := markup.extract_plain_text(markup.strip_comments(text_between)).strip(
            "\x1a\0\ufeff"
        )
    ):
        reason = f'"{" ".join(words[:60].split())}" is outside any document, and was left out'
        report.warn("outside documents", reason, "Move it into one if it belongs there.", line)
    return False


def _split_web_document(body: str) -> tuple[str, dict[str, Any]]:
    """Return the SGML of `body`, and the crawl fields `dochdr`, `url` and `html` if present."""
    if not WEB_DOCUMENT_MARKER.search(body):
        return body, {}
    if headers := DOCHDR_ELEMENT.search(body):
        crawl_fields = {"dochdr": headers[1].strip(), "html": body[headers.end() :].strip()}
        url = re.search(r"\b\w++://\S+", headers[1][:4000])
        return body[: headers.start()], crawl_fields | ({"url": url[0]} if url else {})
    # A page starts a field or a line; in the middle of a sentence, <html> is a word.
    page = HTML_START.search(body, docno.end()) if (docno := DOCNO_TAG.search(body)) else None
    if page and (
        page[0] != page[1] or body[: page.start()].rstrip(" \t").endswith(("\n", "DOCNO>"))
    ):
        return body[: page.start()], {
            "html": TRAILING_TEXT_TAG.sub("", body[page.start(1) :]).strip()
        }
    return body, {}


def _iterate_leaf_elements(body: str, parent_name: str = "", depth: int = 0) -> Iterator[Element]:
    """Yield the field elements of `body`, descending into containers such as BODY and HEADER."""
    for element in markup.parse_elements(body, KNOWN_TAGS):
        name, _, content = element
        may_be_container = "<" in content and name not in LEAF_TAGS and depth < MAX_CONTAINER_DEPTH
        if may_be_container and (
            FIELD_START_TAG.search(content) or (name == "header" and "<id>" in content)
        ):
            yield from _iterate_leaf_elements(content, name, depth + 1)
        else:
            yield element if name else element._replace(name=parent_name)


def _extract_field_markup(body: str, file: str, line: int) -> Iterable[tuple[str, str]]:
    """Return the name and raw markup of each field in `body`."""
    # Fast path: most documents are a sequence of closed leaf elements, optionally followed by
    # bare text, which a single split parses.
    *fragments, trailing_text = LEAF_ELEMENT.split(body)
    names = [name.lower() for name in fragments[1::3]]
    if (
        "<" not in trailing_text
        and not "".join(fragments[::3]).strip()
        and markup.FORMATTING_TAGS.isdisjoint(names)
    ):
        fields = zip(names, fragments[2::3], strict=True)
        return [*fields, ("", trailing_text)] if trailing_text.strip() else fields
    body = markup.strip_comments(body)
    markup.check_nesting(body, file, line)
    return ((element.name, element.content) for element in _iterate_leaf_elements(body))


def _parse_fields(body: str, attributes: str, file: str, line: int) -> dict[str, Any]:
    body, crawl_fields = _split_web_document(body)
    texts_by_name: dict[str, list[str]] = {}
    for name, content in _extract_field_markup(body, file, line):
        if name in TITLE_TAGS:
            name, content = "title", " ".join(markup.strip_tags(content).split())
        if text := markup.extract_plain_text(content):
            texts_by_name.setdefault("text" if name in BODY_TAGS else name, []).append(text)
        elif name == "text" and not crawl_fields:
            texts_by_name.setdefault("text", [])  # prevents a text built from other fields
    fields: dict[str, Any] = markup.parse_attributes(attributes) if attributes else {}
    if "id" in fields and "id" in texts_by_name:
        texts_by_name["other_id"] = texts_by_name.pop("id")
    for name, texts in texts_by_name.items():
        # Two DOCNOs mean two merged documents. `validate_id` rejects the resulting list.
        separator = "\n\n" if name == "text" else " " if name == "title" else "\n"
        fields[name] = texts if name == "docno" and len(texts) > 1 else separator.join(texts)
    if "docno" in fields:
        if "id" in fields:
            fields["other_id"] = fields["id"]
        fields["id"] = fields.pop("docno")
    if "html" in crawl_fields and "text" in fields:
        fields["preamble"] = fields.pop("text")
    return fields | crawl_fields
