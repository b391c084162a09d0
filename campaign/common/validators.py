"""Input validators shared by the domain functions."""

from collections.abc import Iterable

from django.core.exceptions import ValidationError

from cranfield import languages


def parse_language_code(value: str, field: str = "language") -> str:
    """Return the canonical language code for `value`, such as "de", "DEU" or "German".

    Raises ValidationError for `field` if `value` cannot be normalized.
    """
    try:
        return languages.normalize_language(value)
    except ValueError as error:
        raise ValidationError({field: str(error)}) from error


def parse_language_codes(values: Iterable[str], field: str) -> list[str]:
    return list(dict.fromkeys(parse_language_code(value, field) for value in values))
