"""Deadlines and other scheduled times, which keep the time zone that they were entered in.

A datetime field NAME stores the instant. The field NAME_zone stores the zone, and is blank for the
campaign's. No rule reads the zone: it decides only how the instant is shown and edited.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timezone
from typing import Any

from django.db import models

from campaign.common.time_zones import (
    ANYWHERE_ON_EARTH,
    FIXED_OFFSET_PATTERN,
    format_datetime,
    get_time_zone,
    validate_time_zone_or_offset,
)


@dataclass(frozen=True)
class ZonedTime:
    instant: datetime
    zone_name: str

    def __str__(self) -> str:
        return format_datetime(self.instant, self.zone_name)


def build_zone_field(verbose_name: Any) -> models.CharField:
    return models.CharField(
        verbose_name,
        max_length=60,
        blank=True,
        default="",
        db_default="",
        validators=[validate_time_zone_or_offset],
    )


def get_zone_name(instance: Any, field_name: str) -> str:
    """Return the zone of the datetime `field_name` of `instance`, which has a `campaign`."""
    return getattr(instance, f"{field_name}_zone") or instance.campaign.time_zone


def get_zoned_time(instance: Any, field_name: str) -> ZonedTime | None:
    instant = getattr(instance, field_name)
    return instant and ZonedTime(instant, get_zone_name(instance, field_name))


def infer_zone_name(timestamp: datetime, likely_zone_names: list[str]) -> str:
    """Return the zone that the UTC offset of `timestamp` stands for, or "" if it names none.

    The first of `likely_zone_names` with that offset wins. An offset of 0 names no zone, because
    programs write every time that way.
    """
    if not (offset := timestamp.utcoffset()):
        return ""
    for zone_name in [*likely_zone_names, ANYWHERE_ON_EARTH]:
        if timestamp.astimezone(get_time_zone(zone_name)).utcoffset() == offset:
            return zone_name
    offset_name = str(timezone(offset))
    return offset_name if FIXED_OFFSET_PATTERN.fullmatch(offset_name) else ""


def set_entered_time(instance: Any, field_name: str, values: Mapping[str, Any]) -> None:
    """Set the datetime `field_name` from `values`, and infer its zone unless `values` has one."""
    timestamp, zone_field_name = values[field_name], f"{field_name}_zone"
    setattr(instance, field_name, timestamp.astimezone(UTC))
    current_name = get_zone_name(instance, field_name)
    zone_name = infer_zone_name(timestamp, [current_name, instance.campaign.time_zone])
    if not values.get(zone_field_name) and zone_name not in ("", current_name):
        setattr(instance, zone_field_name, zone_name)
