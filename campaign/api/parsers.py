"""Request body parsers that reject values which the database cannot store."""

import json
from contextlib import suppress
from typing import Any

from django.http import QueryDict
from django.utils.translation import gettext as _
from rest_framework import parsers
from rest_framework.exceptions import ParseError, ValidationError

MAX_JSON_DEPTH = 32


def _is_storable(value: Any) -> bool:
    try:
        encoded = json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
    except ValueError:  # a lone surrogate, or a number such as 1e400
        return False
    return rb"\u0000" not in encoded.replace(rb"\\", b"")


def _validate_storable(body: Any) -> Any:
    """Return `body`. Raise ValidationError for a NUL, lone surrogate or non-finite number in it.

    DRF validates only text fields for these, and not relation, choice or JSON fields.
    """
    fields = dict(body.lists()) if isinstance(body, QueryDict) else body
    if _is_storable(fields):
        return body
    field_items = fields.items() if isinstance(fields, dict) else []
    invalid_names = [
        name for name, value in field_items if _is_storable(name) and not _is_storable(value)
    ]
    message = _("Remove the null character, half of a surrogate pair or infinite number.")
    raise ValidationError({name: [message] for name in invalid_names or ["non_field_errors"]})


def _exceeds_max_depth(value: Any) -> bool:
    """Return whether arrays and objects nest more than MAX_JSON_DEPTH levels, without recursion."""
    nodes = [value]
    for _depth in range(MAX_JSON_DEPTH):
        nodes = [
            child
            for parent in nodes
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
        ]
    return any(isinstance(child, dict | list) for child in nodes)


class DepthLimitedJSONParser(parsers.JSONParser):
    """Refuses JSON that is too deep to parse, or that parses but could not be stored or shown."""

    def parse(self, *args: Any, **kwargs: Any) -> Any:
        with suppress(RecursionError):
            body = super().parse(*args, **kwargs)
            if not _exceeds_max_depth(body):
                return body
        message = _("The JSON is nested too deeply. Use at most %d levels of arrays and objects.")
        raise ParseError(message % MAX_JSON_DEPTH)


class JSONParser(DepthLimitedJSONParser):
    def parse(self, *args: Any, **kwargs: Any) -> Any:
        return _validate_storable(super().parse(*args, **kwargs))


class FormParser(parsers.FormParser):
    def parse(self, *args: Any, **kwargs: Any) -> Any:
        return _validate_storable(super().parse(*args, **kwargs))


class MultiPartParser(parsers.MultiPartParser):
    def parse(self, *args: Any, **kwargs: Any) -> Any:
        parsed = super().parse(*args, **kwargs)
        _validate_storable(parsed.data)
        return parsed
