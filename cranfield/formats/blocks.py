"""Streaming a text file as blocks of UTF-8 lines, while enforcing the size and line limits."""

import io
import sys
import zlib
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import IO, cast

import numpy as np

from cranfield.diagnostics import Report, build_input_error
from cranfield.formats.encodings import Decoder
from cranfield.formats.files import (
    Source,
    Upload,
    build_file_size_error,
    get_source_name,
    open_decompressed,
)
from cranfield.formats.streams import read_text_blocks
from cranfield.limits import Limits

BLOCK_BYTES = 4 * 2**20
# Splitting takes memory for each line, so a block of very short lines is divided.
MAX_BLOCK_LINES = 150_000
SAMPLE_BYTES = 2**13
# Real runs and qrels have a compression ratio of at most about 10.
SUSPICIOUS_COMPRESSION_RATIO = 16


@dataclass(frozen=True)
class Block:
    """Complete lines, separated by line feeds. `first_line` is the first one's number."""

    data: bytes
    first_line: int
    line_count: int

    def slice_from(self, offset: int) -> Block:
        skipped_count = self.data.count(b"\n", 0, offset)
        return Block(
            self.data[offset:], self.first_line + skipped_count, self.line_count - skipped_count
        )

    def split_lines(
        self, max_lines: int = sys.maxsize, max_bytes: int = sys.maxsize
    ) -> Iterator[Block]:
        """Yield blocks within `max_lines` and `max_bytes`. A single line is never divided."""
        data = self.data
        if self.line_count <= 1 or (self.line_count <= max_lines and len(data) <= max_bytes):
            yield self
            return
        end = data.rfind(b"\n", 0, len(data) // 2) + 1 or data.find(b"\n") + 1
        second_half = self.slice_from(end)
        for half in (
            Block(data[:end], self.first_line, self.line_count - second_half.line_count),
            second_half,
        ):
            yield from half.split_lines(max_lines, max_bytes)


def decode_chunks(
    chunks: Iterator[bytes], report: Report, limits: Limits, encoding: str | None
) -> Iterator[bytes]:
    """Yield `chunks` transcoded to UTF-8. A chunk may end in the middle of a line."""
    for chunk in chunks:
        if encoding is None and chunk.isascii() and b"\0" not in chunk:
            yield chunk
            continue
        # The preceding chunks were ASCII, which needs no decoding in any detected encoding.
        remaining_stream = cast(IO[bytes], _ChunkStream(chain([chunk], chunks)))
        for text in read_text_blocks(
            remaining_stream, Decoder(report, None, encoding), limits.document_bytes
        ):
            if "\0" in text:
                remedy = "Use a text file, plain or compressed with gzip, bzip2, xz, zstd or zip."
                raise build_input_error(
                    report.file, "not text", "holds null bytes, so is not text", remedy
                )
            # Concatenated files can have byte order marks in the middle.
            yield text.replace("\ufeff", "").encode(errors="replace")


@dataclass
class _ChunkStream:
    """A stream over `chunks`, whose `read` ignores `size` and returns the next chunk."""

    chunks: Iterator[bytes]

    def read(self, size: int) -> bytes:
        return next(self.chunks, b"")


def iterate_blocks(chunks: Iterator[bytes], report: Report, limits: Limits) -> Iterator[Block]:
    line, partial_line = 1, b""
    for chunk, next_chunk in _iterate_with_lookahead(chunks):
        if next_chunk is None:
            data, partial_line = partial_line + chunk, b""
        # A carriage return at the very end may be the first byte of CRLF.
        elif end := chunk.rfind(b"\n") + 1 or chunk.rfind(b"\r", 0, -1) + 1:
            data, partial_line = partial_line + memoryview(chunk)[:end], chunk[end:]
        else:
            data, partial_line = b"", partial_line + chunk
        if b"\r" in data:
            data = _normalize_newlines(data)
        if data:
            line_count = _count_character(data, "\n") + (not data.endswith(b"\n"))
            check_line_limit(report.file, line - 1 + line_count, limits)
            yield from Block(data, line, line_count).split_lines(max_lines=MAX_BLOCK_LINES)
            line += line_count
        if len(partial_line) > max(BLOCK_BYTES, 4 * limits.id_bytes):
            reason = f"the line is longer than {BLOCK_BYTES:,} bytes"
            variable = limits.get_variable_name("id_bytes")
            remedy = f"An id has at most {limits.id_bytes} bytes ({variable})."
            raise build_input_error(report.file, "long line", reason, remedy, line)


def _normalize_newlines(data: bytes) -> bytes:
    byte_values = np.frombuffer(data, dtype=np.uint8)
    if (
        np.array_equal(byte_values[:-1] == ord("\r"), byte_values[1:] == ord("\n"))
        and data[-1:] != b"\r"
    ):
        # Deleting one byte is much quicker than searching for two.
        return data.replace(b"\r", b"")
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _iterate_with_lookahead(chunks: Iterator[bytes]) -> Iterator[tuple[bytes, bytes | None]]:
    chunk = next(chunks, None)
    while chunk is not None:
        next_chunk = next(chunks, None)
        yield chunk, next_chunk
        chunk = next_chunk


def read_chunks(source: Source, limits: Limits) -> Iterator[bytes]:
    """Yield the decompressed bytes of `source`. Raises InputError past `limits`.

    A file that is likely to exceed a limit is scanned to its end before more of it is parsed.
    """
    stored_size = get_stored_size(source)
    if stored_size > max(limits.run_bytes, BLOCK_BYTES):
        raise build_file_size_error(
            get_source_name(source), limits.run_bytes, limits.get_variable_name("run_bytes")
        )
    chunks = _read_limited_chunks(source, limits, count_lines=False)
    for chunk_index, chunk in enumerate(chunks):
        if (
            chunk_index
            and stored_size
            and _is_likely_over_limit(chunk, chunk_index, stored_size, limits)
        ):
            chunks.close()
            deque(_read_limited_chunks(source, limits, count_lines=True), maxlen=0)
            yield from islice(
                _read_limited_chunks(source, limits, count_lines=False), chunk_index, None
            )
            return
        yield chunk


def _is_likely_over_limit(chunk: bytes, chunk_index: int, stored_size: int, limits: Limits) -> bool:
    sample = chunk[:SAMPLE_BYTES]
    return (
        chunk_index * BLOCK_BYTES > SUSPICIOUS_COMPRESSION_RATIO * stored_size
        or len(sample) > SUSPICIOUS_COMPRESSION_RATIO * len(zlib.compress(sample, level=1))
        or sample.count(b"\n") * stored_size > limits.run_lines * len(sample)
    )


def _read_limited_chunks(source: Source, limits: Limits, *, count_lines: bool) -> Generator[bytes]:
    size = line_count = 0
    with open_decompressed(source) as stream:
        while chunk := stream.read(BLOCK_BYTES):
            size += len(chunk)
            if size > limits.run_bytes:
                raise build_file_size_error(
                    get_source_name(source), limits.run_bytes, limits.get_variable_name("run_bytes")
                )
            if count_lines:
                line_count += _count_character(chunk, "\n")
                check_line_limit(get_source_name(source), line_count, limits)
            yield chunk


def get_stored_size(source: Source) -> int:
    """Return the size of `source` before decompression, or 0 if it is not seekable."""
    if isinstance(source, Upload):
        return source.stream.seek(0, io.SEEK_END)
    with suppress(OSError):
        return Path(source).stat().st_size if Path(source).is_file() else 0
    return 0


def _count_character(data: bytes, character: str) -> int:
    # Four times as quick as bytes.count.
    return int(np.count_nonzero(np.frombuffer(data, dtype=np.uint8) == ord(character)))


def check_line_limit(file: str, line_count: int, limits: Limits) -> None:
    if line_count > limits.run_lines:
        reason = f"has more than the limit of {limits.run_lines:,} lines"
        remedy = f"Use a smaller file, or raise {limits.get_variable_name('run_lines')}."
        raise build_input_error(file, "too many lines", reason, remedy)
