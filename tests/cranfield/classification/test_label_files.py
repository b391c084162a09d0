"""Reading label tables, and `poolhouse eval-labels`."""

import io
import random

import polars as pl
import pytest
from click.testing import CliRunner

from cranfield import InputError, read_labels
from cranfield.classification.tables import write_labels
from cranfield.formats.files import Upload
from poolhouse.cli.eval_labels import command
from tests.support.requirements import require_shared_path


def read_text(text, **options):
    table = read_labels(Upload("labels", io.BytesIO(text.encode())), **options).table
    return dict(table.select("id", "labels").rows())


@pytest.mark.parametrize(
    "text",
    [
        "id\tlabel\n007\tcat\n1e3\tsea lion\n",
        "007\tcat\n1e3\tsea lion\n",
        "007 cat\n1e3  sea lion\n",
        "Image ID;Class\r\n007;cat\r\n\r\n1e3;sea lion\r\n",
        ',tweet_id,text,label\n0,007,"a, b",cat\n1,1e3,c,sea lion\n',
        "label,name\ncat,007\nsea lion,1e3\n",
        "Results\nid,animal\n007,cat\n1e3,sea lion\n",
        "id,label,prediction\n007,dog,cat\n1e3,dog,sea lion\n",
        "id,cat,sea lion\n007,1,0\n1e3,0,1\n",
        '{"id": "007", "label": "cat"}\n{"id": "1e3", "labels": ["sea lion"]}\n',
        '[{"Id": "007", "Label": "cat"},\n {"Id": "1e3", "Label": "sea lion"}]',
        '{"007": "cat", "1e3": "sea lion"}',
    ],
)
def test_single_label_forms(text):
    assert read_text(text, is_run=True) == {"007": ["cat"], "1e3": ["sea lion"]}


@pytest.mark.parametrize("cell", ["b;a", "a | b", "a,b", "a b", "['a', 'b']", "['a' 'b']", "a;b;a"])
def test_multi_label_cells(cell):
    text = f"id\tlabels\nx\t{cell}\ny\t\nz\tc, d\n"
    labels = read_text(text, multi_label=True, known_labels=["a", "b", "c, d"])
    assert labels == {"x": ["a", "b"], "y": [], "z": ["c, d"]}


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("id,label\na,x\nb,y\na,x\n", "labels:4: item a is already at line 2"),
        ('{"a": "x", "a": "y"}', "item a is already"),
        ("id,label\na,x\nb,\n", "labels:3: item b has no label"),
        ('{"id": "a", "label": ["x", "y"]}', "labels:1: item a has 2 labels"),
        ('{"id": "a", "label": {"x": 1}}', "neither a label nor a list"),
        ("id,label\na,#N/A\n", "spreadsheet's error value"),
        ("a1,x,0.5\nb1,y,0.2\n", "labels:1: has 3 cells"),
        ("id,sentence\na,b\n", "no label column"),
        ("id,text,score\na,b,0.5\n", "no label column"),
        ("topic_id,tweet_id,label\n1,2,x\n", "both topic_id and tweet_id"),
        ("id,label\n", "holds no items"),
        ("", "holds no items"),
    ],
)
def test_invalid_file_is_refused(text, expected_message):
    with pytest.raises(InputError, match=expected_message):
        read_text(text)


@pytest.mark.parametrize("seed", range(20))
def test_written_table_is_read_back(seed):
    generator = random.Random(seed)
    names = ["a", "b c", "d, e", '"f"', "-1", "=g", "label", "ü", "01", "[h]", "1"]
    expected = {
        item_id: sorted(generator.sample(names, generator.randint(0, 3)))
        for item_id in generator.sample(["-1", "01", "1", '"q', "a,b", "#3", "id", "é"], 4)
    }
    table = pl.DataFrame({"id": list(expected), "labels": list(expected.values())}, strict=False)
    text = write_labels(table).decode()
    assert read_text(text, multi_label=True, known_labels=names) == expected


@pytest.mark.parametrize("multi_label", [False, True])
def test_plain_table_is_read_like_any_other(multi_label):
    def read_outcome(text):
        try:
            return read_labels(
                Upload("labels", io.BytesIO(text.encode())), multi_label=multi_label
            ).table.rows()
        except InputError as error:
            return str(error)

    generator = random.Random(1)
    ids, cells = (
        ["1", "01", "é", "a-b", "id", "x y", "#N/A"],
        ["a", " b ", "a;b", "", "[1]", "c d", "label", "-"],
    )
    for separator in "\t," * 60:
        rows = [
            (generator.choice(ids[: generator.choice([4, 4, 7])]), generator.choice(cells))
            for _ in range(2)
        ]
        text = "".join(separator.join(row) + "\n" for row in [("id", "label"), *rows])
        # An empty line makes a table not plain.
        assert read_outcome(text) == read_outcome(text + "\n"), text


@pytest.fixture
def run_command(tmp_path):
    def invoke(run_text, *options):
        (tmp_path / "gold.tsv").write_text("id\tlabel\n1\ta\n2\ta\n3\tb\n4\tb\n")
        (tmp_path / "run.tsv").write_text(run_text)
        paths = [str(tmp_path / name) for name in ("gold.tsv", "run.tsv")]
        return CliRunner().invoke(command, [*paths, *options])

    return invoke


def test_command_joins_by_id_and_counts_a_missing_item_as_wrong(run_command):
    run_text = "3\tb\n2\tb\n1\ta\n"
    result = run_command(run_text, "-m", "accuracy")
    assert result.stdout.split() == ["accuracy", "all", "0.5000"]
    assert "item 4 is missing" in result.stderr
    matrix = run_command(run_text, "--confusion").stdout
    assert matrix == "gold\ta\tb\t(missing)\na\t1\t1\t0\nb\t0\t1\t1\n"


@pytest.mark.parametrize(
    ("run_text", "expected_message"),
    [("01\ta\n", ":1: item 01 is not one of the items"), ("1\tA\n", "unknown label A")],
)
def test_command_refuses_unknown_ids_and_labels(run_command, run_text, expected_message):
    assert expected_message in str(run_command(run_text).exception)


def test_checkthat_figures():
    directory = require_shared_path("data/checkthat2025")
    paths = [str(directory / name) for name in ("gold-it.tsv", "run-it.tsv")]
    lines = CliRunner().invoke(command, [*paths, "-q"]).stdout.splitlines()
    expected = {"accuracy all 0.7224", "macro_f1 all 0.7063", "f1 SUBJ 0.6376"}
    assert expected <= {" ".join(line.split()) for line in lines}
