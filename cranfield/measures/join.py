"""The join of runs with judgments, which produces the arrays that measures read."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from cranfield.arrays import IntArray, compute_segment_positions
from cranfield.document_index import DocumentIndex, DocumentLanguageIndex
from cranfield.judgment_details import list_detail_columns
from cranfield.measures import Measure, MeasureError
from cranfield.measures.details import JudgmentDetails
from cranfield.measures.judged import EvaluationSettings, Hits, JudgedRankings
from cranfield.measures.multilingual import LANGUAGE_RECALL_MEASURES
from cranfield.parallel import map_in_threads
from cranfield.rankings import RankedLists, hash_topic_document_pairs


@dataclass(frozen=True)
class JudgedRun:
    """The judged hits of a run or of one partition of it, with one ranking per judged topic."""

    retrieved_counts: IntArray
    pooled: Hits
    by_language: Hits

    @property
    def size(self) -> int:
        return len(self.retrieved_counts) + len(self.pooled.rank) + len(self.by_language.rank)


class QrelsMatcher:
    """An index of `judgments` for matching many runs, as deep as `measures` require."""

    def __init__(
        self,
        judgments: pl.DataFrame,
        measures: Sequence[Measure],
        settings: EvaluationSettings,
        languages: pl.DataFrame | None,
    ) -> None:
        if judgments.is_empty():
            raise MeasureError("There are no judgments to score on.")
        if settings.relevance_level < 0:
            raise MeasureError(
                f"relevance_level must be at least 0, got {settings.relevance_level}."
            )
        if settings.depth is not None and settings.depth < 1:
            raise MeasureError(f"depth must be at least 1, got {settings.depth}.")
        if settings.recall_cutoffs not in ("trec9", "round"):
            raise MeasureError(
                f"recall_cutoffs must be trec9 or round, got {settings.recall_cutoffs!r}."
            )
        self.settings = settings
        topics, documents = (judgments[name].cast(pl.String) for name in ("topic", "document"))
        self.topics = topics.unique().sort()
        self.topic_indexes = {topic: index for index, topic in enumerate(self.topics.to_list())}
        self.topic = topics.cast(pl.Enum(self.topics)).to_physical().to_numpy().astype(np.int64)
        self.grade = judgments["grade"].cast(pl.Int64).to_numpy()
        keys = hash_topic_document_pairs(topics.hash().to_numpy(), documents)
        self.index = DocumentIndex(keys, documents)
        if (np.diff(self.index.keys) == 0).any() and _has_duplicates(topics, documents):
            raise MeasureError("The judgments list a document twice for one topic.")

        depths = [measure.get_required_depth(settings) for measure in measures] or [None]
        self.required_depth = None if None in depths else max(filter(None, depths), default=0)
        if self.required_depth is not None:
            self.relevant_rows = np.flatnonzero(self.grade > 0)
            self.relevant_index = DocumentIndex(
                keys[self.relevant_rows], documents[self.relevant_rows]
            )

        self.details: JudgmentDetails | None = None
        if detail_measures := [measure for measure in measures if measure.definition.detail]:
            _require_details(detail_measures, judgments)
            self.details = JudgmentDetails(judgments, len(self.topics), self.topic, self.grade)

        self.ideal, ideal_rows = self.build_ideal_hits(self.grade)
        self.ideal_languages = np.full(len(ideal_rows), -1)
        self.languages: DocumentLanguageIndex | None = None
        if language_measures := [measure for measure in measures if measure.needs_languages]:
            self._prepare_languages(language_measures, languages, documents.gather(ideal_rows))

    def build_ideal_hits(self, grades: IntArray) -> tuple[Hits, IntArray]:
        """Return each topic's judged documents by descending grade, and their judgment rows."""
        rows = np.lexsort((-grades, self.topic))
        rows = rows[grades[rows] >= 0]
        topic = self.topic[rows]
        ranks = compute_segment_positions(np.bincount(topic))
        return Hits(len(self.topics), topic, ranks, grades[rows]), rows

    def _prepare_languages(
        self, measures: list[Measure], languages: pl.DataFrame | None, ideal_documents: pl.Series
    ) -> None:
        if languages is None:
            raise MeasureError(
                f"{measures[0].name} needs each document's language. Give it with --languages."
            )
        self.languages = DocumentLanguageIndex(languages)
        # Only the documents that a measure reads need a known language.
        depths = [measure.arguments.get("k") for measure in measures]
        removes_unjudged = self.settings.judged_only or any(
            measure.judged_only for measure in measures
        )
        self.language_depth = (
            None if removes_unjudged or None in depths else max(filter(None, depths))
        )
        levels = [
            measure.arguments.get("rel", self.settings.relevance_level)
            for measure in measures
            if measure.definition.function in LANGUAGE_RECALL_MEASURES
        ]
        if levels:
            rows = np.flatnonzero(self.ideal.label >= min(levels))
            self.ideal_languages[rows] = self.languages.get_language_indexes(
                ideal_documents.gather(rows), "qrels"
            )

    def match_run(self, name: str, lists: RankedLists) -> JudgedRun:
        partitions = list(
            map_in_threads(
                lambda partition: self._match_partition(name, partition), lists.get_partitions()
            )
        )
        topic_count = len(self.topics)
        return JudgedRun(
            np.sum([partition.retrieved_counts for partition in partitions], axis=0),
            _sort_hits(
                _concatenate_hits(
                    [partition.pooled for partition in partitions], topic_count, step=0
                )
            ),
            _sort_hits(
                _concatenate_hits(
                    [partition.by_language for partition in partitions], topic_count, step=0
                )
            ),
        )

    def _match_partition(self, name: str, lists: RankedLists) -> JudgedRun:
        topic_count, depth = len(self.topics), self.settings.depth
        topic_indexes = np.array(
            [self.topic_indexes.get(topic_id, -1) for topic_id in lists.topics.to_list()], int
        )
        retrieved_counts = np.zeros(topic_count, dtype=np.int64)
        retrieved_counts[topic_indexes[topic_indexes >= 0]] = lists.sizes[topic_indexes >= 0]

        rows, judgment_rows = self._find_judged_rows(lists)
        topic = topic_indexes[lists.get_topic_indexes(rows)]
        pooled = Hits(
            topic_count,
            topic,
            lists.compute_ranks(rows),
            self.grade[judgment_rows],
            judgment_rows if self.details else None,
        )
        if not (same_topic := topic == self.topic[judgment_rows]).all():
            pooled = pooled.filter_by_mask(same_topic)

        by_language = Hits(topic_count, rows[:0], rows[:0], rows[:0])
        if self.languages is not None:
            rows, ranks = lists.get_top_rows(
                min(depth or len(lists), self.language_depth or len(lists))
            )
            top_hits = Hits(topic_count, topic_indexes[lists.get_topic_indexes(rows)], ranks, rows)
            top_hits = top_hits.filter_by_mask(top_hits.ranking >= 0)
            languages = self.languages.get_language_indexes(
                lists.documents.gather(top_hits.label), name
            )
            by_language = Hits(topic_count, top_hits.ranking, top_hits.rank, languages)
        return JudgedRun(retrieved_counts, pooled.truncate_at_depth(depth), by_language)

    def _find_judged_rows(self, lists: RankedLists) -> tuple[IntArray, IntArray]:
        """Return the ascending rows of `lists` that measures read, and each one's judgment row."""
        if self.required_depth is not None:
            # Skip non-relevant documents: they are most of the judged ones, and comparing ids is
            # slow.
            rows, matches = self.relevant_index.find_documents(lists.keys, lists.documents)
            judgment_rows = self.relevant_rows[matches]
            if self.required_depth:
                top_rows, _ = lists.get_top_rows(self.required_depth)
                top_indexes, matches = self.index.find_documents(
                    lists.keys[top_rows], lists.documents[top_rows]
                )
                rows, first_indexes = np.unique(
                    np.append(rows, top_rows[top_indexes]), return_index=True
                )
                judgment_rows = np.append(judgment_rows, matches)[first_indexes]
            # With no hit so far, fall through: callers check whether any document is judged.
            if len(rows):
                return rows, judgment_rows
        return self.index.find_documents(lists.keys, lists.documents)

    def build_judged_rankings(self, runs: Sequence[JudgedRun]) -> JudgedRankings:
        retrieved_counts = np.concatenate([run.retrieved_counts for run in runs])
        depth, topic_count = self.settings.depth, len(self.topics)
        judged = JudgedRankings(
            self.settings,
            retrieved=retrieved_counts if depth is None else np.minimum(retrieved_counts, depth),
            answered=retrieved_counts > 0,
            pooled=_concatenate_hits(
                [run.pooled for run in runs], len(retrieved_counts), step=topic_count
            ),
            ideal=self.ideal,
            language_names=self.languages.names if self.languages else [],
            by_language=_concatenate_hits(
                [run.by_language for run in runs], len(retrieved_counts), step=topic_count
            ),
            ideal_languages=self.ideal_languages,
            details=self.details,
        )
        return judged.without_unjudged if self.settings.judged_only else judged


