"""Interactive document search for topic authors and for assessors within an assignment."""

from bisect import bisect_left
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import urlencode

import polars as pl
from django.core.exceptions import ValidationError
from django.db import models, transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from assessments.assignments.queries import get_user_assignments
from assessments.models import Assignment, Pool, PoolItem, Seat
from assessments.pools.items import add_assignment_document
from assessments.pools.strategies import substitute_pooled_members
from assessments.progress.queries import get_assignment_items
from assessments.rendering.highlighter import Highlighter
from campaign.audit.log import record_event
from campaign.common.errors import NotFoundError
from campaign.common.localization import get_localized_language_name, use_source_language
from campaign.documents.id_mappings import get_id_mapping
from campaign.documents.reader import find_documents
from campaign.models import Campaign, Collection, DocumentBatch, Job, Topic, TopicText, User
from campaign.track_types import Feature, get_kinds_with_feature
from cranfield import tokenizer
from cranfield.formats.documents import Document
from runs.baselines.corpus import get_text_corpus
from runs.baselines.index_job import request_index
from runs.baselines.system_runs import convert_method_errors
lazy from cranfield.retrieval import Indexing, search_text
lazy from runs.baselines.index_store import load_stored_index, require_indexable_corpus

PAGE_SIZE = 10
MAX_PAGE_NUMBER = 100
MAX_QUERY_LENGTH = 1000
MAX_TITLE_LENGTH = 300
MAX_TEXT_LENGTH = 20_000
EXCERPT_LENGTH = 320
EXCERPT_PREFIX_LENGTH = 60


class PoolStatus(models.TextChoices):
    """A search hit's status for the assessor. No value reveals a judgment or a seat."""

    ADDABLE = "addable", gettext_lazy("Not in your list")
    LISTED = "listed", gettext_lazy("In your list")
    TAKEN = "taken", gettext_lazy("Needs no judgment")


@dataclass
class SearchHit:
    document: str
    # Escaped, with the query's terms marked.
    title_html: SafeString
    excerpt_html: SafeString
    text: str
    is_cut: bool
    image: str
    standing: PoolStatus | None = None

    @property
    def is_excerpted(self) -> bool:
        return len(self.text) > EXCERPT_LENGTH


@dataclass
class SearchResults:
    hits: list[SearchHit] = field(default_factory=list)
    has_more: bool = False
    # The job that builds the index, while there is none.
    job: Job | None = None


@dataclass
class TopicSearcher:
    """A user's search for one topic and language, over the collections they may read."""

    user: User
    topic: Topic
    language: str
    collections: list[Collection]
    assignment: Assignment | None = None
    # Whether the language has further collections, which are restricted.
    is_partial: bool = False

    @classmethod
    def for_assessor(cls, assignment: Assignment) -> Self:
        topic, language = assignment.topic, assignment.language
        return cls(
            assignment.assessor,
            topic,
            language,
            _get_language_collections(topic, language),
            assignment,
        )

    @classmethod
    def for_author(cls, user: User, topic: Topic, language: str) -> Self:
        """Return a searcher for `topic`, which must be in `Topic.objects.developed_by(user)`."""
        collections = _get_language_collections(topic, language)
        assignments = Assignment.objects.held_by(user).filter(topic=topic, language=language)
        can_read_restricted = topic.track.campaign.is_organized_by(user) or assignments.exists()
        readable_collections = [
            collection
            for collection in collections
            if can_read_restricted or not collection.is_restricted
        ]
        return cls(
            user,
            topic,
            language,
            readable_collections,
            is_partial=len(readable_collections) < len(collections),
        )

    @property
    def topic_text(self) -> TopicText | None:
        """The topic text in `language`, or the original if there is no translation."""
        return self.topic.get_text(self.language) or self.topic.original

    @property
    def default_query(self) -> str:
        text = self.topic_text
        return (text.title or text.description)[:MAX_QUERY_LENGTH] if text else ""

    @convert_method_errors()
    def search(self, query: str, page: int = 1) -> SearchResults:
        if self.is_partial and not self.collections:
            message = _(
                "The documents in %s are restricted: only the campaign's organizers and this "
                "topic's assessors read them. Ask an organizer to search for you."
            )
            raise ValidationError(message % get_localized_language_name(self.language))
        corpus = get_text_corpus(self.collections, self.language)
        if (index := load_stored_index(corpus, Indexing(self.language))) is None:
            require_indexable_corpus(corpus)
            with use_source_language():
                return SearchResults(job=request_index(corpus, self.topic.track, actor=self.user))
        end = page * PAGE_SIZE
        ranked_ids = search_text(index, query, end + 1)["document"].to_list()
        document_ids = ranked_ids[end - PAGE_SIZE : end]
        documents = {
            document.id: document for _batch, document in self._find_documents(document_ids)
        }
        highlighter = Highlighter(self.language, query)
        hits = [
            self._build_hit(documents[document_id], highlighter)
            for document_id in document_ids
            if document_id in documents
        ]
        if self.assignment:
            statuses = get_pool_statuses(self.assignment, document_ids)
            for hit in hits:
                hit.standing = statuses[hit.document]
        return SearchResults(hits, has_more=len(ranked_ids) > end and page < MAX_PAGE_NUMBER)

    def _find_documents(self, document_ids: list[str]) -> list[tuple[DocumentBatch, Document]]:
        matches = find_documents(
            DocumentBatch.objects.filter(collection__in=self.collections), document_ids
        )
        return [
            (batch, document) for batch, document in matches if document.language == self.language
        ]

    def contains_document(self, document: str) -> bool:
        return bool(self._find_documents([document]))

    def locate_image(self, document: str) -> tuple[DocumentBatch, str]:
        for batch, record in self._find_documents([document]):
            if path := record.fields.get("image"):
                return batch, path
        raise NotFoundError

    def _build_hit(self, document: Document, highlighter: Highlighter) -> SearchHit:
        text, title = document.text[:MAX_TEXT_LENGTH], str(document.fields.get("title") or "")
        highlighted_texts = highlighter.highlight_texts(
            [title[:MAX_TITLE_LENGTH], _extract_excerpt(text, highlighter)]
        )
        image_url = self._build_image_url(document.id) if document.fields.get("image") else ""
        title_html, excerpt_html = map(mark_safe, highlighted_texts)
        return SearchHit(
            document.id, title_html, excerpt_html, text, text != document.text, image_url
        )

    def _build_image_url(self, document: str) -> str:
        if self.assignment:
            url_args = [self.topic.track.campaign.slug, self.assignment.pk]
            path = reverse("judging-search-image", args=url_args)
        else:
            path = reverse("topic-search-image", args=self.topic.url_args)
        return f"{path}?{urlencode({'language': self.language, 'document': document})}"


