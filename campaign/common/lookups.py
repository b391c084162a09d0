"""An `__in` lookup of any length on SQLite, whose stock build allows 32,766 parameters."""

import json
from typing import Any

from django.db.models.lookups import In

# A shorter list keeps one parameter per value, which gives the query planner its length.
MAX_INLINE_VALUES = 100


def compile_in_lookup(lookup: In, compiler: Any, connection: Any) -> tuple[str, Any]:
    """Compile a long list of integers or strings as one JSON array parameter."""
    if not lookup.rhs_is_direct_value() or len(lookup.rhs) <= MAX_INLINE_VALUES:
        return lookup.as_sql(compiler, connection)
    placeholders, values = lookup.process_rhs(compiler, connection)
    has_only_parameters = placeholders == f"({', '.join(['%s'] * len(values))})"
    if not (has_only_parameters and all(isinstance(value, int | str) for value in values)):
        return lookup.as_sql(compiler, connection)
    column, column_parameters = lookup.process_lhs(compiler, connection)
    sql = f"{column} IN (SELECT value FROM json_each(%s))"
    return sql, (*column_parameters, json.dumps(values))


def register_in_lookup() -> None:
    """Apply `compile_in_lookup` to every query, including those of `prefetch_related`."""
    In.as_sqlite = compile_in_lookup  # type: ignore[attr-defined]
