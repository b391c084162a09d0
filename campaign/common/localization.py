"""The interface languages, and the conversions that depend on the active one.

Only the pages in `poolhouse.i18n.pages` activate a language other than LANGUAGE_CODE.
"""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache

from babel import Locale
from django.conf import settings
from django.utils import translation

from cranfield import languages

# Enough to reach every plural category that a language has for counts below a million.
MAX_PLURAL_SAMPLE = 200


def use_source_language() -> translation.override:
    """Return a context manager for building text that is stored, or that other users will read."""
    return translation.override(settings.LANGUAGE_CODE)


def is_source_language_active() -> bool:
    return translation.get_language() in (None, settings.LANGUAGE_CODE)


@cache
def get_locale(interface_language: str) -> Locale:
    return Locale.parse(interface_language, sep="-")


def get_active_locale() -> Locale:
    return get_locale(translation.get_language() or settings.LANGUAGE_CODE)


def match_interface_languages(codes: Iterable[str]) -> list[str]:
    """Return the distinct interface languages that match `codes`, in the same order."""
    matches = []
    for code in codes:
        with suppress(LookupError):
            matches.append(translation.get_supported_language_variant(code.lower()))
    return list(dict.fromkeys(matches))


def get_localized_language_name(code: str) -> str:
    """Return the name of the language `code` in the active language, or else in English."""
    if is_source_language_active():
        return languages.get_language_name(code)
    locale = get_active_locale()
    language, *subtags = languages.normalize_language(code).split("-")
    if language not in locale.languages:
        return languages.get_language_name(code)
    details = [locale.scripts.get(tag) or locale.territories.get(tag, tag) for tag in subtags]
    return locale.languages[language] + (f" ({', '.join(details)})" if details else "")


@cache
def get_plural_samples(interface_language: str) -> dict[str, int]:
    """Return a count for each CLDR plural category of the language, such as {"one": 1, ...}."""
    get_category = get_locale(interface_language).plural_form
    samples = {get_category(count): count for count in range(MAX_PLURAL_SAMPLE, -1, -1)}
    # Scripts fall back on "other", which in Russian applies only to fractions.
    return {"other": MAX_PLURAL_SAMPLE} | samples
