"""Every public function that takes a run takes each form that `evaluate` takes."""

import inspect
import io
from annotationlib import Format
from collections import namedtuple

import pandas as pd
import polars as pl
import pytest

import cranfield
from cranfield.evaluation import score_rankings
from cranfield.fusion import Fusion, fuse
from cranfield.measures import parse_measures
from cranfield.merging import Merge, merge

ROWS = [("1", "b", 1.0), ("1", "a", 2.0), ("2", "c", 0.5), ("2", "d", 0.25)]
TREC_TEXT = "1 Q0 a 1 2.0 tag\n1 Q0 b 2 1.0 tag\n2 Q0 c 1 0.5 tag\n2 Q0 d 2 0.25 tag\n"
QRELS = {"1": {"a": 0, "b": 1}, "2": {"c": 1, "d": 0}}
OTHER_RUN = {"1": {"b": 2.0, "a": 1.0}, "2": {"c": 2.0, "d": 1.0}}
ScoredDocument = namedtuple("ScoredDocument", ["query_id", "doc_id", "score"])
PANDAS_FRAME = pd.DataFrame(ROWS, columns=["qid", "docno", "score"])
POLARS_FRAME = pl.DataFrame(ROWS, ["topic", "document", "score"], orient="row")

RUN_FORMS = {
    "open file": lambda path: io.StringIO(TREC_TEXT),
    "parsed": cranfield.read_run,
    "dict": lambda path: {"1": {"b": 1.0, "a": 2.0}, "2": {"c": 0.5, "d": 0.25}},
    "pandas": lambda path: PANDAS_FRAME,
    "PyTerrier": lambda path: PANDAS_FRAME.assign(rank=[1, 0, 0, 1], query="two words"),
    "Polars": lambda path: POLARS_FRAME,
    "integer topics": lambda path: POLARS_FRAME.cast({"topic": pl.Int64}),
    "lazy": lambda path: POLARS_FRAME.lazy(),
    "named tuples": lambda path: [ScoredDocument(*row) for row in ROWS],
}
CALLS = {
    "evaluate": lambda run: cranfield.evaluate(QRELS, run, "AP").mean,
    "check_run": lambda run: cranfield.check_run(run, topics=["1", "2"]).run.ranking.rows(),
    "write_run": lambda run: cranfield.write_run(run, "tag"),
    "pool": lambda run: cranfield.pool(run, depth=1).rows(),
    "select": lambda run: cranfield.select({}, [run], depth=1, count=2, method="rank").rows(),
    "estimate": lambda run: repr(cranfield.estimate(QRELS, {"x": run, "y": OTHER_RUN}, depth=2)),
    "simulate": lambda run: repr(
        cranfield.simulate(QRELS, {"x": run, "y": OTHER_RUN}, depth=2, methods=["rank"])
    ),
    "fuse": lambda run: fuse([run, OTHER_RUN], Fusion("combsum")).rows(),
    "merge": lambda run: merge([run, OTHER_RUN], Merge("round-robin")).rows(),
    "score_rankings": lambda run: (
        score_rankings(
            pl.DataFrame({"topic": ["1"], "document": ["b"], "grade": [1]}),
            [("x", run)],
            parse_measures("AP"),
        ).means
    ),
}
# Their runs hold labels or generated text.
UNRANKED_FUNCTIONS = {"evaluate_labels", "write_generated_answers"}


def test_every_public_function_with_a_run_parameter_is_called():
    for name in set(cranfield.__all__) - UNRANKED_FUNCTIONS:
        if inspect.isfunction(function := getattr(cranfield, name)):
            parameters = inspect.signature(function, annotation_format=Format.STRING).parameters
            if {"run", "runs", "ranking", "rankings"} & {*parameters}:
                assert name in CALLS


@pytest.mark.parametrize("function", CALLS)
def test_every_form_gives_the_result_of_the_file(function, tmp_path):
    path = tmp_path / "run.txt"
    path.write_text(TREC_TEXT)
    expected_result = CALLS[function](path)
    for form, build_run in RUN_FORMS.items():
        assert CALLS[function](build_run(path)) == expected_result, form


def test_frames_are_written_as_trec_text():
    assert cranfield.write_run(PANDAS_FRAME, "tag").decode() == TREC_TEXT
    assert cranfield.write_qrels({"1": {"a": 2}}) == b"1 0 a 2\n"
    labels = pd.DataFrame({"qid": [1], "docno": ["a"], "label": [2]})
    assert cranfield.write_qrels(labels) == b"1 0 a 2\n"


def test_check_run_reports_a_frames_problems_by_row():
    frame = pd.DataFrame(
        {"qid": ["1", "1", "9"], "docno": ["a b", "c", "d"], "score": [1, None, 2]}
    )
    result = cranfield.check_run(frame, topics=["1"])
    assert result.run is None
    lines_by_kind = {problem.kind: problem.examples[0].line for problem in result.report.errors}
    assert lines_by_kind == {"blank in an id": 1, "bad score": 2, "unknown topic": 3}


def test_write_run_refuses_an_id_that_would_shift_the_columns():
    with pytest.raises(cranfield.InputError, match="'a b' holds a blank"):
        cranfield.write_run({"1": {"a b": 1.0}}, "tag")


def test_check_run_leaves_the_report_of_a_parsed_run_unchanged(tmp_path):
    (path := tmp_path / "run.txt").write_text(TREC_TEXT)
    run = cranfield.read_run(path)
    assert cranfield.check_run(run, depth=1).run is None
    assert not run.report.problems


def test_labels_can_be_frames():
    gold = pl.DataFrame({"id": ["a", "b"], "label": ["cat", "dog"]})
    run = pd.DataFrame({"id": ["a", "b"], "prediction": ["cat", "cat"]}).set_index("id")
    assert cranfield.evaluate_labels(gold, run, ["accuracy"]).scores == {"accuracy": 0.5}
