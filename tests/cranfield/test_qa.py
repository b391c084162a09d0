import json
import random
import statistics
from io import BytesIO

import polars as pl
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from cranfield.diagnostics import InputError
from cranfield.formats.files import Upload
from cranfield.qa import patterns
from cranfield.qa.answer_keys import ParsedAnswerKey, read_answer_keys
from cranfield.qa.questions import read_questions
from cranfield.qa.runs import read_answers
from cranfield.qa.validation import check_answers
from poolhouse.cli import main
from tests.support.requirements import require_shared_path

EXAMPLE_LINES = [
    f"{verdict} F 000{number} sys1 {confidence} DOC-{number} 1909 metri"
    for number, (verdict, confidence) in enumerate(
        zip("RWRXU", [0.9, 0.8, 0.6, 0.4, 0.1], strict=True), 1
    )
]


def make_upload(content):
    return Upload("f", BytesIO(content.encode() if isinstance(content, str) else content))


def run_eval_qa(lines, *options, column="all"):
    result = CliRunner().invoke(main, ["eval-qa", "-", *map(str, options)], input="\n".join(lines))
    assert result.exit_code == 0, result.output
    rows = [line.split() for line in result.stdout.splitlines()]
    return {name: float(value) for name, label, value in rows if label == column}


def test_measures_match_hand_computed_example():
    expected = {"accuracy": 0.4, "cws": 0.6133, "k1": 0.04, "r": 0.5404, "accuracy_lenient": 0.6}
    assert expected.items() <= run_eval_qa(EXAMPLE_LINES).items()


def test_mrr_matches_clef_2003_published_value():
    ranks = [1] * 75 + [2] * 13 + [3] * 9 + [0] * 103
    lines = [
        f"{'R' if rank == right else 'W'} F {number} t - D a{rank}"
        for number, right in enumerate(ranks)
        for rank in (1, 2, 3)
    ]
    scores = run_eval_qa(lines)
    assert (scores["mrr"], scores["accuracy"]) == (0.4225, 0.375)
    assert not {"cws", "k1", "r", "nil_precision", "nil_recall"} & set(scores)


def test_confidence_ties_are_broken_by_id_and_r_is_undefined():
    scores = run_eval_qa(["R F b t 0.1 D x", "W F a t 0.1 D x", "W F c t 0.1 D x"])
    assert scores["cws"] == round((0 + 1 / 2 + 1 / 3) / 3, 4) and "r" not in scores


def test_question_file_adds_unanswered_questions_and_nil_recall(tmp_path):
    path = tmp_path / "questions.csv"
    path.write_text("id,type,question,answer\n1,F,A?,x\n2,D,B?,NIL\n3,D,C?,\n4,F,D?,y\n5,F,E?,z\n")
    lines = ["R F 1 t 0.5 D x", "R D 2 t 0.9 NIL", "W F 4 t 0.2 NIL", "? F 5 t 0.1 D q"]
    scores = run_eval_qa(lines, "--questions", path)
    expected = {"num_q": 5, "accuracy": 0.4, "c_at_1": 0.48, "unjudged": 1, "k1": 0.22}
    assert (expected | {"nil_precision": 0.5, "nil_recall": 0.5}).items() <= scores.items()
    definitions = run_eval_qa(lines, "--questions", path, "--by-type", column="definition")
    assert (definitions["num_q"], definitions["cws"]) == (2, 0.75)
    assert "nil_recall" not in run_eval_qa(lines)


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.sampled_from("RWXU"), st.integers(0, 4)), min_size=2, max_size=30))
def test_scores_follow_their_definitions_in_any_order_of_questions(answers):
    lines = [f"{verdict} F {n:02} t {level / 4} D a" for n, (verdict, level) in enumerate(answers)]
    scores = run_eval_qa(lines, "--digits", 12)
    assert run_eval_qa(random.Random(1).sample(lines, len(lines)), "--digits", 12) == scores
    ordered = sorted(answers, key=lambda answer: -answer[1])
    right, levels = [verdict == "R" for verdict, _ in ordered], [level for _, level in ordered]
    cws = statistics.mean(sum(right[:i]) / i for i in range(1, len(right) + 1))
    assert scores["cws"] == pytest.approx(cws)
    varies = len(set(right)) > 1 and len(set(levels)) > 1
    expected = pytest.approx(statistics.correlation(levels, right), abs=1e-9) if varies else None
    assert scores.get("r") == expected


def test_run_without_verdicts_is_refused_with_its_line():
    result = CliRunner().invoke(main, ["eval-qa", "-"], input="R F 1 t - D a\nF 2 t - D a\n")
    assert (result.exit_code, result.stdout) == (2, "") and "stdin:2: " in result.stderr


RECORDS = [
    {"question": "01", "confidence": 0.5, "document": "D-1", "answer": "Zoë, 3 m"},
    {"question": "02", "confidence": 1, "answer": "NIL"},
]


