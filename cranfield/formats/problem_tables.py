"""Collecting every occurrence of a file's problems, of which a Report keeps only the first few."""

from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from cranfield.diagnostics import Example, Problem, Report, active_collector

# A spreadsheet has 1,048,576 rows.
MAX_OCCURRENCES = 1_000_000
OCCURRENCE_SCHEMA = pl.Schema({"line": pl.Int64, "reason": pl.String})
MAX_PENDING_EXAMPLES = 10_000


class OccurrenceCollector:
    """Holds up to MAX_OCCURRENCES rows of OCCURRENCE_SCHEMA, by problem."""

    def __init__(self) -> None:
        self.remaining_count = MAX_OCCURRENCES
        # Keyed by `id(problem)`. Referencing the problems keeps their ids from being reused.
        self._problems: dict[int, Problem] = {}
        self._frames: dict[int, list[pl.DataFrame]] = {}
        self._pending_examples: dict[int, list[Example]] = {}

    def add_examples(self, problem: Problem, examples: list[Example]) -> None:
        examples = examples[: self.remaining_count]
        self.remaining_count -= len(examples)
        self._problems[id(problem)] = problem
        pending_examples = self._pending_examples.setdefault(id(problem), [])
        pending_examples += examples
        if len(pending_examples) >= MAX_PENDING_EXAMPLES:
            self._flush_examples(problem)

    def add_rows(self, problem: Problem, rows: pl.DataFrame) -> None:
        rows = rows.head(self.remaining_count)
        self.remaining_count -= len(rows)
        self._problems[id(problem)] = problem
        self._frames.setdefault(id(problem), []).append(rows)

    def _flush_examples(self, problem: Problem) -> list[pl.DataFrame]:
        frames = self._frames.setdefault(id(problem), [])
        frames.append(build_example_rows(self._pending_examples.pop(id(problem), [])))
        return frames

    def build_table(self, report: Report) -> pl.DataFrame | None:
        """Return kind, line and reason for each problem of `report` that exceeds its examples.

        A kind's rows are adjacent and sorted by line. Returns None if there is no such problem.
        """
        frames = []
        for problem in report.problems:
            if problem.count > len(problem.examples):
                rows = pl.concat(self._flush_examples(problem)).sort("line", maintain_order=True)
                if len(rows) > len(problem.examples):
                    frames.append(rows.select(pl.lit(problem.kind).alias("kind"), pl.all()))
        return pl.concat(frames) if frames else None


def build_example_rows(examples: list[Example]) -> pl.DataFrame:
    rows = [(example.line, example.reason) for example in examples]
    return pl.DataFrame(rows, OCCURRENCE_SCHEMA, orient="row")


@contextmanager
def collect_occurrences() -> Iterator[OccurrenceCollector]:
    """Collect what this thread adds to any Report in the block."""
    collector = OccurrenceCollector()
    with active_collector.set(collector):
        yield collector
