import random
from math import log2

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cranfield import InputError, MeasureError, evaluate
from cranfield.measures import build_trec_eval_arguments, list_measure_definitions, parse_measures
from tests.cranfield.helpers import quick_settings

pytestmark = pytest.mark.filterwarnings("ignore::cranfield.InputWarning")

# Ranked a to e: grade 2, not pooled, not relevant, grade 1, pooled but unjudged. z is missed.
QRELS = {"1": {"a": 2, "c": 0, "d": 1, "e": -1, "z": 3}}
RUN = {"1": {"a": 5, "b": 4, "c": 3, "d": 2, "e": 1}}
P, R = 2 / 5, 2 / 3
EXPECTED_VALUES = {
    "E": 1 - 2 * P * R / (P + R),
    "E(b=2)": 1 - 5 * P * R / (4 * P + R),
    "E@1": 1 - 2 * (1 / 3) / (1 + 1 / 3),
    "F_alpha(alpha=0.2)": 1 / (0.2 / P + 0.8 / R),
    "SetF(beta=4)": 5 * P * R / (4 * P + R),
    "ERR@10": 3 / 8 + (5 / 8) * (1 / 8) / 4,
    "ERR@3": 3 / 8,
    "nDCG(dcg='exp-log2')@10": (3 + 1 / log2(5)) / (7 + 3 / log2(3) + 1 / 2),
    "nDCG(gains={1:4,3:0.5})": (2 + 4 / log2(5)) / (4 + 2 / log2(3) + 0.5 / 2),
    "RBP": 0.1 * (1 + 0.9**3),
    "RBP(p=0.5,rel=2)": 0.5,
    "RBPResidual(p=0.5)": 0.5 * (0.5 + 0.5**4) + 0.5**5,
    "Judged@2": 1 / 2,
    "Judged@10": 3 / 5,
    "Unjudged@10": 2 / 10,
    "P(rel=2)@5": 1 / 5,
    "P(judged_only=True)@3": 2 / 3,
    "RR(rel=3)": 0,
    "AP@3": 1 / 3,
    "IPrec@0.5": 1 / 2,
    "NumRet(rel=1)": 2,
    "Utility(weights=[2,-1,-0.5,0])": 4 - 3 - 0.5,
}


@pytest.mark.parametrize("name", EXPECTED_VALUES)
def test_measure_matches_hand_computed_value(name):
    assert evaluate(QRELS, RUN, [name]).mean == {name: pytest.approx(EXPECTED_VALUES[name])}


@pytest.mark.parametrize("level", [0, 1, 2])
def test_measure_value_is_independent_of_other_measures(level):
    rng = random.Random(level)
    ids = [f"d{number}" for number in range(60)]
    qrels = {t: {d: rng.randint(-1, 2) for d in rng.sample(ids, 35)} for t in "123"}
    run = {t: {d: rng.randrange(12) for d in rng.sample(ids, 45)} for t in "124"}
    languages = {document: rng.choice(["en", "de"]) for document in ids}
    settings = {"relevance_level": level, "languages": languages, "collection_size": 60}
    names = [
        definition.example
        for definition in list_measure_definitions()
        if definition.reads != "all" and not definition.detail
    ]
    names += ["Judged@7", "AP(rel=0)", "nDCG(gains={0:1})", "P(judged_only=True)@5"]
    # Bpref reads every judged document.
    combined_means = evaluate(qrels, run, [*names, "Bpref"], **settings).mean
    for name in names:
        assert evaluate(qrels, run, name, **settings).mean[name] == combined_means[name], name


def test_err_uses_the_scales_top_grade():
    assert evaluate(QRELS, RUN, "ERR@1", top_grade=4).mean["ERR@1"] == 3 / 16
    with pytest.raises(MeasureError, match="above the top grade"):
        evaluate(QRELS, RUN, "ERR@1", top_grade=2)


