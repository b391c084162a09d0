"""A run or qrels file is read with the right role for each column, or refused with its line."""

import random

import pandas as pd
import pytest

from cranfield import InputError, check_run, evaluate, read_qrels, read_run
from cranfield.formats.document_languages import read_languages
from cranfield.qa.answer_keys import read_answer_keys
from cranfield.qa.runs import read_answers
from tests.cranfield.helpers import make_upload

SEPARATORS = [",", ";", "|", "\t", " "]


def build_file(text, separator=" "):
    """Return an upload of `text`, in which / ends a line and ~ stands for `separator`."""
    return make_upload(text.replace("~", separator).replace(" / ", "\n") + "\n", "input")


def read_judgments(text, separator=" "):
    return read_qrels(build_file(text, separator)).judgments.drop("line").rows()


def read_order(text):
    return "".join(read_run(build_file(text)).ranking["document"])


@pytest.mark.parametrize("separator", SEPARATORS)
@pytest.mark.parametrize(
    "text",
    [
        "id~query_id~product_id~label / 0~4~x~2 / 1~4~y~0",
        "query_id~doc_id~rating~seconds / 4~x~2~31 / 4~y~0~5",
        "query_id~0~doc_id~relevance / 4~0~x~2 / 4~0~y~0",
        "qid~id~title~label / 4~x~owls~2 / 4~y~bats~0",
        "# docno~qid~grade / x~4~2 / y~4~0",
        "#qid~docid~rating~seconds / 4~x~2~31 / 4~y~0~5",
        "#~qid~docno~grade~seconds / 1~4~x~2~31 / 2~4~y~0~5",
        "Thema~Runde~Dokument~Note / 4~0~x~2 / 4~0~y~0",
        "Grades of round one /  / 4~1~x~2 / 4~2~y~0",
        "0~1~2 / 4~x~2 / 4~y~0",
        "4~0~x~1~2 / 4~0~y~2~0",
        "4~Q0~x~3~2 / 4~Q0~y~3~0",
        "#comment / # 4~0~z~1 / 4~0~x~2 / ## part 2 of 3 / #done with topic four / 4~0~y~0",
    ],
)
def test_qrels_columns_are_identified(text, separator):
    assert read_judgments(text, separator) == [("4", "x", 2), ("4", "y", 0)]


@pytest.mark.parametrize("separator", SEPARATORS)
@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("id~query_id~movie~label / 0~4~77~2 / 1~4~78~0", ":1: .*in id or in movie"),
        ("qid~docid~ann~bob / q~k~3~2 / q~m~0~1", ":1: .*none is named as the grade"),
        ("qid~docid~judge1~judge2 / q~k~3~2 / q~m~0~1", ":1: .*named as the grade"),
        ("qid~docid~1~2 / q~k~3~2 / q~m~0~1", ":1: .*named as the grade"),
        ("Grades /  / qid~docid~ann~bob / q~k~3~2 / q~m~0~1", ":3: .*named as the grade"),
        ("thing~topic~grade / k~1~3 / m~1~0", ":1: .*named as the document"),
        ("film~person~label / k~1~3 / m~1~0", ":1: .*named as the topic or the document"),
        ("user~film~stars~seconds / 1~17~3~20 / 1~18~0~9", ":1: the header 'user"),
        ("qid~docno~label~label / 1~a~1~0", ":1: two columns are named label"),
        ("qid~doc_id~passage_id~label / 1~a~0~1 / 1~a~1~1", ":1: .*doc_id or in passage_id"),
        ("qid~docno~rank~score / 1~a~1~7", ":1: .*looks like a run"),
        ("1~d7~3~20 / 1~d8~0~9", ":1: .*look like a document and a grade"),
        ("0~7~a~1 / 1~7~b~0 / 2~8~c~1", ":1: .*row number"),
        ("4~qid:1~#~51 / 0~qid:1~#~37", ":1: .*learning-to-rank"),
        ("# header / 2~qid:9~1:0.5~2:0.1~#docid~=~G1", ":2: .*learning-to-rank"),
        ("1~0~a~0~1", ":1: .*stratum '0'"),
        ("1~1~5550123~2~1", ":1: .*not a grade, method and probability"),
        ("#metoo~0~a~1 / 3~0~a~1", ":1: the line starts with #metoo"),
        ("#metoo~0~a~1", ":1: the line starts with #metoo"),
        ("3~a~1 / ##x~a~1", ":2: the line starts with ##x"),
        ("qid~docno~label / #N/A~a~1 / 3~a~1", ":2: the line starts with #N/A"),
        ("docno~qid~label / b~3~1 / #REF!~3~1", ":3: the line starts with #REF!"),
        ("3~0~a~1 / 3~0~#N/A~1", ":2: the document id is #N/A"),
    ],
)
def test_ambiguous_qrels_are_refused(text, expected_message, separator):
    with pytest.raises(InputError, match=f"^input{expected_message}"):
        read_judgments(text, separator)


