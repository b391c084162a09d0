"""Headers, comments and ids in tables of topics and documents, and in lists of ids."""

import gzip
import io
import json

import openpyxl
import polars as pl
import pytest
from click.testing import CliRunner

from cranfield.diagnostics import InputError
from cranfield.formats.documents import read_documents, read_documents_or_ids
from cranfield.formats.topics import read_topics
from poolhouse.cli import convert
from tests.cranfield.formats.test_files import make_zip
from tests.cranfield.helpers import make_upload


def read_titles(content):
    return [(topic.id, topic.title) for topic in read_topics(make_upload(content)).topics]


def read_texts(content):
    return [
        (document.id, document.text) for document in read_documents_or_ids(make_upload(content))
    ]


BOTH_READERS = pytest.mark.parametrize("read", [read_titles, read_texts])


@BOTH_READERS
@pytest.mark.parametrize("separator", ["\t", ",", ";"])
@pytest.mark.parametrize(
    "rows",
    [
        ["Kennung|Was wird gesucht?", "1|pine stool", "2|oak desk"],
        ["sku|blurb", "pine|a stool", "oak|a desk"],
        ["Item No.|Wording", "a1|pine stool"],
        ["slug|blurb", "pine|a low stool of pine", "oak|a wide desk of oak"],
        ["slug|long_description", "pine|stool"],
        ["V1|V2", "1|pine stool", "2|oak desk"],
        ["0|1", "d7|pine stool", "d8|oak desk"],
        ["编号|内容", "1|松木凳", "2|橡木桌"],
        ["#|wording", "1|pine stool"],
        ["|text", "0|pine stool", "1|oak desk"],
        ["sku|title", "a1|pine stool"],
        ["shop_id|item_id|text", "1|2|pine stool"],
        ["Item reference|What it is", "1|pine stool", "2|oak desk"],
    ],
    ids=lambda rows: rows[0],
)
def test_header_without_a_known_id_column_is_refused_at_its_line(read, rows, separator):
    with pytest.raises(InputError, match=r":3: .*header"):
        read("Export\n\n" + "\n".join(rows).replace("|", separator))


def test_unknown_header_in_a_workbook_is_refused():
    workbook, content = openpyxl.Workbook(), io.BytesIO()
    for row in [["Kennung", "Frage"], [1, "Eulen"], [2, "Reiher"]]:
        workbook.active.append(row)
    workbook.save(content)
    with pytest.raises(InputError, match=":1: looks like a header.*Kennung, Frage"):
        read_titles(content.getvalue())


@BOTH_READERS
@pytest.mark.parametrize("header", ["item_id,text", "# id,text", "#id,text", "Item ID,Text"])
def test_sole_first_id_column_is_the_id(read, header):
    assert read(f"{header}\n7,pine stool\n") == [("7", "pine stool")]


def test_columns_of_a_header_with_only_an_id_column_keep_their_names():
    content = "product_id\tproduct_name\tproduct_description\n0\tstool\ta low stool\n"
    (document,) = read_documents(make_upload(content))
    assert (document.id, document.text) == ("0", "stool\n\na low stool")
    assert document.fields == {"product_name": "stool", "product_description": "a low stool"}


def test_known_name_beside_numbered_names_is_a_header():
    (document,) = read_documents(make_upload("id,part1,part2\n7,pine,stool\n"))
    assert (document.id, document.fields) == ("7", {"part1": "pine", "part2": "stool"})
    (topic,) = read_topics(make_upload("qid,variant1,variant2\n7,pine,stool\n")).topics
    assert (topic.id, topic.extra) == ("7", {"variant1": "pine", "variant2": "stool"})


@pytest.mark.parametrize(("read", "name"), [(read_titles, "query_id"), (read_texts, "docno")])
def test_row_number_beside_a_specific_id_is_refused(read, name):
    with pytest.raises(InputError, match=f":1: .*either id or {name}"):
        read(f"id,{name},text\n0,701,pine\n1,702,oak\n")
    assert read(f"id,{name},text\n1,1,pine\n2,2,oak\n") == [("1", "pine"), ("2", "oak")]


@BOTH_READERS
@pytest.mark.parametrize("content", ["1\tpine\nid\ttext\n2\toak\n", "a\tpine\nid\ttext\nb\toak\n"])
def test_row_of_data_above_the_header_is_not_dropped(read, content):
    with pytest.raises(InputError, match=":1: looks like data, but precedes the header at line 2"):
        read(content)


@BOTH_READERS
@pytest.mark.parametrize(
    "rows",
    [
        [("#metoo", "me too movement"), ("2", "canal locks")],
        [("1", "canal locks"), ("#2", "tide mills"), ("##3", "weirs")],
        [("pine", "a low stool"), ("oak", "a wide desk")],
        [("pine", "stool"), ("oak", "desk")],
        [("intro", "It starts with a low stool."), ("ch1", "Then comes a desk.")],
    ],
)
def test_rows_without_a_header_are_all_data(read, rows):
    assert read("".join(f"{row_id}\t{text}\n" for row_id, text in rows)) == rows


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("# our topics\n#comment\n## more\n1\tweirs\n", [("1", "weirs")]),
        (
            "# our topics\n# of 2024\n1 weirs\n#2 tide mills\n",
            [("1", "weirs"), ("#2", "tide mills")],
        ),
        ("#1:weirs\n#2:tide mills\n", [("#1", "weirs"), ("#2", "tide mills")]),
        ("title,id\n# of weirs,1\n", [("1", "# of weirs")]),
        ("id,title\n# to be checked,\n1,weirs\n", [("1", "weirs")]),
    ],
)
def test_only_lines_without_the_shape_of_a_topic_are_comments(content, expected):
    assert read_titles(content) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1 weirs\n#metoo me too movement\n", ":2: starts with #"),
        ("1\tweirs\n# 2\ttide mills\n", ':2: the topic id "# 2" holds a blank'),
        ("#metoo me too movement\n", ":1: starts with #"),
        ("1\tweirs\n#N/A\ttide mills\n", ":2: the topic id is #N/A"),
        ("1\tweirs\n#2\t\n", ":2: topic #2 has no text"),
    ],
)
def test_ambiguous_line_that_starts_with_a_hash_is_refused(content, message):
    with pytest.raises(InputError, match=message):
        read_titles(content)


