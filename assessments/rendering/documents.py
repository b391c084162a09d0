"""Builds sanitized, highlighted document displays for `assessments/rendering/document.html`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any
from urllib.parse import urlencode

from django.db.models import QuerySet
from django.template.loader import get_template
from django.urls import reverse
from django.utils.safestring import SafeString, mark_safe

from assessments.models import PoolItem
from assessments.rendering.highlighter import Highlighter, find_answer_pattern
from assessments.rendering.sanitizer import sanitize_html
from assessments.track_types import ItemContent, get_judging_scheme
from campaign.common.prepared_queries import prepare_query
from campaign.documents.reader import fetch_documents
from campaign.models import Topic, TopicText
from cranfield.formats.documents.document import Document
from cranfield.formats.plain_text import format_value
from cranfield.qa.answers import build_item_name

MEDIA_KINDS = ("image", "audio")
RESERVED_FIELD_NAMES = {*MEDIA_KINDS, "title", "url", "html", "parts"}
# A long text is sent in chunks. The first is small enough to lay out in one or two frames.
FIRST_CHUNK_LENGTH = 9_000
NEXT_CHUNK_LENGTH = 60_000
# The browser lays out a block only near the viewport. A block ends at a line break if possible,
# otherwise at a sentence or word boundary.
BLOCK_END_PATTERNS = (r"\Z", r"\n", r"(?:[.!?।؟]\s|。)", r"\s", "")
BLOCK_PATTERN = re.compile("|".join(f".{{1,4000}}{end}" for end in BLOCK_END_PATTERNS), re.DOTALL)
# Title and field content beyond these limits is moved into the text, so it is also chunked.
MAX_TITLE_LENGTH = 1_000
MAX_FIELDS_LENGTH = 4_000
MAX_CUSTOM_TERMS_LENGTH = 500


@dataclass
class DocumentDisplay:
    id: str
    language: str
    # True if only the ID is available, e.g. in a collection with no files.
    is_missing: bool = False
    url: str = ""
    title: SafeString | None = None
    fields: list[tuple[str, SafeString]] = field(default_factory=list)
    blocks: list[SafeString] = field(default_factory=list)
    page: SafeString | None = None
    # URLs by media kind ("image", "audio").
    media: dict[str, str] = field(default_factory=dict)
    # URL of the next chunk of the text. Empty for the last chunk.
    more: str = ""
    is_continuation: bool = False
    # The answer to judge, and whether the document contains it verbatim.
    answer: str = ""
    contains_answer: bool = False
    # If set, it is displayed in place of `answer`.
    content: ItemContent | None = None

    @property
    def name(self) -> str:
        return build_item_name(self.id, self.answer)

    @property
    def link(self) -> str:
        """Return `url` or else `id` if it is an HTTP(S) URL. Some collections use URLs as IDs."""
        candidates = (self.url, self.id)
        return next((url for url in candidates if re.match("https?://", url, re.IGNORECASE)), "")


@prepare_query
def _select_topic_texts(topic_id: int) -> QuerySet[TopicText]:
    return TopicText.objects.filter(topic=topic_id)


def build_display(item: PoolItem) -> DocumentDisplay:
    return build_displays(item.topic, [item])[0]


def fetch_item_documents(
    topic: Topic, items: Sequence[PoolItem]
) -> tuple[dict[str, Document], dict[str, ItemContent]]:
    """Return the available documents of `items` by id, and the items' contents by name."""
    contents = get_judging_scheme(topic.track).get_item_contents(topic, items)
    documents = {
        content.document.id: content.document for content in contents.values() if content.document
    }
    other_ids = [item.document for item in items if item.document not in documents]
    return fetch_documents(topic.track, other_ids) | documents, contents