@pytest.mark.parametrize("separator", [",", ";", "|", "\t"])
@pytest.mark.parametrize(
    "text",
    [
        "qid~docid~relevance / red boots~11~3 / red boots~12~0",
        "red boots~11~3 / red boots~12~0",
        '"red boots"~11~3',
        "7~red boots~3 / 7~big blue hat~0",
        "red boots~0~11~3",
    ],
)
def test_id_with_whitespace_is_named_in_the_error(text, separator):
    with pytest.raises(InputError, match="id 'red boots' holds a blank"):
        read_judgments(text, separator)


def test_mixed_tabs_and_spaces_separate_trec_columns():
    assert read_judgments("4 0\tx\t2 / 4 0\ty\t0") == [("4", "x", 2), ("4", "y", 0)]


def test_one_stratified_line_is_not_prels():
    assert read_judgments("1 0 5550123 2 1") == [("1", "5550123", 1)]
    assert read_judgments("1 5550123 2 1 1") == [("1", "5550123", 2)]


def test_stray_quotes_in_one_tsv_row_do_not_shift_its_columns():
    text = 'qid~query~title~docno~label~seconds~round / 4~"so~12"~x~2~31~1'
    assert read_judgments(text, "\t") == [("4", "x", 2)]


@pytest.mark.parametrize("text", ["id~locale / a~en / b~de", "Dokument~Sprache / a~en / b~de"])
def test_unknown_header_of_languages_is_not_data(text):
    with pytest.raises(InputError, match="^input:1: "):
        read_languages(build_file(text, "\t"))