@pytest.mark.parametrize("header", ["", "qid\tquery\n"])
@pytest.mark.parametrize("position", range(3))
@pytest.mark.parametrize("query", ["is it safe to\tswim", "a\tb\tc", "a\t\tb"])
def test_tab_inside_one_query_is_part_of_its_text(header, position, query):
    assert read_titles(f"1\ta\t\n2\t{query}\t\n") == [("1", "a"), ("2", query)]
    rows = [(str(number), query if number == position else "canal locks") for number in range(3)]
    assert read_titles(header + "".join(f"{number}\t{text}\n" for number, text in rows)) == rows


@pytest.mark.parametrize(
    ("names", "parts", "expected_ids"),
    [
        (("doc_id", "passage_id"), [("a", "0"), ("b", "0")], ["a:0", "b:0"]),
        (("doc_id", "passage_id"), [("a", 0), ("a", 1)], ["a:0", "a:1"]),
        (("docid", "pid"), [("a", "p1"), ("b", "p1")], ["a:p1", "b:p1"]),
        (("id", "passage_id"), [("a", 1), ("a", 2)], ["a:1", "a:2"]),
        (("document_id", "chunk_id"), [("a", 1), ("a", 2)], ["a:1", "a:2"]),
        (("doc_id", "passage_id"), [("a", "a-0"), ("a", "a-1")], ["a-0", "a-1"]),
        (("docid", "pid"), [("a", 0), ("a", 1), ("b", 2)], ["0", "1", "2"]),
    ],
)
def test_passage_numbers_are_joined_to_document_ids_unless_unique(names, parts, expected_ids):
    records = [dict(zip(names, id_pair, strict=True)) | {"text": "Bees."} for id_pair in parts]
    table = [[*names, "text"], *(record.values() for record in records)]
    for lines in map(json.dumps, records), ("\t".join(map(str, row)) for row in table):
        assert [document_id for document_id, _text in read_texts("\n".join(lines))] == expected_ids


def test_later_files_of_a_collection_are_joined_like_the_first():
    header = "doc_id,passage_id,text\n"
    files = {"1.csv": f"{header}a,0,x\nb,0,x\n", "2.csv": f"{header}b,1,x\nc,0,x\n"}
    assert [row[0] for row in read_texts(make_zip(files))] == ["a:0", "b:0", "b:1", "c:0"]


def test_passage_without_its_number_is_refused():
    with pytest.raises(InputError, match=":4: this document has no id"):
        read_texts("doc_id,passage_id,text\na,0,x\nb,0,x\nc,,x\n")


@pytest.mark.parametrize("header", ["", "docno\n", "Doc ID\n", '"id"\n', "product_id\n"])
def test_convert_reads_a_list_of_ids(header):
    result = CliRunner().invoke(convert.command, ["documents", "-"], f'{header}k3\n"m0"\n#7\na,b\n')
    ids = [json.loads(line)["id"] for line in result.stdout.splitlines()]
    assert ids == ["k3", "m0", "#7", "a,b"]


@pytest.mark.parametrize("bad_line", ["stray words", "stray\twords", "a, b", "a\x01b"])
@pytest.mark.parametrize("line", [2, 3])
def test_bad_line_in_a_short_list_of_ids_is_named(bad_line, line):
    lines = ["k3f9a", "m0q2z"]
    lines.insert(line - 1, bad_line)
    with pytest.raises(InputError, match=f":{line}: the document id"):
        read_texts("\n".join(lines))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("stray words\nk3f9a\n", ":1: the document id"),
        ("a1\nb 2\nc 3\n", ":2: the document id"),
        ("Kennung\n101\n102\n", ":1: looks like a header"),
    ],
)
def test_ambiguous_first_lines_of_an_id_list_are_refused(content, message):
    with pytest.raises(InputError, match=message):
        read_texts(content)


@pytest.mark.parametrize(
    "template",
    ["<DOC>\n<DOCNO>1</DOCNO>\n<TEXT>\n{}\n</TEXT>\n</DOC>\n", 'id,text\n1,"{}"\n'],
)
def test_text_with_one_word_on_each_line_is_not_a_list_of_ids(template):
    text = "\n".join(["word"] * 150)
    assert read_texts(template.format(text)) == [("1", text)]


def test_intact_and_damaged_parquet_is_refused_by_name():
    buffer = io.BytesIO()
    pl.DataFrame({"id": ["d1"], "text": ["Owls"]}).write_parquet(buffer)
    data = buffer.getvalue()
    for content in data, data[:4], data[:9], data[:-20], b"PAR1\0\0\0PAR1", gzip.compress(data):
        for read in read_documents, read_documents_or_ids:
            with pytest.raises(InputError, match="is a Parquet file"):
                list(read(make_upload(content)))
    assert read_texts("PAR1\nPAR2\n") == [("PAR1", ""), ("PAR2", "")]


def test_topic_id_that_a_trec_run_cannot_name_gets_a_warning():
    report = read_topics(make_upload("1\tweirs\n#metoo\tme too movement\n")).report
    assert ":2: warning: the topic id #metoo starts with #" in report.lines()[0]
