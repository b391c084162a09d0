"""Groups ranked items into batches, and decides which of them a round issues. No queries.

A batch is a few documents of one topic and language, so that an assessor never changes topic for a
single document.
"""

import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

MIN_BATCH_SIZE = 3
MAX_BATCH_SIZE = 10
# The batch size is chosen so that the budget gives the average topic this many batches.
BATCHES_PER_TOPIC = 4
# An assessor is topped up at half of this, which leaves 10 minutes at the default pace.
DEFAULT_BACKLOG_SIZE = 40
# With a small budget, the backlogs together hold at most this fraction of it.
MAX_BACKLOG_FRACTION = 1 / 6
# Steps of this size spread any number of consecutive sample buckets evenly.
GOLDEN_RATIO_STEP = 61.803398875
LAST_SAMPLE_BUCKET = 99

# A topic's primary key and a document language.
type TopicLanguage = tuple[int, str]


class Batch(NamedTuple):
    topic: int
    language: str
    documents: list[str]


class IssuedBatch(NamedTuple):
    batch: Batch
    # The same for all its items, so that a second opinion is a whole batch too.
    sample_bucket: int
    # The number of judgments, second opinions included.
    cost: int
    # The assessor who is to be given the primary seat, if the pair had no items.
    new_assessor: int | None


@dataclass
class AssessorDemand:
    # The number of items that would fill the assessor's backlog.
    capacity: int
    # The number of items by which the assessor is below an even share of the budget.
    share_deficit: float
    # The pairs without items that the assessor may be given.
    eligible_pairs: set[TopicLanguage] = field(default_factory=set)


@dataclass
class Demand:
    """The state of the assignments. `select_batches` consumes it."""

    # The people who hold a primary seat, by user id.
    assessors: dict[int, AssessorDemand]
    holders: dict[TopicLanguage, int]
    # Pairs that get no batch, and for which no budget is reserved.
    blocked_pairs: set[TopicLanguage]
    # Pairs whose primary seat has unjudged items.
    pending_pairs: set[TopicLanguage]
    # The number of items that may go to pairs that an organizer has yet to assign.
    unassigned_capacity: int

    def find_assessor(self, pair: TopicLanguage) -> int | None:
        """Return the holder of `pair`, else the eligible assessor with most capacity, else None."""
        if pair in self.holders:
            return self.holders[pair]
        eligible_ids = [pk for pk, entry in self.assessors.items() if pair in entry.eligible_pairs]
        return max(eligible_ids, key=lambda pk: self.assessors[pk].capacity, default=None)


def get_batch_size(budget: int, topic_count: int) -> int:
    batch_size = budget // (BATCHES_PER_TOPIC * max(topic_count, 1))
    return min(max(batch_size, MIN_BATCH_SIZE), MAX_BATCH_SIZE)


def get_default_backlog_size(budget: int, batch_size: int, assessor_count: int) -> int:
    """Return a backlog that is small enough for most of the budget to be issued adaptively."""
    backlog_size = int(budget * MAX_BACKLOG_FRACTION / max(assessor_count, 1))
    return min(max(backlog_size, 2 * batch_size), DEFAULT_BACKLOG_SIZE)


def group_into_batches(
    ranked_items: pl.DataFrame, batch_size: int, covered_pairs: set[TopicLanguage]
) -> pl.DataFrame:
    """Return the fields of `Batch` as rows, by descending total priority.

    `ranked_items` has the columns topic, language, document and priority, best first. The best
    batch of each topic and of each language that is not in `covered_pairs` precedes all others, so
    the first round has work for the assessors of every language. A remainder of one document joins
    the batch before it.
    """
    index = pl.int_range(pl.len()).clip(upper_bound=(pl.len().cast(pl.Int64) - 2).clip(0))
    batches = (
        ranked_items.with_columns(number=index.over("topic", "language") // batch_size)
        .group_by("topic", "language", "number", maintain_order=True)
        .agg(documents="document", priority=pl.sum("priority"))
        .sort("priority", descending=True, maintain_order=True)
    )
    topic, language = pl.col("topic"), pl.col("language")
    opens_topic = topic.is_first_distinct() & ~topic.is_in([pk for pk, _code in covered_pairs])
    opens_language = language.is_first_distinct() & ~language.is_in(
        [code for _pk, code in covered_pairs]
    )
    is_opening = opens_topic | opens_language
    return batches.sort(is_opening, descending=True, maintain_order=True).select(*Batch._fields)


def iter_sample_buckets() -> Iterator[int]:
    position = random.uniform(0, 100)
    while True:
        position = (position + GOLDEN_RATIO_STEP) % 100
        yield int(position)


def select_batches(
    batches: Iterable[Batch], demand: Demand, budget: int, twice_percent: int
) -> list[IssuedBatch]:
    """Return the `batches` to issue now. Their total cost is at most `budget`.

    An assessor is given their best batches until their backlog is full. The batches that `budget`
    would cover in order of priority are reserved, also for an absent assessor. Others go only to an
    assessor who is below an even share, so nobody waits for a slower colleague or uses up the
    budget of that colleague's topics.
    """
    issued_batches = []
    sample_buckets = iter_sample_buckets()
    sample_bucket = next(sample_buckets)
    unreserved_count = budget / (1 + twice_percent / 100)
    for batch in batches:
        if not budget:
            break
        pair, size = (batch.topic, batch.language), len(batch.documents)
        if pair in demand.blocked_pairs:
            continue
        is_reserved = unreserved_count > 0
        unreserved_count -= size
        item_cost = 2 if sample_bucket < twice_percent else 1
        is_partial = size * item_cost > budget
        # The end of the budget goes to a pair that its assessor has yet to visit anyway.
        if is_partial and demand.pending_pairs and pair not in demand.pending_pairs:
            continue
        assessor_id = demand.find_assessor(pair)
        if assessor_id is None:
            if not is_reserved or demand.unassigned_capacity <= 0 or pair in demand.pending_pairs:
                continue
            demand.unassigned_capacity -= size
        else:
            assessor = demand.assessors[assessor_id]
            is_allowed = is_reserved or is_partial or assessor.share_deficit > 0
            if assessor.capacity <= 0 or not is_allowed:
                continue
            assessor.capacity -= size
            assessor.share_deficit -= size
        if budget < item_cost:
            if twice_percent > LAST_SAMPLE_BUCKET:
                break
            sample_bucket, item_cost = LAST_SAMPLE_BUCKET, 1
        batch = batch._replace(documents=batch.documents[: budget // item_cost])
        cost = len(batch.documents) * item_cost
        new_assessor = None if pair in demand.holders else assessor_id
        issued_batches.append(IssuedBatch(batch, sample_bucket, cost, new_assessor))
        if new_assessor is not None:
            demand.holders[pair] = new_assessor
        demand.pending_pairs.add(pair)
        budget -= cost
        sample_bucket = next(sample_buckets)
    return issued_batches
