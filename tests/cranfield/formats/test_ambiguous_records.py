"""Topic and document files with two possible interpretations: quotes, ids, headers and texts."""

import csv
import io
import json
import random

import openpyxl
import polars as pl
import pytest

from cranfield.diagnostics import InputError, Report
from cranfield.formats.documents import read_documents, read_documents_or_ids
from cranfield.formats.topics import read_topics
from cranfield.formats.topics.conversations import remove_turn_answers
from tests.cranfield.helpers import make_upload


def parse_topics(content):
    """Return the titles by id, and the kinds of the warnings."""
    result = read_topics(make_upload(content))
    titles = {topic.id: topic.title for topic in result.topics}
    return titles, [warning.kind for warning in result.report.warnings]


def parse_documents(content):
    """Return the texts by id, and the kinds of the warnings."""
    report = Report("documents")
    documents = read_documents_or_ids(make_upload(content), report=report)
    texts = {document.id: document.text for document in documents}
    return texts, [warning.kind for warning in report.warnings]


def format_jsonl(*records):
    return "\n".join(map(json.dumps, records))


BOTH_PARSERS = pytest.mark.parametrize("parse", [parse_topics, parse_documents])


@BOTH_PARSERS
def test_quoted_cell_with_tabs_is_one_cell_with_a_warning(parse):
    text = "Results\nTeam\tPoints\nAjax\t3"
    expected = {"a": text, "b": "x, y"}
    assert parse(f'id\ttext\na\t"{text}"\nb\tx, y\n') == (expected, ["multi-line cell"])


@pytest.mark.parametrize(
    ("separator", "narrative"),
    [
        ("\t", "Grades:\n2\thighly relevant\n1\trelevant"),
        (",", "Grades:\n2, highly relevant\n1, relevant"),
        (",", "Ingredients:\n2,5 dl milk"),
    ],
)
def test_lines_with_fewer_columns_than_the_header_are_one_cell(separator, narrative):
    rows = [["id", "title", "narrative"], ["1", "oak", f'"{narrative}"'], ["2", "elm", "x"]]
    topics = read_topics(make_upload("\n".join(map(separator.join, rows)))).topics
    assert [(topic.id, topic.narrative) for topic in topics] == [("1", narrative), ("2", "x")]


@BOTH_PARSERS
@pytest.mark.parametrize(
    "content",
    [
        'id\ttext\n1\t"Hello there\n2\tfoo\n3\tsaid he"\n4\t"A ""b"" c"\n',
        'id,text\noak,"oak tree\nelm,elm\nash,12 inch"\n',
        'text,id\n"oak tree,1\nelm,2\n12 inch",3\n',
        'id;title;text\n1;a;"b\n2;c;d\n3;12 inch";e\n',
    ],
)
def test_quotes_that_enclose_rows_are_refused(parse, content):
    with pytest.raises(InputError, match=":2: a quote opens here and closes on line 4"):
        parse(content)


@BOTH_PARSERS
def test_stray_tsv_quotes_are_text_when_the_id_is_last(parse):
    expected = {"1": '"oak tree', "2": "elm", "3": '12 inch"'}
    assert parse('text\tid\n"oak tree\t1\nelm\t2\n12 inch"\t3\n') == (expected, ["stray quote"])


@BOTH_PARSERS
@pytest.mark.parametrize("separator", "\t,")
def test_quoted_header_name_makes_quotes_enclose_a_cell(parse, separator):
    text = f"a\n2{separator}b"
    assert parse(f'"id"{separator}text\n1{separator}"{text}"\n') == ({"1": text}, [])


@pytest.mark.parametrize("separator", "\t,")
def test_random_prose_from_a_csv_writer_round_trips(separator):
    generator = random.Random(14)
    tokens = ["oak", "Elm tree", ", ", "\t", "\n", "\n", '"', " "]
    for _ in range(200):
        texts = {str(n): f"a{''.join(generator.choices(tokens, k=6))}z" for n in range(3)}
        output = io.StringIO()
        csv.writer(output, delimiter=separator).writerows([("id", "text"), *texts.items()])
        assert parse_documents(output.getvalue())[0] == texts


@pytest.mark.parametrize(("parse", "name"), [(parse_topics, "qid"), (parse_documents, "doc_id")])
@pytest.mark.parametrize("ids", [(0, 1), (3, 8)])
def test_row_number_beside_a_specific_id_is_refused_in_json_and_csv(parse, name, ids):
    records = [{"id": row_id, name: f"x{row_id}", "text": "oak"} for row_id in ids]
    for content in format_jsonl(*records), pl.DataFrame(records).write_csv():
        with pytest.raises(InputError, match=f":1: .*either id or {name}"):
            parse(content)


def test_row_number_beside_a_repeated_query_id_is_refused():
    with pytest.raises(InputError, match="either id or query_id"):
        parse_topics("id,query_id,query\n0,q7,oak\n1,q7,oak\n2,q9,elm\n")


@pytest.mark.parametrize(
    ("records", "expected_ids", "expected_warnings"),
    [
        ([{"id": 0, "doc_id": "a"}, {"id": 1, "doc_id": "a"}], "0 1", []),
        ([{"id": "0", "doc_id": "a"}, {"id": "1", "doc_id": "b"}], "0 1", ["ambiguous id"]),
        ([{"doc_id": "a", "chunk_id": f"a_{n}"} for n in range(2)], "a_0 a_1", []),
        ([{"id": "a", "paragraph_id": digest} for digest in ("f3", "9c")], "f3 9c", []),
        ([{"docid": "book", "pid": n} for n in range(2)], "0 1", []),
        (
            [{"doc_id": "a", "passage_id": 3}, {"doc_id": "b", "passage_id": 7}],
            "3 7",
            ["passage ids"],
        ),
    ],
)
def test_unique_passage_ids_are_not_joined(records, expected_ids, expected_warnings):
    content = format_jsonl(*(record | {"text": "oak"} for record in records))
    texts, warnings = parse_documents(content)
    assert (list(texts), warnings) == (expected_ids.split(), expected_warnings)


