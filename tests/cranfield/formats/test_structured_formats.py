"""Runs and qrels as JSON, JSON Lines, Parquet and workbooks."""

import gzip
import io
import json
import zipfile

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cranfield import InputError, read_qrels, read_run
from cranfield.formats import blocks, json_rows
from cranfield.formats.documents import read_documents
from cranfield.formats.tables import read_table
from cranfield.qa.runs import read_answers
from tests.cranfield.helpers import make_upload, quick_settings

RUN = {"qid": [7, 7, 8], "docno": ["007", "é}", "NA"], "score": [1.5, 2.5, -1.0]}
QRELS = {"query-id": ["07", "07", "8"], "corpus-id": [1, 2**53 + 1, 3], "score": [2, 0, -1]}


def write_parquet(columns, **options):
    pq.write_table(pa.table(columns), buffer := io.BytesIO(), **options)
    return buffer.getvalue()


def write_polars_parquet(columns):
    pl.DataFrame(columns).write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()


def write_workbook(*sheets, hidden_state=None):
    workbook = openpyxl.Workbook()
    for index, rows in enumerate(sheets):
        sheet = workbook.create_sheet() if index else workbook.active
        for row in rows:
            sheet.append(row)
    if hidden_state:
        workbook.active = 1
        workbook.worksheets[0].sheet_state = hidden_state
    workbook.save(buffer := io.BytesIO())
    return buffer.getvalue()


def list_records(columns):
    return pl.DataFrame(columns).to_dicts()


def write_json_lines(columns):
    return "".join(json.dumps(record) + "\n" for record in list_records(columns))


