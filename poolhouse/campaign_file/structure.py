"""Matching the file's collections, tracks and tasks with the site's, and merging their settings."""

from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Model, QuerySet

from campaign.common.concurrent_edits import begin_edit
from campaign.common.time_zones import validate_year_range
from campaign.common.validators import parse_language_code, parse_language_codes
from campaign.common.zoned_times import get_zone_name, set_entered_time
from campaign.models import Campaign, Task
from campaign.models.imports import LoadRecord
from campaign.topics.changes import compute_digest
from campaign.tracks.citation_fields import CITATION_FIELD_NORMALIZERS
from poolhouse.campaign_file.merge import CampaignMerge, KeyLocation
from poolhouse.campaign_file.schema import Section, get_type_task_keys


def find_object[Row: Model](
    merge: CampaignMerge, record: LoadRecord, rows: QuerySet[Row], file_slugs: Section
) -> Row | None:
    """Return the row that the file calls `record.name`, even if it was renamed on the site.

    `file_slugs` has the slugs of the object and its siblings in the file.
    """
    id_field = f"{record.kind}_id"
    if row := rows.filter(pk=getattr(record, id_field) or 0).first():
        return row
    if row := rows.filter(slug=record.name).first():
        # If the file has followed a rename, the base is in the record of the former slug.
        for former_record in list(merge.records.values()):
            if getattr(former_record, id_field) == row.pk and not record.digests:
                record.digests = dict(former_record.digests)
        return row
    slug = merge.history.follow_renames(record.kind, "slug", record.name)
    return None if slug in file_slugs else rows.filter(slug=slug).first()


def should_create(
    merge: CampaignMerge, record: LoadRecord, location: KeyLocation, section: Section
) -> bool:
    """Return whether to create an object that the site lacks. A deleted one is not recreated."""
    digest = merge.compute_section_digest(section)
    is_created = merge.resolve_absent(
        location,
        was_loaded=record.pk is not None,
        file_changed=record.digests.get("section") != digest,
        deletion_action=f"{record.kind}.deleted",
    )
    if is_created:
        record.digests = {}
        merge.list_action("add", location, f"a new {record.kind}")
    else:
        record.digests["section"] = digest
        merge.save_record(record)
    return is_created and merge.is_applying


def record_object(
    merge: CampaignMerge, record: LoadRecord, instance: Model, section: Section
) -> None:
    """Link `record` to the saved `instance`, and store the digests of its settings."""
    setattr(record, record.kind, instance)
    record.digests["section"] = merge.compute_section_digest(section)
    merge.save_record(record)


def _record_offset(record: LoadRecord, key: str, timestamp: datetime) -> bool:
    """Store the UTC offset of `timestamp`. Return whether the previous load had another."""
    digest_key, digest = f"{key}.offset", compute_digest(f"{timestamp:%z}")
    base_digest, record.digests[digest_key] = record.digests.get(digest_key), digest
    return base_digest not in (None, digest)


def _set_time(
    merge: CampaignMerge,
    record: LoadRecord,
    location: KeyLocation,
    instance: Model,
    name: str,
    section: Section,
) -> bool:
    """Set the datetime `name` from `section`. Return whether its offset changed the zone.

    That zone becomes the base of the key `NAME_zone`, because the file set it and no user did.
    """
    zone_key, old_zone_name = f"{name}_zone", get_zone_name(instance, name)
    set_entered_time(instance, name, section)
    if (zone_name := get_zone_name(instance, name)) == old_zone_name:
        return False
    record.digests[zone_key] = compute_digest(zone_name)
    if instance.pk:
        merge.list_action("change", location.join(zone_key), f"{old_zone_name} -> {zone_name}")
    return True


def merge_settings(
    merge: CampaignMerge,
    record: LoadRecord,
    location: KeyLocation,
    instance: Model,
    section: Section,
    defaults: Model,
) -> bool:
    """Set the fields of `instance` in which `section` wins. Return whether it must be saved.

    `defaults` is an unsaved instance, as `load` would create it for an empty section.
    """
    begin_edit(instance)
    field_names = {field.name for field in instance._meta.fields} - {"slug"}
    is_new = is_changed = instance.pk is None
    for key, value in section.items():
        name = "only_topics" if key == "topics" and isinstance(instance, Task) else key
        if name not in field_names:
            continue
        file_value = _normalize_value(instance, name, value)
        site_value, default = getattr(instance, name), getattr(defaults, name)
        if (
            isinstance(value, datetime)
            and _record_offset(record, key, value)
            and value == site_value
        ):
            is_changed |= _set_time(merge, record, location, instance, name, section)
        if is_new:
            record.digests[key] = compute_digest(file_value)
        elif not merge.compare(
            record,
            key,
            location.join(key),
            file_value,
            site_value,
            default=default,
            was_edited=partial(was_field_edited, merge, record.kind, name, site_value != default),
        ):
            continue
        if isinstance(value, datetime):
            _set_time(merge, record, location, instance, name, section)
        else:
            setattr(instance, name, file_value)
        is_changed = True
    return is_changed and merge.is_applying


def merge_type_settings(
    merge: CampaignMerge, record: LoadRecord, location: KeyLocation, task: Task, section: Section
) -> bool:
    """Set the `type_settings` of `task` in which `section` wins. Return whether there are any."""
    declared_settings, site_values = task.track.type.task_settings, task.get_type_settings()
    changes = {}
    for name in sorted(section.keys() & get_type_task_keys()):
        if name not in declared_settings:
            raise ValidationError({name: "this kind of track has no such setting"})
        if task.pk is None:
            record.digests[name] = compute_digest(section[name])
        if task.pk is None or merge.compare(
            record,
            name,
            location.join(name),
            section[name],
            site_values[name],
            default=declared_settings[name].default,
            was_edited=partial(merge.history.has_field_change, "task", "type_settings"),
        ):
            changes[name] = section[name]
    task.type_settings = task.type_settings | changes
    return bool(changes)


def was_field_edited(merge: CampaignMerge, kind: str, name: str, is_set: bool) -> bool:
    """Return whether a user may have set field `name`. `is_set` means it is not the default."""
    history = merge.history
    return history.has_field_change(kind, name) or (
        is_set and history.has_action(f"{kind}.created")
    )


def _normalize_value(instance: Model, name: str, value: Any) -> Any:
    """Return `value` as the site stores it, so that equivalent spellings compare equal."""
    if isinstance(value, datetime):
        try:
            validate_year_range(value)
        except ValidationError as error:
            raise ValidationError({name: error.messages}) from error
        return value.astimezone(UTC)
    if isinstance(instance, Campaign) and name in CITATION_FIELD_NORMALIZERS:
        return CITATION_FIELD_NORMALIZERS[name](value)
    if name == "language":
        return parse_language_code(value)
    if name == "topic_languages":
        return parse_language_codes(value, name)
    if name == "measures" and isinstance(instance, Task):
        with suppress(ValueError):  # save_task reports an unknown measure
            return [measure.name for measure in instance.track.type.parse_measures(value)]
    return value
