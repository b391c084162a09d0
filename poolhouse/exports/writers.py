"""Naming an export's files, and writing them with checksums to a directory or a zip file."""

import hashlib
import re
import shutil
import unicodedata
import zipfile
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from itertools import chain, count
from pathlib import Path, PurePosixPath
from typing import IO

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from campaign.common.file_names import RESERVED_ON_WINDOWS

# A path relative to the export's root, and the content as one value or an iterable of chunks.
ExportFile = tuple[str, str | bytes | Iterable[bytes]]
CHECKSUM_FILE_NAME = "SHA256SUMS"
# At 4 bytes per character in UTF-8, the file name stays within the limit of 255 bytes.
MAX_STEM_LENGTH = 56


def allocate_file_stem(name: str, used_stems: set[str]) -> str:
    """Return a unique, portable and shell-safe stem for `name`, and add it to `used_stems`."""
    stem = re.sub(r"[^\w.-]+", "_", unicodedata.normalize("NFC", name))
    stem = stem[:MAX_STEM_LENGTH].strip("._-") or "run"
    stem = f"_{stem}" if RESERVED_ON_WINDOWS.match(stem) else stem
    numbered_stems = (f"{stem}-{number}" for number in count(2))
    unique_stem = next(
        candidate
        for candidate in chain([stem], numbered_stems)
        if candidate.casefold() not in used_stems
    )
    used_stems.add(unique_stem.casefold())
    return unique_stem


def _write_files(
    entries: Iterable[ExportFile], create_file: Callable[[str], AbstractContextManager[IO[bytes]]]
) -> int:
    checksum_lines = []
    for path, content in entries:
        if PurePosixPath(path).is_absolute() or ".." in PurePosixPath(path).parts:
            raise ValueError(f"path must be relative and inside the export, got {path!r}.")
        content = content.encode() if isinstance(content, str) else content
        digest = hashlib.sha256()
        with create_file(path) as file:
            for chunk in [content] if isinstance(content, bytes) else content:
                digest.update(chunk)
                file.write(chunk)
        checksum_lines.append(f"{digest.hexdigest()}  {path}\n")
    with create_file(CHECKSUM_FILE_NAME) as file:
        file.write("".join(checksum_lines).encode())
    return len(checksum_lines) + 1


def write_directory(entries: Iterable[ExportFile], output_directory: Path) -> int:
    """Write `entries` to `output_directory`, and return the file count. On failure, remove them.

    Raises ValidationError unless `output_directory` is absent or empty.
    """
    if output_directory.exists() and (
        not output_directory.is_dir() or any(output_directory.iterdir())
    ):
        raise ValidationError(
            _("%s is not an empty folder. Name a new or empty one.") % output_directory
        )

    def create_file(path: str) -> IO[bytes]:
        (output_directory / path).parent.mkdir(parents=True, exist_ok=True)
        return (output_directory / path).open("xb")

    directory_existed = output_directory.exists()
    try:
        return _write_files(entries, create_file)
    except BaseException:
        for created_path in (
            list(output_directory.glob("*")) if directory_existed else [output_directory]
        ):
            if created_path.is_dir():
                shutil.rmtree(created_path)
            elif created_path.exists():
                created_path.unlink()
        raise


def write_zip(entries: Iterable[ExportFile], file: IO[bytes], root_directory: str) -> int:
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        return _write_files(
            entries, lambda path: archive.open(f"{root_directory}/{path}", "w", force_zip64=True)
        )
