"""Merging a track's `id_mapping` and a task's `candidates`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError
from django.core.files import File

from assessments.pools.id_mappings import compute_table_digest, set_id_mapping
from campaign.models import LoadRecord, Task, Track
from campaign.topics.changes import compute_digest
from poolhouse.campaign_file.merge import CampaignMerge, KeyLocation
from poolhouse.campaign_file.schema import Section
from runs.submissions.candidates import set_candidate_run


def load_id_mapping(
    merge: CampaignMerge, record: LoadRecord, location: KeyLocation, track: Track, section: Section
) -> None:
    """Set the mapping of `track` if `section`, its `id_mapping` table, wins."""
    path, separator = section.get("file"), section.get("passage_separator", "")
    prefix, member_first = section.get("prefix", ""), section.get("member_first", False)
    digest = compute_table_digest(merge.get_path_digest(path), prefix, member_first) if path else ""
    file_value, site_value = (
        {
            name: value
            for name, value in zip(("passage_separator", "file"), key, strict=True)
            if value
        }
        for key in [(separator, digest), track.id_mapping_key]
    )
    if _should_store(merge, record, location, file_value, site_value, is_new=track.pk is None):
        merge.has_changed_qrels_inputs = True
        with merge.locate_errors(location), _open_file(path) as file:
            if merge.is_applying:
                set_id_mapping(
                    track,
                    file=file,
                    passage_separator=separator,
                    prefix=prefix,
                    member_first=member_first,
                    is_confirmed=True,
                    actor=None,
                )
    merge.save_record(record)


def load_candidates(
    merge: CampaignMerge, record: LoadRecord, location: KeyLocation, task: Task, path: Path
) -> None:
    site_value = task.candidate_details.get("sha256")
    file_value = merge.get_path_digest(path)
    if _should_store(merge, record, location, file_value, site_value, is_new=task.pk is None):
        with merge.locate_errors(location), _open_file(path) as file:
            if merge.is_applying and file is not None:
                for warning in set_candidate_run(task, file, is_confirmed=True, actor=None):
                    merge.print_message(warning)
    merge.save_record(record)


def _should_store(
    merge: CampaignMerge,
    record: LoadRecord,
    location: KeyLocation,
    file_value: Any,
    site_value: Any,
    *,
    is_new: bool,
) -> bool:
    key = str(location.keys[-1])
    if is_new:
        record.digests[key] = compute_digest(file_value)
        return True
    return merge.compare(
        record,
        key,
        location,
        file_value or None,
        site_value or None,
        was_edited=lambda: bool(site_value),
    )


@contextmanager
def _open_file(path: Path | None) -> Iterator[File | None]:
    if path is None:
        yield None
    elif not path.is_file():
        raise ValidationError(f"{path.name} must be one file, not a directory.")
    else:
        with path.open("rb") as stream:
            yield File(stream, str(path))
