"""Reading classes of ids, mapping rankings and judgments, and reading ir-metadata.yml."""

import gzip
import random
from io import BytesIO
from pathlib import Path

import polars as pl
import pytest
from click.testing import CliRunner

import cranfield
from cranfield.diagnostics import InputError
from cranfield.formats import id_tables
from cranfield.formats.files import Upload
from cranfield.formats.id_tables import open_id_mapping, open_id_table
from cranfield.formats.ir_metadata import read_ir_metadata
from cranfield.formats.qrels import read_qrels
from cranfield.formats.runs import read_run
from cranfield.id_mapping import IdMapping
from poolhouse.cli import evaluate, pool
from tests.support.large_collections import build_zip

RUN_TEXT = "1 Q0 a 1 2 tag\n"


def make_source(content, name="classes.txt"):
    return Upload(name, BytesIO(content.encode() if isinstance(content, str) else content))


def read_classes(content, **options):
    with open_id_table(make_source(content), **options) as table:
        classes = dict(table.rows.collect().iter_rows())
        assert table.id_count == len(classes)
        return classes


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("a:b,c\nx:\nd:e\n", {}),
        ("a: b, c\r\n\r\nd:e", {}),
        ("a a A headline: with, marks\na b Another\na c\nd e\nd e\n", {}),
        (gzip.compress(b"# classes\na\tb\na\tc\nd\te\n"), {}),
        ("b\ta\nc\ta\ne\td\n", {"member_first": True}),
        ('\ufeffpassage_id;doc_id\n"b";"a"\nc;a\ne;d\n;\n', {}),
        ("class,member\na,b\na,c\nd,e\n", {"member_first": True}),
        ("a b\nb c\nd e\n".encode("utf-16"), {}),
        ("sep=;\nDuplicates, 2021;\n;\nPassage ID;Document ID\nb;a\nc;a\ne;d\n", {}),
        ("Near duplicates of 2021\n\na:b,c\nd:e\n", {}),
        ("Our own list\nclass member\na b\na c\nd e\n", {}),
        ('"Doc ID"\t"Cluster ID"\n"b"\t"a"\nc\ta\ne\td\n', {}),
        ("clusterId,docId\na,b\na,c\nd,e\n", {"member_first": True}),
        (",class,member\n0,a,b\n1,a,c\n2,d,e\n", {}),
        ("\tclass\tmember\n0\ta\tb\n1\ta\tc\n2\td\te\n", {}),
    ],
)
def test_forms_give_the_same_classes(content, options):
    assert read_classes(content, **options) == {"b": "a", "c": "a", "e": "d"}


def test_ids_that_contain_column_names_are_no_header():
    assert read_classes("doc_a passage_a\ndoc_b passage_b\n") == {
        "passage_a": "doc_a",
        "passage_b": "doc_b",
    }


def test_prefix_is_added_once():
    assert read_classes("D1:MARCO_D2\n", prefix="MARCO_") == {"MARCO_D2": "MARCO_D1"}


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ("a b\nc b\n", "classes.txt:2: b is assigned to c, but at line 1 to a"),
        ("a b\nb c\nc a\n", "classes.txt:1: b is in a chain"),
        ("a b\nb a\n", "classes.txt:1: b is in a chain"),
        ("a b\n\nlonely\n", "classes.txt:3: the line 'lonely'"),
        ("a:b\nc d\n", "classes.txt:2: the line 'c d'"),
        (f"a {'b' * 600}\n", "classes.txt:1: an id in this line is too long"),
        ("a a\n", "assigns no id"),
        ("", "assigns no id"),
    ],
)
def test_invalid_table_is_refused(content, expected_message):
    with pytest.raises(InputError) as error:
        read_classes(content)
    assert expected_message in error.value.report.lines()[0]


@pytest.mark.parametrize("seed", range(3))
def test_chains_are_resolved_across_partitions(seed, monkeypatch):
    monkeypatch.setattr(id_tables, "PARTITION_ROWS", 40)
    generator = random.Random(seed)
    parents = {node: generator.randrange(max(node - 9, 0), node) for node in range(3, 150)}
    lines = [f"n{parent} n{node}\n" for node, parent in parents.items()] * 2
    generator.shuffle(lines)

    def find_root(node):
        return find_root(parents[node]) if node in parents else node

    assert read_classes("".join(lines)) == {f"n{node}": f"n{find_root(node)}" for node in parents}


def test_only_a_final_passage_number_is_removed():
    uuid = "WAPO_b2e89334-33f9-11e1-825f-123456789012"
    ids = pl.Series(["D1-7", "LA01-0032-3", f"{uuid}-0", uuid, "D2", "-1", "D3-a"])
    expected_ids = ["D1", "LA01-0032", uuid, uuid, "D2", "-1", "D3-a"]
    assert IdMapping("-").map_retrieved_ids(ids).to_list() == expected_ids
    assert IdMapping(".").map_retrieved_ids(pl.Series(["a.1", "ab1"])).to_list() == ["a", "ab1"]


