"""Times the library's documented functions, excluding import time."""

import re
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

import cranfield
from benchmarks.surface.files import CampaignFiles
from benchmarks.surface.timer import Timer
from cranfield.agreement import Ratings
from cranfield.evaluation import score_by_language, score_rankings
from cranfield.formats.documents import read_documents
from cranfield.formats.topics import read_topics
from cranfield.fusion import Fusion, fuse
from cranfield.measures import parse_measures
from cranfield.merging import Merge, merge
from cranfield.retrieval import Indexing, build_index, search
from cranfield.significance import TESTS, compare, compute_bootstrap_intervals


def time_library(files: CampaignFiles, timer: Timer, name_pattern: str) -> None:
    warnings.simplefilter("ignore", cranfield.InputWarning)
    timed_names = set()

    def time_function(name: str, action: Callable[[], Any]) -> Any:
        timed_names.add(name.split()[0])
        return timer.time_call("library", name, action)

    if not re.search(name_pattern, "library"):
        return
    judgments = time_function("read_qrels", lambda: cranfield.read_qrels(files.qrels)).judgments
    rankings = time_function(
        "read_run of each", lambda: [cranfield.read_run(path).ranking for path in files.runs]
    )
    named_rankings = [
        (run.name, ranking) for run, ranking in zip(files.runs, rankings, strict=True)
    ]
    time_function("write_qrels", lambda: cranfield.write_qrels(judgments))
    time_function("write_run", lambda: cranfield.write_run(rankings[0], "tag"))
    time_function("check_run", lambda: cranfield.check_run(files.runs[0]))
    table = time_function(
        "evaluate paths", lambda: cranfield.evaluate(files.qrels, files.runs, "AP").per_topic
    )
    time_function("evaluate frames", lambda: cranfield.evaluate(judgments, dict(named_rankings)))
    frame = rankings[0].to_pandas()
    time_function("evaluate a pandas frame", lambda: cranfield.evaluate(judgments, frame))
    run_dict: dict[str, dict[str, float]] = {}
    for topic, document, score in rankings[0].select("topic", "document", "score").rows():
        run_dict.setdefault(topic, {})[document] = score
    time_function("evaluate a dict", lambda: cranfield.evaluate(judgments, run_dict))
    time_function(
        "score_rankings",
        lambda: score_rankings(judgments, named_rankings, parse_measures(["official"])),
    )
    ids = time_function(
        "read_documents", lambda: [results.id for results in read_documents(files / "news.jsonl")]
    )
    codes = ["en" if document_id < "L" else "fr" for document_id in ids]
    languages = pl.DataFrame({"document": ids, "language": codes})
    time_function(
        "score_by_language",
        lambda: score_by_language(judgments, named_rankings, languages=languages),
    )
    time_function("pool", lambda: cranfield.pool(rankings, depth=100))
    time_function("select", lambda: cranfield.select(judgments, rankings, depth=100, count=500))
    time_function("estimate", lambda: cranfield.estimate(judgments, rankings, depth=100))
    time_function(
        "simulate", lambda: cranfield.simulate(judgments, rankings, depth=100, budgets=[5])
    )
    time_function("fuse", lambda: fuse(rankings, Fusion("rrf")))
    time_function("merge ten", lambda: merge(rankings[:10], Merge("z-score")))
    scores = table["AP"].to_numpy().reshape(len(files.runs), -1)
    time_function("bootstrap_intervals", lambda: compute_bootstrap_intervals(scores))
    for test in TESTS:
        time_function(f"compare {test}, all pairs", lambda test=test: compare(scores, test))
    labels = cranfield.read_qrels(files / "labels.txt").judgments
    grades = np.column_stack([judgments["grade"], labels["grade"]])
    time_function("Ratings", lambda: Ratings(grades).krippendorff_alpha("ordinal"))
    topics = time_function(
        "read_topics", lambda: read_topics(files / "topics.tsv", language="en")
    ).topics
    documents = read_documents(files / "news.jsonl")
    index = time_function("build_index", lambda: build_index(documents, Indexing("en")))
    time_function("search", lambda: search(index, topics))
    label_inputs = files / "news.jsonl", files / "topics.tsv", files.qrels
    time_function("label", lambda: cranfield.label(*label_inputs, model="model", dry_run=True))
    if missing := {name for name in cranfield.__all__ if name.islower()} - timed_names:
        raise SystemExit(f"No timing is set up for {', '.join(missing)}.")
