"""CPU time and peak memory of id mappings: `python -m benchmarks.large_collections [ID_COUNT]`."""

import resource
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from cranfield.formats.id_tables import open_id_table
from cranfield.id_mapping import IdMapping, find_classes

BATCH_ROWS = 250_000
RUN_DEPTH = 1000
TOPIC_COUNT = 50


@contextmanager
def print_cost(label: str) -> Iterator[None]:
    start = time.process_time()
    yield
    peak_megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print(f"{label:<28}{time.process_time() - start:8.3f} s CPU{peak_megabytes:7d} MB peak")


def format_id(number: pl.Expr) -> pl.Expr:
    return pl.format("msmarco_passage_{}_{}", number % 70, number * 977)


def write_classes(path: Path, id_count: int) -> None:
    """Write classes of four members, as lines of `class member`."""
    with path.open("wb") as file:
        for start in range(0, id_count, BATCH_ROWS):
            number = pl.int_range(start, min(start + BATCH_ROWS, id_count))
            rows = pl.select(name=format_id(id_count + number // 4), member=format_id(number))
            rows.write_csv(file, separator=" ", include_header=False)


def main(id_count: int) -> None:
    index = pl.int_range(RUN_DEPTH * TOPIC_COUNT)
    ranking = pl.select(
        topic=(index // RUN_DEPTH).cast(pl.String),
        document=format_id(index * 7919 % (2 * id_count)) + "-1",
        rank=(index % RUN_DEPTH + 1).cast(pl.Int32),
    )
    with TemporaryDirectory() as directory:
        source, stored = Path(directory, "classes.txt"), Path(directory, "classes.parquet")
        write_classes(source, id_count)
        with print_cost(f"Import {id_count:,} ids"), open_id_table(source) as table:
            table.rows.sink_parquet(stored, compression="lz4")
        with print_cost("Map a run's passages"):
            IdMapping("-").map_ranking(ranking)
        with print_cost("Map passages and classes"):
            IdMapping("-", partial(find_classes, pl.scan_parquet(stored))).map_ranking(ranking)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
