"""Generates synthetic campaigns: `python -m benchmarks.generator SHAPE DIRECTORY [--seed N]`.

Each topic has candidate documents whose expected score falls with the logarithm of their index.
A run adds Gaussian noise of its own strength, so runs overlap and differ in quality, and it rounds
its scores, so some are tied. The first candidates are judged, and the earlier ones are more likely
to be relevant.
"""

from dataclasses import dataclass
from pathlib import Path

import click
lazy import numpy as np
lazy import polars as pl


@dataclass(frozen=True)
class Shape:
    run_count: int
    topic_count: int
    depth: int
    judgments_per_topic: int
    relevant_fraction: float
    collection_size: int = 2_000_000


SHAPES = {
    "small": Shape(10, 25, 100, 100, 0.15),
    "clef": Shape(100, 50, 1000, 1200, 0.06),
    "clef10x": Shape(1000, 50, 1000, 1200, 0.06),
    "marco": Shape(1, 6980, 1000, 2, 0.6),
}
COLLECTION_PREFIXES = ["GH95", "LA94", "LEMONDE94", "ATS.95", "AAMU94", "IZV95"]
FIRST_TOPIC = 301
MAX_GRADE = 3


def write_campaign(shape: Shape, directory: Path, seed: int = 1) -> None:
    """Write `qrels.txt` and `runs/runNNNN.txt` to `directory`.

    For one `seed`, shapes that differ only in `run_count` share their qrels and their first runs.
    """
    rng = np.random.default_rng(seed)
    # A single run has no other run to differ from, so it retrieves every candidate.
    candidate_count = shape.depth * (8 if shape.run_count > 1 else 1)
    candidates = np.stack(
        [
            rng.choice(shape.collection_size, candidate_count, replace=False)
            for _ in range(shape.topic_count)
        ]
    )
    document_ids = format_document_ids(candidates.ravel())
    (directory / "runs").mkdir(parents=True, exist_ok=True)
    _write_qrels(shape, document_ids, rng, directory / "qrels.txt")
    for run_index in range(shape.run_count):
        _write_run(shape, document_ids, rng, directory / "runs" / f"run{run_index:04d}.txt")


def format_document_ids(numbers: np.ndarray) -> pl.Series:
    prefixes = pl.Series(COLLECTION_PREFIXES).gather(numbers % len(COLLECTION_PREFIXES))
    return prefixes + "-" + pl.Series(numbers).cast(pl.String).str.zfill(7)


def _build_rows(document_ids: pl.Series, candidate_indexes: np.ndarray) -> pl.DataFrame:
    """Return the topic and document of each cell of `candidate_indexes`, one row per topic."""
    topic_count, column_count = candidate_indexes.shape
    topic_indexes = np.arange(topic_count).repeat(column_count)
    offsets = topic_indexes * (len(document_ids) // topic_count)
    return pl.DataFrame(
        {
            "topic": topic_indexes + FIRST_TOPIC,
            "document": document_ids.gather(offsets + candidate_indexes.ravel()),
        }
    )


def _write_qrels(
    shape: Shape, document_ids: pl.Series, rng: np.random.Generator, path: Path
) -> None:
    size = shape.topic_count, shape.judgments_per_topic
    probabilities = np.linspace(2 * shape.relevant_fraction, 0, shape.judgments_per_topic)
    grades = np.where(rng.random(size) < probabilities, rng.integers(MAX_GRADE, size=size) + 1, 0)
    _build_rows(document_ids, np.indices(size)[1]).select(
        "topic", pl.lit(0), "document", grade=grades.ravel()
    ).write_csv(path, separator=" ", include_header=False)


def _write_run(shape: Shape, document_ids: pl.Series, rng: np.random.Generator, path: Path) -> None:
    noise_scale, decimal_count = rng.uniform(0.5, 1.6), int(rng.choice([3, 4, 6]))
    candidate_count = len(document_ids) // shape.topic_count
    expected_scores = 20 - np.log(np.arange(1, candidate_count + 1))
    scores = rng.normal(expected_scores, noise_scale, (shape.topic_count, candidate_count))
    ranking = np.argsort(-scores, axis=1)[:, : shape.depth]
    _build_rows(document_ids, ranking).select(
        "topic",
        pl.lit("Q0"),
        "document",
        rank=np.tile(np.arange(1, shape.depth + 1), shape.topic_count),
        score=np.take_along_axis(scores, ranking, axis=1).ravel(),
        tag=pl.lit(path.stem),
    ).write_csv(path, separator=" ", include_header=False, float_precision=decimal_count)


@click.command()
@click.argument("shape", type=click.Choice(list(SHAPES)))
@click.argument("directory", type=click.Path(path_type=Path, file_okay=False))
@click.option("--seed", default=1, show_default=True)
def main(shape: str, directory: Path, seed: int) -> None:
    """Write the qrels and runs of SHAPE to DIRECTORY."""
    write_campaign(SHAPES[shape], directory, seed)


if __name__ == "__main__":
    main()
