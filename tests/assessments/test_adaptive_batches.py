"""The grouping of ranked items into batches, and the choice of the batches that a round issues."""

import random
from collections import Counter

import polars as pl

from assessments.adaptive.batches import (
    AssessorDemand,
    Batch,
    Demand,
    group_into_batches,
    select_batches,
)


def make_batches(topics, size=4):
    return [
        Batch(topic, "en", [f"d{index}-{number}" for number in range(size)])
        for index, topic in enumerate(topics)
    ]


def make_demand(assessors, holders):
    return Demand(assessors, holders, set(), set(), unassigned_capacity=0)


def test_batches_are_ordered_by_total_priority_after_those_that_open_a_topic_or_language():
    rows = [(1, "en", "a", 9), (1, "de", "b", 8), (1, "de", "c", 7), (1, "en", "d", 2)]
    rows += [(1, "en", "e", 2), (2, "en", "f", 1), (2, "de", "g", 0), (1, "fr", "h", 0)]
    rows += [(1, "en", "i", 0)]
    items = pl.DataFrame(rows, ["topic", "language", "document", "priority"], orient="row")
    documents = group_into_batches(items, 2, {(1, "en"), (1, "de")})["documents"].to_list()
    assert documents == [["f"], ["h"], ["b", "c"], ["a", "d"], ["e", "i"], ["g"]]


def test_no_batch_is_a_single_document_unless_its_topic_has_only_one():
    rows = [(count, "en", f"d{index}", 1) for count in range(1, 9) for index in range(count)]
    items = pl.DataFrame(rows, ["topic", "language", "document", "priority"], orient="row")
    batches = group_into_batches(items, 3, set())
    sizes = batches.group_by("topic").agg(pl.col("documents").list.len()).sort("topic")
    expected_sizes = [[1], [2], [3], [4], [3, 2], [3, 3], [4, 3], [3, 3, 2]]
    assert sizes["documents"].to_list() == expected_sizes


def test_budget_is_reserved_for_a_full_assessor_except_for_the_share_of_others():
    def list_issued_topics(share_deficit):
        assessors = {10: AssessorDemand(0, 0), 20: AssessorDemand(99, share_deficit)}
        demand = make_demand(assessors, {(1, "en"): 10, (2, "en"): 20})
        issued_batches = select_batches(make_batches([1, 2, 1, 1, 2, 2, 2]), demand, 16, 0)
        return [issued.batch.topic for issued in issued_batches]

    assert list_issued_topics(share_deficit=0) == [2]
    assert list_issued_topics(share_deficit=12) == [2, 2, 2]


def test_random_rounds_respect_budget_capacity_and_eligibility():
    random.seed(16)
    twice_counts = Counter()
    for _ in range(500):
        budget, twice_percent = random.randint(1, 60), random.choice([0, 30, 100])
        capacities = {10: random.randint(-3, 40), 20: random.randint(-3, 40)}
        assessors = {
            10: AssessorDemand(capacities[10], random.randint(0, 30), {(4, "en")}),
            20: AssessorDemand(capacities[20], random.randint(0, 30)),
        }
        demand = make_demand(assessors, {(1, "en"): 10, (2, "en"): 20})
        demand.blocked_pairs.add((3, "en"))
        batches = make_batches(random.choices(range(1, 6), k=40))

        total_cost, item_counts = 0, Counter()
        for issued in select_batches(batches, demand, budget, twice_percent):
            is_twice = issued.sample_bucket < twice_percent
            total_cost += len(issued.batch.documents) * (1 + is_twice)
            item_counts[{1: 10, 2: 20, 4: 10}[issued.batch.topic]] += len(issued.batch.documents)
            assert issued.batch.documents
            assert issued.new_assessor is None or (issued.batch.topic, issued.new_assessor) == (
                4,
                10,
            )
            twice_counts[twice_percent, is_twice] += 1
        assert total_cost <= budget
        assert all(count < capacities[user] + 4 for user, count in item_counts.items())
    assert 0.25 < twice_counts[30, True] / (twice_counts[30, True] + twice_counts[30, False]) < 0.35
