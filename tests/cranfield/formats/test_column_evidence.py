"""Runs and qrels with confusable columns are read correctly or refused with the cause."""

import json

import pandas as pd
import pytest

from cranfield import InputError, evaluate, read_qrels, read_run
from tests.cranfield.formats.test_column_roles import build_file, read_judgments, read_order
from tests.cranfield.formats.test_structured_formats import write_json_lines, write_parquet
from tests.cranfield.helpers import get_problem_lines, make_upload

DELIMITERS = [",", ";", "\t"]


@pytest.mark.parametrize("delimiter", DELIMITERS)
@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("1~Q0~a~1~1000 / 1~Q0~b~2~999", ":1: .*'1000' is not a grade"),
        ("1~0~a~2~35 / 1~0~b~1~12", ":1: .*'35' is not a grade"),
        ("1~Q0~a~1~3 / 1~Q0~b~2~2 / 1~Q0~c~3~1", ":1: .*run without a tag"),
        ("11~0~d1~2~ / 11~0~d2~1~ / 12~0~d3~2~", ":1: .*5 cells.*grade is empty"),
        ("11~0~d1~2~1 / 11~0~d2~1~ / 12~0~d3~2~", ":2: .*5 cells.*grade is empty"),
        ("1~0~7001~ / 2~0~7002~", ":1: .*grade is empty"),
        ("1~0~~2", ":1: .*document is empty"),
        ("1~0~7 / 2~0~8", ":1: .*always 0"),
        ("qid~docno~rel / 1~a~1 / #N/A~b~#N/A", ":3: .*#N/A, a spreadsheet"),
        ("qid~docno~rel / 1~a~1 / #N/A~b~", ":3: .*#N/A, a spreadsheet"),
        ("#N/A~#N/A~#N/A / 1~a~1", ":1: .*#N/A, a spreadsheet"),
        ("1~a~1 / #metoo~b~#REF!", ":2: .*starts with #metoo"),
        ("query_id~id~doc~label / q1~d1~Kettle~1", ":1: .*in doc or in id"),
        ("qid~product_id~doc~label / q1~d1~Kettle~1", ":1: .*in doc or in product_id"),
        ("qid~article_id~id~label / q1~A~A-1~1", ":1: .*in article_id or in id"),
        ("id~qid~did~pid~label / 0~q1~d~3~1", ":1: .*in pid or in did"),
        ("qid~id~url~label / q1~0~u~1 / q1~1~v~1", ":1: .*in id or in url"),
        ("qid~id~movie_id~label / q1~x~u~1", ":1: .*in id or in movie_id"),
        ("topic_number~turn_number~docid~rel / 31~1~d1~1", ":1: .*turn_number numbers turns"),
        ("conversation~turn_id~docid~rel / 31~1~d1~1", ":1: .*turn_id numbers turns"),
        ("1~301~7001~1 / 2~301~7002~0 / 3~302~7003~1", ":1: .*row number"),
        ("0~301~7001~1 / 1~301~7002~0 / 5~302~7003~1", ":1: .*row number"),
        ("1~7~a~1 / 2~7~b~0 / 3~8~c~1", ":1: .*row number"),
        ("301~7001~10~35 / 301~7002~0~12", ":1: .*a document and a grade"),
        ("urteil~anfrage~dokument / 1~301~7001 / 0~301~7002", ":1: the header 'urteil"),
        ("~0~1~2 / 0~1~d1~1", ":1: the header .* no known column name"),
        ("col1~col2~col3~col4 / 1~d1~1~30", ":1: the header 'col1"),
        ("qid~Q0~rel~uid / 1~0~1~7", ":1: .*named as the document"),
    ],
)
def test_ambiguous_qrels_are_refused_with_the_cause(text, expected_message, delimiter):
    with pytest.raises(InputError, match=f"^input{expected_message}"):
        read_judgments(text, delimiter)


@pytest.mark.parametrize("delimiter", DELIMITERS)
@pytest.mark.parametrize(
    "text",
    [
        "4~0~x~2~ / 4~0~y~0~",
        "qid~docno~score~rating / 4~x~2~5 / 4~y~0~5",
        "qid~docid~qrel / 4~x~2 / 4~y~0",
        "qid~pmid~rel / 4~x~2 / 4~y~0",
        "topic_id~iteration~cord_uid~relevance / 4~0.5~x~2 / 4~1~y~0",
        "request~Q0~passage_id~relevance / 4~Q0~x~2 / 4~Q0~y~0",
        "qid~0~asin~rel / 4~0~x~2 / 4~0~y~0",
        "query_id~id~label~comment / 4~x~2~good / 4~y~0~bad",
        "query_id~product_id~id~label / 4~x~1~2 / 4~y~2~0",
        "qid~turn~docno~rel / 4~1~x~2 / 4~1~y~0",
        "query~qid~docno~rel / #2 pencils~4~x~2 / # a comment / # 2 pens~4~y~0",
        "row~qid~docno~rel / 0~4~x~2 / # 1~4~z~1 / 2~4~y~0",
        "V1~V2~V3 / 4~x~2 / 4~y~0",
        "col1~col2~col3~col4 / 4~0~x~2 / 4~0~y~0",
        "#qrels~for~track~2021 / 4~0~x~2 / 4~0~y~0",
        "#topic~0~docno~rel / 4~0~x~2 / 4~0~y~0",
        "```text / 4~0~x~2 / 4~0~y~0 / ```",
        "``` / qid~docno~rel / 4~x~2 / 4~y~0 / ```",
        '```json / {"4": {"x": 2, "y": 0}} / ```',
    ],
)
def test_unambiguous_qrels_are_read(text, delimiter):
    assert read_judgments(text, delimiter) == [("4", "x", 2), ("4", "y", 0)]


