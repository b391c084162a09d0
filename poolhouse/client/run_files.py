"""Converting a run argument (a path, an open file, a frame or a dict) to a file to upload."""

import io
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
lazy import gzip

lazy import polars as pl

lazy from cranfield.formats.frame_records import iterate_frame_records, write_json_lines
lazy from cranfield.formats.runs import RUN_FORMAT
lazy from cranfield.writers import write_run

MAX_UNCOMPRESSED_BYTES = 2**23
# A frame with one of these columns is not a plain ranking, even if it has a ranking's columns.
ANSWER_COLUMNS = {"answer", "responses"}


@contextmanager
def open_run(run: Any, tag: str) -> Iterator[tuple[str, IO[bytes]]]:
    """Yield a file name and a seekable stream. A path or an open file is sent unchanged."""
    if isinstance(run, str | os.PathLike):
        path = Path(run).expanduser()
        if path.exists() and not path.is_file():
            raise ValueError(f"{path} is not a regular file. Save the run to one first.")
        with path.open("rb") as file:
            yield path.name.encode(errors="replace").decode(), file
    elif isinstance(run, io.IOBase | bytes):
        content = run if isinstance(run, bytes) else run.read()
        content = content.encode() if isinstance(content, str) else content
        yield Path(str(getattr(run, "name", "run"))).name, io.BytesIO(content)
    else:
        file_name, content = serialize_run(run, tag)
        if len(content) > MAX_UNCOMPRESSED_BYTES:
            file_name, content = f"{file_name}.gz", gzip.compress(content, 1, mtime=0)
        yield file_name, io.BytesIO(content)


def serialize_run(run: Any, tag: str) -> tuple[str, bytes]:
    """Return a file name, and TREC text for a ranking or JSON Lines for answers and labels."""
    if isinstance(run, pl.LazyFrame):
        run = run.collect()
    elif isinstance(run, Iterator):
        run = list(run)
    if (records := _convert_to_records(run)) is None:
        return "run.txt", write_run(run, tag)
    return "run.jsonl", write_json_lines(records)


def _convert_to_records(run: Any) -> Iterable[Mapping[str, Any]] | None:
    """Return a record for each row of `run`, or None if `run` is a ranking."""
    if hasattr(run, "columns"):
        names = list(run.columns)
        if ANSWER_COLUMNS.isdisjoint(names) and not RUN_FORMAT.find_missing_roles(names):
            return None
        return iterate_frame_records(run)
    if isinstance(run, Mapping) and not any(isinstance(value, Mapping) for value in run.values()):
        return ({"id": item_id, "label": label} for item_id, label in run.items())
    if isinstance(run, list | tuple) and all(isinstance(record, Mapping) for record in run):
        return run
    return None
