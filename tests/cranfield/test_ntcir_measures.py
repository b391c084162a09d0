"""Q and nERR against pyNTCIREVAL."""

import random

import pytest

from cranfield import MeasureError, evaluate, read_qrels
from tests.support.requirements import require_shared_path


def assert_equal_to_reference(qrels, rng, gains):
    metrics = pytest.importorskip("pyNTCIREVAL.metrics", reason="needs the `reference` extra")
    rankings = {
        topic: rng.sample([*grades, *"uvwxyz"], min(len(grades), 60))
        for topic, grades in qrels.items()
    }
    run = {
        topic: {document: -rank for rank, document in enumerate(ranking)}
        for topic, ranking in rankings.items()
    }
    mapping = ",".join(f"{grade}:{gain}" for grade, gain in enumerate(gains, 1))
    option = "" if gains == list(range(1, len(gains) + 1)) else f"gains={{{mapping}}},"
    references = {
        f"Q({option})": lambda counts: metrics.QMeasure(counts, gains, 1),
        f"Q({option})@10": lambda counts: metrics.QMeasure(counts, gains, 1, 10),
        f"Q({option}beta=0.3)@3": lambda counts: metrics.QMeasure(counts, gains, 0.3, 3),
        f"nERR({option})": lambda counts: metrics.nERR(counts, gains, None),
        f"nERR({option})@10": lambda counts: metrics.nERR(counts, gains, 10),
    }
    scores = evaluate(qrels, [run, run], references, top_grade=len(gains)).scores
    for row in scores.per_topic.to_dicts():
        grades = qrels[row["topic"]]
        counts = [[*grades.values()].count(grade) for grade in range(len(gains) + 1)]
        labelled = [(document, grades.get(document)) for document in rankings[row["topic"]]]
        for name, build_metric in references.items():
            expected = build_metric(counts).compute(labelled) if sum(counts[1:]) else 0
            assert row[name] == pytest.approx(expected, abs=1e-12), (name, row["topic"])


@pytest.mark.parametrize("gains", [[1, 2, 3], [1, 3, 7], [0.5, 0.7, 9], [1, 2, 3, 4, 5]])
def test_random_qrels_give_the_values_of_pyntcireval(gains):
    rng = random.Random(str(gains))
    qrels = {
        str(topic): {f"d{number}": rng.choice([0, 0, 1, 2, 3]) for number in range(topic + 1)}
        for topic in range(25)
    }
    assert_equal_to_reference(qrels | {"none": {"a": 0}}, rng, gains)


def test_ntcir_qrels_give_the_values_of_pyntcireval():
    judgments = read_qrels(require_shared_path("data/forms/qrels/ntcir15www3.qrels.gz")).judgments
    qrels = {}
    for topic, document, grade, _line in judgments.rows():
        qrels.setdefault(topic, {})[document] = grade
    gains = list(range(1, judgments["grade"].max() + 1))
    assert_equal_to_reference(dict(list(qrels.items())[::8]), random.Random(1), gains)


@pytest.mark.parametrize("name", ["Q(gains={1:-1})", "nERR(gains={0:1})"])
def test_gains_without_a_meaning_are_refused(name):
    with pytest.raises(MeasureError, match="no negative gain and none for grade 0"):
        evaluate({"1": {"a": 1}}, {"1": {"a": 1.0}}, name)
