"""Form fields for uploads."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _


class MultipleFileInput(forms.FileInput):
    allow_multiple_selected = True


class MultipleFileField(forms.FileField):
    """A file field that accepts several files and cleans to a list."""

    widget = MultipleFileInput

    def clean(self, data: Any, initial: Any = None) -> list[Any]:
        clean_file = super().clean
        return [file for upload in data or [None] if (file := clean_file(upload, initial))]


def build_encoding_field() -> forms.CharField:
    return forms.CharField(
        label=_("Encoding"),
        required=False,
        max_length=40,
        help_text=_("Only if letters come out wrong: cp1252, koi8_r, gb18030."),
    )
