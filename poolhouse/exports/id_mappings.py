"""The id mapping and the runs' original ids in an export."""

import zipfile
from collections.abc import Iterator
from io import BytesIO
from typing import Any

from campaign.documents.id_mappings import iter_id_table_lines
from campaign.models import QrelsVersion, Split, Track
from campaign.models.id_mappings import IdMappingFields
from poolhouse.exports.writers import ExportFile
lazy from cranfield.formats import ir_metadata


def get_newest_versions(track: Track) -> list[QrelsVersion]:
    versions = (QrelsVersion.objects.get_latest_frozen(track, split) for split in Split)
    return [version for version in versions if version]


def find_exported_mapping(track: Track, versions: list[QrelsVersion]) -> IdMappingFields | None:
    """Return the row whose mapping gives the scores on all `versions`, or None if they differ.

    A campaign file has one mapping for a track. With None, it loads the mapped runs instead.
    """
    if len({version.id_mapping_key for version in versions}) > 1:
        return None
    return versions[0] if versions else track


def export_id_mapping(track: Track, section: dict[str, Any]) -> Iterator[ExportFile]:
    if (owner := find_exported_mapping(track, get_newest_versions(track))) is None:
        return
    if separator := owner.id_mapping_key[0]:
        section["id_mapping"] = {"passage_separator": separator}
    if owner.id_mapping_file:
        path = section.setdefault("id_mapping", {})["file"] = f"mappings/{track.slug}.tsv"
        yield path, iter_id_table_lines(str(owner.id_mapping_file))


def build_run_zip(file_name: str, run_text: bytes, metadata: bytes) -> bytes:
    """Return a zip of a run and its metadata, whose bytes do not depend on the time."""
    buffer = BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in [(file_name, run_text), (ir_metadata.FILE_NAME, metadata)]:
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)
    return buffer.getvalue()
