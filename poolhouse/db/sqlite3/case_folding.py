"""Case-insensitive lookups as on PostgreSQL, where both operands pass through UPPER.

SQLite's own LIKE and UPPER convert only ASCII letters.
"""

import sqlite3
from functools import cache

# Django's operations module can only be imported after its base module.
from django.db.backends.sqlite3 import base, operations  # noqa: F401

CASE_INSENSITIVE_LOOKUPS = ("iexact", "icontains", "istartswith", "iendswith")


class CaseFoldingOperations(operations.DatabaseOperations):
    def lookup_cast(self, lookup_type: str, internal_type: str | None = None) -> str:
        return "UPPER(%s)" if lookup_type in CASE_INSENSITIVE_LOOKUPS else "%s"


def register_upper(connection: sqlite3.Connection) -> None:
    connection.create_function("upper", 1, convert_to_upper, deterministic=True)


def convert_to_upper(value: object) -> str | None:
    """Apply Unicode's simple uppercase mapping, which keeps the length: ß does not become SS."""
    if value is None:
        return None
    text = str(value)
    upper = text.upper()
    return upper if len(upper) == len(text) else "".join(map(_convert_character, text))


@cache
def _convert_character(character: str) -> str:
    # For Greek letters with a subscript iota, the simple uppercase is the title case.
    candidates = (character.upper(), character.title(), character)
    return next(candidate for candidate in candidates if len(candidate) == 1)
