"""Comparing a new import's documents with the stored imports that it would replace."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from campaign.documents.media import MediaFile, read_media_bytes
from campaign.documents.reader import decode_documents
from campaign.documents.row_groups import RowGroupReader
from campaign.models import DocumentBatch, DocumentFile
from campaign.storage.files import load_table

MEDIA_FIELDS = ("image", "audio")


@dataclass(frozen=True)
class DocumentChanges:
    """Sorted document ids, by what the replacement does to them."""

    added: pl.Series
    changed: pl.Series
    # In the stored imports, and not in the new one.
    missing: pl.Series
    unchanged_count: int


def compare_documents(
    old_batches: Iterable[DocumentBatch], new_batch: DocumentBatch, new_files: list[DocumentFile]
) -> DocumentChanges:
    """Compare each document's language, text, fields and media bytes. `new_batch` is unsaved."""
    old_hashes = pl.concat(_hash_documents(batch, list(batch.files.all())) for batch in old_batches)
    new_hashes = _hash_documents(new_batch, new_files)
    rows = old_hashes.join(new_hashes, "id", "full", coalesce=True, suffix="_new")
    old_hash, new_hash = pl.col("hash"), pl.col("hash_new")
    return DocumentChanges(
        added=rows.filter(old_hash.is_null())["id"].sort(),
        changed=rows.filter(old_hash != new_hash)["id"].sort(),
        missing=rows.filter(new_hash.is_null())["id"].sort(),
        unchanged_count=rows.select((old_hash == new_hash).sum()).item(),
    )


def _hash_documents(batch: DocumentBatch, files: list[DocumentFile]) -> pl.DataFrame:
    """Return id and hash. Polars' hashes are comparable only within one process."""
    media_digests = _digest_media(batch, files) if batch.media_files else {}
    frames = []
    for group in _open_reader(batch, DocumentFile.Kind.DOCUMENTS, files):
        rows = pl.DataFrame(group)
        if media_digests:
            digests = [
                "".join(
                    media_digests.get(str(document.fields.get(name)), "") for name in MEDIA_FIELDS
                )
                for document in decode_documents(group)
            ]
            rows = rows.with_columns(rows["fields"] + pl.Series(digests))
        frames.append(pl.DataFrame({"id": rows["id"], "hash": rows.drop("id").hash_rows()}))
    return pl.concat(frames, rechunk=True)


def _digest_media(batch: DocumentBatch, files: list[DocumentFile]) -> dict[str, str]:
    reader, digests = _open_reader(batch, DocumentFile.Kind.MEDIA, files), {}
    for media_file in map(MediaFile._make, load_table(batch.media_index).iter_rows()):
        digest = hashlib.sha256()
        for block in read_media_bytes(reader, media_file.start, media_file.length):
            digest.update(block)
        digests[media_file.path] = digest.hexdigest()
    return digests


def _open_reader(
    batch: DocumentBatch, kind: DocumentFile.Kind, files: list[DocumentFile]
) -> RowGroupReader:
    names = {row.first_group: str(row.file) for row in files if row.kind == kind}
    return RowGroupReader(batch, kind, names)