@BOTH_PARSERS
@pytest.mark.parametrize(
    "content",
    [
        "kennung\tanfrage\nalpha\toak tree\nbeta\telm\n",
        "item\treview text\nBAAA\tan oak is tall and old\nBBBB\tan elm is tall and old\n",
    ],
)
def test_unknown_header_shaped_like_its_rows_is_refused(parse, content):
    with pytest.raises(InputError, match=":1: looks like a header"):
        parse(content)


@BOTH_PARSERS
@pytest.mark.parametrize(
    "texts",
    [
        {"Anarchism": "A political philosophy", "1984": "A novel by Orwell", "2001": "A film"},
        {"intro": "Welcome", "ch1": "Oaks", "ch2": "Elms"},
        {"zip-code": "find a zip code", "weather": "weather today"},
        {"abcdefgh": "oak", "ug7v890j": "elm", "ug7v891j": "ash"},
    ],
)
def test_first_row_without_a_digit_is_data_with_a_warning(parse, texts):
    assert parse("\n".join(map("\t".join, texts.items()))) == (texts, ["possible header"])


@pytest.mark.parametrize(
    ("content", "expected_ids"),
    [
        ("0\nd1\nd2\n", "d1 d2"),
        ("0\n1\n2\n", "0 1 2"),
        ("abcdefgh\nug7v890j\nug7v891j\n", "abcdefgh ug7v890j ug7v891j"),
        ("<dbpedia:A>\n<dbpedia:B,_C>\n", "<dbpedia:A> <dbpedia:B,_C>"),
        ("<dbpedia:A>\toak\n<dbpedia:B>\telm\n", "<dbpedia:A> <dbpedia:B>"),
        ("```\nd1\nd2\nd3\n```\n", "d1 d2 d3"),
        ("```tsv\nd1\toak\nd2\telm\n```\n", "d1 d2"),
        ("```csv\nid,text\nd1,oak\nd2,elm\n```\n", "d1 d2"),
        ('```json\n{"id": "d1", "text": "oak"}\n```\n', "d1"),
    ],
)
def test_document_ids_exclude_headers_and_code_fences(content, expected_ids):
    assert list(parse_documents(content)[0]) == expected_ids.split()


PROSE = "A low stool of pine that seats one person."


@pytest.mark.parametrize(
    ("fields", "expected_text"),
    [
        ({"fullText": None, "publisher": "Elsevier"}, ""),
        ({"full_text": None, "user": "bob"}, ""),
        ({"full_text": "Oaks.", "user": "bob"}, "Oaks."),
        ({"description": None, "authors": ["A B"], "journal": "Nature"}, ""),
        ({"product_description": None, "bullet_points": PROSE, "brand": "Acme"}, PROSE),
        (
            {"sections": [{"title": "H", "text": "a", "subsections": [{"text": "deep"}]}]},
            "H\n\na\n\ndeep",
        ),
    ],
)
def test_text_has_all_content_and_no_metadata(fields, expected_text):
    assert parse_documents(format_jsonl({"id": "1", **fields}))[0] == {"1": expected_text}


def test_titled_topic_with_a_list_named_turns_is_one_topic():
    content = format_jsonl({"id": "1", "title": "chess openings", "turns": ["e4", "e5"]})
    assert parse_topics(content) == ({"1": "chess openings"}, ["not a conversation"])


@pytest.mark.parametrize(
    ("conversation_id", "turn_id", "expected_id"),
    [("c1", {"turn_id": "c1-1"}, "c1-1"), (2, {"number": "2-1"}, "2_2-1")],
)
def test_turn_id_has_one_prefix_and_its_answers_can_be_removed(
    conversation_id, turn_id, expected_id
):
    answers = ["response", "response_provenance", "ptkb_provenance", "citations", "passage"]
    answers += ["relevant_ptkbs", "canonical_result_id"]
    turn = turn_id | {"utterance": "a", "ptkb": "vegan"} | dict.fromkeys(answers, "secret")
    content = format_jsonl({"conversation_id": conversation_id, "turns": [turn]})
    (topic,) = read_topics(make_upload(content)).topics
    extra = remove_turn_answers(topic.id, topic.extra)
    assert (topic.id, extra["ptkb"]) == (expected_id, "vegan")
    assert "secret" not in extra.values()


def test_topic_that_is_not_a_turn_keeps_its_passage():
    assert remove_turn_answers("7", {"passage": "Oaks."}) == {"passage": "Oaks."}


@pytest.mark.parametrize("read", [read_documents, read_documents_or_ids])
def test_workbook_as_documents_is_refused_by_format(read):
    content = io.BytesIO()
    openpyxl.Workbook().save(content)
    with pytest.raises(InputError, match="^docs: is a workbook.*Save it as CSV"):
        list(read(make_upload(content.getvalue(), "docs")))


@BOTH_PARSERS
def test_parquet_without_its_first_bytes_is_refused_by_format(parse):
    content = io.BytesIO()
    pl.DataFrame({"id": ["d1"], "text": ["Owls"]}).write_parquet(content)
    with pytest.raises(InputError, match="is a Parquet file"):
        parse(content.getvalue()[20:])
