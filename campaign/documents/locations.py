"""An external merge sort of an import's document locations, so that its memory stays bounded."""

import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import IO

import polars as pl
import pyarrow.parquet as pq

LOCATION_SCHEMA = pl.Schema(
    {
        "id": pl.String(),
        "language": pl.String(),
        "group": pl.UInt32(),
        "row": pl.UInt16(),
        "file": pl.UInt32(),
        "line": pl.UInt32(),
    }
)
# This many locations are sorted in memory and written to one temporary file.
SEGMENT_ROWS = 250_000
# A merge holds this many rows of each temporary file.
MERGE_ROWS = 8192


class DocumentLocations:
    """Rows of LOCATION_SCHEMA. Call `close` to delete the temporary files."""

    def __init__(self) -> None:
        self.row_count = 0
        self.language_counts = Counter[str]()
        self._pending = pl.DataFrame(schema=LOCATION_SCHEMA)
        self._segments: list[IO[bytes]] = []
        self._open_files = ExitStack()

    def extend(self, rows: list[tuple]) -> None:
        table = pl.DataFrame(rows, LOCATION_SCHEMA, orient="row")
        self.row_count += table.height
        self.language_counts.update(dict(table["language"].value_counts().rows()))
        self._pending = self._pending.vstack(table)
        if self._pending.height >= SEGMENT_ROWS:
            segment = self._open_files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            self._pending.sort("id").write_parquet(
                segment, compression="lz4", row_group_size=MERGE_ROWS, statistics=False
            )
            self._segments.append(segment)
            self._pending = self._pending.clear()

    def iter_blocks(self) -> Iterator[pl.DataFrame]:
        """Yield all rows in non-empty blocks, in order of id and then of source location.

        The rows of one id are in one block.
        """
        pending_blocks = self._pending.sort("id").iter_slices(MERGE_ROWS)
        for block in _merge_blocks([*map(_read_blocks, self._segments), pending_blocks]):
            yield block.sort("id", "group", "row")

    def close(self) -> None:
        self._open_files.close()


def _read_blocks(segment: IO[bytes]) -> Iterator[pl.DataFrame]:
    parquet_file = pq.ParquetFile(segment)
    for group_index in range(parquet_file.num_row_groups):
        yield pl.DataFrame(parquet_file.read_row_group(group_index, use_threads=False))


def _merge_blocks(sources: Iterable[Iterator[pl.DataFrame]]) -> Iterator[pl.DataFrame]:
    """Yield unsorted blocks with ascending, disjoint id ranges, from `sources` sorted by id."""
    # For each source with unread blocks, the last id read. No unread id is lower.
    last_ids = dict.fromkeys(sources, "")
    buffered_rows = pl.DataFrame(schema=LOCATION_SCHEMA)
    while last_ids:
        blocks = [buffered_rows]
        while last_ids and sum(map(len, blocks[1:])) < SEGMENT_ROWS:
            source = min(last_ids, key=last_ids.__getitem__)
            if (block := next(source, None)) is None:
                del last_ids[source]
            else:
                blocks.append(block)
                last_ids[source] = block["id"][-1]
        rows = pl.concat(blocks)
        is_complete = pl.col("id") < min(last_ids.values()) if last_ids else pl.lit(True)
        # The conversion copies the strings. A filtered frame would keep every block's buffers.
        buffered_rows = pl.DataFrame(rows.filter(~is_complete).to_arrow())
        if (complete_rows := rows.filter(is_complete)).height:
            yield complete_rows
