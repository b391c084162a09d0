"""Opening a path or an upload as a binary stream, decompressed if necessary."""

import io
import os
import re
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from cranfield.diagnostics import InputError, build_input_error

ARCHIVE_SIGNATURES = {
    b"\x1f\x8b": "gz",
    **{
        b"BZh%d%b" % (level, magic): "bz2"
        for level in range(1, 10)
        for magic in (b"1AY&SY", b"\x17rE8P")
    },
    b"\xfd7zXZ\x00": "xz",
    b"\x28\xb5\x2f\xfd": "zst",
    b"PK\x03\x04": "zip",
    b"PK\x05\x06": "zip",
    b"\x1f\x9d": "compress (.Z)",
    b"7z\xbc\xaf\x27\x1c": "7-Zip",
    b"Rar!\x1a\x07": "RAR",
}
# Parquet's magic number, unless it is the start of an id on a line of text.
PARQUET_START = re.compile(rb"(?s)PAR1(?:(?:PAR1)?\Z|.{0,64}?[\0-\x08\x0e-\x1f\xf8-\xff])")
HEAD_BYTES = 512  # enough for every signature, tar's included
READ_BUFFER_BYTES = 2**20


@dataclass(frozen=True)
class Upload:
    """A seekable binary stream and its name for messages. The caller closes the stream."""

    name: str
    stream: IO[bytes]


Source = str | os.PathLike[str] | Upload


def get_source_name(source: Source) -> str:
    return source.name if isinstance(source, Upload) else os.fspath(source)


def detect_archive_format(head: bytes) -> str | None:
    """Return the archive or compression format whose signature is in `head`, or None."""
    if head[257:265] in (b"ustar\x0000", b"ustar  \x00"):
        return "tar"
    return next(
        (
            archive_format
            for magic, archive_format in ARCHIVE_SIGNATURES.items()
            if head.startswith(magic)
        ),
        None,
    )


def peek_head(stream: IO[bytes]) -> bytes:
    """Return the first HEAD_BYTES of a newly opened `stream`, leaving it at offset 0."""
    if isinstance(stream, io.BufferedReader):
        return stream.peek(HEAD_BYTES)[:HEAD_BYTES]
    head = stream.read(HEAD_BYTES)
    stream.seek(0)
    return head


@contextmanager
def open_source(source: Source) -> Iterator[IO[bytes]]:
    """Yield `source` at offset 0, not decompressed. Raises InputError if it cannot be opened."""
    if isinstance(source, Upload):
        source.stream.seek(0)
        yield source.stream
        return
    try:
        stream = Path(source).open("rb")  # noqa: SIM115
    except OSError as error:
        reason = f"cannot be opened: {(error.strerror or str(error)).lower()}"
        raise build_input_error(
            get_source_name(source), "unreadable file", reason, "Check the path."
        ) from None
    with stream:
        yield stream


@contextmanager
def open_decompressed(source: Source) -> Iterator[IO[bytes]]:
    """Yield the decompressed content of `source`. Reading a damaged archive raises InputError."""
    with ExitStack() as stack:
        stream = stack.enter_context(open_source(source))
        if detect_archive_format(peek_head(stream)):
            # Importing the decompressors would add a tenth to the time of scoring a plain run.
            # The import is local because `archives` imports this module.
            from cranfield.formats.archives import open_single_member

            stream = stack.enter_context(open_single_member(get_source_name(source), stream))
        yield stream


def read_bytes(source: Source, limit: int, variable_name: str) -> bytes:
    """Return the decompressed content of `source`.

    Past `limit` bytes, raises an InputError that names the environment variable `variable_name`.
    """
    with open_decompressed(source) as stream:
        if (size := _get_regular_file_size(stream)) is not None:
            if size > limit:
                raise build_file_size_error(get_source_name(source), limit, variable_name)
            return stream.read(size)
        # BytesIO returns its buffer without a copy, whereas joining blocks doubles the memory.
        content = io.BytesIO()
        while block := stream.read(READ_BUFFER_BYTES):
            if content.tell() + len(block) > limit:
                raise build_file_size_error(get_source_name(source), limit, variable_name)
            content.write(block)
        return content.getvalue()


def build_file_size_error(name: str, limit: int, variable_name: str) -> InputError:
    reason = f"is larger than the limit of {limit:,} bytes, unpacked"
    return build_input_error(
        name, "too large", reason, f"Use a smaller file, or raise {variable_name}."
    )


def _get_regular_file_size(stream: IO[bytes]) -> int | None:
    """Return the size of a regular file, or None for a pipe or an in-memory stream."""
    if not isinstance(getattr(stream, "raw", None), io.FileIO):
        return None
    stat_result = os.fstat(stream.fileno())
    return stat_result.st_size if stat.S_ISREG(stat_result.st_mode) else None