@pytest.mark.parametrize(
    "text",
    [
        "1 a 1 / 1 b 2 / 1 c 3",
        "1 a 0 / 1 b 1 / 1 c 2",
        "1 a 1 / 1 b 2 / 1 c 7",
        "1 a 11 / 1 b 12 / 1 c 13",
        "1 b 2 / 1 a 1 / 1 c 3",
        "1 a 1 / 2 c 1 / 1 b 2",
        "1 a 30 / 1 b 20 / 1 c 10",
        "1 b 3 / 1 a 3 / 1 c 0 / 2 z 5",
        "1 a 3.0 / 1 b 2.0 / 1 c 1.0",
        "1 c 0.25 / 1 b 0.5 / 1 a 1.0",
        "1 a -1 / 1 b -2 / 1 c -3",
        "1 Q0 a 1 3 t / 1 Q0 b 2 2 t / 1 Q0 c 3 1 t",
        "1 Q0 c 3 1 t / 1 Q0 b 2 2 t / 1 Q0 a 1 3 t",
        "1 Q0 c 0 1 t / 1 Q0 b 0 2 t / 1 Q0 a 0 3 t",
        "1 Q0 a 4 3 t / 1 Q0 b 90 2 t / 1 Q0 c 95 1 t",
        "1 Q0 a -1 3 t / 1 Q0 b -1 2 t / 1 Q0 c -1 1 t",
        "1 Q0 a 1.0 3 t / 1 Q0 b 2.0 2 t / 1 Q0 c 3.0 1 t",
        "1 Q0 a 1 9 t / 1 Q0 b 2 8 t / 1 Q0 c 3.5 2 t / 1 Q0 Z 3.5 2 t",
        "qid docno rank / 1 c 3.0 / 1 a 1.0 / 1 b 2.0",
    ],
)
def test_ranks_and_scores_are_distinguished(text):
    expected_start = "bac" if text.startswith("1 b 3") else "abc"
    assert read_order(text).startswith(expected_start)


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("1 a 1.0 / 1 b 2.0 / 1 c 3.0", "counts upwards"),
        ("1 a 0.0 / 1 b 1.0 / 2 c 0.0 / 2 d 1.0", "counts upwards"),
        ("1 a 1.5 / 1 b 1.5 / 1 c 3.0", "counts upwards"),
        ("1 b 2e0 / 1 a 1e0 / 1 c 3e0", "counts upwards"),
        ("1 a 3 / 1 b 2 / 1 c 1", "counts down"),
        ("1 a 1 / 1 b 1 / 1 c 3", "neither"),
        ("1 a 40 / 1 b 95 / 1 c 7", "neither"),
        ("1 a 10 / 1 b 25 / 1 c 70", "does not start"),
        ("1 Q0 a 16.85 1 t / 1 Q0 b 12.1 2 t", "swapped"),
        ("1 Q0 a 8.5 0 t / 1 Q0 b 7.5 1 t", "swapped"),
        ("1 Q0 a -3 1 t / 1 Q0 b -7 2 t", "swapped"),
        ("1 Q0 a 999 1 t / 1 Q0 b 998 2 t / 2 Q0 a 999 1 t", "swapped"),
        ("1 Q0 a 9000000000 1 t / 1 Q0 b 8000000000 2 t", "swapped"),
        ("1 Q0 b 0.2 2.0 t / 1 Q0 a 0.9 1.0 t", "swapped"),
        ("qid,docno,rank,score / 1,a,0.9,1 / 1,b,0.2,2", "swapped"),
        ("qid,docno,rank / 1,a,0.9 / 1,b,0.2", "no score column"),
        ("qid,docno,weight / 1,a,1 / 1,b,2", "none is named as the rank or score"),
        ("#metoo Q0 a 1 2 t / 1 Q0 a 1 2 t", "starts with #metoo"),
        ("1 Q0 a 1 2 t / #N/A Q0 a 1 2 my run", "starts with #N/A"),
        ("3 qid:1 1:0.1 2:0.2 # d7", "learning-to-rank"),
    ],
)
def test_run_that_could_be_scored_in_reverse_is_refused(text, expected_message):
    with pytest.raises(InputError, match=rf"^input:\d: .*{expected_message}"):
        read_order(text)


def test_swapped_columns_of_a_frame_are_refused():
    frame = pd.DataFrame({"qid": "1", "docno": ["a", "b"], "rank": [0.9, 0.2], "score": [1, 2]})
    with pytest.raises(InputError, match="swapped"):
        evaluate({"1": {"a": 1}}, frame)


@pytest.mark.parametrize("seed", range(40))
def test_run_listed_best_first_is_never_reversed(seed):
    generator = random.Random(seed)
    size = generator.randint(5, 12)
    scale = generator.choice([1, 1.0, 0.37])
    scores = [value * scale for value in sorted(generator.sample(range(20, 99), size))[::-1]]
    first_rank = generator.choice([0, 1, 1.0])
    for template in ["{0} {1}", "{0} {2}", "Q0 {0} {1} {2} t", "Q0 {0} {2} {1} t"]:
        lines = [
            "1 " + template.format(f"d{index}", first_rank + index, score)
            for index, score in enumerate(scores)
        ]
        run = check_run(build_file(" / ".join(lines))).run
        if run is None:
            assert template == "Q0 {0} {2} {1} t" or type(first_rank) is float
        else:
            assert run.ranking["document"].to_list() == [f"d{index}" for index in range(size)]


@pytest.mark.parametrize("first_field", ["#F", "#N/A"])
def test_answer_line_that_starts_with_hash_is_refused(first_field):
    text = f"# by us / F 1 t 0.9 d1 owl / {first_field} 2 t 0.5 d2 bat"
    with pytest.raises(InputError, match=f"^input:3: the line starts with {first_field}"):
        read_answers(build_file(text))


def test_pattern_line_that_starts_with_hash_is_refused():
    with pytest.raises(InputError, match="^input:3: the line starts with #12"):
        read_answer_keys(build_file("#patterns by us / 11 owls? / #12 bats?"))
