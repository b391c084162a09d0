"""Streaming export of a collection as a zip archive of documents.jsonl and its media files."""

import io
import zipfile
from collections.abc import Container, Iterable, Iterator
from typing import Any

from campaign.documents.media import MediaFile, read_media_bytes
from campaign.documents.reader import decode_documents, load_superseded_ids
from campaign.documents.row_groups import RowGroupReader
from campaign.documents.writer import encode_json
from campaign.models import DocumentBatch, DocumentFile
from campaign.storage.files import load_table
from campaign.storage.media_types import ACCEPTED_MEDIA_FORMATS

DOCUMENTS_FILE_NAME = "documents.jsonl"


def _get_media_path(batch: DocumentBatch, path: str) -> str:
    """Return the archive path for `path`. It includes `batch.pk`, as imports may share paths."""
    return f"media/{batch.pk}/{path}"


def iter_collection_files(
    batches: list[DocumentBatch],
    ids: Container[str] | None = None,
    file_name: str = DOCUMENTS_FILE_NAME,
) -> Iterator[tuple[str, Iterable[bytes]]]:
    """Yield the documents and their media, or only those with `ids`. Read each entry in turn."""
    media_paths: set[str] = set()
    yield (
        file_name,
        (
            block
            for batch in batches
            for block in _iter_json_lines(batch, batches, ids, media_paths)
        ),
    )
    for batch in batches:
        if batch.media_index:
            reader = RowGroupReader(batch, DocumentFile.Kind.MEDIA)
            for row in load_table(batch.media_index).iter_rows():
                media_file = MediaFile(*row)
                path = _get_media_path(batch, media_file.path)
                if ids is None or path in media_paths:
                    yield path, read_media_bytes(reader, media_file.start, media_file.length)


def _iter_json_lines(
    batch: DocumentBatch,
    batches: list[DocumentBatch],
    ids: Container[str] | None,
    media_paths: set[str],
) -> Iterator[bytes]:
    """Yield blocks of JSON Lines, and add the media files that they name to `media_paths`."""
    superseded_ids = load_superseded_ids(batch, batches)
    for group in RowGroupReader(batch, DocumentFile.Kind.DOCUMENTS):
        lines = []
        for document in decode_documents(group):
            if document.id in superseded_ids or (ids is not None and document.id not in ids):
                continue
            record = {
                "id": document.id,
                "language": document.language,
                "text": document.text,
                **document.fields,
            }
            for field in ACCEPTED_MEDIA_FORMATS.keys() & document.fields.keys():
                record[field] = _get_media_path(batch, record[field])
                media_paths.add(record[field])
            lines.append(encode_json(record) + "\n")
        yield "".join(lines).encode()


class _ZipOutputBuffer(io.RawIOBase):
    """A buffer of unsent zipfile output. It is not seekable, so zipfile writes sequentially."""

    def __init__(self) -> None:
        self.chunks: list[bytes] = []

    def write(self, data: Any) -> int:
        self.chunks.append(bytes(data))
        return len(data)

    def drain_bytes(self) -> bytes:
        chunks, self.chunks = self.chunks, []
        return b"".join(chunks)


def iter_zip_chunks(entries: Iterable[tuple[str, Iterable[bytes]]]) -> Iterator[bytes]:
    buffer = _ZipOutputBuffer()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, blocks in entries:
            with archive.open(name, "w", force_zip64=True) as entry:
                for block in blocks:
                    entry.write(block)
                    yield buffer.drain_bytes()
            # Only the first entry is text. Media are compressed already.
            archive.compresslevel = 0
    yield buffer.drain_bytes()
