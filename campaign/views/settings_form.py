"""Edit forms that detect concurrent changes instead of overwriting them."""

import hashlib
import json
from collections.abc import Container
from datetime import UTC, datetime
from typing import Any

from django import forms
from django.core.validators import EMPTY_VALUES
from django.db.models import Model, QuerySet
from django.template.defaultfilters import linebreaksbr
from django.utils.html import format_html
from django.utils.translation import gettext as _

from campaign.common.concurrent_edits import begin_edit
from campaign.common.time_zones import format_datetime
from campaign.views.fields import set_entered_zones


def _normalize_value(value: Any) -> Any:
    """Return a representation that is equal for a stored value and its unedited form input."""
    if value is False or value in EMPTY_VALUES:
        return None
    if isinstance(value, Model):
        return value.pk
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat(timespec="seconds")
    if isinstance(value, str):
        return "\n".join(value.strip().splitlines())
    if isinstance(value, list | QuerySet) and all(isinstance(item, Model) for item in value):
        return sorted(item.pk for item in value) or None
    return value


def _compute_digest(name: str, value: Any) -> str:
    serialized = json.dumps(_normalize_value(value), sort_keys=True, default=str)
    return f"{name}:{hashlib.sha256(serialized.encode()).hexdigest()[:12]}"


def _format_value(field: forms.Field, value: Any) -> str:
    if isinstance(value, bool):
        return _("yes") if value else _("no")
    if value in field.empty_values:
        return _("none")
    if isinstance(value, datetime):
        return format_datetime(value, getattr(field.widget, "zone_name", "UTC"))
    if isinstance(field, forms.ModelMultipleChoiceField):
        return ", ".join(map(str, value))
    if isinstance(field, forms.ChoiceField):
        choices: Any = field.choices
        labels = {str(key): label for key, label in choices}
        return str(labels.get(str(_normalize_value(value)), value))
    return str(field.prepare_value(value))


class RefreshableBoundField(forms.BoundField):
    def value(self) -> Any:
        if self.name in self.form.refreshed_fields:  # type: ignore[attr-defined]
            return self.field.prepare_value(self.initial)
        return super().value()


class EditForm(forms.Form):
    """Refuses to save once if a stored value changed after the page was rendered.

    `initial` must hold the stored values, on POST too. An edited field keeps its input, with the
    stored value in its error. An unedited field is refreshed, so saving again reverts nothing.
    """

    bound_field_class = RefreshableBoundField

    # A digest of each stored value as the page showed it.
    shown = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.refreshed_fields = {"shown"}
        self.has_conflict = False
        self.fields["shown"].initial = lambda: " ".join(self._compute_stored_digests().values())

    def _compute_stored_digests(self) -> dict[str, str]:
        names = [name for name in self.initial if name in self.fields]
        return {name: _compute_digest(name, self.initial[name]) for name in names}

    def keep_fields(self, names: Container[str]) -> None:
        self.fields = {
            name: field for name, field in self.fields.items() if name in names or name == "shown"
        }

    def clean(self) -> dict[str, Any] | None:
        if rendered_digests := self.cleaned_data.get("shown", "").split():
            for name, digest in self._compute_stored_digests().items():
                if digest not in rendered_digests:
                    self._report_conflict(name, digest, rendered_digests)
        self.cleaned_data.pop("shown", None)
        return super().clean()

    def _report_conflict(self, name: str, stored_digest: str, rendered_digests: list[str]) -> None:
        # An invalid input has no cleaned value. It gets the stored value beside its own error.
        digest = name in self.cleaned_data and _compute_digest(name, self.cleaned_data[name])
        if digest == stored_digest:
            return
        self.has_conflict = True
        if digest in rendered_digests:
            self.refreshed_fields.add(name)
            message = _(
                "Someone changed this after you opened the page. The field now shows the saved "
                "value. Save again to keep it."
            )
            self.add_error(name, message)
            return
        message = _(
            "Someone changed this after you opened the page. Save again to replace the saved "
            "value with yours. The saved value is:"
        )
        stored_text = _format_value(self.fields[name], self.initial[name])
        markup = '{} <div class="notice warning" dir="auto">{}</div>'
        self.add_error(name, format_html(markup, message, linebreaksbr(stored_text)))


class SettingsForm(EditForm, forms.ModelForm):
    """An `EditForm` whose stored values are those of `instance`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.is_bound:
            begin_edit(self.instance)

    def clean(self) -> dict[str, Any] | None:
        cleaned_data = super().clean()
        set_entered_zones(self)
        return cleaned_data