def test_depth_is_applied_before_judged_only():
    means = evaluate(QRELS, RUN, ["NumRet", "NumRel", "AP"], depth=3, judged_only=True).mean
    assert means == {"NumRet": 2, "NumRel": 3, "AP": pytest.approx(1 / 3)}


def test_missing_topic_gets_worst_score():
    qrels = {"1": {"a": 1}, "2": {"b": 1}}
    assert evaluate(qrels, {"1": {"a": 1.0}}, ["AP", "E"]).mean == {"AP": 0.5, "E": 0.5}


@pytest.mark.parametrize("definition", list_measure_definitions(), ids=lambda measure: measure.name)
def test_every_measure_scores_a_run_with_no_judged_document_as_a_number(definition):
    rows = {"topic": "1", "subtopic": ["1", "2"], "document": "z", "stratum": 1, "grade": -1}
    qrels = pl.DataFrame(rows) if definition.detail else {"1": {"z": -1}}
    scores = evaluate(qrels, RUN, definition.example, languages=dict.fromkeys("abcde", "en"))
    assert abs(scores.mean[definition.example]) <= 5
    assert definition.explanation.endswith(".")


def make_multilingual_case(letters):
    documents = [f"d{rank}" for rank in range(len(letters))]
    qrels = {
        "1": {
            document: int(letter.isupper())
            for document, letter in zip(documents, letters, strict=True)
        }
    }
    run = {"1": {document: -rank for rank, document in enumerate(documents)}}
    return qrels, run, dict(zip(documents, letters.lower(), strict=True))


def test_p_ld_reproduces_the_published_table():
    qrels, run, languages = make_multilingual_case(
        "FFFFgHHGGgGhffgGHHHGFGHffFGFHHFFfGGFFFGgGHGHHFFFFf"
    )
    means = evaluate(qrels, run, [f"P_LD@{k}" for k in range(5, 51, 5)], languages=languages).mean
    table = "0.2000 0.3714 0.1524 0.1557 0.1252 0.1049 0.0902 0.0791 0.0706 0.0636"
    assert [f"{value:.4f}" for value in means.values()] == table.split()


def test_per_language_measures_match_hand_computed_values():
    qrels, run, languages = make_multilingual_case("FgFGfG")
    expected = {
        "P_LD(lang=g)@4": 2 / 4 * 1 / 4,
        "Share(lang=f)@5": 3 / 5,
        "LangP(lang=f)@5": 2 / 3,
        "LangR(lang=g)@5": 1 / 2,
        "LangAP(lang=g)": (1 / 2 + 2 / 3) / 2,
    }
    assert evaluate(qrels, run, expected, languages=languages).mean == pytest.approx(expected)


def test_language_measures_use_ranks_after_judged_only():
    qrels, run, languages = make_multilingual_case("fGfG")
    del qrels["1"]["d0"]
    means = evaluate(qrels, run, "P_LD@3", languages=languages, judged_only=True).mean
    assert means["P_LD@3"] == pytest.approx(1 / 3 * 2 / 3)


def test_unknown_language_is_an_error_that_names_the_document():
    qrels, run, languages = make_multilingual_case("FGF")
    del languages["d2"]
    assert evaluate(qrels, run, "P_LD@2", languages=languages).mean["P_LD@2"] == 1
    with pytest.raises(InputError, match="document d2"):
        evaluate(qrels, run, "P_LD@3", languages=languages)


