"""Each task's part of an adaptively judged pool, as inputs for `cranfield.adaptive`."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import polars as pl
from django.core.cache import caches

from assessments.models import AdaptivePlan, JudgmentImport
from assessments.pools.strategies import get_topic_ids
from campaign.documents.id_mappings import get_id_mapping
from campaign.documents.ids import locate_track_documents
from campaign.models import Task
from campaign.storage.files import load_table, save_table
from cranfield.measures.judged import EvaluationSettings
from runs.models import Run
from runs.scores.jobs import compute_fingerprint
from runs.scores.measures import load_rankings
lazy from campaign.documents import reader
lazy from cranfield import adaptive
lazy from cranfield.retrieval.index import get_indexable_text

ITEM_COLUMNS = ["topic", "document"]


@dataclass(frozen=True)
class TaskPool:
    """The rows of one task's topics and collections. `topic` holds identifiers."""

    task: Task
    # The task's active runs, including late and fused ones.
    runs: list[Run]
    # topic, document: the candidates, whether judged or not.
    items: pl.DataFrame
    # topic, document, grade. A judged document need not be in `items`.
    judgments: pl.DataFrame
    # topic, document, grade, or None if the plan uses no model labels.
    model_labels: pl.DataFrame | None
    settings: EvaluationSettings
    # The result of `embed_texts` for the whole pool, or None if the track has no texts.
    text_coordinates: pl.DataFrame | None = None

    def iter_rankings(self) -> Iterator[tuple[str, pl.DataFrame]]:
        """Yield (run id as a string, ranking) for each run that covers a topic of `items`."""
        is_in_pool = pl.col("topic").is_in(self.items["topic"].unique().to_list())
        rankings = load_rankings(
            self.runs, [*ITEM_COLUMNS, "rank"], get_id_mapping(self.task.track)
        )
        for run, ranking in zip(self.runs, rankings, strict=True):
            if ranking.select(is_in_pool.any()).item():
                yield str(run.pk), ranking

    def fit_posterior(self) -> adaptive.Posterior | None:
        """Return the relevance model, or None if no run covers a topic of `items`."""
        rankings = self.iter_rankings()
        if (first_ranking := next(rankings, None)) is None:
            return None
        pool = adaptive.index_pool(
            self.items, chain([first_ranking], rankings), judged=self.judgments
        )
        return adaptive.fit_posterior(
            pool,
            self.judgments,
            settings=self.settings,
            model_labels=self.model_labels,
            text_coordinates=self.text_coordinates,
        )


def load_plan_candidates(plan: AdaptivePlan) -> pl.DataFrame:
    """Return the candidates of the split's accepted topics that are in a collection of the track.

    The columns are topic (identifier), topic_id, document, language and collection.
    """
    topic_ids = get_topic_ids(plan.track, plan.split)
    topics = pl.DataFrame(
        {"topic": list(topic_ids), "topic_id": list(topic_ids.values())},
        {"topic": pl.String, "topic_id": pl.Int64},
    )
    candidates = load_table(plan.candidates).rename({"topic": "topic_id"})
    candidates = candidates.join(topics, "topic_id", maintain_order="left")
    if plan.track.id_mapping_file:
        classes = get_id_mapping(plan.track).map_judged_ids(candidates["document"])
        candidates = candidates.with_columns(classes).unique(ITEM_COLUMNS, maintain_order=True)
    locations = locate_track_documents(plan.track, candidates["document"]).drop_nulls("language")
    return candidates.join(locations, "document", maintain_order="left")


def add_plan_candidates(plan: AdaptivePlan, items: pl.DataFrame) -> tuple[int, int]:
    """Add `items` (topic as primary key, document) to `plan.candidates`. The plan is not saved.

    Returns the number of added candidates and the number of all.
    """
    items = items.select(ITEM_COLUMNS)
    previous = load_table(plan.candidates) if plan.candidates else items.clear()
    candidates = pl.concat([previous, items]).unique(maintain_order=True)
    if candidates.height > previous.height or not plan.candidates:
        # The earlier file becomes an orphan. A round may still be reading it.
        plan.candidates = save_table("pools", candidates)
    return candidates.height - previous.height, candidates.height


def get_model_source(plan: AdaptivePlan) -> JudgmentImport | None:
    """Return the current model import named `plan.model_source`, or None if there is none."""
    source = JudgmentImport.objects.current(plan.track, plan.split).filter(name=plan.model_source)
    return next((candidate for candidate in source if candidate.is_model), None)


def _get_text_coordinates(plan: AdaptivePlan, candidates: pl.DataFrame) -> pl.DataFrame | None:
    """Return `embed_texts` of `candidates`, which is cached until they or the texts change."""
    batches = reader.get_track_batches(plan.track).filter(has_text=True)
    index_names = list(batches.values_list("index", flat=True))
    if not index_names or candidates.is_empty():
        return None

    def compute_coordinates() -> pl.DataFrame:
        documents = reader.find_documents(batches, candidates["document"])
        texts = ((document.id, get_indexable_text(document)) for _batch, document in documents)
        return adaptive.embed_texts(candidates, texts)

    state = {
        "candidates": [plan.candidates.name, candidates.height],
        "topics": sorted(candidates.select("topic", "topic_id").unique().rows()),
        "texts": index_names,
    }
    key = f"text-coordinates:{compute_fingerprint(state)}"
    return caches["derived"].get_or_set(key, compute_coordinates)


def load_task_pools(
    plan: AdaptivePlan, judgments: pl.DataFrame, candidates: pl.DataFrame | None = None
) -> list[TaskPool]:
    """Return a `TaskPool` for each task that has a candidate and an active run.

    `judgments` has the columns topic, document and grade, and must hold only human grades. Negative
    grades mean unjudged and are dropped. `candidates` defaults to `load_plan_candidates(plan)`.
    """
    track = plan.track
    if candidates is None:
        candidates = load_plan_candidates(plan)
    judgments = judgments.select(*ITEM_COLUMNS, "grade").filter(pl.col("grade") >= 0)
    mapping = get_id_mapping(track)
    judgments = mapping.map_judgments(judgments)
    judgments = judgments.join(
        locate_track_documents(track, judgments["document"]), "document", maintain_order="left"
    )
    source = get_model_source(plan)
    labels = load_table(source.file).filter(pl.col("grade") >= 0) if source else None
    labels = None if labels is None else mapping.map_judgments(labels)
    text_coordinates = _get_text_coordinates(plan, candidates)
    task_pools = []
    for task in track.tasks.prefetch_related("collections"):
        is_in_task = pl.col("collection").is_in([entry.pk for entry in task.collections.all()])
        if task.only_topics:
            is_in_task &= pl.col("topic").is_in(task.only_topics)
        items = candidates.filter(is_in_task).select(ITEM_COLUMNS)
        runs = list(Run.objects.filter(task=task).active().order_by("pk"))
        if items.is_empty() or not runs:
            continue
        task_judgments = judgments.filter(is_in_task).join(items, "topic", "semi")
        task_pools.append(
            TaskPool(
                task,
                runs,
                items,
                task_judgments.select(*ITEM_COLUMNS, "grade").sort(ITEM_COLUMNS),
                None if labels is None else labels.join(items, ITEM_COLUMNS, "semi"),
                EvaluationSettings(
                    relevance_level=task.relevance_level, top_grade=track.grade_scale[-1][0]
                ),
                text_coordinates,
            )
        )
    return task_pools