def test_first_hit_keeps_its_position_among_ties():
    run = read_run(make_source("1 Q0 z-1 1 5 t\n1 Q0 m-1 2 5 t\n1 Q0 a-2 3 5 t\n2 Q0 a-1 1 1 t\n"))
    with open_id_mapping(make_source("a z\n"), passage_separator="-") as mapping:
        mapped = mapping.map_ranking(run.ranking)
        restored = mapping.restore_retrieved_ids(mapped, [run.ranking])
    assert mapped.drop("score").rows() == [("1", "a", 1), ("1", "m", 2), ("2", "a", 1)]
    assert restored["document"].to_list() == ["z-1", "m-1", "a-1"]


def test_class_has_the_subtopics_of_its_members():
    qrels = read_qrels(make_source("1 1 a 1\n1 2 b 2\n1 1 b 0\n1 2 c 0\n"), details=["subtopics"])
    with open_id_mapping(make_source("a b\n")) as mapping:
        rows = (
            mapping.map_judgments(qrels.judgments).select("document", "grade", "subtopics").rows()
        )
    assert rows == [
        ("a", 2, [{"subtopic": "1", "grade": 1}, {"subtopic": "2", "grade": 2}]),
        ("c", 0, [{"subtopic": "2", "grade": 0}]),
    ]


@pytest.mark.parametrize(("first_grade", "second_grade"), [(0, 1), (1, 0), (1, -1)])
def test_stratum_of_a_class_does_not_depend_on_its_grades(first_grade, second_grade):
    text = f"1 0 b 1 {second_grade}\n1 0 c 1 -1\n1 0 d 1 0\n1 0 a 2 {first_grade}\n"
    qrels = read_qrels(make_source(text), details=["stratum"])
    with open_id_mapping(make_source("a b\n")) as mapping:
        judgments = mapping.map_judgments(qrels.judgments)
    assert judgments.filter(document="a").select("stratum", "grade").rows() == [(2, 1)]


def read_metadata(text):
    content = build_zip({"sub/ir-metadata.yml": text, "sub/run.txt.gz": gzip.compress(b"1 a 2\n")})
    assert read_run(make_source(content)).ranking["document"].to_list() == ["a"]
    return read_ir_metadata(make_source(content, "run.zip"))


def test_metadata_fields_are_read_as_text():
    metadata = read_metadata(
        "ir_metadata.start\ntag: 1.10\nresearch goal:\n  description: ENTER_VALUE_HERE\n"
        "method: {automatic: no}\nimplementation:\n  source: {repository: null}\nir_metadata.end\n"
    )
    assert (metadata.tag, metadata.description, metadata.repository) == ("1.10", "", "")
    assert metadata.is_automatic is False
    assert metadata.report.lines()[0].startswith("run.zip/sub/ir-metadata.yml:4: warning")


def test_metadata_builds_no_object_and_expands_no_alias():
    levels = [f"k{n}: &k{n} [{', '.join([f'*k{n - 1}'] * 9)}]" for n in range(1, 30)]
    text = "\n".join(["k0: &k0 x", *levels, "tag: *k29", "method: !!python/name:os.getcwd ''"])
    assert read_metadata(text).tag == ""


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("tag: a\n b: [\n", "ir-metadata.yml:2: is not YAML"),
        ("tag: \x01\n", "is not YAML"),
        ("- a\n", "is not a YAML mapping"),
        ("a: " + "[" * 60 + "]" * 60, "more than 50 levels"),
        ("#" * 2**20 + "\n", "larger than the limit"),
    ],
    ids=["syntax", "control", "list", "deep", "large"],
)
def test_invalid_metadata_is_refused(text, expected_message):
    with pytest.raises(InputError) as error:
        read_metadata(text)
    assert expected_message in error.value.report.lines()[0]


def test_zip_needs_exactly_one_run():
    for files in [{}, {"a.txt": RUN_TEXT, "b.txt": RUN_TEXT}]:
        with pytest.raises(InputError, match="Pack exactly one file"):
            read_run(make_source(build_zip(files | {"ir-metadata.yml": "tag: a\n"})))


def test_commands_and_library_map_ids(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("run").write_text("1 Q0 M_x-1 1 3 t\n1 Q0 M_x-2 2 2 t\n1 Q0 M_b-1 3 1 t\n")
    Path("qrels").write_text("1 0 M_a 1\n1 0 M_b 1\n")
    Path("classes").write_text("a:b\n")
    options = ["--passage-separator", "-", "--classes", "classes", "--class-prefix", "M_"]
    result = CliRunner().invoke(evaluate.command, ["qrels", "run", "-m", "map", *options])
    assert result.stdout.split() == ["map", "all", "0.5000"]
    result = CliRunner().invoke(pool.command, ["run", "--depth", "2", *options])
    assert result.stdout == "1\tM_a\n1\tM_x\n"
    with cranfield.open_id_mapping("classes", passage_separator="-", prefix="M_") as mapping:
        assert cranfield.evaluate("qrels", "run", "AP", mapping=mapping).means["run"]["AP"] == 0.5
        items = cranfield.pool(read_run("run").ranking, depth=2, mapping=mapping)
    assert sorted(items["document"]) == ["M_a", "M_x"]
