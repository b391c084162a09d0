"""Detection of transient errors, such as a full disk or a database restart."""

import errno
import sqlite3

from django.db import DatabaseError, InterfaceError, OperationalError

NO_SPACE_ERRNOS = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}
TRANSIENT_SQLITE_CODES = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_READONLY,
}
# SQLSTATE prefixes: connection failure, transaction rollback (deadlock), insufficient resources,
# shutdown, I/O error, and a write on a read-only standby.
TRANSIENT_POSTGRESQL_STATES = ("08", "40", "53", "57", "58", "25006")


class StorageUnavailable(Exception):
    """The file storage server is unreachable or rejects the request."""


def is_transient_error(error: BaseException | None) -> bool:
    if isinstance(error, StorageUnavailable | InterfaceError):
        return True
    if isinstance(error, OSError):
        return error.errno in NO_SPACE_ERRNOS
    if not isinstance(error, DatabaseError):
        return False
    if code := getattr(error.__cause__, "sqlite_errorcode", None):
        return code & 0xFF in TRANSIENT_SQLITE_CODES  # The low byte is the primary result code.
    if state := getattr(error.__cause__, "sqlstate", None):
        return state.startswith(TRANSIENT_POSTGRESQL_STATES)
    # psycopg sets no SQLSTATE if the server is unreachable.
    return isinstance(error, OperationalError)
