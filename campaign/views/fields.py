"""Form fields and widgets for datetimes with a time zone, lists and grade scales."""

import re
from datetime import UTC, datetime
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils import timezone
from django.utils.html import format_html_join
from django.utils.translation import gettext as _

from campaign.common.time_zones import (
    FIXED_OFFSET_PATTERN,
    get_time_zone,
    get_time_zone_choices,
    validate_time_zone_or_offset,
    validate_year_range,
)


def is_ambiguous_time(local_time: datetime) -> bool:
    """Return whether a UTC offset transition skips or repeats `local_time`."""
    return local_time.replace(fold=0).utcoffset() != local_time.replace(fold=1).utcoffset()


class TimeZoneSelect(forms.Widget):
    """A time zone select. Django's Select would render a template for each of 500 zones."""

    template_name = "includes/zone_select.html"

    def get_context(self, name: str, value: Any, attrs: dict[str, Any] | None) -> dict[str, Any]:
        context = super().get_context(name, value, attrs)
        choices = get_time_zone_choices()
        if FIXED_OFFSET_PATTERN.fullmatch(value or ""):
            choices.insert(0, (value, value))
        options = (
            (zone_name, " selected" * (zone_name == value), label) for zone_name, label in choices
        )
        context["widget"]["options"] = format_html_join(
            "", '<option value="{}"{}>{}</option>', options
        )
        return context


class ZonedDateTimeWidget(forms.MultiWidget):
    def __init__(self, zone_name: str) -> None:
        self.zone_name = zone_name
        input_attrs = {"type": "datetime-local", "step": "1", "aria-label": _("Date and time")}
        zone_select = TimeZoneSelect(
            {"aria-label": _("Time zone"), "data-local-time": _("That is {time} your time.")}
        )
        super().__init__([forms.TextInput(input_attrs), zone_select])

    def decompress(self, value: datetime | None) -> list[str]:
        if value is None:
            return ["", self.zone_name]
        zone_name = (
            "UTC"
            if is_ambiguous_time(value.astimezone(get_time_zone(self.zone_name)))
            else self.zone_name
        )
        return [
            value.astimezone(get_time_zone(zone_name))
            .replace(tzinfo=None)
            .isoformat("T", "seconds"),
            zone_name,
        ]


class WallTimeField(forms.DateTimeField):
    def to_python(self, value: Any) -> datetime | None:
        with timezone.override(UTC):
            return super().to_python(value)


class ZonedDateTimeField(forms.MultiValueField):
    """A datetime and its time zone. Unedited input cleans to exactly the initial value."""

    def __init__(self, zone_name: str, initial: datetime | None = None, **kwargs: Any) -> None:
        self.initial_datetime = initial
        subfields = [
            WallTimeField(required=kwargs.get("required", True)),
            forms.CharField(validators=[validate_time_zone_or_offset], required=False),
        ]
        subfields[0].error_messages["incomplete"] = _("Enter a date and a time.")
        widget = ZonedDateTimeWidget(zone_name)
        super().__init__(
            subfields, widget=widget, require_all_fields=False, initial=initial, **kwargs
        )

    def compress(self, data_list: list[Any]) -> datetime | None:
        if not data_list or data_list[0] is None:
            return None
        naive_time, zone_name = data_list
        validate_year_range(naive_time)
        if not zone_name:
            raise ValidationError(_("Enter a date, a time and a time zone."))
        zone = get_time_zone(zone_name)
        local_time = naive_time.replace(tzinfo=zone)
        # Times in one zone compare by wall time, so this also matches within a repeated hour.
        if (initial := self.initial_datetime) and (
            initial.astimezone(zone).replace(microsecond=0) == local_time
        ):
            return initial
        if is_ambiguous_time(local_time):
            raise ValidationError(
                _("The clocks change then, so that time is skipped or comes twice. Give it in UTC.")
            )
        return local_time.astimezone(UTC)


def set_entered_zones(form: forms.BaseModelForm) -> None:
    """Give the instance of the cleaned `form` the zone of each datetime that was edited."""
    for name, field in form.fields.items():
        if isinstance(field, ZonedDateTimeField) and name in form.cleaned_data:
            instant, zone_name = form.cleaned_data[name], form[name].data[1]
            initial_zone_name = field.widget.decompress(field.initial_datetime)[1]
            if instant != field.initial_datetime or (instant and zone_name != initial_zone_name):
                setattr(form.instance, f"{name}_zone", zone_name if instant else "")


def use_zoned_datetime_fields(form: forms.BaseModelForm, campaign_zone_name: str) -> None:
    """Replace each DateTimeField of `form` with a ZonedDateTimeField in its stored zone."""
    for name, field in form.fields.items():
        if isinstance(field, forms.DateTimeField):
            form.fields[name] = ZonedDateTimeField(
                getattr(form.instance, f"{name}_zone") or campaign_zone_name,
                getattr(form.instance, name),
                label=field.label,
                help_text=field.help_text,
                required=field.required,
            )


class StringListField(forms.CharField):
    """A list of distinct strings, separated by whitespace, commas or semicolons."""

    # Commas inside brackets belong to a measure's parameters, and after a dot to its cut-offs.
    ITEM_PATTERN = re.compile(r"(?:\([^()]*\)|(?<=\d),(?=\d)|[^\s,;])+")
    SEPARATOR = " "

    def to_python(self, value: Any) -> list[str]:  # type: ignore[override]
        return list(dict.fromkeys(self.ITEM_PATTERN.findall(super().to_python(value) or "")))

    def prepare_value(self, value: Any) -> Any:
        return self.SEPARATOR.join(value) if isinstance(value, list) else value


class IdListField(StringListField):
    ITEM_PATTERN = re.compile(r"[^\s,;]+")


class LineListField(StringListField):
    ITEM_PATTERN = re.compile(r"\S(?:[^\r\n]*\S)?")
    SEPARATOR = "\n"
    widget = forms.Textarea({"rows": 3})


class GradeScaleField(LineListField):
    LINE_PATTERN = re.compile(r"(-?\d{1,4})[\s=:,;.)-]+(.+)")

    def to_python(self, value: Any) -> dict[str, str]:  # type: ignore[override]
        grades = {}
        for line in super().to_python(value):
            if not (match := self.LINE_PATTERN.fullmatch(line)) or str(int(match[1])) in grades:
                raise ValidationError(
                    _("“%(line)s” is not a new grade and its label, such as “1 Relevant”.")
                    % {"line": line}
                )
            grades[str(int(match[1]))] = match[2]
        return grades

    def prepare_value(self, value: Any) -> Any:
        if isinstance(value, dict):
            value = [f"{grade} {value[grade]}" for grade in sorted(value, key=int)]
        return super().prepare_value(value)
