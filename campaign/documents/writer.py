"""Streaming writer of documents to a batch's Parquet files."""

import json

import polars as pl

from campaign.documents.locations import DocumentLocations
from campaign.documents.row_groups import GROUP_BYTES, RowGroupWriter, UncommittedFiles
from campaign.models import DocumentFile
from cranfield.formats.documents import Document

DOCUMENT_COLUMNS = ["id", "language", "text", "fields"]
GROUP_ROWS = 4096
MAX_BUFFERED_LOCATIONS = 50_000

encode_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=str).encode


class DocumentWriter:
    """Buffers one row group of documents, and adds where each is stored to `locations`."""

    def __init__(self, files: UncommittedFiles, locations: DocumentLocations) -> None:
        self.writer = RowGroupWriter(files, DocumentFile.Kind.DOCUMENTS, compression="zstd")
        self.rows: list[tuple[str, str | None, str, str]] = []
        self.character_count = 0
        self.source_files: dict[str, int] = {}
        self.locations = locations
        self.buffered_locations: list[tuple] = []

    def add(self, document: Document) -> None:
        fields = encode_json(document.fields) if document.fields else ""
        file_index = self.source_files.setdefault(document.file, len(self.source_files))
        row_index = len(self.rows)
        self.buffered_locations.append(
            (
                document.id,
                document.language,
                self.writer.group_count,
                row_index,
                file_index,
                document.line,
            )
        )
        self.rows.append((document.id, document.language, document.text, fields))
        self.character_count += len(document.text) + len(fields)
        if self.character_count >= GROUP_BYTES or row_index + 1 == GROUP_ROWS:
            self._write_group()
            if len(self.buffered_locations) >= MAX_BUFFERED_LOCATIONS:
                self._flush_locations()

    def finish(self) -> None:
        if self.rows:
            self._write_group()
        self.writer.finish_file()
        self._flush_locations()

    def _write_group(self) -> None:
        # Not `pyarrow.array`, which imports pandas.
        columns = dict(zip(DOCUMENT_COLUMNS, zip(*self.rows, strict=True), strict=True))
        group = pl.DataFrame(columns, dict.fromkeys(DOCUMENT_COLUMNS, pl.String))
        self.writer.write(group.to_arrow(compat_level=pl.CompatLevel.oldest()))
        self.rows, self.character_count = [], 0

    def _flush_locations(self) -> None:
        self.locations.extend(self.buffered_locations)
        self.buffered_locations = []
