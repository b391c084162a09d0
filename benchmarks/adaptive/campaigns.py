"""The real campaigns on which judging is replayed, each with its complete depth-100 pool."""

import re
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.checkouts import CURRENT_CHECKOUT
from cranfield import read_documents, read_qrels, read_run, read_topics
from cranfield.adaptive import Posterior
from cranfield.adaptive.inputs import AdaptiveInputs
from cranfield.formats.runs import Run
from cranfield.measures import parse_measures
from cranfield.retrieval import Indexing, Search, Weighting, build_index, search

DATA_DIRECTORY = CURRENT_CHECKOUT.root.parent / "shared" / "data"
POOL_DEPTH = 100
[AP] = parse_measures("AP")
# The targets are set on these two. The others show how far the results carry over.
MAIN_CAMPAIGNS = ("tar2017", "ehealth2016")
TEXT_CAMPAIGN = "vaswani with text"
CAMPAIGNS = (*MAIN_CAMPAIGNS, "ehealth2015", "vaswani", TEXT_CAMPAIGN)
VASWANI_UNITS = ("stems", "words", "ngrams")
VASWANI_MODELS = ("okapi", "prosit", "lnu-ltc", "ntc-ntc", "bnn-bnn", "dlh13")


@dataclass(frozen=True)
class Campaign:
    judgments: pl.DataFrame
    runs: dict[str, Run | pl.DataFrame]
    documents: Path | None = None

    def build_complete_posterior(self, model_labels: pl.DataFrame | None = None) -> Posterior:
        inputs = AdaptiveInputs(
            self.judgments,
            self.runs,
            POOL_DEPTH,
            on_report=lambda report: None,
            model_labels=model_labels,
            documents=self.documents,
        )
        return inputs.read_complete_posterior(AP)


@cache
def load_campaign(name: str) -> Campaign:
    if name == TEXT_CAMPAIGN:
        documents = DATA_DIRECTORY / "vaswani" / "documents.trec.gz"
        return replace(load_campaign("vaswani"), documents=documents)
    directory = DATA_DIRECTORY / name
    judgments = read_qrels(min(directory.glob("qrels.txt*"))).judgments.drop("line")
    if name == "vaswani":
        return Campaign(judgments, _search_vaswani(directory))
    paths = sorted((directory / "runs").iterdir())
    return Campaign(judgments, {path.name: read_run(path) for path in paths})


def _search_vaswani(directory: Path) -> dict[str, Run | pl.DataFrame]:
    """Return a run for each indexing unit and model, every other one with blind feedback."""
    documents = list(read_documents(directory / "documents.trec.gz"))
    topics = read_topics(directory / "topics.trec").topics
    runs: dict[str, Run | pl.DataFrame] = {}
    for units_index, units in enumerate(VASWANI_UNITS):
        index = build_index(documents, Indexing("en", units))
        for model_index, model in enumerate(VASWANI_MODELS, start=units_index):
            settings = Search(
                index.indexing, Weighting(model), feedback_documents=5 * (model_index % 2)
            )
            runs[settings.name] = search(index, topics, settings)
    return runs


def get_team(run_name: str) -> str:
    return re.split("[-_]", run_name)[0]


def build_judgments(posterior: Posterior, grades: np.ndarray) -> pl.DataFrame:
    """Return the items of `posterior` that have one of `grades`, as qrels."""
    items = posterior.pool.items.select("topic", "document", grade=grades)
    return items.filter(pl.col("grade") >= 0)
