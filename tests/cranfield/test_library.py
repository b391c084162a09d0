import io
from collections import namedtuple

import numpy as np
import pandas as pd
import polars as pl
import pytest

import cranfield
from cranfield import InputError, InputWarning, MeasureError, evaluate, evaluation, rankings
from cranfield.document_index import DocumentIndex
from cranfield.evaluation import score_by_language, score_rankings
from cranfield.measures import parse_measures
from tests.cranfield.helpers import get_problem_lines, make_upload

QRELS = {"1": {"a": 1, "b": 0}, "2": {"c": 2}}
RUN = {"1": {"a": 1.0, "b": 2.0}, "2": {"c": 0.5}}
QRELS_ROWS = [(topic, *item) for topic in QRELS for item in QRELS[topic].items()]
RUN_ROWS = [(topic, *item) for topic in RUN for item in RUN[topic].items()]
JUDGMENTS = pl.DataFrame(QRELS_ROWS, ["topic", "document", "grade"], orient="row")
RANKING = pl.DataFrame(RUN_ROWS, ["topic", "document", "score"], orient="row")
Qrel = namedtuple("Qrel", "query_id doc_id relevance")
ScoredDoc = namedtuple("ScoredDoc", "query_id doc_id score")

FORMS = {
    "dicts": (QRELS, RUN),
    "polars": (JUDGMENTS, RANKING.lazy()),
    "pyterrier": (
        pd.DataFrame(QRELS_ROWS, columns=["qid", "docno", "label"]).astype({"qid": int}),
        pd.DataFrame(RUN_ROWS, columns=["qid", "docno", "score"]).assign(
            docid=7, rank=0, query="x"
        ),
    ),
    "ir_measures": ([Qrel(*row) for row in QRELS_ROWS], [ScoredDoc(*row) for row in RUN_ROWS]),
    "ranx": (
        pd.DataFrame(QRELS_ROWS, columns=["q_id", "doc_id", "score"], dtype=object),
        pd.DataFrame(RUN_ROWS, columns=["q_id", "doc_id", "score"], dtype=object),
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_in_memory_gives_the_same_scores(form):
    result = evaluate(*FORMS[form], ["AP", "P@1"])
    assert result.mean == {"AP": 0.75, "P@1": 0.5}
    assert result.per_topic.to_dict("list") == {
        "run": ["run", "run"],
        "topic": ["1", "2"],
        "AP": [0.5, 1],
        "P@1": [0, 1],
    }


def test_several_runs_are_named_by_key_or_by_file(tmp_path):
    paths = [tmp_path / "best.txt", tmp_path / "a" / "run.txt", tmp_path / "b" / "run.txt"]
    for path in paths:
        path.parent.mkdir(exist_ok=True)
        path.write_text("1 Q0 a 1 1 s\n2 Q0 c 1 1 s\n")
    assert list(evaluate(QRELS, paths, "AP").means) == ["best.txt", *map(str, paths[1:])]
    result = evaluate(QRELS, {"dict": RUN, "file": paths[0], "frame": RANKING}, "AP")
    assert result.table["AP"].to_dict() == {"dict": 0.75, "file": 1, "frame": 0.75}
    with pytest.raises(ValueError, match="3 runs"):
        _ = result.mean


def test_missing_topic_is_a_warning():
    with pytest.warns(InputWarning, match="topic 2 is missing"):
        assert evaluate(QRELS, {"1": {"a": 1}}, "AP").mean == {"AP": 0.5}


@pytest.mark.parametrize(
    ("qrels", "run", "message"),
    [
        (QRELS, {"1": {"a": float("nan")}}, "document a is not a number"),
        (QRELS, {"1": {"a": None}}, "document a is not a number"),
        (QRELS, {"01": {"a": 1}}, "leading zeros"),
        ({"1": {"a": 0.5}}, RUN, "not a whole number"),
        (QRELS, pl.concat([RANKING, RANKING]), "run:4: document a is already at line 1"),
        (QRELS, RANKING.drop("score"), "rank or score"),
        (QRELS, RANKING.with_columns(document=None), "document id is empty"),
        (QRELS, RANKING.with_columns(topic=1.0), "floating-point"),
        (QRELS, {}, "no ranked documents"),
    ],
)
def test_data_in_memory_is_checked_like_a_file(qrels, run, message):
    with pytest.raises(InputError, match=message):
        evaluate(qrels, run, "AP")


def test_scores_are_independent_of_batches_and_partitions(monkeypatch):
    monkeypatch.setattr(evaluation, "BATCH_SIZE", 7)
    monkeypatch.setattr(rankings, "ROWS_PER_PARTITION", 1)
    ranked = RANKING.with_columns(rank=pl.Series([2, 1, 1])).sort("topic", "rank")
    stored = {
        "ranked": ranked,
        "no scores": ranked.drop("score"),
        "shuffled": ranked[[1, 2, 0]],
        "a gap": ranked.filter(pl.col("document") != "b"),
        "nothing": ranked.clear(),
    }
    scores = score_rankings(JUDGMENTS, iter(stored.items()), parse_measures(["AP"]))
    assert [means["AP"] for means in scores.means.values()] == [0.75, 0.75, 0.75, 1, 0]
    assert scores.per_topic.row(-3) == ("a gap", "2", 1)


def test_no_rankings_give_no_scores():
    scores = score_rankings(JUDGMENTS, [], parse_measures(["AP"]))
    assert (scores.means, scores.per_topic.shape) == ({}, (0, 3))


def test_judgments_that_repeat_a_document_are_not_scored():
    with pytest.raises(MeasureError, match="twice"):
        score_rankings(pl.concat([JUDGMENTS] * 2), [("run", RANKING)], parse_measures(["AP"]))


def test_results_by_language_have_a_row_for_each():
    languages = pl.DataFrame({"document": list("abc"), "language": ["pt-BR", "de", "de"]})
    table = score_by_language(JUDGMENTS, [("run", RANKING)], languages=languages, cutoff=2)
    assert table.columns == ["run", "language", "P_LD", "share", "precision", "recall", "AP"]
    assert table.rows() == [
        ("run", "de", 0.25, 0.75, 0.5, 0.5, 0.5),
        ("run", "pt-BR", 0.25, 0.25, 0.5, 0.5, 0.5),
    ]


def test_document_index_handles_hash_collisions():
    largest = 2**64 - 1
    index = DocumentIndex(np.array([5, 5, 6, largest], np.uint64), pl.Series(list("abcd")))
    keys = np.array([5, 5, 5, 6, largest, largest, 7], np.uint64)
    indexes, rows = index.find_documents(keys, pl.Series(list("bxacxdc")))
    assert (indexes.tolist(), rows.tolist()) == ([0, 2, 3, 5], [1, 0, 2, 3])


def test_languages_in_memory_are_read_like_those_in_a_file():
    qrels, run = {"1": {"a": 1}}, {"1": {"b": 2, "a": 1}}
    # One language, first at rank 1 and last at rank 2, with one relevant document.
    assert evaluate(qrels, run, "P_LD@2", languages={"a": "EN", "b": "en"}).mean["P_LD@2"] == 0.25
    conflicting = pl.DataFrame({"docno": ["a", "a", "b"], "lang": ["en", "de", "en"]})
    with pytest.raises(InputError, match="document a has the language de"):
        evaluate(qrels, run, "P_LD@2", languages=conflicting)


@pytest.mark.parametrize("key", [5.0, b"5", None])
def test_keys_that_could_match_no_id_are_refused_rather_than_scored_0(key):
    with pytest.raises(InputError, match="the document ids are of the type"):
        evaluate({"1": {"5": 1}}, {"1": {key: 1.0}}, "AP")


def test_numpy_integers_are_accepted_as_ids_and_depth():
    run = {np.int64(1): {np.int64(4): 2.0, np.int64(5): 1.0}}
    assert evaluate({"1": {"4": 1, "5": 1}}, run, "AP", depth=np.int64(1)).mean == {"AP": 0.5}


def test_frame_with_two_score_columns_is_refused():
    run = pd.DataFrame([["1", "a", 1, 2]], columns=["qid", "docno", "score", "score"])
    with pytest.raises(InputError, match="two columns are named score"):
        evaluate({"1": {"a": 1}}, run, "AP")


def test_run_without_judged_documents_warns():
    with pytest.warns(InputWarning, match="none of its documents, such as 7.0, is judged"):
        assert evaluate({"1": {"7": 1}}, {"1": {"7.0": 2.5}}, "AP").mean == {"AP": 0}


def test_library_functions_accept_each_others_results(tmp_path):
    path = tmp_path / "run"
    path.write_text("1 Q0 a 1 1.5 x\n1 Q0 b 2 0.5 x\n")
    run, other = cranfield.read_run(path), {"1": {"c": 2, "b": 1}}
    with path.open() as file:
        assert evaluate(io.BytesIO(b"1 0 b 1\n"), file, "RR").mean == {"RR": 0.5}
    for source in (path, run, run.ranking, run.ranking.to_pandas()):
        assert set(cranfield.pool([source, other], depth=1)["document"]) == {"a", "c"}
    assert cranfield.write_run(run, "x") == path.read_bytes()
    assert cranfield.write_qrels(cranfield.read_qrels(make_upload("1 b 1"))) == b"1 0 b 1\n"
    report = cranfield.check_run(path, topics=[1], documents={"a"}).report
    assert get_problem_lines(report, "error") == {"unknown document": [2]}
