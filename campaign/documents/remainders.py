"""Reading the documents of a replaced import that the replacing file lacks."""

import hashlib
from collections.abc import Iterator
from io import BytesIO
from typing import IO

import polars as pl

from campaign.documents.media import MediaFile, read_media_bytes
from campaign.documents.reader import decode_documents
from campaign.documents.references import MediaReference
from campaign.documents.row_groups import RowGroupReader
from campaign.models import DocumentBatch, DocumentFile
from campaign.storage.files import load_table
from campaign.storage.media_types import ACCEPTED_MEDIA_FORMATS
from cranfield.formats.documents import Document


class Remainder:
    """The documents of `old_batch` that have one of `ids`, as the source of a new batch.

    It resolves their media paths in `old_batch`, as a MediaResolver does in an import's source.
    """

    def __init__(self, old_batch: DocumentBatch, ids: pl.Series) -> None:
        self.old_batch = old_batch
        index = load_table(old_batch.index, ["id", "group", "row"])
        self.locations = index.join(ids.to_frame("id"), "id", "semi").drop("id")
        self.references_by_path: dict[str, MediaReference] = {}
        media_rows = load_table(old_batch.media_index).rows() if old_batch.media_files else []
        self._media_by_path = {row[0]: MediaFile(*row) for row in media_rows}

    def build_batch(self, replacing_batch: DocumentBatch) -> DocumentBatch:
        """Return the unsaved batch. Its hash is new, so that the old file can be imported again."""
        hashes = f"{self.old_batch.sha256} {replacing_batch.sha256}"
        return DocumentBatch(
            collection=replacing_batch.collection,
            name=self.old_batch.name,
            has_text=self.old_batch.has_text,
            sha256=hashlib.sha256(hashes.encode()).hexdigest(),
        )

    def iterate_documents(self) -> Iterator[Document]:
        """Yield the documents in import order."""
        groups = self.locations.group_by("group").agg(pl.col("row").sort()).sort("group")
        reader = RowGroupReader(self.old_batch, DocumentFile.Kind.DOCUMENTS)
        for group, row_indexes in zip(reader.read(groups["group"]), groups["row"], strict=True):
            documents = list(decode_documents(group))
            yield from (documents[row_index] for row_index in row_indexes)

    def resolve(self, document: Document) -> None:
        for field in ACCEPTED_MEDIA_FORMATS:
            if (path := str(document.fields.get(field))) in self._media_by_path:
                reference = MediaReference(field, self.old_batch.name, None)
                self.references_by_path.setdefault(path, reference)

    def iter_media_files(self) -> Iterator[tuple[str, IO[bytes]]]:
        reader = RowGroupReader(self.old_batch, DocumentFile.Kind.MEDIA)
        for path in self.references_by_path:
            media_file = self._media_by_path[path]
            blocks = read_media_bytes(reader, media_file.start, media_file.length)
            yield path, BytesIO(b"".join(blocks))
