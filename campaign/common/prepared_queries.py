"""ORM queries that are compiled once per process, for the paths that run most often.

Django takes about ten times as long to build and compile a simple queryset as the database takes
to run it. Only SQL is cached, never rows, so a prepared query reads what its queryset would read.
"""

from collections.abc import Callable, Hashable, Sequence
from datetime import datetime
from functools import cache, lru_cache, wraps
from typing import Any, NamedTuple
from uuid import UUID

from django.core.exceptions import EmptyResultSet
from django.db import DEFAULT_DB_ALIAS, connections, models, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.utils import CursorWrapper
from django.db.models import Expression, Field, Model, QuerySet
from django.db.models.query import ModelIterable
lazy from django.contrib.auth.models import AnonymousUser
lazy from django.db.backends.postgresql.base import ServerBindingCursor

from campaign.common.model_loader import ModelLoader

PARAMETER_FIELDS: dict[type, Field] = {
    int: models.BigIntegerField(),
    str: models.TextField(),
    UUID: models.UUIDField(),
    datetime: models.DateTimeField(),
}
LIST_TYPES = (list, set, tuple, frozenset)
MAX_LIST_LENGTH = 64
INTEGER_RANGE = range(-(2**63), 2**63)


class _ParameterShape(NamedTuple):
    value_type: type
    # None for a single value.
    list_length: int | None = None


class _ParameterIndex(NamedTuple):
    """Stands for one of the flattened argument values in a compiled query's parameters."""

    value_index: int
    field: Field


class _Parameter(Expression):
    def __init__(self, start_index: int, shape: _ParameterShape) -> None:
        super().__init__(PARAMETER_FIELDS[shape.value_type])
        self.start_index, self.shape = start_index, shape

    def get_group_by_cols(self) -> list[Any]:
        return []

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        indexes = range(self.start_index, self.start_index + (self.shape.list_length or 1))
        placeholders = ", ".join(["%s"] * len(indexes))
        sql = f"({placeholders})" if self.shape.list_length else placeholders
        return sql, tuple(_ParameterIndex(index, self.output_field) for index in indexes)


class _CompiledQuery:
    def __init__(self, queryset: QuerySet, *, is_reused: bool = True) -> None:
        self.queryset, self.is_reused = queryset, is_reused
        self.compiler: Any = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        try:
            self.sql, self.parameters = self.compiler.as_sql()
        except EmptyResultSet:
            self.sql = ""
            return
        columns = [column for column, _sql, _alias in self.compiler.select]
        self.converters = [
            (index, converter, column)
            for index, (converters, column) in self.compiler.get_converters(columns).items()
            for converter in converters
        ]
        self.loader = (
            ModelLoader(self.compiler.klass_info, self.compiler.select)
            if queryset._iterable_class is ModelIterable
            else None
        )

    def fetch_results(self, connection: BaseDatabaseWrapper, values: list[Any]) -> list[Any]:
        if not self.sql:
            return []
        parameters = [
            parameter.field.get_db_prep_value(values[parameter.value_index], connection)
            if type(parameter) is _ParameterIndex
            else parameter
            for parameter in self.parameters
        ]
        rows = [
            list(row[: self.compiler.col_count])
            for row in _fetch_rows(connection, self.sql, parameters, is_reused=self.is_reused)
        ]
        for row in rows:
            for index, convert, column in self.converters:
                row[index] = convert(row[index], column, connection)
        if self.loader is None:
            return self._build_values(rows) if rows else []
        instances = list(map(self.loader.load_instance, rows))
        for name, index in self.compiler.annotation_col_map.items():
            for instance, row in zip(instances, rows, strict=True):
                setattr(instance, name, row[index])
        return instances

    def _build_values(self, rows: list[list[Any]]) -> list[Any]:
        """Return `rows` in the form that the queryset's `values` or `values_list` call asks for."""
        # Django's iterable gets copies, because threads share the originals.
        compiler, query, queryset = map(
            _copy_object, (self.compiler, self.queryset.query, self.queryset)
        )
        compiler.results_iter = lambda *_args, **_kwargs: map(tuple, rows)
        query.get_compiler = lambda *_args, **_kwargs: compiler
        queryset._query = query
        return list(queryset._iterable_class(queryset))


def _copy_object(original: Any) -> Any:
    """Return a shallow copy. `copy.copy` would evaluate a queryset, through `__getstate__`."""
    duplicate = object.__new__(type(original))
    duplicate.__dict__ = original.__dict__.copy()
    return duplicate