@pytest.mark.parametrize(
    "content",
    [
        "F 01 t 0.5 D-1 Zoë,  3 m\nD 02 t 1 NIL\n",
        "My run\r\n\r\nf\t01\tt\t0,5\tD-1\tZoë, 3 m\r\nD\t02\tt\t1\tnil\t\r\n".encode("utf-16"),
        'F,01,t,0.5,D-1,"Zoe\u0308, 3 m"\nD,02,t,1,NIL,\n',
        "Question;Confidence;Document;Answer\n02;1;;NIL\n01;0,5;D-1;Zoë, 3 m\n".encode("cp1252"),
        "\n".join(map(json.dumps, RECORDS)),
    ],
)
def test_run_formats_and_encodings_parse_identically(content):
    table = read_answers(make_upload(content)).lists.table
    assert table.select("topic", "confidence", "document", "answer").rows() == [
        ("01", 0.5, "D-1", "Zoë, 3 m"),
        ("02", 1, "NIL", ""),
    ]


def test_check_reports_every_kind_of_problem_at_its_line():
    lines = ["F 1 t 0.5 D a", "F 1 t 0.4 D b", "F 9 t 0.5 D a", "F 2 t 0.5 E a", "F 3 t 1.5 D a"]
    lines += ["F 4 t - NIL", "F 5 t nan D a", "F 5 t 0.5 D", "1 Q0 D 1 2.5 t"]
    documents = pl.LazyFrame({"id": ["D"]})
    result = check_answers(
        make_upload("\n".join(lines)), topics="12345", documents=documents, depth=1
    )
    assert result.run is None
    assert {
        problem.kind: [example.line for example in problem.examples]
        for problem in result.report.errors
    } == {
        "too many answers": [2],
        "unknown question": [3],
        "unknown document": [4],
        "bad confidence": [5, 7],
        "some confidences": [6],
        "no answer": [8],
        "bad line": [9],
    }


def test_clef_and_trec_question_and_pattern_files_are_read():
    directory = require_shared_path("data/forms/questions")
    clef = read_questions(directory / "QA-CLEF08-PT-PT_test.xml").topics
    assert (len(clef), clef[2].id, clef[2].language, clef[2].line) == (200, "0003", "pt", 5)
    assert (clef[2].title, clef[2].extra) == ("Quando é que ele foi criado?", {"group": "2601"})
    trec = read_questions(directory / "trec11questions", language="en")
    assert (len(trec.topics), trec.topics[1].title) == (500, "Who is Tom Cruise married to?")
    keys = {key.question: key for key in read_answer_keys(directory / "trec11patterns")[0]}
    assert keys["1400"].patterns == ["1860", "1844"] and "1420" not in keys
    answers = ["a 120-FOOT drop", "1120 feet", "120 m"]
    assert patterns.match_answers(keys["1414"].patterns, answers) == [True, False, False]


@pytest.mark.parametrize(
    "content",
    [
        "F IT EN 0001 Chi è, lui?\nF IT FR 0001 Chi è, lui?\nT IT EN 0002 Quando?\n",
        "F;IT;EN;0001;Chi è, lui?\nT;IT;EN;0002;Quando?\n".encode("cp1252"),
        "ID\tType\tLanguage\tQuestion\n0001\tFactoid\tit\tChi è, lui?\n0002\ttemporal\tit\tQuando?",
    ],
)
def test_questions_read_the_same_in_lines_and_tables(content):
    questions = read_questions(make_upload(content))
    texts = [(topic.id, topic.language, topic.title) for topic in questions.topics]
    assert texts == [("0001", "it", "Chi è, lui?"), ("0002", "it", "Quando?")]
    assert questions.types == {"0001": "F", "0002": "T"}


def test_spreadsheet_answers_are_kept_out_of_question_text():
    workbook, stream = Workbook(), BytesIO()
    workbook.active.append(
        ["id", "question en", "question de", "Answers DE", "answer_en", "Solution"]
    )
    workbook.active.append([1, "Who?", "Wer?", "Ada | Lovelace", "NIL", "Ada"])
    workbook.save(stream)
    questions = read_questions(make_upload(stream.getvalue()))
    assert [(t.title, t.extra) for t in questions.topics + questions.translations] == [
        ("Who?", {}),
        ("Wer?", {}),
    ]
    assert questions.keys == [
        ParsedAnswerKey("1", "de", ["Ada", "Lovelace"]),
        ParsedAnswerKey("1", "en", has_none=True),
    ]
    assert "solution" in questions.report.lines()[0]


def test_catastrophic_backtracking_pattern_terminates():
    assert patterns.match_answers(["(a+)+b", "(a|aa)*c"], ["a" * 500, "aab"]) == [False, True]


@pytest.mark.parametrize("pattern", ["(?<=a)b", r"(a)\1", "a)(b", r"((\w{99}){99}){99}", "a" * 501])
def test_pattern_that_cannot_be_matched_in_linear_time_is_refused(pattern):
    with pytest.raises(InputError, match="f:2: .*pattern"):
        read_answer_keys(make_upload(f"1 fine\n2 {pattern}\n"))


@pytest.mark.parametrize(
    "line",
    ["F EN EN 1 Who?\tAda", "F\tEN\tEN\t1\tWho?\tAda", "Factoid EN EN 1 Who?\nF EN EN 2 Why?"],
)
def test_malformed_question_line_is_rejected(line):
    with pytest.raises(InputError, match="f:1: "):
        read_questions(make_upload(line))


def test_pattern_whitespace_and_accents_are_normalized():
    (key,), _report = read_answer_keys(make_upload("1 Jose\u0301\xa0Marti\n"))
    assert patterns.match_answers(key.patterns, ["Jos\xe9 Marti"]) == [True]
