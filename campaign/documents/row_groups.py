"""Access to a batch's Parquet files as one indexed sequence of small row groups."""

import tempfile
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from io import BytesIO
from itertools import chain, groupby
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from campaign.models import DocumentBatch, DocumentFile
from campaign.storage.files import (
    FORMAT_METADATA,
    StoredFile,
    discard_file,
    open_file,
    open_table,
    save_file,
)

DOCUMENTS_DIRECTORY = "documents"
# A read decodes one group and parses its file's footer, which grows with the number of groups.
GROUP_BYTES = 2**18
FILE_BYTES = 2**25
INDEX_ROW_GROUP_SIZE = 8192
# The index of about a million ids.
MAX_CACHED_INDEX_GROUPS = 128


class UncommittedFiles:
    """The files that an import has stored, which no database row references until it commits."""

    def __init__(self) -> None:
        self.rows: list[DocumentFile] = []
        self.indexes: list[str] = []

    def save_index(self, blocks: Iterable[pl.DataFrame]) -> str:
        """Store `blocks`, of which there must be at least one, as a table. Return its file name.

        The table must be sorted by its first column, so that lookups can skip most row groups.
        """
        tables = (block.to_arrow().replace_schema_metadata(FORMAT_METADATA) for block in blocks)
        first_table = next(tables)
        key_column, *other_columns = first_table.column_names
        options = {"write_statistics": [key_column], "use_dictionary": other_columns}
        with tempfile.TemporaryFile() as file:
            with pq.ParquetWriter(
                file, first_table.schema, compression="zstd", **options
            ) as writer:
                for table in chain([first_table], tables):
                    writer.write_table(table, row_group_size=INDEX_ROW_GROUP_SIZE)
            self.indexes.append(save_file(DOCUMENTS_DIRECTORY, file, ".parquet"))
        return self.indexes[-1]

    def discard(self) -> None:
        for name in [*self.indexes, *(str(row.file) for row in self.rows)]:
            discard_file(name)


class RowGroupWriter:
    def __init__(self, files: UncommittedFiles, kind: DocumentFile.Kind, **options: Any) -> None:
        self.files, self.kind, self.options = files, kind, options
        self.group_count = self.first_group = self.byte_count = 0
        self.buffer = BytesIO()
        self.writer: pq.ParquetWriter | None = None

    def write(self, group: pa.Table) -> None:
        if self.writer is None:
            schema = group.schema.with_metadata(FORMAT_METADATA)
            self.writer = pq.ParquetWriter(
                self.buffer, schema, use_dictionary=False, write_statistics=False, **self.options
            )
        self.writer.write_table(group)
        self.group_count += 1
        self.byte_count += group.nbytes
        if self.byte_count >= FILE_BYTES:
            self.finish_file()

    def finish_file(self) -> None:
        if self.writer is not None:
            self.writer.close()
            name = save_file(DOCUMENTS_DIRECTORY, self.buffer, ".parquet")
            row = DocumentFile(kind=self.kind, first_group=self.first_group, file=name)
            self.files.rows.append(row)
            self.writer, self.buffer = None, BytesIO()
            self.first_group, self.byte_count = self.group_count, 0


class RowGroupReader:
    """Reads row groups. Only `__init__` queries, so a streaming response needs no database."""

    def __init__(
        self,
        batch: DocumentBatch,
        kind: DocumentFile.Kind,
        files: Mapping[int, StoredFile] | None = None,
    ) -> None:
        """`files` maps each file's first group to its name. By default, `batch` is asked."""
        if files is None:
            files = {row.first_group: row.file for row in batch.files.all() if row.kind == kind}
        self.files = files
        self.first_groups = sorted(self.files)

    def read(self, groups: Iterable[int]) -> Iterator[pa.Table]:
        """Yield the row groups at indexes `groups`. If they ascend, each file is opened once."""
        for file_number, file_groups in groupby(
            groups, lambda group: bisect_right(self.first_groups, group)
        ):
            first_group = self.first_groups[file_number - 1]
            with _open_parquet_file(str(self.files[first_group])) as parquet_file:
                for group in file_groups:
                    yield parquet_file.read_row_group(group - first_group, use_threads=False)

    def __iter__(self) -> Iterator[pa.Table]:
        for first_group in self.first_groups:
            with _open_parquet_file(str(self.files[first_group])) as parquet_file:
                for group in range(parquet_file.num_row_groups):
                    yield parquet_file.read_row_group(group, use_threads=False)


def read_index_rows(index: StoredFile, column: str, values: list[str]) -> pl.DataFrame:
    """Return the rows of `index` that have one of `values` in `column`, its first column."""
    lower_bounds, upper_bounds = _get_key_bounds(str(index))
    groups = {
        group
        for key in map(str.encode, values)
        for group in range(bisect_left(upper_bounds, key), bisect_right(lower_bounds, key))
    }
    # With no match, the first group provides the schema.
    rows = pl.concat(_read_index_group(str(index), group) for group in sorted(groups or [0]))
    return rows.filter(rows[column].is_in(values))


@lru_cache(maxsize=MAX_CACHED_INDEX_GROUPS)
def _read_index_group(name: str, group: int) -> pl.DataFrame:
    with _open_parquet_file(name) as parquet_file:
        return pl.DataFrame(parquet_file.read_row_group(group, use_threads=False))


@contextmanager
def _open_parquet_file(name: str) -> Iterator[pq.ParquetFile]:
    footer = _read_footer(name)
    with open_file(name) as file:
        yield pq.ParquetFile(file, metadata=footer, pre_buffer=False)


@lru_cache(maxsize=256)
def _read_footer(name: str) -> pq.FileMetaData:
    """Return the metadata of the immutable file `name`. Parsing costs more than a row group."""
    with open_table(name) as file:
        return pq.read_metadata(file)


@lru_cache(maxsize=256)
def _get_key_bounds(name: str) -> tuple[list[bytes], list[bytes]]:
    """Return the lower and upper bounds of the first column in each row group of an index."""
    footer = _read_footer(name)
    statistics = [
        footer.row_group(group).column(0).statistics for group in range(footer.num_row_groups)
    ]
    if not all(entry and entry.has_min_max for entry in statistics):
        # No UTF-8 text contains the byte 0xFF, so every group is read.
        return [b""] * len(statistics), [b"\xff"] * len(statistics)
    return [entry.min_raw for entry in statistics], [entry.max_raw for entry in statistics]
