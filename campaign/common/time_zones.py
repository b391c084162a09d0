"""The time zones in which deadlines are entered and shown."""

import re
from datetime import datetime, timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from django.core.exceptions import ValidationError
from django.utils import dateformat
from django.utils.translation import gettext as _
lazy from babel.dates import format_date

from campaign.common.localization import get_active_locale, is_source_language_active

ANYWHERE_ON_EARTH = "AoE"
# The name of a fixed offset, as `datetime.timezone` writes it.
FIXED_OFFSET_PATTERN = re.compile(r"UTC([+-])([01][0-9]|2[0-3]):([0-5][0-9])")


@cache
def get_time_zone_names() -> list[str]:
    region_names = (name for name in available_timezones() if "/" in name and "Etc/" not in name)
    return ["UTC", ANYWHERE_ON_EARTH, *sorted(region_names)]


def get_time_zone_choices() -> list[tuple[str, str]]:
    labels = {ANYWHERE_ON_EARTH: _("Anywhere on Earth (UTC−12)")}
    return [(name, labels.get(name, name.replace("_", " "))) for name in get_time_zone_names()]


def validate_time_zone(name: str) -> None:
    if name not in get_time_zone_names():
        raise ValidationError(
            _("%(name)s is not a time zone. Use UTC, AoE or a name such as Europe/Rome.")
            % {"name": name}
        )


def validate_time_zone_or_offset(name: str) -> None:
    if not FIXED_OFFSET_PATTERN.fullmatch(name):
        validate_time_zone(name)


def validate_year_range(timestamp: datetime) -> None:
    """Raise ValidationError unless the year of `timestamp` is from 1970 to 8999.

    Near year 1 or 9999, conversion to another time zone can overflow.
    """
    if not 1970 <= timestamp.year < 9000:
        raise ValidationError(
            _("Give a year from 1970 to 8999, not %(year)d. For no limit, omit the value.")
            % {"year": timestamp.year}
        )


def get_time_zone(name: str) -> tzinfo:
    if match := FIXED_OFFSET_PATTERN.fullmatch(name):
        offset = timedelta(hours=int(match[2]), minutes=int(match[3]))
        return timezone(-offset if match[1] == "-" else offset)
    # Databases accept only IANA zone names, in which the sign of an Etc/GMT offset is inverted.
    return ZoneInfo("Etc/GMT+12" if name == ANYWHERE_ON_EARTH else name)


def format_datetime(timestamp: datetime, zone_name: str) -> str:
    """Format `timestamp` in `zone_name`, with the zone's label: 1 May 2027, 23:59 AoE."""
    local_time = timestamp.astimezone(get_time_zone(zone_name))
    label = zone_name if zone_name == ANYWHERE_ON_EARTH else local_time.tzname()
    if is_source_language_active():
        return f"{dateformat.format(local_time, 'j M Y, H:i')} {label}"
    locale = get_active_locale()
    date = format_date(local_time.date(), "long", locale)
    return str(locale.datetime_formats["short"]).format(f"{local_time:%H:%M} {label}", date)
