"""Converting the library's arguments (paths, files, dicts, frames) to parsed input."""

import io
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl

from cranfield.diagnostics import InputError, Report, build_input_error
from cranfield.formats.column_roles import SAMPLE_ROW_COUNT, ColumnFormat
from cranfield.formats.columns import EMPTY_ID, ID_ROLES, WHITESPACE_IN_ID
from cranfield.formats.document_languages import (
    LANGUAGES_FORMAT,
    build_language_frame,
    read_languages,
)
from cranfield.formats.files import Upload, get_source_name
from cranfield.formats.pools import POOL_FORMAT, Pool, build_pool_from_blocks, read_pool
from cranfield.formats.qrels import QRELS_FORMAT, Qrels, build_qrels_from_blocks, read_qrels
from cranfield.formats.qrels_details import extend_qrels_format
from cranfield.formats.query_columns import QueryConverter
from cranfield.formats.query_ids import is_query_column
from cranfield.formats.runs import RUN_FORMAT, Run, build_run_from_blocks, read_run
from cranfield.judgment_details import explode_subtopics, list_detail_columns
from cranfield.rankings import RankedLists, coerce_ranked_lists

SOURCE_TYPES = (str, os.PathLike, Upload)
ASCII_WHITESPACE = r"[ \t-\r]"


def coerce_run(source: Any, name: str, encoding: str | None = None) -> Run:
    if isinstance(source, Run):
        return replace(source, report=Report.from_dict(source.report.to_dict()))
    if isinstance(source := _wrap_open_file(source, name), SOURCE_TYPES):
        return read_run(source, encoding=encoding)
    run = _build_run(source, Report(name))
    run.report.raise_errors()
    return run


def parse_run_argument(source: Any, report: Report, parse_file: Callable[[Any], Run]) -> Run:
    """Return the valid rows of `source`, and add the others to `report`.

    Unlike `coerce_run`, this reports an id that a TREC file cannot hold.
    """
    if isinstance(source, Run):
        report.problems += Report.from_dict(source.report.to_dict()).problems
        run = replace(source, report=report)
    elif isinstance(source := _wrap_open_file(source, report.file), SOURCE_TYPES):
        return parse_file(source)
    else:
        run = _build_run(source, report)
    for role, ids in (("topic", run.lists.topics), ("document", run.lists.documents)):
        if ids.str.contains(ASCII_WHITESPACE).any():
            rows = run.get_rows(np.arange(len(run.lists))).unique(role, maintain_order=True)
            rows = rows.filter(pl.col(role).str.contains(ASCII_WHITESPACE))
            WHITESPACE_IN_ID.report(report, rows.with_columns(role=pl.lit(role), id=role))
    return run


def get_run_name(source: Any) -> str:
    """Return the name under which a report lists the problems of the run `source`."""
    if isinstance(source, Run):
        return source.report.file
    return get_source_name(source) if isinstance(source, SOURCE_TYPES) else "run"


def is_ranking(source: Any) -> bool:
    """Return whether `source` is a Polars frame in this library's own form, which is trusted."""
    return isinstance(source, pl.DataFrame) and all(
        role in source and not source[role].dtype.is_numeric() for role in ID_ROLES
    )


def coerce_run_lists(source: Any, name: str) -> RankedLists:
    if isinstance(source, RankedLists) or is_ranking(source):
        return coerce_ranked_lists(source)
    return coerce_run(source, name).lists


def coerce_ranking(source: Any, name: str) -> pl.DataFrame:
    """Return the run `source` as a ranking: topic, document, score and rank."""
    if is_ranking(source) and "score" in source and "rank" in source:
        return source
    report = Report(get_source_name(source) if isinstance(source, SOURCE_TYPES) else name)
    run = parse_run_argument(source, report, read_run)
    report.raise_errors()
    return run.ranking


def _build_run(source: Any, report: Report) -> Run:
    rows = _build_rows(source, RUN_FORMAT, report)
    if "score" in rows and "rank" in rows and not rows["rank"].dtype.is_numeric():
        rows = rows.drop("rank")
    return build_run_from_blocks([rows.drop("tag", strict=False)], report)


def coerce_qrels(
    source: Any,
    encoding: str | None = None,
    allow_empty: bool = False,
    details: Collection[str] = (),
) -> Qrels:
    if isinstance(source, Qrels):
        return source
    if isinstance(source := _wrap_open_file(source, "qrels"), SOURCE_TYPES):
        return read_qrels(source, encoding=encoding, allow_empty=allow_empty, details=details)
    report = Report("qrels")
    if (
        "subtopics" in details
        and isinstance(source, pl.DataFrame)
        and source.schema.get("subtopics") == pl.List
    ):
        strata = [name for name in list_detail_columns(source) if name == "stratum"]
        source = explode_subtopics(source, ["topic", "document", *strata])
    rows = _build_rows(source, extend_qrels_format(QRELS_FORMAT, details), report)
    return build_qrels_from_blocks([rows], report, allow_empty, details)


def coerce_pool(source: Any, encoding: str | None = None) -> Pool:
    if isinstance(source := _wrap_open_file(source, "pool"), SOURCE_TYPES):
        return read_pool(source, encoding=encoding)
    report = Report("pool")
    return build_pool_from_blocks([_build_rows(source, POOL_FORMAT, report)], report)


