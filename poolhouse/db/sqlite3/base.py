"""The SQLite backend, with a queue for writers and Unicode case-insensitive lookups.

Writers of all processes queue for SQLite's single write lock. SQLite's busy handler retries at
increasing intervals, so under sustained writes it starves the longest waiter. The queue only adds
fairness: SQLite's own lock still guarantees consistency.
"""

import sqlite3
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from django.db import OperationalError
from django.db.backends.sqlite3 import base

from poolhouse.db.sqlite3.case_folding import (
    CASE_INSENSITIVE_LOOKUPS,
    CaseFoldingOperations,
    register_upper,
)
from poolhouse.db.sqlite3.write_lock import WriteLock

WRITE_LOCK = WriteLock()
WRITE_STATEMENTS = ("INSERT", "UPDATE", "DELETE")
MAX_CACHED_QUERY_LENGTH = 10_000


@lru_cache(maxsize=256)
def _convert_placeholders(query: str) -> str:
    return base.SQLiteCursorWrapper.convert_query(None, query)  # type: ignore[arg-type]


class CachingCursor(base.SQLiteCursorWrapper):
    def convert_query(self, query: str, *, param_names: Any = None) -> str:
        if param_names is None and len(query) <= MAX_CACHED_QUERY_LENGTH:
            return _convert_placeholders(query)
        return super().convert_query(query, param_names=param_names)


class DatabaseWrapper(base.DatabaseWrapper):
    ops_class = CaseFoldingOperations
    operators = base.DatabaseWrapper.operators | dict.fromkeys(
        CASE_INSENSITIVE_LOOKUPS, "LIKE UPPER(%s) ESCAPE '\\'"
    )
    has_write_lock = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.execute_wrappers.append(self._execute_with_write_lock)

    def get_new_connection(self, conn_params: dict[str, Any]) -> sqlite3.Connection:
        connection = super().get_new_connection(conn_params)
        register_upper(connection)
        return connection

    def create_cursor(self, name: str | None = None) -> CachingCursor:
        return self.connection.cursor(factory=CachingCursor)

    def _acquire_write_lock(self) -> None:
        if not WRITE_LOCK.acquire(timeout=self.settings_dict["OPTIONS"]["timeout"]):
            raise OperationalError("database is locked")
        self.has_write_lock = True

    def _release_write_lock(self) -> None:
        if self.has_write_lock:
            self.has_write_lock = False
            WRITE_LOCK.release()

    def _execute_with_write_lock(self, execute: Callable[..., Any], sql: str, *args: Any) -> Any:
        if self.has_write_lock or not sql.startswith(WRITE_STATEMENTS):
            return execute(sql, *args)
        self._acquire_write_lock()
        return self._call_and_release_lock(execute, sql, *args)

    def _call_and_release_lock(self, function: Callable[..., Any], *args: Any) -> Any:
        try:
            return function(*args)
        finally:
            self._release_write_lock()

    def _start_transaction_under_autocommit(self) -> None:
        self._acquire_write_lock()
        try:
            super()._start_transaction_under_autocommit()  # type: ignore[misc]
        except BaseException:
            self._release_write_lock()
            raise

    def _commit(self) -> None:
        self._call_and_release_lock(super()._commit)  # type: ignore[misc]

    def _rollback(self) -> None:
        self._call_and_release_lock(super()._rollback)  # type: ignore[misc]

    def _close(self) -> None:
        self._call_and_release_lock(super()._close)  # type: ignore[misc]
