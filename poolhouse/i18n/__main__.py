"""`make translations`: update and compile the catalogues, and print what is left to translate."""

import os
import sys
from tempfile import TemporaryDirectory

import django

lazy from poolhouse.i18n import catalogs


def update_catalogs() -> int:
    """Return the exit status, which is 1 if a catalogue has an error."""
    source_messages = catalogs.extract_source_messages()
    errors: list[str] = []
    for locale, path in catalogs.get_catalog_paths().items():
        catalogs.update_catalog(path, locale, source_messages)
        errors += catalogs.find_catalog_errors(path, source_messages)
    for error in errors:
        print(error, file=sys.stderr)
    return 1 if errors else 0


if __name__ == "__main__":
    # Loading the settings creates a site's home directory.
    with TemporaryDirectory() as home:
        os.environ.update(POOLHOUSE_HOME=home, DJANGO_SETTINGS_MODULE="poolhouse.settings")
        django.setup()
        sys.exit(update_catalogs())