WRITERS = {
    "JSON Lines": write_json_lines,
    "JSON Lines, UTF-16, CRLF": lambda columns: (
        write_json_lines(columns).replace("\n", "\r\n").encode("utf-16")
    ),
    "JSON Lines, nested first field": lambda columns: write_json_lines(
        {"meta": [{"a": [1]}] * 3} | columns
    ),
    "JSON Lines, comments": lambda columns: f"// ours\n```json\n{write_json_lines(columns)}```\n",
    "JSON array": lambda columns: json.dumps(list_records(columns), ensure_ascii=False),
    "indented JSON array": lambda columns: json.dumps(list_records(columns), indent=2),
    "Parquet": write_parquet,
    "Parquet, plain": lambda columns: write_parquet(columns, use_dictionary=False),
    "Parquet, row groups": lambda columns: write_parquet(columns, row_group_size=1),
    "Parquet, gzip": lambda columns: gzip.compress(write_parquet(columns)),
    "Parquet, Polars": write_polars_parquet,
    "Parquet, categories": lambda columns: pd.DataFrame(columns).astype("category").to_parquet(),
    "workbook": lambda columns: write_workbook(
        [["Notes"]], [list(columns), *pl.DataFrame(columns).cast(pl.String).rows()]
    ),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_run_is_read_from_each_format(writer):
    ranking = read_run(make_upload(WRITERS[writer](RUN))).ranking
    assert ranking.rows() == [("7", "é}", 2.5, 1), ("7", "007", 1.5, 2), ("8", "NA", -1.0, 1)]


@pytest.mark.parametrize("writer", WRITERS)
def test_qrels_are_read_from_each_format(writer):
    judgments = read_qrels(make_upload(WRITERS[writer](QRELS))).judgments.drop("line")
    assert judgments.rows() == [("07", "1", 2), ("07", "9007199254740993", 0), ("8", "3", -1)]


@pytest.mark.parametrize("encoding", ["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_delta_encoded_parquet_is_read(encoding):
    content = write_parquet(RUN, use_dictionary=False, column_encoding={"docno": encoding})
    assert read_run(make_upload(content)).ranking["document"].to_list() == ["é}", "007", "NA"]


@pytest.mark.parametrize("write", [write_json_lines, write_parquet])
@pytest.mark.parametrize(
    ("changes", "expected_message"),
    [
        ({"docno": ["a", None, "c"]}, ":2: the document id is empty"),
        ({"docno": ["a", "b c", "c"]}, ":2: the document id 'b c' holds a blank"),
        ({"docno": ["a", "a", "c"]}, ":2: document a is already at line 1"),
        ({"docno": ["a", "b" * 513, "c"]}, "longer than the limit of 512 bytes"),
        ({"score": [1.0, None, 2.0]}, ":2: the score .* is not a number"),
        ({"score": [1.0, float("nan"), 2.0]}, ":2: the score .* is not a number"),
        ({"score": [True, False, True]}, ":1: the score 'true'"),
        ({"score": [[1], [2], [3]]}, "score holds a nested value|score has the type list"),
        ({"qid": [7.0, 7.0, 8.0]}, "qid holds a floating-point|qid has the type double"),
        ({"rank": [0.9, 0.2, 0.7], "score": [1, 2, 1]}, "swapped"),
    ],
)
def test_invalid_field_is_refused(write, changes, expected_message):
    with pytest.raises(InputError, match=expected_message):
        read_run(make_upload(write(RUN | changes)))


@pytest.mark.parametrize("write", [write_json_lines, write_parquet])
def test_boolean_grades_are_one_and_zero(write):
    content = write({"qid": [1, 1], "docno": ["a", "b"], "relevant": [True, False]})
    assert read_qrels(make_upload(content)).judgments["grade"].to_list() == [1, 0]


@pytest.mark.parametrize("read", [read_run, read_qrels])
@pytest.mark.parametrize("length", [4, 9, 100, -1, -9])
def test_truncated_parquet_is_refused_by_name(read, length):
    with pytest.raises(InputError, match="damaged or truncated Parquet"):
        read(make_upload(write_parquet(QRELS)[:length]))


def test_parquet_with_damaged_metadata_is_read_or_refused():
    content = write_parquet(QRELS, store_schema=False)
    metadata_start = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
    refusal_count = 0
    # In Thrift's compact protocol, this adds two items to a level histogram of size two.
    for index in range(metadata_start, len(content) - 8):
        if content[index] == 0x26:
            damaged = content[:index] + b"\x46\0\0" + content[index + 1 : -8]
            footer = (len(damaged) - metadata_start).to_bytes(4, "little") + b"PAR1"
            try:
                read_qrels(make_upload(damaged + footer))
            except InputError:
                refusal_count += 1
    assert refusal_count


def test_topic_named_like_the_parquet_signature_is_text():
    assert read_qrels(make_upload("PAR1 0 a 1\n")).judgments["topic"].to_list() == ["PAR1"]


def test_json_with_pandas_default_orientation_is_refused():
    with pytest.raises(InputError, match='orient="records"'):
        read_qrels(make_upload(pd.DataFrame(QRELS).to_json()))


@pytest.mark.parametrize("read", [read_run, read_qrels, read_answers])
@pytest.mark.parametrize("depth", [3_000, 200_000])
@pytest.mark.parametrize("brackets", [("[", "]"), ('{"a":', "}")])
@pytest.mark.parametrize(
    "template",
    ["@", '{"1": @}', '{"1": {"a": @}}', '{"qid": "1", "docno": @, "score": 1, "answer": "a"}'],
)
def test_deeply_nested_json_is_refused(read, depth, brackets, template):
    nested = brackets[0] * depth + "1" + brackets[1] * depth
    with pytest.raises(InputError) as exception_info:
        read(make_upload(template.replace("@", nested)))
    assert len(str(exception_info.value)) < 1000


IDS = st.text('ab"\\{}[],:é', min_size=1, max_size=4)
TOPICS = st.dictionaries(IDS, st.dictionaries(IDS, st.integers(-2, 30), min_size=1), min_size=1)


@quick_settings
@given(TOPICS, st.sampled_from([None, 1]), st.booleans())
def test_json_is_read_at_any_chunk_boundary(topics, indent, is_ranx):
    expected = [(topic, *pair) for topic, grades in topics.items() for pair in grades.items()]
    records = [dict(zip(["qid", "docno", "label"], row, strict=True)) for row in expected]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blocks, "BLOCK_BYTES", 53)
        patch.setattr(json_rows, "CHUNK_BYTES", 17)
        qrels = read_qrels(make_upload(json.dumps(topics if is_ranx else records, indent=indent)))
    assert qrels.judgments.drop("line").rows() == expected


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_hidden_sheet_is_not_read(state):
    header = ["qid", "docno", "label"]
    content = write_workbook([header, [1, "old", 0]], [header, [1, "new", 1]], hidden_state=state)
    assert read_table(make_upload(content), header).rows == [(2, ["1", "new", "1"])]
    assert read_qrels(make_upload(content)).judgments.rows() == [("1", "new", 1, 2)]


def test_workbook_escapes_are_decoded_once():
    cells = ["a_x000D_\nb", "c_x0009_d", "_x005F_x000D_", "_xD83D__xDE00_"]
    assert read_table(make_upload(write_workbook([cells]))).rows == [
        (1, ["a\nb", "c\td", "_x000D_", "😀"])
    ]


def test_shared_string_escapes_are_decoded_once():
    namespace = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    content_type = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
    original = zipfile.ZipFile(io.BytesIO(write_workbook([[0]])))
    parts = {name: original.read(name).decode() for name in original.namelist()}
    parts["xl/worksheets/sheet1.xml"] = parts["xl/worksheets/sheet1.xml"].replace('t="n"', 't="s"')
    parts["xl/sharedStrings.xml"] = (
        f'<sst xmlns="{namespace}"><si><t>a_x000D_\n_x005F_x000D_</t></si></sst>'
    )
    override = f'<Override PartName="/xl/sharedStrings.xml" ContentType="{content_type}"/></Types>'
    parts["[Content_Types].xml"] = parts["[Content_Types].xml"].replace("</Types>", override)
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    assert read_table(make_upload(buffer.getvalue())).rows == [(1, ["a\n_x000D_"])]


@pytest.mark.parametrize("header", ["id\ttext\n", ""])
@pytest.mark.parametrize("last_text", ["plain", '"Yes, sir"'])
def test_stray_quotes_in_tsv_do_not_merge_rows(header, last_text):
    texts = ['"We sail', "It froze.", 'It measured 12"', last_text]
    content = header + "".join(f"n{index}\t{text}\n" for index, text in enumerate(texts))
    assert [document.text for document in read_documents(make_upload(content))] == texts
    assert [row.cells[1] for row in read_table(make_upload(content), {"id", "text"}).rows] == texts


def test_quoted_multiline_tsv_cell_stays_one_cell():
    content = 'id\ttext\tnote\n1\t"first\nsecond"\tx\n'
    assert read_table(make_upload(content), {"id", "text"}).rows == [
        (2, ["1", "first\nsecond", "x"])
    ]


def test_stray_quotes_in_csv_are_refused():
    content = 'id,text\nn1,"We sail\nn2,It froze.\nn3,It measured 12"\nn4,Gulls left.\n'
    with pytest.raises(InputError, match=":2: a quote opens here and closes on line 4"):
        read_table(make_upload(content), {"id", "text"})
