"""Language codes and names. A canonical code is a BCP 47 tag: `de`, `yue`, `pt-BR`."""

from functools import cache, lru_cache

from babel import Locale
from babel.core import get_global, parse_locale

RIGHT_TO_LEFT_SCRIPTS = {"Adlm", "Arab", "Hebr", "Mand", "Nkoo", "Rohg", "Samr", "Syrc", "Thaa"}
NATIVE_NAME_LANGUAGES = ["ar", "de", "es", "fa", "fr", "hi", "it", "ja", "nl", "pt", "ru", "zh"]
# Non-ISO language codes that occur in TREC, CLEF and NTCIR files.
CAMPAIGN_CODES = {
    "c": "zh",
    "d": "de",
    "e": "en",
    "f": "fr",
    "g": "de",
    "i": "it",
    "s": "es",
    "ch": "zh",
    "cn": "zh",
    "ct": "zh-Hant",
    "cz": "cs",
    "du": "nl",
    "ge": "de",
    "gr": "el",
    "jp": "ja",
    "kr": "ko",
    "sp": "es",
}


@cache
def _get_english_names() -> dict[str, str]:
    return {code: name for code, name in Locale("en").languages.items() if code != "und"}


@cache
def _get_codes_by_name() -> dict[str, str]:
    codes = {name.casefold(): code for code, name in _get_english_names().items()}
    native_names = {
        str(Locale(code).language_name).casefold(): code for code in NATIVE_NAME_LANGUAGES
    }
    return codes | native_names | {"farsi": "fa", "bengali": "bn"}


def _parse_language_code(code: str) -> str | None:
    try:
        language, territory, script, *_ = parse_locale(code.replace("-", "_"))
    except ValueError:
        return None
    language = get_global("language_aliases").get(language, language).partition("_")[0]
    if language not in _get_english_names() or (script and script not in Locale("en").scripts):
        return None
    return "-".join(filter(None, [language, script, territory]))


@lru_cache(maxsize=1024)
def normalize_language(code: str) -> str:
    """Return the canonical code for an ISO 639 code or a language name, ignoring case.

    Raises ValueError if `code` is unknown.
    """
    folded_code = code.strip().casefold()
    canonical = _parse_language_code(folded_code) or _parse_language_code(
        _get_codes_by_name().get(folded_code, "")
    )
    if canonical is None:
        raise ValueError(f"{code} is not a known language. Give a code such as en, de or zho.")
    return canonical


@lru_cache(maxsize=1024)
def parse_language_label(label: str) -> str | None:
    """Return the canonical code for a language `label` in a campaign file, or None."""
    if not label:  # a lookup by name would load the locale data of a dozen languages
        return None
    try:
        return CAMPAIGN_CODES.get(label.strip().lower()) or normalize_language(label)
    except ValueError:
        return None


def get_base_language(code: str) -> str:
    """Return the canonical `code` without its script and region subtags."""
    return code.partition("-")[0]


def get_language_name(code: str) -> str:
    """Return the English name of the language `code`."""
    language, *subtags = normalize_language(code).split("-")
    english = Locale("en")
    details = [
        english.scripts.get(subtag) or english.territories.get(subtag, subtag) for subtag in subtags
    ]
    return _get_english_names()[language] + (f" ({', '.join(details)})" if details else "")


def is_right_to_left(code: str) -> bool:
    language, _, script, *_ = parse_locale(normalize_language(code), sep="-")
    likely = get_global("likely_subtags").get(language, language)
    return (script or parse_locale(likely)[2]) in RIGHT_TO_LEFT_SCRIPTS
