"""Iteration over compressed files, zip and tar archives, and directories."""

# Most files are plain text, and `eval` must start quickly.
__lazy_modules__ = ["tarfile", "xopen", "zipfile"]

import io
import os
import re
import shutil
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any

from xopen import xopen

from cranfield.diagnostics import InputError, build_input_error
from cranfield.formats.files import (
    READ_BUFFER_BYTES,
    Source,
    Upload,
    detect_archive_format,
    get_source_name,
    open_source,
    peek_head,
)

COMPRESSIONS = ("gz", "bz2", "xz", "zst")
MAX_ARCHIVE_DEPTH = 5  # an archive can be made to contain itself
IGNORED_FILE_NAMES = {"__MACOSX", "Thumbs.db", "desktop.ini"}
IR_METADATA_PATTERN = re.compile(r"(?i)(?:.*/)?ir[-_]metadata\.ya?ml")


@contextmanager
def _translate_archive_errors(name: str) -> Iterator[None]:
    try:
        yield
    except InputError, MemoryError:
        raise
    # Each decompressor has its own exception types, and zipfile propagates many others.
    except Exception as error:
        reason = f"is damaged or cut short ({error})"
        raise build_input_error(name, "damaged archive", reason, "Pack the file again.") from None


class _DecompressorStream(io.RawIOBase):
    """Wraps a decompressor's stream and converts its exceptions to InputError."""

    def __init__(self, name: str, stream: IO[bytes]) -> None:
        self.file, self.stream = name, stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with _translate_archive_errors(self.file):
            block = self.stream.read(len(buffer))
        buffer[: len(block)] = block
        return len(block)


def _wrap_decompressor(name: str, stream: IO[bytes]) -> IO[bytes]:
    return io.BufferedReader(_DecompressorStream(name, stream), READ_BUFFER_BYTES // 16)


def _is_ignored_path(path: str) -> bool:
    components = PurePosixPath(path).parts
    return any(
        component in IGNORED_FILE_NAMES or (component.startswith(".") and component != "..")
        for component in components
    )


def _iterate_zip_members(name: str, stream: IO[bytes]) -> Iterator[tuple[str, IO[bytes]]]:
    with ExitStack() as stack:
        if not stream.seekable():  # a zip's table of contents is at its end
            seekable_copy = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(stream, seekable_copy)
            stream = seekable_copy
        with _translate_archive_errors(name):
            archive = stack.enter_context(zipfile.ZipFile(stream))
        for entry in archive.infolist():
            path = entry.filename.replace("\\", "/")
            if path.endswith("/") or _is_ignored_path(path):
                continue
            if entry.flag_bits & 1:
                remedy = "Create the archive without a password."
                raise build_input_error(
                    name, "damaged archive", "is locked with a password", remedy
                )
            with _translate_archive_errors(name):
                member = archive.open(entry)
            with member:
                yield path, _wrap_decompressor(name, member)


def _iterate_tar_members(name: str, stream: IO[bytes]) -> Iterator[tuple[str, IO[bytes]]]:
    with (
        _translate_archive_errors(name),
        tarfile.open(fileobj=stream, mode="r|", errors="replace") as archive,
    ):
        while entry := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]  # or memory grows with the count
            if entry.isfile() and not _is_ignored_path(entry.name):
                member = archive.extractfile(entry)
                assert member is not None
                yield PurePosixPath(entry.name).as_posix(), _wrap_decompressor(name, member)


def _unpack_stream(name: str, stream: IO[bytes], depth: int = 0) -> Iterator[tuple[str, IO[bytes]]]:
    """Yield the path and content of each file in `stream`. A non-archive has the empty path."""
    archive_format: Any = detect_archive_format(peek_head(stream))
    if archive_format is None:
        yield "", stream
    elif depth == MAX_ARCHIVE_DEPTH:
        raise build_input_error(
            name,
            "damaged archive",
            f"is packed too many times over (more than {MAX_ARCHIVE_DEPTH} levels)",
            "Pack it once.",
        )
    elif archive_format in COMPRESSIONS:
        # The wrapper keeps xopen from closing a stream that belongs to the caller.
        with xopen(
            _wrap_decompressor(name, stream), "rb", threads=0, format=archive_format
        ) as decompressed:
            yield from _unpack_stream(name, _wrap_decompressor(name, decompressed), depth + 1)
    elif archive_format in ("zip", "tar"):
        for path, member in (
            _iterate_zip_members if archive_format == "zip" else _iterate_tar_members
        )(name, stream):
            for inner_path, content in _unpack_stream(f"{name}/{path}", member, depth + 1):
                yield (f"{path}/{inner_path}" if inner_path else path), content
    else:
        remedy = "Unpack it, or pack it with gzip, bzip2, xz, zstd or zip."
        raise build_input_error(name, "unknown archive", f"is packed with {archive_format}", remedy)


def _raise_listing_error(error: OSError) -> None:
    reason = f"cannot be listed: {error.strerror}"
    raise build_input_error(
        str(error.filename), "unreadable file", reason, "Check its permissions."
    )


def iterate_members(source: Source) -> Iterator[tuple[str, IO[bytes]]]:
    """Yield the relative path and decompressed stream of each file in a directory or archive.

    A stream is valid until the next one is requested. A non-archive yields itself, with the empty
    path. Hidden files are skipped. Paths are untrusted input: never write to them.
    """
    if isinstance(source, Upload) or not Path(source).is_dir():
        with open_source(source) as stream:
            yield from _unpack_stream(get_source_name(source), stream)
        return
    for directory, subdirectories, files in os.walk(
        source, onerror=_raise_listing_error, followlinks=True
    ):
        subdirectories[:] = sorted(name for name in subdirectories if not _is_ignored_path(name))
        for file in sorted(name for name in files if not _is_ignored_path(name)):
            path = Path(directory, file).relative_to(source).as_posix()
            path = os.fsencode(path).decode(errors="replace")
            for inner_path, content in iterate_members(Path(directory, file)):
                yield (f"{path}/{inner_path}" if inner_path else path), content


def is_ir_metadata_path(path: str) -> bool:
    return IR_METADATA_PATTERN.fullmatch(path) is not None


@contextmanager
def open_single_member(name: str, stream: IO[bytes]) -> Iterator[IO[bytes]]:
    """Yield the only file in `stream`, decompressed. Raises InputError if there is not one.

    A zip's `ir-metadata.yml` does not count.
    """
    is_zip = detect_archive_format(peek_head(stream)) == "zip"
    members = (
        (path, content)
        for path, content in _unpack_stream(name, stream)
        if not (is_zip and is_ir_metadata_path(path))
    )
    path, content = next(members, ("", None))
    if content is None:
        raise build_input_error(
            name,
            "not one file",
            "is an empty archive, or holds only metadata",
            "Pack exactly one file.",
        )
    yield content
    if second_member := next(members, None):
        reason = f"holds more than one file ({path}, {second_member[0]})"
        raise build_input_error(name, "not one file", reason, "Pack exactly one file.")