def get_searchable_assignments(campaign: Campaign, user: User) -> QuerySet[Assignment]:
    """Return the assignments of `user` in tracks whose pool items are whole documents."""
    return get_user_assignments(campaign, user).filter(
        topic__track__kind__in=get_kinds_with_feature(Feature.DOCUMENT_JUDGMENTS)
    )


def _get_language_collections(topic: Topic, language: str) -> list[Collection]:
    return [
        collection
        for collection in topic.track.get_collections()
        if language in collection.languages
    ]


def _extract_excerpt(text: str, highlighter: Highlighter) -> str:
    """Return the excerpt of `text` that contains the most query term matches."""
    if len(text) <= EXCERPT_LENGTH:
        return text
    offsets = [
        offset for offset, _end in tokenizer.matches(text, highlighter.language, highlighter.topic)
    ]
    match_counts = [
        bisect_left(offsets, offset + EXCERPT_LENGTH - EXCERPT_PREFIX_LENGTH) - index
        for index, offset in enumerate(offsets)
    ]
    best_offset = offsets[match_counts.index(max(match_counts))] if offsets else 0
    start = max(0, best_offset - EXCERPT_PREFIX_LENGTH)
    if start:
        start = text.find(" ", start, best_offset) + 1 or start
    end = start + EXCERPT_LENGTH
    if end < len(text):
        end = max(text.rfind(" ", end - EXCERPT_PREFIX_LENGTH, end), 0) or end
    return ("… " if start else "") + text[start:end] + (" …" if end < len(text) else "")


def get_pool_statuses(assignment: Assignment, documents: list[str]) -> dict[str, PoolStatus]:
    """Return the status of each document, or of its class if the track maps it to one."""
    item_ids = _map_to_item_ids(assignment, documents)
    statuses = _get_item_statuses(assignment, item_ids)
    return {document: statuses[name] for document, name in zip(documents, item_ids, strict=True)}


def _map_to_item_ids(assignment: Assignment, documents: list[str]) -> list[str]:
    """Return the id under which each document's class is pooled, or would be."""
    topic = assignment.topic
    if not topic.track.id_mapping_file:
        return documents
    classes = get_id_mapping(topic.track).map_judged_ids(
        pl.Series("document", documents, pl.String)
    )
    rows = classes.to_frame().with_columns(topic=pl.lit(topic.pk, pl.Int64))
    items = PoolItem.objects.filter(topic=topic)
    return substitute_pooled_members(topic.track, items, rows)["document"].to_list()


def _get_item_statuses(assignment: Assignment, documents: list[str]) -> dict[str, PoolStatus]:
    seat_items = PoolItem.objects.filter(topic=assignment.topic_id, document__in=documents)
    if assignment.seat == Seat.SECOND:
        seat_items = seat_items.filter(is_judged_twice=True)
    assigned_items = get_assignment_items(assignment).filter(document__in=documents)
    # A seat's item is omitted from the assignment if a previous assessor has graded it.
    return (
        dict.fromkeys(documents, PoolStatus.ADDABLE)
        | dict.fromkeys(seat_items.values_list("document", flat=True), PoolStatus.TAKEN)
        | dict.fromkeys(assigned_items.values_list("document", flat=True), PoolStatus.LISTED)
    )


def add_document_to_pool(assignment: Assignment, document: str, *, actor: User) -> PoolStatus:
    """Add `document` to the pool and to `assignment`. The operation is idempotent."""
    if not TopicSearcher.for_assessor(assignment).contains_document(document):
        message = _("The track has no such document in %s.") % get_localized_language_name(
            assignment.language
        )
        raise ValidationError({"document": message})
    topic = assignment.topic
    with transaction.atomic():
        pool = Pool.objects.get_for_update(topic.track, topic.split)
        if not Assignment.objects.held_by(actor).contains(assignment):
            raise ValidationError(_("This topic is no longer assigned to you."))
        status = get_pool_statuses(assignment, [document])[document]
        if status != PoolStatus.ADDABLE:
            return status
        add_assignment_document(pool, assignment, _map_to_item_ids(assignment, [document])[0])
        event_details = {
            "track": topic.track.slug,
            "document": document,
            "language": assignment.language,
        }
        record_event(topic.track.campaign, actor, "pool.extended", topic, **event_details)
    # TAKEN if the document has an imported grade.
    return get_pool_statuses(assignment, [document])[document]
