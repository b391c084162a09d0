"""The forms that configure a labelling and its permissions."""

import hashlib
import json
from dataclasses import fields
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from assessments.labelling.permissions import Permissions
from assessments.labelling.start import DEFAULT_TRIAL_SIZE, MAX_NAME_CHARACTERS, MAX_TRIAL_SIZE
from cranfield.labelling.settings import (
    MAX_MODEL_CHARACTERS,
    RESPONSE_FORMATS,
    SETTING_RANGES,
    LabellingSettings,
)

SETTING_NAMES = [setting.name for setting in fields(LabellingSettings)]


def build_number_field(name: str, field_class: Any = forms.IntegerField, **kwargs: Any) -> Any:
    minimum, maximum = SETTING_RANGES[name]
    initial = getattr(LabellingSettings, name)
    return field_class(min_value=minimum, max_value=maximum, initial=initial, **kwargs)


class LabellingForm(forms.Form):
    model = forms.CharField(
        label=_("Model"),
        max_length=MAX_MODEL_CHARACTERS,
        help_text=_("Its name at the site's endpoint."),
    )
    prompt = forms.CharField(
        label=_("Prompt"),
        initial=LabellingSettings.prompt,
        widget=forms.Textarea({"rows": 7, "dir": "auto"}),
        help_text=_(
            "Plain text. The track's guidelines, its grade scale and the reply format are added "
            "below it. The topic and the document follow in a separate message."
        ),
    )
    name = forms.CharField(
        label=_("Name of the source"),
        max_length=MAX_NAME_CHARACTERS,
        required=False,
        help_text=_("The default is the model's name."),
    )
    max_requests = build_number_field("max_requests", label=_("Cap on requests"), required=False)
    max_tokens = build_number_field(
        "max_tokens",
        label=_("Cap on tokens"),
        required=False,
        help_text=_(
            "Labelling stops at either cap, and keeps its labels. Cached replies are free."
        ),
    )
    trial_size = forms.IntegerField(
        label=_("Items in a trial"),
        min_value=1,
        max_value=MAX_TRIAL_SIZE,
        initial=DEFAULT_TRIAL_SIZE,
    )
    concurrency = build_number_field("concurrency", label=_("Simultaneous requests"))
    temperature = build_number_field(
        "temperature",
        forms.FloatField,
        label=_("Temperature"),
        required=False,
        help_text=_("Leave it empty if the model rejects this parameter."),
    )
    max_reply_tokens = build_number_field(
        "max_reply_tokens", label=_("Tokens per reply"), help_text=_("Including any reasoning.")
    )
    max_document_characters = build_number_field(
        "max_document_characters",
        label=_("Characters per document"),
        help_text=_("A longer document is shortened."),
    )
    response_format = forms.ChoiceField(
        label=_("Response format"),
        choices=[(name, name) for name in RESPONSE_FORMATS],
        help_text=_("Change it only if the endpoint rejects json_schema."),
    )
    timeout_seconds = build_number_field(
        "timeout_seconds", forms.FloatField, label=_("Timeout per request, in seconds")
    )

    BASIC_FIELDS = ("model", "prompt", "name", "max_requests", "max_tokens", "trial_size")

    def get_basic_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.BASIC_FIELDS]

    def get_advanced_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name not in self.BASIC_FIELDS]

    def has_advanced_errors(self) -> bool:
        return any(field.errors for field in self.get_advanced_fields())

    def get_options(self) -> dict[str, Any]:
        """Return the options of `preview_labelling` for the whole pool."""
        return {name: self.cleaned_data[name] for name in ["name", *SETTING_NAMES]}

    def compute_digest(self) -> str:
        """Return a digest of the options, which shows whether an estimate was for these."""
        return hashlib.sha256(json.dumps(self.get_options()).encode()).hexdigest()


class PermissionsForm(forms.Form):
    collections = forms.MultipleChoiceField(
        label=_("Restricted collections"), required=False, widget=forms.CheckboxSelectMultiple
    )
    unreleased_topics = forms.BooleanField(label=_("Unreleased topics"), required=False)

    def __init__(self, *, permissions: Permissions, **kwargs: Any) -> None:
        initial = {
            "collections": [collection.slug for collection in permissions.allowed_collections],
            "unreleased_topics": permissions.unreleased_topics,
        }
        super().__init__(initial=initial, **kwargs)
        collections_field: Any = self.fields["collections"]
        collections_field.choices = [
            (collection.slug, str(collection)) for collection in permissions.restricted_collections
        ]
        if not permissions.restricted_collections:
            collections_field.widget = forms.MultipleHiddenInput()
