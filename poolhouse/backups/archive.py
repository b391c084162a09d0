"""The backup's format: manifest.json, rows/TABLE.jsonl and files/NAME in a zip file."""

import hashlib
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import IO
from zipfile import BadZipFile, ZipFile

from django.core.exceptions import ValidationError

BACKUP_FORMAT_VERSION = 1
MANIFEST_NAME = "manifest.json"
# The exceptions that zipfile and manifest parsing raise for truncated or corrupt data.
ZIP_ERRORS = (BadZipFile, zlib.error, EOFError, OSError, RuntimeError)
MANIFEST_ERRORS = (LookupError, ValueError, TypeError, AttributeError)


@dataclass
class TableManifest:
    columns: list[str]
    rows: int
    # The highest primary key ever allocated, which may be that of a deleted row.
    last_id: int | None


@dataclass
class Manifest:
    """The content of manifest.json. Field names, also TableManifest's, are its JSON keys."""

    made_at: str
    migrations: list[str]
    tables: dict[str, TableManifest] = field(default_factory=dict)
    files: list[str] = field(default_factory=list)
    # Files that rows reference, but that were absent from storage at backup time.
    missing_files: list[str] = field(default_factory=list)
    sha256: dict[str, str] = field(default_factory=dict)
    format: int = BACKUP_FORMAT_VERSION

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=1)

    def format_summary(self) -> str:
        row_count = sum(table.rows for table in self.tables.values())
        return f"{row_count:,} rows and {len(self.files):,} files"


def get_rows_member_name(table: str) -> str:
    return f"rows/{table}.jsonl"


def get_file_member_name(name: str) -> str:
    return f"files/{name}"


class HashingWriter:
    """A writer that computes the SHA-256 of its input, and forwards it to `target` if set."""

    def __init__(self, target: IO[bytes] | None = None) -> None:
        self.target, self.sha256 = target, hashlib.sha256()

    def write(self, data: bytes) -> None:
        self.sha256.update(data)
        if self.target:
            self.target.write(data)


@contextmanager
def open_verified_backup(path: Path) -> Iterator[tuple[ZipFile, Manifest]]:
    """Yield the archive at `path` and its manifest, after verifying every member's checksum.

    Raises ValidationError if the file is corrupt or has a newer format version.
    """
    with path.open("rb") as file:
        try:
            archive = ZipFile(file)
            manifest = _read_manifest(archive, path)
            for member in [
                *map(get_rows_member_name, manifest.tables),
                *map(get_file_member_name, manifest.files),
            ]:
                with archive.open(member) as content:
                    digest = hashlib.file_digest(content, "sha256")  # type: ignore[call-overload]
                if digest.hexdigest() != manifest.sha256[member]:
                    raise BadZipFile(f"{member} does not match its checksum")
        except ZIP_ERRORS + MANIFEST_ERRORS as error:
            raise ValidationError(
                f"{path} is damaged, or is not a Poolhouse backup ({error}). Use another copy."
            ) from error
        yield archive, manifest


def _read_manifest(archive: ZipFile, path: Path) -> Manifest:
    data = json.loads(archive.read(MANIFEST_NAME))
    if data["format"] > BACKUP_FORMAT_VERSION:
        raise ValidationError(f"{path} has format {data['format']}. Upgrade Poolhouse to read it.")
    tables = {name: TableManifest(**table) for name, table in data["tables"].items()}
    return Manifest(**data | {"tables": tables})
