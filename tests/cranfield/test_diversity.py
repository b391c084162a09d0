"""Qrels by subtopic, and the diversity measures against pyndeval."""

import gzip
import io
import random
from collections import namedtuple

import polars as pl
import pytest

from cranfield import InputError, InputWarning, MeasureError, evaluate, read_qrels
from cranfield.formats.qrels_details import write_detailed_qrels
from tests.cranfield.helpers import get_problem_lines, make_upload
from tests.support.requirements import require_shared_path

QRELS = "1 1 a 1\n1 2 a 2\n1 1 b 1\n1 2 b 0\n1 3 c 1\n1 4 c 0\n"
RUN = {"1": {"b": 3.0, "x": 2.0, "a": 1.0}}


def assert_equal_to_reference(source, rows, rng, alpha=0.5, beta=0.5, level=1):
    pyndeval = pytest.importorskip("pyndeval", reason="needs the `reference` extra")
    documents = {}
    for topic, _subtopic, document, _grade in rows:
        documents.setdefault(topic, {"unjudged": None})[document] = None
    runs = {
        name: {
            topic: {
                document: float(-rank)
                for rank, document in enumerate(rng.sample([*ids], min(len(ids), 40)))
            }
            for topic, ids in documents.items()
        }
        for name in "ab"
    }
    names = {f"NRBP(alpha={alpha},beta={beta})": "NRBP"}
    for k in (2, 5, 20):
        names[f"alpha_nDCG(alpha={alpha})@{k}"] = f"alpha-nDCG@{k}"
        names[f"ERR_IA(alpha={alpha})@{k}"] = f"ERR-IA@{k}"
        names[f"StRecall@{k}"] = f"strec@{k}"
    evaluator = pyndeval.RelevanceEvaluator(rows, names.values(), level, alpha, beta)
    expected = {
        name: evaluator.evaluate(
            (topic, *entry) for topic, scores in run.items() for entry in scores.items()
        )
        for name, run in runs.items()
    }
    for row in evaluate(source, runs, names, relevance_level=level).scores.per_topic.to_dicts():
        for name, reference_name in names.items():
            expected_value = expected[row["run"]][row["topic"]][reference_name]
            assert row[name] == pytest.approx(expected_value, abs=1e-12), (name, row["topic"])


@pytest.mark.parametrize(
    ("alpha", "beta", "level"),
    [(0.5, 0.5, 1), (0.3, 0.8, 1), (0.5, 0.5, 2), (1, 1, 1), (0, 0.2, 1)],
)
def test_random_qrels_give_the_values_of_pyndeval(alpha, beta, level):
    rng = random.Random(f"{alpha} {level}")
    rows = [
        (str(topic), str(subtopic), f"d{number}", rng.choice([-2, 0, 0, 1, 2]))
        for topic in range(1, 40)
        for subtopic in rng.sample(range(1, 9), rng.randint(1, 6))
        for number in rng.sample(range(topic), rng.randint(1, topic))
    ]
    text = "".join(" ".join(map(str, row)) + "\n" for row in rows)
    assert_equal_to_reference(make_upload(text), rows, rng, alpha, beta, level)


def test_web_track_qrels_give_the_values_of_pyndeval():
    path = require_shared_path("data/forms/qrels/qrels.web.201-250.ndeval.txt.gz")
    lines = map(str.split, gzip.decompress(path.read_bytes()).decode().splitlines())
    rows = [(*fields, int(grade)) for *fields, grade in lines]
    assert_equal_to_reference(path, rows, random.Random(1))


def test_other_measures_use_each_documents_highest_grade():
    means = evaluate(
        make_upload(QRELS), RUN, ["StRecall@3", "ERR_IA@1", "P(rel=2)@3", "NumRel"]
    ).mean
    assert means == pytest.approx(
        {"StRecall@3": 2 / 3, "ERR_IA@1": 1 / 3, "P(rel=2)@3": 1 / 3, "NumRel": 3}
    )


def test_unjudged_documents_can_be_removed_first():
    names = ["StRecall@2", "StRecall(judged_only=True)@2"]
    assert list(evaluate(make_upload(QRELS), RUN, names).mean.values()) == [1 / 3, 2 / 3]


def test_every_form_of_qrels_gives_the_same_score():
    rows = [(*fields, int(grade)) for *fields, grade in map(str.split, QRELS.splitlines())]
    frame = pl.DataFrame(rows, ["qid", "subtopic_id", "docno", "label"], orient="row")
    frame.write_parquet(parquet := io.BytesIO())
    parsed = read_qrels(make_upload(QRELS), details=["subtopics"])
    qrel_type = namedtuple("Qrel", "query_id iteration doc_id relevance")
    files = (
        frame.select(reversed(frame.columns)).write_csv(),
        frame.write_ndjson(),
        parquet.getvalue(),
    )
    sources = [
        frame,
        frame.to_pandas(),
        parsed,
        parsed.judgments,
        [qrel_type(*row) for row in rows],
    ]
    for source in [*sources, *map(make_upload, files)]:
        assert evaluate(source, RUN, "StRecall@3").mean == {"StRecall@3": 2 / 3}
    assert write_detailed_qrels(parsed.judgments).decode() == QRELS


@pytest.mark.parametrize("content", ["1 0 a 1\n1 0 b 0\n", "1 Q0 a 1\n", "1 a 1\n1 b 0\n"])
def test_plain_qrels_are_refused_for_a_diversity_measure(content):
    with pytest.raises(MeasureError, match="NRBP needs qrels by subtopic"):
        evaluate(make_upload(content), RUN, "NRBP")


def test_judging_rounds_are_not_read_as_subtopics_without_a_warning():
    with pytest.warns(InputWarning, match="no document is judged for two"):
        evaluate(make_upload("1 1 a 1\n1 1.5 b 1\n"), RUN, "NRBP")


def test_subtopic_qrels_are_not_read_as_plain_without_a_message():
    with pytest.raises(InputError, match="Grades per subtopic are read with a diversity measure"):
        evaluate(make_upload(QRELS), RUN, "AP")
    with pytest.warns(InputWarning, match="subtopics is read only with a diversity measure"):
        evaluate(make_upload("1 1 a 1\n1 2 a 1\n"), RUN, "AP")


@pytest.mark.parametrize(
    ("content", "expected_errors"),
    [
        ("1 1 a 1\n1 2 a 1\n1 1 a 0\n", {"conflicting grades": [3]}),
        ("qid,subtopic,docno,rel\n1,1,a,1\n1,,b,1\n1,x y,c,1\n", {"bad subtopic": [3, 4]}),
        ("1 1 a 1 1\n1 2 a 2 1\n1 2 b 2 0\n", {"conflicting strata": [2]}),
        ("qid,stratum,docno,rel\n1,1,a,1\n1,top,b,1\n", {"bad stratum": [3]}),
    ],
)
def test_invalid_details_are_refused_with_their_lines(content, expected_errors):
    with pytest.raises(InputError) as exception_info:
        read_qrels(make_upload(content), details=["subtopics", "stratum"])
    assert get_problem_lines(exception_info.value.report, "error") == expected_errors


def test_beta_above_one_is_refused():
    with pytest.raises(MeasureError, match="beta must be at most 1, not '2'"):
        evaluate(make_upload(QRELS), RUN, "NRBP(beta=2)")
