"""Reads the files, dicts or frames that `select`, `estimate` and `simulate` are given."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from cranfield.adaptive.indexed_pool import ITEM_KEY, IndexedPool, index_pool
from cranfield.adaptive.posterior import Posterior, fit_posterior
from cranfield.adaptive.text_features import embed_texts
from cranfield.diagnostics import Report
from cranfield.formats.argument_conversion import SOURCE_TYPES, coerce_qrels, coerce_run
from cranfield.formats.documents import read_documents
from cranfield.formats.qrels import Qrels
from cranfield.formats.row_diagnostics import format_excerpt
from cranfield.measures import Measure
from cranfield.measures.judged import EvaluationSettings
from cranfield.parallel import map_in_threads
from cranfield.pooling import pool_rankings
from cranfield.rankings import RankedLists
from cranfield.registry import check_argument
from cranfield.retrieval.index import get_indexable_text
from cranfield.validation import report_topic_mismatches


@dataclass(frozen=True)
class AdaptiveInputs:
    """The sources of one leaderboard. `on_report` is called with the warnings about each."""

    qrels: Any
    runs: Mapping[str, Any]
    depth: int
    on_report: Callable[[Report], None]
    relevance_level: int = 1
    model_labels: Any = None
    documents: Any = None
    encoding: str | None = None

    @cached_property
    def _parsed_qrels(self) -> Qrels:
        return coerce_qrels(self.qrels, self.encoding, allow_empty=True)

    @property
    def pending(self) -> pl.DataFrame:
        """The items with a negative grade, which marks them as handed out but not judged."""
        return self._parsed_qrels.judgments.filter(pl.col("grade") < 0)

    def read_posterior(self) -> Posterior:
        """Return the model of the depth-k pool, given the judgments so far."""
        qrels, rankings, items = self._read_pool()
        judged = qrels.judgments.filter(pl.col("grade") >= 0)
        pool = index_pool(items, rankings, judged)
        return self._fit(pool, qrels, items)

    def read_complete_posterior(self, measure: Measure) -> Posterior:
        """Return the pool with all of its grades: 0 if the qrels lack the item.

        Topics with nothing relevant in the pool, as `measure` defines relevance, are left out.
        """
        qrels, rankings, items = self._read_pool()
        level = 1
        if "rel" in measure.definition.parameters:
            level = measure.arguments.get("rel", self.relevance_level)
        relevant = items.join(qrels.judgments.filter(pl.col("grade") >= level), on=ITEM_KEY)
        check_argument(
            len(relevant) > 0,
            f"No pooled document has a grade of at least {level}. "
            "Check that the qrels and the runs belong together.",
        )
        pool = index_pool(items.join(relevant, on="topic", how="semi"), rankings)
        posterior = self._fit(pool, qrels, items)
        return replace(posterior, grades=np.maximum(posterior.grades, 0))

    def _read_pool(self) -> tuple[Qrels, list[tuple[str, RankedLists]], pl.DataFrame]:
        check_argument(self.depth >= 1, f"depth must be at least 1, got {self.depth}.")
        check_argument(
            self.relevance_level >= 1,
            f"relevance_level must be at least 1, got {self.relevance_level}.",
        )
        qrels = self._parsed_qrels
        rankings = list(self._read_rankings(set(qrels.judgments["topic"].unique())))
        items = pool_rankings((lists for _, lists in rankings), depth=self.depth)
        self._report_unless_pooled(qrels, items)
        return qrels, rankings, items

    def _read_rankings(self, judged_topics: set[str]) -> Iterator[tuple[str, RankedLists]]:
        runs = map_in_threads(
            lambda name: coerce_run(self.runs[name], name, self.encoding), self.runs
        )
        expected_topics = judged_topics
        for index, (name, run) in enumerate(zip(self.runs, runs, strict=True)):
            # Early judgments cover few topics, so the first run's topics are expected instead.
            if index == 0 and judged_topics <= set(run.lists.topics):
                expected_topics = set(run.lists.topics)
            report_topic_mismatches(run, expected_topics, "other files")
            run.report.raise_errors()
            self.on_report(run.report)
            yield name, run.lists

    def _report_unless_pooled(self, qrels: Qrels, items: pl.DataFrame) -> None:
        judgments = qrels.judgments
        if len(judgments) and judgments.join(items, on=ITEM_KEY, how="semi").is_empty():
            topic, document = map(format_excerpt, judgments.select(ITEM_KEY).row(0))
            reason = f"none of its documents, such as {document} for topic {topic}, is in the pool"
            qrels.report.warn("nothing pooled", reason, "Check that the runs write ids alike.")
        self.on_report(qrels.report)

    def _fit(self, pool: IndexedPool, qrels: Qrels, items: pl.DataFrame) -> Posterior:
        model_labels = None
        if self.model_labels is not None:
            labels = coerce_qrels(self.model_labels, self.encoding)
            self._report_unless_pooled(labels, pool.items)
            model_labels = labels.judgments
        coordinates = None if self.documents is None else self._embed_documents(items)
        settings = EvaluationSettings(self.relevance_level)
        return fit_posterior(pool, qrels.judgments, settings, model_labels, coordinates)

    def _embed_documents(self, items: pl.DataFrame) -> pl.DataFrame:
        texts: Iterable[tuple[str, str]]
        if isinstance(self.documents, SOURCE_TYPES):
            documents = read_documents(self.documents, encoding=self.encoding)
            texts = ((document.id, get_indexable_text(document)) for document in documents)
        else:
            texts = self.documents.items()
        coordinates = embed_texts(items, texts)
        check_argument(
            len(coordinates) > 0,
            f"documents lacks every pooled document, such as {items['document'][0]}. "
            "Check that it is the collection that the runs searched.",
        )
        return coordinates
