"""Runs and qrels as Parquet. A row's number, from 1, is reported as its line."""

import io
import tempfile
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from typing import IO

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from cranfield.diagnostics import InputError, Report, build_input_error
from cranfield.formats.blocks import check_line_limit
from cranfield.formats.column_roles import SAMPLE_ROW_COUNT, ColumnFormat
from cranfield.formats.row_diagnostics import format_excerpt
from cranfield.limits import LONG_ID_REMEDY, Limits

ROWS_PER_BLOCK = 65_536
PLAIN_ROWS_PER_BLOCK = 4096
# A page is decompressed whole, and only the size of its row group is known beforehand.
LARGE_GROUP_BYTES = 64 * 2**20
MAX_COMPRESSION_RATIO = 100
MAX_METADATA_ITEMS = 100_000


def read_parquet(
    chunks: Iterable[bytes], column_format: ColumnFormat, report: Report, limits: Limits
) -> Iterator[pl.DataFrame]:
    """Yield blocks with a column for each role: text, or Float64 for a numeric score or rank."""
    # The metadata is at the end, and `chunks` may come from a pipe or a decompressor.
    with tempfile.TemporaryFile() as temporary_file:
        temporary_file.writelines(chunks)
        try:
            file = pq.ParquetFile(temporary_file, thrift_container_size_limit=MAX_METADATA_ITEMS)
            header = file.schema_arrow.names
            _require_bounded_row_groups(file.metadata, temporary_file.seek(0, io.SEEK_END), report)
            roles = column_format.require_roles(
                header, report.file, rows=_iterate_sample_rows(file)
            )
            role_by_name = {name: role for name, role in zip(header, roles, strict=True) if role}
            check_line_limit(report.file, file.metadata.num_rows, limits)
            for name, role in role_by_name.items():
                _require_column_type(file.schema_arrow.field(name), role, report)
            first_line = 1
            for batch in _read_batches(temporary_file, file.metadata, list(role_by_name)):
                columns = {
                    role: _convert_column(batch[name], role, report, limits)
                    for name, role in role_by_name.items()
                }
                yield pl.DataFrame(columns).with_row_index("line", first_line)
                first_line += len(batch)
                check_line_limit(report.file, first_line - 1, limits)
        except InputError:
            raise
        except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
            reason = f"is a damaged or truncated Parquet file ({format_excerpt(error).rstrip('.')})"
            raise build_input_error(
                report.file, "damaged Parquet", reason, "Save it again."
            ) from None


def _iterate_sample_rows(file: pq.ParquetFile) -> Iterator[list[object]]:
    """Yield the first rows of `file`, with None for the columns that cannot hold ids."""
    schema = file.schema_arrow
    names = [field.name for field in schema if not pa.types.is_nested(field.type)]
    for batch in islice(file.iter_batches(SAMPLE_ROW_COUNT, columns=names), 1):
        for record in batch.to_pylist():
            yield [record.get(name) for name in schema.names]


def _require_column_type(field: pa.Field, role: str, report: Report) -> None:
    data_type = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
    predicates = [pa.types.is_integer, pa.types.is_null, _is_text]
    is_id = role in ("topic", "document")
    if not is_id:
        predicates += [pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean]
    if not any(predicate(data_type) for predicate in predicates):
        name = format_excerpt(field.name)
        reason = f"the Parquet column {name} has the type {format_excerpt(data_type)}"
        remedy = f"Save the {role} as a string or {'an integer' if is_id else 'a number'}."
        raise build_input_error(report.file, "bad column type", reason, remedy)


def _is_text(data_type: pa.DataType) -> bool:
    return data_type in (
        pa.string(),
        pa.large_string(),
        pa.string_view(),
        pa.binary(),
        pa.large_binary(),
    )


def _require_bounded_row_groups(metadata: pq.FileMetaData, file_size: int, report: Report) -> None:
    """Raise InputError if a row group is a decompression bomb."""
    # Never call RowGroupMetaData.column here: on damaged metadata, it aborts the process.
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        if group.total_byte_size > max(LARGE_GROUP_BYTES, MAX_COMPRESSION_RATIO * file_size):
            reason = (
                f"a Parquet row group expands to {group.total_byte_size:,} bytes, "
                f"more than {MAX_COMPRESSION_RATIO} times the file's size"
            )
            raise build_input_error(
                report.file, "too large", reason, "Save it with smaller row groups."
            )


def _read_batches(
    stream: IO[bytes], metadata: pq.FileMetaData, names: list[str]
) -> Iterator[pa.RecordBatch]:
    """Yield the columns `names`. Text is a dictionary, so a repeated value is in memory once."""
    open_file = partial(
        pq.ParquetFile, stream, metadata=metadata, buffer_size=2**20, pre_buffer=False
    )
    yielded_count = 0
    try:
        for batch in open_file(read_dictionary=names).iter_batches(ROWS_PER_BLOCK, columns=names):
            yielded_count += len(batch)
            yield batch
    except OSError:
        # Arrow cannot read delta-encoded text as a dictionary. Real damage raises again.
        for batch in open_file().iter_batches(PLAIN_ROWS_PER_BLOCK, columns=names):
            if yielded_count < len(batch):
                yield batch.slice(yielded_count)
            yielded_count = max(0, yielded_count - len(batch))


def _convert_column(array: pa.Array, role: str, report: Report, limits: Limits) -> pl.Series:
    is_dictionary = pa.types.is_dictionary(array.type)
    values = array.dictionary if is_dictionary else array
    if _is_text(values.type):
        max_bytes = pc.max(pc.binary_length(values.cast(pa.large_binary()))).as_py() or 0
        if max_bytes > limits.id_bytes:
            reason = f"a {role} value is longer than the limit of {limits.id_bytes} bytes"
            raise build_input_error(report.file, "long id", reason, LONG_ID_REMEDY)
    if is_dictionary:
        array = values.take(array.indices)
    if pa.types.is_boolean(array.type) and role == "grade":
        array = array.cast(pa.int8())
    is_number = pa.types.is_integer(array.type) or pa.types.is_floating(array.type)
    if is_number and role in ("score", "rank"):
        return pl.Series(array.cast(pa.float64(), safe=False))
    # The cast from binary validates UTF-8, which the Parquet reader does not.
    if _is_text(array.type):
        array = array.cast(pa.large_binary())
    return pl.Series(array.cast(pa.large_string())).fill_null("")
