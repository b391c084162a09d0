"""The content of one index: the documents of some collections in one language, or their images."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import pyarrow.compute as pc
from django.core.exceptions import ValidationError
from django.db.models import prefetch_related_objects
from django.utils.translation import gettext as _

from campaign.documents.media import MediaFile, read_media_bytes
from campaign.documents.reader import decode_documents
from campaign.documents.row_groups import RowGroupReader
from campaign.models import Collection, DocumentBatch, DocumentFile
from campaign.storage.files import load_table
from cranfield import languages
from cranfield.formats.documents import Document
from runs.scores.jobs import compute_fingerprint

# `Corpus.language` of an image corpus.
IMAGE_CORPUS_LANGUAGE = ""


@dataclass(frozen=True)
class Corpus:
    """Collections in one language share an index, so a term has one document frequency."""

    language: str
    batches: list[DocumentBatch]

    @property
    def size(self) -> int:
        if self.language == IMAGE_CORPUS_LANGUAGE:
            return sum(batch.media_files for batch in self.batches)
        return sum(batch.size_by_language[self.language] for batch in self.batches)

    @property
    def ids(self) -> list[int]:
        return sorted(batch.pk for batch in self.batches)

    def compute_key(self, indexing: dict[str, Any]) -> str:
        # A batch is immutable, so its id identifies its content.
        return compute_fingerprint(
            {"batches": self.ids, "language": self.language, "indexing": indexing}
        )

    def iter_documents(self) -> Iterator[Document]:
        for batch in self.batches:
            for row_group in RowGroupReader(batch, DocumentFile.Kind.DOCUMENTS):
                if batch.size_by_language.keys() != {self.language}:
                    row_group = row_group.filter(pc.field("language") == self.language)
                yield from decode_documents(row_group)

    def iter_images(self) -> Iterator[tuple[str, bytes]]:
        """Yield (document id, image bytes) for each document that has an image."""
        for batch in self.batches:
            files = {row[0]: MediaFile(*row) for row in load_table(batch.media_index).iter_rows()}
            media = RowGroupReader(batch, DocumentFile.Kind.MEDIA)
            for row_group in RowGroupReader(batch, DocumentFile.Kind.DOCUMENTS):
                for document in decode_documents(row_group):
                    if file := files.get(document.fields.get("image")):
                        yield (
                            document.id,
                            b"".join(read_media_bytes(media, file.start, file.length)),
                        )


def _get_batches(collections: Iterable[Collection]) -> list[DocumentBatch]:
    collection_list = list(collections)
    prefetch_related_objects(collection_list, "batches")
    return [batch for collection in collection_list for batch in collection.batches.all()]


def get_text_corpus(collections: Iterable[Collection], language: str) -> Corpus:
    """Return the corpus of the batches of `collections` that have text in `language`.

    Raises ValidationError if there is no such batch.
    """
    batches = [
        batch
        for batch in _get_batches(collections)
        if batch.has_text and language in batch.size_by_language
    ]
    if not batches:
        reason = _(
            "The site has no text in %(language)s to search, at most the documents' ids. "
            "An organizer can import the documents themselves."
        )
        raise ValidationError(reason % {"language": languages.get_language_name(language)})
    return Corpus(language, batches)


def get_image_corpus(collections: Iterable[Collection]) -> Corpus | None:
    batches = [batch for batch in _get_batches(collections) if batch.has_images]
    return Corpus(IMAGE_CORPUS_LANGUAGE, batches) if batches else None


def get_complete_text_corpora(collections: Iterable[Collection]) -> list[Corpus]:
    """Return one corpus per language of `collections`.

    Raises ValidationError if a collection is empty or lacks the text of any document.
    """
    collection_list = list(collections)
    collections_without_text = {
        batch.collection
        for batch in _get_batches(collection_list)
        if not batch.has_text and batch.count_listed_documents()
    }
    for collection in collection_list:
        # A run on a subset of the documents would be mistaken for a run on all of them.
        if collection in collections_without_text or collection.is_partial or not collection.size:
            reason = _(
                "The site does not have the text of all documents of “%(collection)s”, so it "
                "cannot search them. Import the documents themselves, in place of their ids."
            )
            raise ValidationError(reason % {"collection": collection})
    codes = dict.fromkeys(code for collection in collection_list for code in collection.languages)
    return [get_text_corpus(collection_list, code) for code in codes]
