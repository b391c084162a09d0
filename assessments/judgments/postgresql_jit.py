"""A context manager that disables PostgreSQL's just-in-time compiler."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection, transaction


@contextmanager
def disable_jit() -> Iterator[None]:
    """Disable JIT, for a query with precedence expressions over many judgments.

    PostgreSQL costs their subqueries as if they ran for every row, though few rows reach them. It
    then compiles the query, which takes over ten times as long as running it.
    """
    if connection.vendor != "postgresql":
        yield
        return
    with transaction.atomic():
        with connection.cursor() as cursor:
            cursor.execute("SET LOCAL jit = off")
        yield