def prepare_query[**Arguments, Row](
    build_queryset: Callable[Arguments, QuerySet[Any, Row]],
) -> Callable[Arguments, list[Row]]:
    """Make a function that returns a queryset return its results, without compiling it each time.

    Pass arguments by position. `build_queryset` gets a placeholder expression for an int, str, UUID
    or datetime, and for a list or set of one such type, which it may pass only to lookups. It gets
    None, a bool, an empty list or an AnonymousUser as it is. It must depend on nothing else that
    changes, such as the time, and cannot use `prefetch_related`. Other arguments, such as a User,
    make it run as a plain queryset.
    """

    @lru_cache(maxsize=128)
    def compile_query(vendor: str, *shapes: Hashable) -> _CompiledQuery:
        arguments: list[Any] = []
        value_count = 0
        for shape in shapes:
            if isinstance(shape, _ParameterShape):
                arguments.append(_Parameter(value_count, shape))
                value_count += shape.list_length or 1
            else:
                arguments.append(shape)
        return _CompiledQuery(build_queryset(*arguments))  # type: ignore[call-arg]

    @wraps(build_queryset)
    def run_query(*args: Arguments.args, **kwargs: Arguments.kwargs) -> list[Row]:
        values: list[Any] = []
        shapes = [_flatten_argument(argument, values) for argument in args]
        if kwargs or NotImplemented in shapes:
            return list(build_queryset(*args, **kwargs))
        connection = connections[DEFAULT_DB_ALIAS]
        return compile_query(connection.vendor, *shapes).fetch_results(connection, values)

    return run_query


def fetch_instances[Row: Model](queryset: QuerySet[Row]) -> list[Row]:
    """Return `list(queryset)`, but skip the models' constructors. For thousands of rows."""
    compiled_query = _CompiledQuery(queryset, is_reused=False)
    return compiled_query.fetch_results(connections[DEFAULT_DB_ALIAS], [])


def _flatten_argument(argument: Any, values: list[Any]) -> Hashable:
    """Append the values of `argument` to `values`. Return its shape, or NotImplemented."""
    if argument is None or isinstance(argument, bool):
        return argument
    if isinstance(argument, AnonymousUser):
        # `argument` may be the lazy `request.user`, which refers to its request.
        return AnonymousUser()
    is_list = isinstance(argument, LIST_TYPES)
    elements = list(argument) if is_list else [argument]
    if not elements:
        return ()
    value_type = type(elements[0])
    if value_type not in PARAMETER_FIELDS or len(elements) > MAX_LIST_LENGTH:
        return NotImplemented
    for element in elements:
        if type(element) is not value_type or (value_type is int and element not in INTEGER_RANGE):
            return NotImplemented
    # Repeat the last element up to a power of two, so that few lengths need their own SQL.
    padded_length = 1 << (len(elements) - 1).bit_length()
    values += elements + elements[-1:] * (padded_length - len(elements))
    return _ParameterShape(value_type, padded_length if is_list else None)


def insert_row[Row: Model](instance: Row) -> Row:
    """Insert `instance` with a prepared statement, set its automatic primary key, and return it.

    Like `bulk_create`, this calls neither `save` nor signal receivers. Field values must be plain
    values, so each field with a `db_default` needs a `default` too.
    """
    connection = connections[DEFAULT_DB_ALIAS]
    sql, fields = _build_insert_statement(type(instance))
    parameters = [
        field.get_db_prep_save(field.pre_save(instance, True), connection) for field in fields
    ]
    with transaction.mark_for_rollback_on_error():
        [(instance.pk,)] = _fetch_rows(connection, sql, parameters)
    instance._state.adding, instance._state.db = False, DEFAULT_DB_ALIAS
    return instance


@cache
def _build_insert_statement(model: type[Model]) -> tuple[str, list[Field]]:
    options, quote_name = model._meta, connections[DEFAULT_DB_ALIAS].ops.quote_name
    fields = [field for field in options.concrete_fields if not field.primary_key]
    columns = ", ".join(quote_name(str(field.column)) for field in fields)
    return (
        f"INSERT INTO {quote_name(options.db_table)} ({columns}) "
        f"VALUES ({', '.join(['%s'] * len(fields))}) RETURNING {quote_name(str(options.pk.column))}"
    ), fields


def _fetch_rows(
    connection: BaseDatabaseWrapper, sql: str, parameters: Sequence[Any], *, is_reused: bool = True
) -> list[Any]:
    if is_reused:
        cursor = _get_kept_cursor(connection, sql)
        cursor.execute(sql, parameters)
        return cursor.fetchall()
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        return cursor.fetchall()


def _get_kept_cursor(connection: Any, sql: str) -> CursorWrapper:
    """Return the cursor that `connection` keeps for `sql`. psycopg caches its adapters in it."""
    connection.close_if_health_check_failed()
    if connection.connection is None:
        connection.ensure_connection()
    cursors = vars(connection).setdefault("prepared_cursors", {})
    cursor = cursors.get(sql)
    if cursor is None or cursor.connection is not connection.connection:
        with connection.wrap_database_errors:
            # psycopg prepares a repeated statement only if the server binds its parameters.
            cursor = cursors[sql] = (
                ServerBindingCursor(connection.connection)  # type: ignore[call-arg]
                if connection.vendor == "postgresql"
                else connection.create_cursor()
            )
    return connection._prepare_cursor(cursor)
