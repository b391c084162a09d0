"""Formatting filters and tags, registered as built-ins for all templates."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

import nh3
from django import template
from django.db.models import Model
from django.template.defaulttags import querystring
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext as _
from markdown_it import MarkdownIt

from campaign.common.localization import get_localized_language_name
from campaign.common.number_formats import format_score
from campaign.common.time_zones import format_datetime, get_time_zone
from campaign.common.zoned_times import ZonedTime, get_zoned_time
from campaign.models import Campaign, Track
from cranfield import languages
from cranfield.formats.plain_text import format_label, format_value

register = template.Library()
MARKDOWN = MarkdownIt("js-default")

register.filter("format_score", format_score)


@register.filter
def list_items(mapping: Mapping[Any, Any]) -> list[tuple[Any, Any]]:
    """Return the pairs of `mapping`. In a template, `mapping.items` would read the key "items"."""
    return list(mapping.items())


@register.filter
def format_time(value: datetime | None, campaign: Campaign | None = None) -> str:
    if not value:
        return "—"
    text = format_datetime(value, campaign.time_zone if campaign else "UTC")
    return format_html('<time datetime="{}">{}</time>', value.isoformat(), text)


@register.filter
def format_zoned_time(time: ZonedTime | None) -> str:
    """Return `time` in its own zone. `local-times.js` adds the viewer's local time."""
    if not time:
        return "—"
    return format_html(
        '<time datetime="{}" data-local-time="{}">{}</time>',
        time.instant.astimezone(get_time_zone(time.zone_name)).isoformat(),
        _("{time} your time"),
        time,
    )


@register.filter
def format_time_field(instance: Model, field_name: str) -> str:
    """Return the datetime `field_name` of `instance` in the zone that it was entered in."""
    return format_zoned_time(get_zoned_time(instance, field_name))


@register.filter
def markdown(text: str) -> SafeString:
    return mark_safe(nh3.clean(MARKDOWN.render(text)))


@register.filter
def language(code: str) -> str:
    return get_localized_language_name(code)


@register.filter
def language_list(codes: list[str]) -> str:
    return ", ".join(map(get_localized_language_name, codes))


@register.filter
def format_language_attrs(code: str) -> SafeString:
    """Return the `lang` and `dir` attributes for text in the language `code`."""
    direction = "rtl" if languages.is_right_to_left(code) else "auto"
    return format_html('lang="{}" dir="{}"', code, direction)


@register.filter
def format_grade(grade: int | None, track: Track) -> str:
    """Return `grade` as the track displays it: a digit, or the letter of a verdict."""
    return "—" if grade is None else track.type.format_grade(track, grade)


@register.filter
def get_item(mapping: dict[Any, Any], key: Any) -> Any:
    return mapping.get(key)


@register.filter
def get_items(mapping: dict[Any, Any]) -> Any:
    """Return `mapping.items()`. In a template, `.items` would find a user's key "items" first."""
    return mapping.items()


@register.filter
def format_fields(fields: dict[str, Any]) -> list[tuple[str, str]]:
    """Return (label, plain text) for each non-empty field of a topic or document.

    Texts of several lines come last, and need the CSS class `as-typed`.
    """
    formatted = [(format_label(name), format_value(value)) for name, value in fields.items()]
    return sorted((pair for pair in formatted if pair[1]), key=lambda pair: "\n" in pair[1])


@register.simple_tag(takes_context=True)
def build_page_query(context: template.Context, parameter: str, number: int) -> str:
    """Return the current query string with the page `parameter` set to `number`."""
    query_params: dict[str, Any] = {parameter: number}
    return querystring(context, **query_params)