def build_displays(
    topic: Topic, items: Sequence[PoolItem], *, custom_terms: str = "", start: int = 0
) -> list[DocumentDisplay]:
    """Return one display per item, in order, with the text from character offset `start`."""
    documents, contents = fetch_item_documents(topic, items)
    texts = sorted(
        _select_topic_texts(topic.pk), key=lambda text: text.language != topic.original_language
    )
    get_highlighter = cache(partial(Highlighter.for_topic, texts, custom_terms=custom_terms))
    displays = []
    for item in items:
        content = contents.get(item.name)
        if (document := documents.get(item.document)) is None:
            display = DocumentDisplay(item.document, item.language, is_missing=True)
            display.answer, display.content = item.answer, content
            displays.append(display)
            continue
        language = document.language or item.language
        if content:
            answer_pattern = None
            highlighter = Highlighter(language, content.statement, custom_terms)
        else:
            answer_pattern = find_answer_pattern(
                item.answer, [_format_field_value(document.fields.get("title", "")), document.text]
            )
            highlighter = get_highlighter(language).copy_with_answer(answer_pattern)
        display, next_offset = _build_chunk_display(document, language, highlighter, start)
        display.content = content
        display.answer, display.contains_answer = item.answer, answer_pattern is not None
        url_args = topic.track.url_args
        media_query: dict[str, Any] = {"document": display.id}
        if item.document_revision:
            # A new URL, because a browser may have cached the replaced document's media.
            media_query["revision"] = f"{topic.pk}.{item.document_revision}"
        for kind in MEDIA_KINDS:
            if document.fields.get(kind):
                path = reverse("document-media", args=[*url_args, kind])
                display.media[kind] = f"{path}?{urlencode(media_query)}"
        if next_offset:
            query = {
                "topic": topic,
                "document": display.name,
                "terms": custom_terms,
                "start": next_offset,
            }
            display.more = f"{reverse('api:pooled-display', args=url_args)}?{urlencode(query)}"
        displays.append(display)
    return displays


def _format_field_value(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(element, str) for element in value):
        return "; ".join(value)
    return value if isinstance(value, str) else format_value(value)


def _build_chunk_display(
    document: Document, language: str, highlighter: Highlighter, start: int
) -> tuple[DocumentDisplay, int | None]:
    """Return the display of the chunk at offset `start`, and the next chunk's offset or None."""
    fields = {name: value for name, value in document.fields.items() if value not in (None, "", [])}
    title = _format_field_value(fields.get("title", ""))
    table_fields, overflow = _split_overflow_fields(
        {
            name: _format_field_value(value)
            for name, value in fields.items()
            if name not in RESERVED_FIELD_NAMES
        }
    )
    text = document.text
    # A record without text has its joined field values as `text`. Do not display them twice.
    if not overflow and text == "\n\n".join(
        value for name, value in table_fields.items() if fields[name] == value
    ):
        text = ""
    text = "\n\n".join(filter(None, [title[MAX_TITLE_LENGTH:], text, *overflow]))

    display = DocumentDisplay(document.id, language, url=_format_field_value(fields.get("url", "")))
    display.is_continuation = start > 0
    can_render_html = not (start or overflow or title[MAX_TITLE_LENGTH:])
    source_html = fields.get("html")
    if (
        can_render_html
        and isinstance(source_html, str)
        and (sanitized_html := sanitize_html(source_html, highlighter))
    ):
        display.page, text = mark_safe(sanitized_html), ""
    chunk_length = NEXT_CHUNK_LENGTH if start else FIRST_CHUNK_LENGTH
    blocks = BLOCK_PATTERN.findall(text, start, start + chunk_length)
    has_more = start + chunk_length < len(text)
    if has_more:
        # The last block ends at an arbitrary character, so defer it to the next chunk.
        blocks.pop()
    highlighted_texts = highlighter.highlight_texts(
        [title[:MAX_TITLE_LENGTH], *table_fields.values(), *blocks]
    )
    display.title, *highlighted_contents = map(mark_safe, highlighted_texts)
    display.fields = list(zip(table_fields, highlighted_contents, strict=False))
    display.blocks = highlighted_contents[len(table_fields) :]
    return display, start + sum(map(len, blocks)) if has_more else None


def _split_overflow_fields(fields: dict[str, str]) -> tuple[dict[str, str], list[str]]:
    """Return the fields that fit in `MAX_FIELDS_LENGTH`, and the others as paragraphs."""
    table_fields, overflow, remaining_length = {}, [], MAX_FIELDS_LENGTH
    for name, value in fields.items():
        if (field_length := len(name) + len(value)) <= remaining_length:
            table_fields[name] = value
            remaining_length -= field_length
        else:
            overflow.append(f"{name}: {value}")
    return table_fields, overflow


def render_displays(displays: Sequence[DocumentDisplay]) -> list[dict[str, str]]:
    template = get_template("assessments/rendering/document_body.html")
    return [
        {"id": display.name, "html": template.render({"shown": display})} for display in displays
    ]
