"""Resolution of documents' image and audio paths within the import source."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO

from django.utils.translation import gettext as _

from campaign.storage.media_types import ACCEPTED_MEDIA_FORMATS
from cranfield.diagnostics import InputError, build_input_error
from cranfield.formats.documents import Document, is_media, iterate_members
from cranfield.formats.files import Upload, get_source_name, open_source

ABSOLUTE_PATH_PATTERN = re.compile(r"(?i)/|[a-z][a-z\d+.-]*:/|data:")
ARCHIVE_SEGMENT_PATTERN = re.compile(r"(?i)[^/]*\.(zip|tgz|tar(\.\w+)?)/")


@dataclass(slots=True)
class MediaReference:
    """The field and source location of the first reference to a media file."""

    field: str
    file: str
    line: int | None
    is_in_archive: bool = False

    def build_error(self, kind: str, reason: str, remedy: str) -> InputError:
        return build_input_error(self.file, kind, reason, remedy, self.line)


def _is_outside_root(path: str) -> bool:
    return path.partition("/")[0] == ".." or ABSOLUTE_PATH_PATTERN.match(path) is not None


class MediaResolver:
    """Resolves media paths relative to the record's file, or else to the root of `source`."""

    def __init__(self, source: Path | Upload) -> None:
        self.source = source
        self.references_by_path: dict[str, MediaReference] = {}
        self.directory: Path | None = None
        if isinstance(source, Path):
            self.directory = (source if source.is_dir() else source.parent).resolve()

    def resolve(self, document: Document) -> None:
        """Replace each media field of `document` with the file's path in the import.

        Deletes empty media fields. Raises InputError if a path is invalid, missing, ambiguous or
        outside the import.
        """
        for field in ACCEPTED_MEDIA_FORMATS:
            if field in document.fields:
                if raw_path := document.fields[field]:
                    reference = MediaReference(field, document.file, document.line)
                    path = document.fields[field] = self._resolve_path(raw_path, reference)
                    self.references_by_path.setdefault(path, reference)
                else:
                    del document.fields[field]

    def iter_media_files(self) -> Iterator[tuple[str, IO[bytes]]]:
        """Yield (path, stream) once for each referenced file."""
        archived_paths = set()
        for path, reference in self.references_by_path.items():
            if reference.is_in_archive:
                archived_paths.add(path)
            elif self.directory:
                with open_source(self.directory / path) as stream:
                    yield path, stream
        for member, stream in iterate_members(self.source) if archived_paths else ():
            if (path := posixpath.normpath(member)) in archived_paths:
                archived_paths.remove(path)
                yield path, stream

    def _resolve_path(self, raw_path: object, reference: MediaReference) -> str:
        message_params = {"field": reference.field, "path": str(raw_path)[:200]}
        remedy = _(
            "Give the path of one file that comes with the records, in one archive or folder. "
            "If the field is something else, rename it."
        )
        if not isinstance(raw_path, str) or "\0" in raw_path:
            reason = _("the %(field)s %(path)s is not a path") % message_params
            raise reference.build_error("bad media", reason, remedy)
        raw_path = raw_path.strip().replace("\\", "/")
        record_path = reference.file.removeprefix(get_source_name(self.source).rstrip("/")).lstrip(
            "/"
        )
        relative_path = posixpath.normpath(posixpath.join(posixpath.dirname(record_path), raw_path))
        paths = [
            path
            for path in (relative_path, posixpath.normpath(raw_path))
            if not _is_outside_root(path)
        ]
        if (
            ABSOLUTE_PATH_PATTERN.match(raw_path)
            or not paths
            or any(map(self._is_linked_outside, paths))
        ):
            reason = _("the %(field)s %(path)s lies outside the archive or folder") % message_params
            raise reference.build_error("media outside", reason, remedy)
        for path in paths:
            if self.directory and posixpath.isfile(self.directory / path):
                return path
            if member_paths := self._archived_media_paths.get(
                path
            ) or self._archived_media_paths.get(ARCHIVE_SEGMENT_PATTERN.sub("", path)):
                if path not in member_paths and len(member_paths) > 1:
                    reason = (
                        _("the %(field)s %(path)s is in more than one archive") % message_params
                    )
                    raise reference.build_error("bad media", reason, _("Keep one of them."))
                reference.is_in_archive = True
                return path if path in member_paths else member_paths[0]
        reason = _("the %(field)s %(path)s is missing") % message_params
        raise reference.build_error("missing media", reason, remedy)

    def _is_linked_outside(self, path: str) -> bool:
        if self.directory is None:
            return False
        return not Path(posixpath.realpath(self.directory / path)).is_relative_to(self.directory)

    @cached_property
    def _archived_media_paths(self) -> dict[str, list[str]]:
        """Media member paths, keyed by full path and by path without archive segments."""
        paths_by_alias: dict[str, list[str]] = {}
        for member, _stream in iterate_members(self.source):
            if is_media(member) and not _is_outside_root(path := posixpath.normpath(member)):
                for alias in {path, ARCHIVE_SEGMENT_PATTERN.sub("", path)}:
                    paths_by_alias.setdefault(alias, []).append(path)
        return paths_by_alias
