"""Times the diversity measures on the clef runs from text, against pyndeval in one process."""

import json
from collections.abc import Iterator
from pathlib import Path

lazy import numpy as np
lazy import polars as pl

import cranfield
from benchmarks.speed.harness import POOLHOUSE_COMMAND, Harness
from benchmarks.speed.report import Row, compare_wall_time

SUBTOPIC_COUNT = 5
COVERAGE_PROBABILITY = 0.4
# Each measure's name in pyndeval.
MEASURES = {
    "alpha_nDCG@20": "alpha-nDCG@20",
    "ERR_IA@20": "ERR-IA@20",
    "NRBP": "NRBP",
    "StRecall@20": "strec@20",
}
# With the argument `ranks`, ties are broken as in Poolhouse. That run is not timed.
PYNDEVAL_SCRIPT = f"""
import json, sys
import pyndeval
mode, qrels_path, *run_paths = sys.argv[1:]
names = {list(MEASURES.values())}
qrels = [(t, s, d, int(g)) for t, s, d, g in map(str.split, open(qrels_path))]
evaluator = pyndeval.RelevanceEvaluator(qrels, names)
for path in run_paths:
    run = [(t, d, float(s)) for t, _, d, _, s, _ in map(str.split, open(path))]
    if mode == "ranks":
        run.sort(key=lambda row: (row[0], row[2], row[1]), reverse=True)
        run = [(t, d, -index) for index, (t, d, _) in enumerate(run)]
    topics = evaluator.evaluate(run).values()
    print(json.dumps([sum(topic[name] for topic in topics) / len(topics) for name in names]))
"""


def write_subtopic_qrels(source: Path, destination: Path) -> None:
    """Judge each document of `source` for every subtopic, as the TREC Web track did."""
    rows = cranfield.read_qrels(source).judgments.join(
        pl.DataFrame({"subtopic": range(1, SUBTOPIC_COUNT + 1)}), how="cross"
    )
    is_covered = np.random.default_rng(1).random(rows.height) < COVERAGE_PROBABILITY
    rows = rows.select("topic", "subtopic", "document", pl.col("grade") * pl.Series(is_covered))
    rows.write_csv(destination, separator=" ", include_header=False)


def measure_rows(harness: Harness) -> Iterator[Row]:
    clef, qrels = harness.get_campaign("clef"), harness.directory / "clef-subtopic-qrels.txt"
    write_subtopic_qrels(clef.qrels, qrels)
    peer_command = [harness.get_peer_python("pyndeval"), "-c", PYNDEVAL_SCRIPT]
    sample = clef.runs[:3]
    output = harness.time_commands([*peer_command, "ranks", qrels, *sample], repeats=1).output
    values = cranfield.evaluate(qrels, sample, MEASURES).table.to_numpy()
    if not np.allclose(values, list(map(json.loads, output.splitlines())), rtol=0, atol=1e-9):
        raise SystemExit("A diversity measure differs from pyndeval's.")
    peer_timing = harness.time_commands([*peer_command, "scores", qrels, *clef.runs])
    options = [argument for name in MEASURES for argument in ("-m", name)]
    timing = harness.time_commands([*POOLHOUSE_COMMAND, "eval", *options, qrels, *clef.runs])
    yield Row(
        f"eval, {len(MEASURES)} diversity measures, clef from text",
        timing,
        reference_text=f"pyndeval {peer_timing}",
        reference_ratio=compare_wall_time(timing, peer_timing, 2),
    )
