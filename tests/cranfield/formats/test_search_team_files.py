"""Quepid's and OpenSearch's files, in which a query's text is its key."""

import json
import random

import pandas as pd
import pytest
from click.testing import CliRunner

import cranfield
from cranfield.formats.blocks import BLOCK_BYTES
from cranfield.formats.query_ids import build_query_id
from poolhouse.cli import main

RATINGS = 'query,docid,rating\nstar wars,d1,3\nstar wars,d2,\n"#1 fan, 4k",d3,1.0\nstar trek\n'
BOOK = "query,docid,Ann Lee,Bo,remark\nstar wars,d1,3,2,good\nstar wars,d2,,0,\nipod,d3,1,1,\n"


@pytest.fixture
def write_file(tmp_path):
    def write_file(content, name="file"):
        (path := tmp_path / name).write_text(content)
        return path

    return write_file


def read_grades(path, **options):
    return cranfield.read_qrels(path, **options).judgments.drop("line").rows()


def read_titles(path):
    return {topic.id: topic.title for topic in cranfield.read_topics(path).topics}


def format_judgment_list(*ratings):
    entries = [{"docId": f"d{index}", "rating": value} for index, value in enumerate(ratings)]
    return json.dumps({"name": "x", "judgmentRatings": [{"query": "a b", "ratings": entries}]})


def test_quepid_ratings_give_topics_and_qrels(write_file):
    path = write_file(RATINGS)
    assert read_grades(path) == [("star_wars", "d1", 3), ("%231_fan,_4k", "d3", 1)]
    assert read_titles(path) == {
        "star_wars": "star wars",
        "%231_fan,_4k": "#1 fan, 4k",
        "star_trek": "star trek",
    }
    assert not any(topic.extra for topic in cranfield.read_topics(path).topics)


def test_runs_name_queries_by_text_or_by_id(write_file):
    qrels = write_file("query,docid,rating\nstar wars,d1,3\nipod,d3,1\n", "qrels")
    rows = [("star wars", "d2", 2), ("star wars", "d1", 1), ("ipod", "d3", 1)]
    frame = pd.DataFrame(rows, columns=["query", "docid", "score"])
    trec_text = "star_wars Q0 d2 1 2 x\nstar_wars Q0 d1 2 1 x\nipod Q0 d3 1 1 x\n"
    snapshot = "Query Text,Doc ID,Doc Position\nstar wars,d2,1\nstar wars,d1,2\nipod,d3,1\n"
    texts = [frame.to_csv(index=False), trec_text, snapshot]
    for run in [frame, *(write_file(text, f"run{index}") for index, text in enumerate(texts))]:
        assert cranfield.evaluate(qrels, run, "AP").mean == {"AP": 0.75}


def test_each_judge_has_own_qrels(write_file):
    path = write_file(BOOK)
    assert read_grades(path, judge="Ann Lee") == [("star_wars", "d1", 3), ("ipod", "d3", 1)]
    assert [row[2] for row in read_grades(path, judge="Bo")] == [2, 0, 1]
    with pytest.raises(cranfield.InputError, match="each of the judges Ann Lee, Bo\\."):
        read_grades(path)
    with pytest.raises(cranfield.InputError, match="has no judge Cy"):
        read_grades(path, judge="Cy")
    result = CliRunner().invoke(main, ["agreement", str(path)])
    assert "confusion_3_2\t1\n" in result.stdout and "confusion_1_1\t1\n" in result.stdout


@pytest.mark.parametrize(
    ("ratings", "expected_grades", "is_scaled"),
    [
        (["0.6", "1.0", 0.7], [6, 10, 7], True),
        (["0.25", "0"], [25, 0], True),
        (["0.12345"], [123], True),
        (["3.000", 0, None], [3, 0], False),
    ],
)
def test_opensearch_ratings_become_whole_grades(write_file, ratings, expected_grades, is_scaled):
    qrels = cranfield.read_qrels(write_file(format_judgment_list(*ratings)))
    assert qrels.judgments["grade"].to_list() == expected_grades
    assert bool(qrels.report.warnings) == is_scaled


def test_opensearch_queries_are_topics(write_file):
    queries = [{"queryText": "a b"}, {"queryText": "1984"}]
    query_set = json.dumps({"name": "x", "description": "y", "querySetQueries": queries})
    for content in (query_set, "\n".join(map(json.dumps, queries))):
        assert read_titles(write_file(content)) == {"a_b": "a b", "1984": "1984"}
    assert read_titles(write_file(format_judgment_list("1"))) == {"a_b": "a b"}


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        (BOOK.replace(",3,2", ",3,1|2"), "file:2: the grade '1|2'"),
        (RATINGS + "star_wars,d4,1\n", "file:6: the queries 'star wars' and 'star_wars'"),
        (RATINGS + "star wars,,1\n", "file:6: the document id is empty"),
        (RATINGS + "star wars,d1,2\n", "file:6: document d1 has grade 2"),
        ("query,docid,position\nstar wars,d1,1\n", "none is named as the grade"),
        (format_judgment_list("0.5", "high"), "the grade 'high'"),
        ('{"judgmentRatings": [{"query": "a"}]}', "entry 1 of judgmentRatings"),
    ],
)
def test_invalid_judgments_are_refused(write_file, content, expected_message):
    with pytest.raises(cranfield.InputError) as error:
        read_grades(write_file(content))
    assert expected_message in str(error.value)


