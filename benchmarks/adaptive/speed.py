"""The time to choose a round, and to estimate scores, on generated campaigns."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.adaptive.campaigns import AP, POOL_DEPTH, build_judgments
from benchmarks.adaptive.report import Table
from benchmarks.generator import SHAPES, write_campaign
from benchmarks.timing import Timing, time_call
from cranfield import read_qrels, read_run
from cranfield.adaptive import (
    estimate_scores,
    fit_posterior,
    get_round_size,
    index_pool,
    select_items,
)
from cranfield.adaptive.simulation import replay_judging
from cranfield.parallel import map_in_threads
from cranfield.pooling import pool_rankings

JUDGED_PER_TOPIC = 50
MAX_CLEF_SECONDS = 2
# Ten times the runs may take this many times as long.
MAX_GROWTH = 11


def _time_shape(shape: str, directory: Path) -> list[Timing]:
    if not (directory / "qrels.txt").exists():
        write_campaign(SHAPES[shape], directory)
    paths = sorted((directory / "runs").iterdir())
    rankings = list(map_in_threads(lambda path: (path.name, read_run(path).lists), paths))
    items = pool_rankings((lists for _, lists in rankings), depth=POOL_DEPTH)
    pools = []
    indexing = time_call(lambda: pools.append(index_pool(items, rankings)))
    complete = fit_posterior(pools[0], read_qrels(directory / "qrels.txt").judgments)
    complete = replace(complete, grades=np.maximum(complete.grades, 0))
    [grades] = replay_judging(complete, AP, "rank", [JUDGED_PER_TOPIC])
    judgments = build_judgments(complete, grades)
    count, posteriors = get_round_size(len(judgments), len(complete.pool.topics)), []
    del complete

    def choose_round() -> None:
        posteriors.append(fit_posterior(pools[0], judgments))
        select_items([(posteriors[0], AP)], count)

    return [
        indexing,
        time_call(choose_round),
        time_call(lambda: estimate_scores(posteriors[0], [AP])),
    ]


def measure_speed(shapes_directory: Path) -> list[Table]:
    table = Table(
        "Time, from runs in memory",
        ["Shape", "Indexing the pool", "Choosing a round", "Estimating AP"],
    )
    limit: float = MAX_CLEF_SECONDS
    for shape in ("clef", "clef10x"):
        indexing, choosing, estimating = _time_shape(shape, shapes_directory / shape)
        cell = table.mark_target(str(choosing), choosing.seconds < limit)
        table.rows.append([f"`{shape}`", str(indexing), cell, str(estimating)])
        limit = choosing.seconds * MAX_GROWTH
    return [table]