def find_missing_detail(measure: Measure, judgments: pl.DataFrame) -> str | None:
    """Return why `judgments` lack the detail that `measure` reads, or None if they have it."""
    detail = measure.definition.detail
    if detail is None or detail in list_detail_columns(judgments):
        return None
    if detail == "subtopics":
        return (
            f"{measure.name} needs qrels by subtopic, and these have no subtopics. "
            "Give lines of the form: topic subtopic document grade."
        )
    # Qrels without an unjudged document need no strata, because every weight is 1.
    if (judgments["grade"] < 0).any():
        return (
            f"{measure.name} needs strata, because the qrels have unjudged documents. "
            "Give lines of the form: topic 0 document stratum grade. "
            "For a uniform sample, use infAP."
        )
    return None


def _require_details(measures: list[Measure], judgments: pl.DataFrame) -> None:
    for measure in measures:
        if reason := find_missing_detail(measure, judgments):
            raise MeasureError(reason)


def _has_duplicates(topics: pl.Series, documents: pl.Series) -> bool:
    return pl.DataFrame([topics, documents]).is_duplicated().any()


def _concatenate_hits(chunks: list[Hits], ranking_count: int, step: int) -> Hits:
    """Concatenate `chunks`, offsetting the ranking indexes of chunk i by i * `step`."""
    if len(chunks) == 1:
        return chunks[0]
    return Hits(
        ranking_count,
        np.concatenate([chunk.ranking + step * index for index, chunk in enumerate(chunks)]),
        np.concatenate([chunk.rank for chunk in chunks]),
        np.concatenate([chunk.label for chunk in chunks]),
        None if chunks[0].row is None else np.concatenate([chunk.get_rows() for chunk in chunks]),
    )


def _sort_hits(hits: Hits) -> Hits:
    return hits.take(np.argsort((hits.ranking << 32) + hits.rank, kind="stable"))
