"""Serializing a pandas or Polars frame of labels or answers as JSON Lines."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl


def iterate_frame_records(frame: Any) -> Iterable[Mapping[str, Any]]:
    """Return a record for each row. A named pandas index is a column, and NaN is None."""
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.lazy().collect().iter_rows(named=True)
    if frame.index.name and frame.index.name not in frame.columns:
        frame = frame.reset_index()
    frame = frame.astype(object).where(frame.notna(), None)
    names = list(map(str, frame.columns))
    return (dict(zip(names, row, strict=True)) for row in frame.to_numpy().tolist())


def write_json_lines(records: Iterable[Mapping[str, Any]]) -> bytes:
    encode_record = json.JSONEncoder(default=_convert_to_json_value).encode
    return "".join(f"{encode_record(record)}\n" for record in records).encode()


def _convert_to_json_value(value: Any) -> Any:
    """Convert a NumPy scalar or array, or a set of labels."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, set | frozenset):
        return sorted(value)
    raise TypeError(f"A run cannot hold a value of the type {type(value).__name__}, got {value!r}")