@pytest.mark.parametrize(
    ("text", "expected_topics"),
    [
        ("1,0,a,1, / 2,0,b,1,", ["1", "2"]),
        ("1 1 a 1 / 2 1 b 1 / 3 1 c 1", ["1", "2", "3"]),
        ("1 ann a 1 / 2 ann b 1", ["1", "2"]),
        ("turn_id Q0 passage_id relevance / 31_1 Q0 a 1", ["31_1"]),
        ("topic turn docno rel / 31_1 1 a 1", ["31_1"]),
    ],
)
def test_qrels_with_one_judgment_per_topic_are_read(text, expected_topics):
    assert [topic for topic, _, _ in read_judgments(text)] == expected_topics


def test_stratified_qrels_are_read_with_a_warning():
    qrels = read_qrels(build_file("1 0 a 1 2 / 1 0 b 1 0 / 1 0 c 2 -1"))
    assert qrels.judgments["grade"].to_list() == [2, 0, -1]
    assert get_problem_lines(qrels.report, "warning") == {"stratified qrels": [1]}


@pytest.mark.parametrize(
    "convert",
    [
        lambda columns: make_upload(write_json_lines(columns)),
        lambda columns: make_upload(write_parquet(columns)),
        pd.DataFrame,
    ],
)
def test_id_column_is_the_document_unless_it_counts_rows(convert):
    columns = {"qid": [1, 1], "id": [70, 9], "score": [2.5, 1.5], "latency": [3, 4]}
    qrels = {"1": {"9": 1}}
    assert evaluate(qrels, convert(columns), ["RR"]).mean["RR"] == 0.5
    with pytest.raises(InputError, match="in id or in latency"):
        evaluate(qrels, convert(columns | {"id": [0, 1]}), ["RR"])


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("1 Q0 a 1 2.0 t / #metoo Q0 b 1 inf t", ":2: .*starts with #metoo"),
        ("1 Q0 a 1 2.0 t / #metoo Q0 b - 2.0 t", ":2: .*starts with #metoo"),
        ("1 Q0 a 1 2.0 t / #metoo Q0 b 1 2.0", ":2: .*starts with #metoo"),
        ("qid,docno,score / 1,a,1.5 / #N/A,b,#DIV/0!", ":3: .*#N/A"),
        ("1 Q0 b 20 2 t / 1 Q0 a 35 1 t / 1 Q0 c 11 3 t", ":1: .*swapped"),
        ("1 Q0 a 14.2 1 t / 1 Q0 b None 2 t / 1 Q0 c 3.1 3 t", ":1: .*swapped"),
        ("1 Q0 a 14 1 t / 1 Q0 b None 2 t / 1 Q0 c 3 3 t", ":1: .*swapped"),
        ('qid,docno,score,text / 1,a,2.5,"line one / line two"', ":2: a quoted cell continues"),
        ('qid\tdocno\tscore\ttext / 1\ta\t2.5\t"one / two" / 1\tb\t1\tx', ":2: a quoted cell"),
    ],
)
def test_ambiguous_run_is_refused_with_the_cause(text, expected_message):
    with pytest.raises(InputError, match=f"(?m)^input{expected_message}"):
        read_order(text)


@pytest.mark.parametrize("first_rank", [0, 1])
def test_swapped_countdown_scores_are_refused(first_rank):
    lines = [f"1 Q0 d{index} {100 - index} {first_rank + index} t" for index in range(100)]
    with pytest.raises(InputError, match="swapped.*best document first"):
        read_order(" / ".join(lines))


def test_short_run_listed_worst_first_is_read_with_a_warning():
    run = read_run(build_file("1 Q0 b 2 1 t / 1 Q0 a 1 2 t"))
    assert run.ranking["document"].to_list() == ["a", "b"]
    assert get_problem_lines(run.report, "warning") == {"swapped columns": [1]}


@pytest.mark.parametrize(
    "text",
    [
        "1 Q0 b 12 2 t / 1 Q0 a 11 3 t / 1 Q0 c 13 1 t",
        "query_id Q0 asin rank score tag / 1 Q0 a 1 3 t / 1 Q0 b 2 2 t / 1 Q0 c 3 1 t",
        'qid,docno,score,text / 1,a,3,"stray / 1,b,2,x / 1,c,1,y',
        "#qid Q0 docno rank score tag / 1 Q0 a 1 3 t / 1 Q0 b 2 2 t / 1 Q0 c 3 1 t",
        "``` / 1 Q0 a 1 3 t / 1 Q0 b 2 2 t / 1 Q0 c 3 1 t / ```",
    ],
)
def test_unambiguous_run_is_read(text):
    assert read_order(text) == "abc"


def test_fenced_json_array_is_read():
    records = json.dumps([{"qid": 4, "docno": "x", "rel": 2}])
    assert read_judgments(f"```json / {records} / ```") == [("4", "x", 2)]


def test_parquet_without_its_first_bytes_is_refused_as_damaged():
    content = write_parquet({"qid": [1], "docno": ["a"], "score": [1.5]})
    with pytest.raises(InputError, match="damaged or truncated Parquet"):
        read_run(make_upload(content[20:]))
