"""Storage of a batch's images and audio as one byte sequence in fixed-size row groups."""

from collections.abc import Iterator
from typing import IO, NamedTuple, Protocol

import polars as pl
import pyarrow as pa
from django.conf import settings
from django.utils.translation import gettext as _

from campaign.documents.references import MediaReference
from campaign.documents.row_groups import (
    RowGroupReader,
    RowGroupWriter,
    UncommittedFiles,
)
from campaign.models import DocumentFile
from campaign.storage.media_types import ACCEPTED_MEDIA_FORMATS, detect_content_type
from cranfield.formats.documents import Document
from cranfield.formats.files import build_file_size_error

# Part of the stored format: it maps a byte offset to a row group.
MEDIA_BLOCK_BYTES = 2**18


class MediaFile(NamedTuple):
    path: str
    content_type: str
    start: int
    length: int


class MediaSource(Protocol):
    """Collects the media paths of an import's documents, and then opens their files."""

    references_by_path: dict[str, MediaReference]

    def resolve(self, document: Document) -> None: ...

    def iter_media_files(self) -> Iterator[tuple[str, IO[bytes]]]: ...


def pack_media(resolver: MediaSource, files: UncommittedFiles) -> str:
    """Store the media files that `resolver` collected, and return the name of their index file.

    Raises InputError if a file has an unsupported type or exceeds `settings.MAX_UPLOAD_BYTES`.
    """
    writer = RowGroupWriter(files, DocumentFile.Kind.MEDIA, compression="none")
    media_files, buffer, end = [], bytearray(), 0

    def write_block() -> None:
        writer.write(pa.table({"bytes": [bytes(buffer[:MEDIA_BLOCK_BYTES])]}))
        del buffer[:MEDIA_BLOCK_BYTES]

    for path, stream in resolver.iter_media_files():
        reference, start, block = (
            resolver.references_by_path[path],
            end,
            stream.read(MEDIA_BLOCK_BYTES),
        )
        if not (content_type := detect_content_type(block, reference.field)):
            reason = _("%(path)s is not of a type that browsers show safely") % {"path": path}
            remedy = _("Convert it to %(types)s.") % {
                "types": ACCEPTED_MEDIA_FORMATS[reference.field]
            }
            raise reference.build_error("media type", reason, remedy)
        while block:
            buffer += block
            end += len(block)
            if end - start > settings.MAX_UPLOAD_BYTES:
                raise build_file_size_error(
                    path, settings.MAX_UPLOAD_BYTES, "POOLHOUSE_MAX_UPLOAD_BYTES"
                )
            if len(buffer) >= MEDIA_BLOCK_BYTES:
                write_block()
            block = stream.read(MEDIA_BLOCK_BYTES)
        media_files.append(MediaFile(path, content_type, start, end - start))
    if buffer:
        write_block()
    writer.finish_file()
    return files.save_index(
        [pl.DataFrame(media_files, MediaFile._fields, orient="row").sort("path")]
    )


def read_media_bytes(reader: RowGroupReader, start: int, length: int) -> Iterator[bytes]:
    block_indexes = range(start // MEDIA_BLOCK_BYTES, (start + length - 1) // MEDIA_BLOCK_BYTES + 1)
    for block_index, group in zip(block_indexes, reader.read(block_indexes), strict=True):
        offset = start - block_index * MEDIA_BLOCK_BYTES
        yield group["bytes"][0].as_py()[max(offset, 0) : offset + length]
