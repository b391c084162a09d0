"""Updating, checking and compiling the message catalogues in poolhouse/locale/.

The compiled files are committed, so that no kind of installation needs a build step.
"""

import re
from collections import Counter
from collections.abc import Iterator
from gettext import c2py
from io import BytesIO
from pathlib import Path

from babel.messages import Catalog, Message
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po, write_po
from django.conf import settings
from django.utils.translation import to_locale

from campaign.common.localization import MAX_PLURAL_SAMPLE
from poolhouse.i18n.extraction import extract_messages
from poolhouse.i18n.pages import MESSAGE_SOURCES

PROJECT_ROOT = Path(__file__).parents[2]
LOCALE_DIRECTORY = Path(__file__).parents[1] / "locale"
HEADER_COMMENT = (
    "# Model-translated: a language model wrote these messages, and no native speaker has checked\n"
    "# them. docs/languages.md says how to correct one."
)
# Python's and the scripts' placeholders, a percent sign, and HTML tags.
PLACEHOLDER_PATTERN = re.compile(r"%\(\w+\)\w|%.?|\{\w+\}|<[^>]*>")
COUNT_PLACEHOLDER_PATTERN = re.compile(r"\{count\}|%\((count|days)\)\w")


def get_catalog_paths() -> dict[str, Path]:
    """Return the path of the PO file of each interface language, by locale name."""
    locales = [to_locale(code) for code, _ in settings.LANGUAGES if code != settings.LANGUAGE_CODE]
    return {name: LOCALE_DIRECTORY / name / "LC_MESSAGES" / "django.po" for name in locales}


def extract_source_messages() -> Catalog:
    return extract_messages(PROJECT_ROOT, MESSAGE_SOURCES)


def read_catalog(path: Path) -> Catalog:
    return read_po(BytesIO(path.read_bytes()), abort_invalid=True)


def compile_catalog(catalog: Catalog) -> bytes:
    output = BytesIO()
    write_mo(output, catalog)
    return output.getvalue()


def update_catalog(path: Path, locale: str, source_messages: Catalog) -> None:
    """Make the PO file `path` list exactly `source_messages`, and compile it.

    A message that resembles a removed one gets its translation, flagged as fuzzy.
    """
    if path.exists():
        catalog = read_catalog(path)
    else:
        catalog = Catalog(locale, project="Poolhouse", header_comment=HEADER_COMMENT, fuzzy=False)
    catalog.update(source_messages, update_creation_date=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        write_po(file, catalog, width=100, ignore_obsolete=True, include_lineno=False)
    path.with_suffix(".mo").write_bytes(compile_catalog(read_catalog(path)))


def find_catalog_errors(path: Path, source_messages: Catalog) -> Iterator[str]:
    """Yield the reasons why the PO file `path`, or its compiled file, is not ready for use."""
    catalog = read_catalog(path)
    expected_keys, keys = (
        {(message.context, message.id) for message in messages if message.id}
        for messages in (source_messages, catalog)
    )
    yield from (f"{path}: {key[1]!r} is missing." for key in expected_keys - keys)
    yield from (f"{path}: {key[1]!r} is no longer used." for key in keys - expected_keys)
    get_form_index = c2py(catalog.plural_expr)
    form_frequencies = Counter(map(get_form_index, range(MAX_PLURAL_SAMPLE)))
    for message in catalog:
        if message.id and (error := _find_message_error(message, form_frequencies)):
            yield f"{path}:{message.lineno}: {message.id!r} {error}."
    if path.with_suffix(".mo").read_bytes() != compile_catalog(catalog):
        yield f"{path}: its compiled file is out of date."


def _find_message_error(message: Message, form_frequencies: Counter[int]) -> str | None:
    """`form_frequencies` has the number of counts that select each plural form."""
    source = message.id if isinstance(message.id, str) else message.id[1]
    forms = [message.string] if isinstance(message.string, str) else list(message.string or ())
    if not forms or not all(forms):
        return "is not translated"
    if message.fuzzy:
        return "is flagged as fuzzy: check the translation, and remove the flag"
    expected = Counter(PLACEHOLDER_PATTERN.findall(source))
    for index, form in enumerate(forms):
        actual = Counter(PLACEHOLDER_PATTERN.findall(form))
        missing = list(expected - actual)
        # The form for a single count, such as the Arabic dual, may express the count in words.
        if message.pluralizable and form_frequencies[index] == 1:
            missing = [name for name in missing if not COUNT_PLACEHOLDER_PATTERN.fullmatch(name)]
        if missing or actual - expected:
            return f"needs the placeholders {sorted(expected)}, got {sorted(actual)}"
    return None