def coerce_languages(source: Any, encoding: str | None = None) -> pl.DataFrame:
    if isinstance(source := _wrap_open_file(source, "languages"), SOURCE_TYPES):
        return read_languages(source, encoding=encoding)
    report = Report("languages")
    if isinstance(source, Mapping):
        source = pl.DataFrame(
            {"document": _convert_ids(source, "document", report), "language": source.values()}
        )
    return build_language_frame([_build_rows(source, LANGUAGES_FORMAT, report)], report)


def _wrap_open_file(source: Any, name: str) -> Any:
    """Return an open file's remaining content as an Upload, and any other `source` unchanged."""
    if not isinstance(source, io.IOBase):
        return source
    content = source.read()
    return Upload(name, io.BytesIO(content.encode() if isinstance(content, str) else content))


def _build_rows(source: Any, column_format: ColumnFormat, report: Report) -> pl.DataFrame:
    """Return a column for each role, with string ids and the 1-based row number as `line`."""
    if isinstance(source, Mapping):
        return _flatten_mapping(source, column_format, report)
    if isinstance(source, pl.LazyFrame):
        source = source.collect()
    if not hasattr(source, "columns"):
        source = _convert_named_tuples(source, report)
    names = list(source.columns)
    roles = column_format.require_roles(names, report.file, rows=_iterate_sample_rows(source))
    role_by_name = {name: role for name, role in zip(names, roles, strict=True) if role}
    frame = source[list(role_by_name)]
    rows = frame if isinstance(frame, pl.DataFrame) else _convert_pandas_frame(frame)
    rows = rows.rename(role_by_name).with_row_index("line", 1).cast({pl.Boolean: pl.Int32})
    for role in filter(rows.__contains__, ID_ROLES):
        if rows[role].dtype.is_float():
            raise _build_id_type_error(role, "floating-point numbers", report)
        rows = rows.with_columns(pl.col(role).cast(pl.String), role=pl.lit(role))
        rows = EMPTY_ID.report_and_filter(report, rows, rows[role].fill_null("") == "").drop("role")
    if "topic" in roles and is_query_column(names[roles.index("topic")]):
        rows = QueryConverter(report).convert_rows(rows).with_columns(role=pl.lit("topic"))
        return EMPTY_ID.report_and_filter(report, rows, rows["topic"] == "").drop("role")
    return rows


def _iterate_sample_rows(frame: Any) -> Iterator[Sequence[object]]:
    """Yield the first rows of a Polars or pandas `frame`."""
    head = frame.head(SAMPLE_ROW_COUNT)
    yield from head.rows() if isinstance(head, pl.DataFrame) else head.itertuples(index=False)


def _convert_ids(keys: Iterable[Any], role: str, report: Report) -> pl.Series:
    """Return `keys` as strings. Raises InputError unless they are strings or integers.

    As strings, 5.0 and b"d5" would match no id and silently score 0.
    """
    keys = list(keys)
    for key_type in set(map(type, keys)):
        if not issubclass(key_type, str | Integral):
            raise _build_id_type_error(role, f"of the type {key_type.__name__}", report)
    return pl.Series(list(map(str, keys)), dtype=pl.String)


def _build_id_type_error(role: str, description: str, report: Report) -> InputError:
    remedy = "Ids are text: read them as strings."
    return build_input_error(report.file, "bad id", f"the {role} ids are {description}", remedy)


def _convert_pandas_frame(frame: Any) -> pl.DataFrame:
    # Arrow cannot convert a column that mixes numbers and text.
    object_columns = [name for name in frame.columns if frame[name].dtype == object]
    return pl.from_pandas(frame.astype(dict.fromkeys(object_columns, "string")))


def _convert_named_tuples(source: Any, report: Report) -> pl.DataFrame:
    """Return a frame of named tuples, such as ir_measures and ir_datasets yield."""
    records = list(source) if isinstance(source, Iterable) else []
    if not records or not all(hasattr(record, "_fields") for record in records):
        raise TypeError(f"{report.file} must be a path, a dict, a frame or some named tuples.")
    return pl.DataFrame(records, records[0]._fields, orient="row", infer_schema_length=None)


def _flatten_mapping(
    topics: Mapping[Any, Any], column_format: ColumnFormat, report: Report
) -> pl.DataFrame:
    if not all(isinstance(documents, Mapping) for documents in topics.values()):
        shape = f"{{topic: {{document: {column_format.nested_role}}}}}"
        raise TypeError(f"As a dict, {report.file} must have the shape {shape}.")
    ids = _convert_ids(topics, "topic", report)
    values = [value for documents in topics.values() for value in documents.values()]
    columns = {
        "topic": ids.gather(
            np.repeat(np.arange(len(ids)), [len(documents) for documents in topics.values()])
        ),
        "document": _convert_ids(chain.from_iterable(topics.values()), "document", report),
        str(column_format.nested_role): _convert_numbers(values),
    }
    return pl.DataFrame(columns).with_columns(line=pl.lit(None, dtype=pl.UInt32))


def _convert_numbers(values: list[Any]) -> pl.Series:
    try:
        return pl.Series(np.array(values, dtype=float).reshape(len(values)))
    except TypeError, ValueError:
        # As text, the invalid values can be named in the report.
        return pl.Series([str(value) for value in values])