@pytest.mark.parametrize(
    ("spelling", "name", "trec_eval"),
    [
        ("AP", "AP", "map"),
        ("MAP@100", "MAP@100", "map_cut.100"),
        ("ndcg@10", "ndcg@10", "ndcg_cut.10"),
        ("P.10", "P_10", "P.10"),
        ("P_10", "P_10", "P.10"),
        ("IPrec@0.0", "IPrec@0.0", "iprec_at_recall.0.0"),
        ("iprec_at_recall_0.10", "iprec_at_recall_0.10", "iprec_at_recall.0.1"),
        ("set_F.0.5", "set_F_0.5", "set_F.0.5"),
        ("ndcg.1=3,2=9", "ndcg_1=3,2=9", "ndcg.1=3.0,2=9.0"),
        ("ndcg.1=0.9,2=0.2", "ndcg_1=0.9,2=0.2", None),
        ("rbp.p=0.8", "rbp_p=0.8", None),
        ("P(rel=2)@10", "P(rel=2)@10", None),
        ("RR@10", "RR@10", None),
        ("nDCG(dcg=exp-log2)", "nDCG(dcg=exp-log2)", None),
        ("Judged@10", "Judged@10", None),
    ],
)
def test_measure_name_maps_to_trec_eval_argument(spelling, name, trec_eval):
    assert [(measure.name, measure.trec_eval) for measure in parse_measures([spelling])] == [
        (name, trec_eval)
    ]


def test_trec_eval_arguments_join_cutoffs():
    measures = parse_measures(["P@10", "AP", "P@5", "P.5", "ERR@5"])
    assert build_trec_eval_arguments(measures) == ["P.10,5", "map"]


@pytest.mark.parametrize(
    ("spelling", "message"),
    [
        ("ndgc@10", "Did you mean nDCG"),
        ("P@0", "whole number from 1"),
        ("P.5,x", "whole number from 1"),
        ("R", "like R@10"),
        ("IPrec@10", "from 0 to 1"),
        ("RBP(p=nan)", "from 0 to below 1"),
        ("nDCG(rel=2)", "no parameter is called rel"),
        ("P(2)@10", "name=value"),
        ("Bpref@10", "takes no cutoff"),
        ("map.10", "nothing after a dot"),
        ("ndcg_rel", "leaves out"),
        ("", "no such measure"),
    ],
)
def test_invalid_measure_name_error_has_remedy(spelling, message):
    with pytest.raises(MeasureError, match=message):
        parse_measures([spelling])


DOCUMENTS = st.sampled_from([f"d{n}" for n in range(14)])
TOPICS = st.sampled_from("123")
# pytrec_eval is only trusted on topics with at least one judged document.
GRADES = st.dictionaries(DOCUMENTS, st.integers(-2, 3)).map(lambda grades: {"d0": 0, **grades})
GRADES = GRADES.filter(lambda grades: max(grades.values()) >= 0)
SCORES = st.dictionaries(DOCUMENTS, st.integers(-2, 3).map(float), min_size=1)
NAMES = """map Rprec bpref recip_rank infAP iprec_at_recall 11pt_avg Rprec_mult utility ndcg
    P.1,3,20 recall.2,20 ndcg_cut.1,4,20 map_cut.3,20 relative_P.2,20 success.1,4 set_P set_recall
    set_relative_P set_map set_F num_ret num_rel_ret num_nonrel_judged_ret"""
REFERENCE = NAMES.split()


@quick_settings
@given(st.dictionaries(TOPICS, GRADES), st.dictionaries(TOPICS, SCORES), GRADES, SCORES, st.data())
def test_random_runs_score_as_in_pytrec_eval(qrels, run, grades, scores, data):
    pytrec_eval = pytest.importorskip("pytrec_eval", reason="needs the `reference` extra")
    qrels, run = {**qrels, "0": grades}, {**run, "0": scores}
    level, judged_only = data.draw(st.integers(1, 3)), data.draw(st.booleans())
    reference = pytrec_eval.RelevanceEvaluator(qrels, REFERENCE, level, judged_only).evaluate(run)
    actual = evaluate(qrels, run, REFERENCE, relevance_level=level, judged_only=judged_only)
    for row in actual.scores.per_topic.drop("run").iter_rows(named=True):
        expected = reference.get(row.pop("topic"), dict.fromkeys(row, 0))
        # trec_eval divides 0 by 0 for a ranking with nothing left in it.
        expected = {name: value if value == value else 0 for name, value in expected.items()}
        assert row == pytest.approx(expected)