def test_any_query_id_survives_a_trec_file(write_file):
    generator = random.Random(1)
    texts = ["x" + "".join(generator.choices("ab é\u00a0\t#漢", k=k)) for k in range(0, 300, 7)]
    query_ids = [build_query_id(prefix + text) for text in texts for prefix in ("", "#")]
    assert list(map(build_query_id, query_ids)) == query_ids
    assert max(len(query_id.encode()) for query_id in query_ids) <= 200
    path = write_file("".join(f"{query_id} 0 d 1\n" for query_id in query_ids))
    assert [row[0] for row in read_grades(path)] == query_ids


@pytest.mark.parametrize(
    "content",
    [
        "query,docid,Ann,Bo\na b,d1,1,\na_b,d2,,1\n",
        "query,docid,rating\na b,d1,1\na_b,d2,\n",
    ],
)
def test_queries_of_other_judges_or_unrated_rows_share_no_id(write_file, content):
    with pytest.raises(cranfield.InputError, match="file:3: the queries 'a b' and 'a_b'"):
        read_grades(write_file(content))


def test_queries_in_distant_blocks_share_no_id(write_file):
    filler = "".join(f"x,{index:0>200},1\n" for index in range(BLOCK_BYTES // 100))
    with pytest.raises(cranfield.InputError, match="the queries 'a b' and 'a_b'"):
        cranfield.read_run(write_file(f"query,docid,score\na b,d1,1\n{filler}a_b,d2,1\n"))


@pytest.mark.parametrize("unrated_row", ["", "a b,d9,\n"])
def test_topics_and_qrels_of_one_file_have_the_same_ids(write_file, unrated_row):
    queries = ["a b", "A b", "# of moons", "'+size", "星球\u3000大战"]
    rows = "".join(f"{query},d1,1\n" for query in queries)
    path = write_file(f"query,docid,rating\n{unrated_row}{rows}")
    expected_ids = {"a_b", "A_b", "%23_of_moons", "+size", "星球_大战"}
    assert set(read_titles(path)) == {row[0] for row in read_grades(path)} == expected_ids


@pytest.mark.parametrize("total_row", ["Total,,4", "Grand total,15,4"])
@pytest.mark.parametrize("header", ["query,docid,rating", "query,docid,Ann"])
@pytest.mark.parametrize("read_file", [read_grades, read_titles])
def test_row_of_totals_is_refused(write_file, read_file, header, total_row):
    with pytest.raises(cranfield.InputError, match=r"file:4: the last row.*row of totals"):
        read_file(write_file(f"{header}\na b,7,3\na b,8,1\n{total_row}\n"))
    assert len(read_file(write_file(f"{header}\na b,7,3\ntotal,8,1\ntotal,9,1\n"))) > 1


@pytest.mark.parametrize("header", ["query,docid,rating", "query,docid,Ann"])
def test_id_in_scientific_notation_is_refused(write_file, header):
    with pytest.raises(cranfield.InputError, match=r"file:3: .*597E\+06 .*scientific notation"):
        read_grades(write_file(f"{header}\na b,1E06,3\na b,3.574597E+06,3\n"))


@pytest.mark.parametrize(
    ("topics", "queries"),
    [(["1", "1984"], ["star wars", "1984"]), (["star_wars", "ipod"], ["Star Wars", "ipod"])],
)
def test_query_texts_that_miss_their_topics_are_not_scored(write_file, topics, queries):
    qrels = {topic: {"d1": 1} for topic in topics}
    frame = pd.DataFrame({"query": queries, "docno": "d1", "score": 1.0})
    for run in (frame, write_file(frame.to_csv(index=False))):
        with pytest.raises(cranfield.InputError, match="names its topics by their text"):
            cranfield.evaluate(qrels, run, "AP")
    assert cranfield.evaluate(qrels, frame.assign(qid=topics), "AP").mean == {"AP": 1}


def test_blank_query_in_a_frame_is_refused():
    frame = pd.DataFrame({"query": ["a b", " "], "docno": "d1", "score": 1.0})
    with pytest.raises(cranfield.InputError, match="run:2: the topic id is empty"):
        cranfield.evaluate({"a_b": {"d1": 1}}, frame, "AP")


@pytest.mark.parametrize("separator", [",", "\t", "|"])
@pytest.mark.parametrize("extra_queries", [[], ["two\nlines"]])
def test_large_book_gives_each_query_once(write_file, monkeypatch, separator, extra_queries):
    monkeypatch.setattr("cranfield.formats.topics.tabular.MIN_PREFILTERED_CHARACTERS", 0)
    queries = ['12" tv', "a, b", "a|b", "# of moons", "été", *extra_queries]
    frame = pd.DataFrame({"query": random.Random(2).choices(queries, k=300), "docid": "d", "Bo": 1})
    titles = read_titles(write_file(frame.to_csv(index=False, sep=separator)))
    assert sorted(titles.values()) == sorted(" ".join(query.split()) for query in queries)
