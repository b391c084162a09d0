"""The pool items to label, with their topics and documents."""

import hashlib
from collections.abc import Iterator

import polars as pl

from assessments.judgments.snapshot import get_cached_snapshot
from assessments.models import AdaptivePlan, PoolItem
from assessments.pools.task_pools import ITEM_COLUMNS, load_plan_candidates
from assessments.qrels.aggregation import aggregate_grades, select_human_grades, select_sources
from assessments.track_types import ItemContent, get_judging_scheme
from campaign.models import DocumentBatch, QrelsVersion, Track
from cranfield.formats.topics import Topic
from cranfield.labelling.prompts import LabellingItem
from cranfield.qa.answers import decode_item_names, encode_item_names, split_item_name
lazy from campaign.documents.reader import find_documents, get_track_batches

ITEMS_PER_READ = 1000


def load_item_ids(track: Track, split: str) -> pl.DataFrame:
    """Return the pool's items, sorted: topic (identifier), document (the item's name).

    An adaptively judged pool includes all of its candidates, whether handed out or not.
    """
    pool_items = PoolItem.objects.in_split(track, split)
    rows = list(pool_items.values_list("topic__identifier", "document", "answer"))
    schema = dict.fromkeys([*ITEM_COLUMNS, "answer"], pl.String)
    items = encode_item_names(pl.DataFrame(rows, schema, orient="row"))
    if plan := AdaptivePlan.objects.in_split(track, split).first():
        items = pl.concat([items, load_plan_candidates(plan).select(ITEM_COLUMNS)])
    return items.unique().sort(ITEM_COLUMNS)


def load_human_grades(track: Track, split: str) -> pl.DataFrame:
    """Return the grades that people gave: topic, document, grade."""
    snapshot, sources = get_cached_snapshot(track, split), select_sources(track, split)
    grades = aggregate_grades(snapshot, sources, QrelsVersion.Rule.PRIMARY)
    return select_human_grades(grades, snapshot, sources).select(*ITEM_COLUMNS, "grade")


def select_trial_items(track: Track, split: str, item_ids: pl.DataFrame, size: int) -> pl.DataFrame:
    """Return `size` of `item_ids`: judged items first, alternating between their grades.

    The order is pseudorandom but fixed, so that trials of different prompts are comparable.
    """
    keys = [hashlib.sha256(" ".join(row).encode()).digest() for row in item_ids.iter_rows()]
    items = item_ids[pl.Series(keys).arg_sort()].join(
        load_human_grades(track, split), ITEM_COLUMNS, "left", maintain_order="left"
    )
    index_within_grade = pl.int_range(pl.len()).over("grade")
    items = items.sort(pl.col("grade").is_null(), index_within_grade, maintain_order=True)
    return items.head(size).select(ITEM_COLUMNS).sort(ITEM_COLUMNS)


class ItemReader:
    """Reads the topics and the document imports that the track had at construction."""

    def __init__(self, track: Track, split: str) -> None:
        self._batch_id_query = get_track_batches(track).values_list("pk", flat=True)
        self._topic_query = track.topics.accepted().filter(split=split)
        self.batch_ids = set(self._batch_id_query.all())
        self.topic_revisions: set[tuple[int, str, int]] = set()
        self.topics: dict[str, Topic] = {}
        self._scheme = get_judging_scheme(track)
        self._topic_rows = {
            topic.identifier: topic for topic in self._topic_query.prefetch_related("texts")
        }
        for topic in self._topic_rows.values():
            if text := topic.original:
                self.topic_revisions.add((topic.pk, topic.identifier, topic.revision))
                self.topics[topic.identifier] = Topic(
                    topic.identifier, text.title, text.description, text.narrative, extra=text.extra
                )

    def is_outdated(self) -> bool:
        """Return whether a topic was edited, or a topic or document import left the split."""
        current_revisions = self._topic_query.values_list("pk", "identifier", "revision")
        return not (
            self.topic_revisions.issubset(current_revisions)
            and self.batch_ids.issubset(self._batch_id_query.all())
        )

    def iter_items(self, item_ids: pl.DataFrame) -> Iterator[LabellingItem]:
        item_ids = item_ids.filter(pl.col("topic").is_in(list(self.topics)))
        for rows in item_ids.iter_slices(ITEMS_PER_READ):
            batches = DocumentBatch.objects.filter(pk__in=self.batch_ids)
            items = decode_item_names(rows)
            documents = {
                document.id: document
                for _batch, document in find_documents(batches, items["document"])
            }
            contents = self._load_contents(items.filter(pl.col("answer") != ""))
            for topic_id, name in rows.iter_rows():
                topic, document = self.topics[topic_id], documents.get(split_item_name(name)[0])
                if (content := contents.get((topic_id, name))) is None:
                    yield LabellingItem(topic, name, document)
                elif content.statement:
                    yield LabellingItem(
                        topic, name, content.document or document, content.statement
                    )
                else:
                    # The statement was deleted after the items were listed.
                    yield LabellingItem(topic, name, None)

    def _load_contents(self, items: pl.DataFrame) -> dict[tuple[str, str], ItemContent]:
        """Return contents by (topic id, item name), for rows of topic, document and answer."""
        contents: dict[tuple[str, str], ItemContent] = {}
        for topic_id, documents, answers in (
            items.group_by("topic").agg("document", "answer").rows()
        ):
            pool_items = [
                PoolItem(document=document, answer=answer)
                for document, answer in zip(documents, answers, strict=True)
            ]
            topic_contents = self._scheme.get_item_contents(self._topic_rows[topic_id], pool_items)
            contents |= {(topic_id, name): content for name, content in topic_contents.items()}
        return contents
