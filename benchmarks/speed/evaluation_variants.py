"""Times `poolhouse eval` against pytrec_eval, with all measures, and on other file layouts."""

import gzip
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.speed.evaluation import build_comparison_row, time_eval
from benchmarks.speed.harness import Campaign, Harness
from benchmarks.speed.report import Row

PYTREC_EVAL_SCRIPT = """
import sys, pytrec_eval
qrels = pytrec_eval.parse_qrel(open(sys.argv[1]))
evaluator = pytrec_eval.RelevanceEvaluator(qrels, {"official"})
for path in sys.argv[2:]:
    topics = evaluator.evaluate(pytrec_eval.parse_run(open(path)))
    values = [topic["map"] for topic in topics.values()]
    print("map all", sum(values) / len(values))
"""
RUN_VARIANTS: dict[str, Callable[[bytes], bytes]] = {
    "gzipped": lambda run: gzip.compress(run, compresslevel=6),
    "tab-separated": lambda run: run.replace(b" ", b"\t"),
    "CRLF": lambda run: run.replace(b"\n", b"\r\n"),
    "padded": lambda run: run.replace(b" ", b"\t  ").replace(b"\n", b" \n"),
}


def measure_rows(harness: Harness) -> Iterator[Row]:
    clef, python = harness.get_campaign("clef"), harness.get_peer_python("pytrec-eval-terrier")
    peer_timing = harness.time_commands([python, "-c", PYTREC_EVAL_SCRIPT, clef.qrels, *clef.runs])
    yield build_comparison_row(
        "eval, clef", time_eval(harness, clef), "pytrec_eval", peer_timing, peer_targets=(1,)
    )
    options = "-m", "all_trec"
    timings, peer_timing = (
        time_eval(harness, clef, *options),
        harness.time_trec_eval(clef, *options),
    )
    yield build_comparison_row(
        "eval -m all_trec, clef", timings, "trec_eval", peer_timing, peer_targets=(1,)
    )
    for variant in RUN_VARIANTS:
        yield build_comparison_row(
            f"eval, clef, {variant}",
            time_eval(harness, _prepare_variant(harness, clef, variant)),
            "trec_eval on plain runs",
            harness.time_trec_eval(clef),
            peer_targets=(1,),
        )


def _prepare_variant(harness: Harness, campaign: Campaign, variant: str) -> Campaign:
    def write_variant(destination: Path) -> None:
        (destination / "runs").mkdir(parents=True)
        shutil.copy(campaign.qrels, destination)
        for run in campaign.runs:
            (destination / "runs" / run.name).write_bytes(RUN_VARIANTS[variant](run.read_bytes()))

    return Campaign(
        harness.prepare_directory(f"{campaign.directory.name}-{variant}", write_variant)
    )
