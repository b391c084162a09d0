import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from cranfield import evaluate, read_qrels, read_run
from poolhouse.cli import search_input
from tests.cli.test_eval import invoke_cli
from tests.cranfield.retrieval.helpers import get_document_order, make_upload
from tests.support.requirements import build_environment, require_shared_path

pytestmark = pytest.mark.filterwarnings("ignore::cranfield.InputWarning")

SEARCH = "search --documents de.tsv --topics topics.jsonl --language de"
LANGUAGES = ["en", "de", "es", "ru", "ar", "hi", "zh"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {
        "de.tsv": "g1\tDer Hund bellt\ng2\tLuther und die Katze\n",
        "en.tsv": "e1\tA dog barks at Luther\n",
        "topics.jsonl": '{"id": "1", "title": "dogs of Luther", "language": "en"}\n',
        "translated.jsonl": '{"id": "1", "title": "Hunde", "language": "de"}\n',
        "words.tsv": "dog\tHund\n",
        "from.tsv": "c1\tdog\nc2\tfish\n",
        "to.tsv": "c1\tHund\nc2\tFisch\n",
        "english": "1 Q0 e1 1 0.5 s\n",
        "german": "1 Q0 g2 1 3 s\n1 Q0 g1 2 2 s\n",
        "qrels": "1 0 g1 1\n",
    }.items():
        Path(name).write_text(text)


def run_ranking_command(*arguments):
    result = invoke_cli(*map(str, arguments))
    assert result.exit_code == 0, result.stderr
    return read_run(make_upload(result.stdout)).ranking


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (SEARCH, "g2"),
        (f"{SEARCH} --dictionary words.tsv --model PROSIT", "g2 g1"),
        (f"{SEARCH} --translation translated.jsonl", "g1"),
        (f"{SEARCH} --concepts from.tsv to.tsv --concept-weight 0.9", "g1 g2"),
        (f"{SEARCH} --per-language en --translation translated.jsonl", "g1"),
        ("merge english german --method round-robin", "e1 g2 g1"),
        ("merge german english --method biased-round-robin --take 2,1", "g2 g1 e1"),
        ("fuse english german --method linear --weights 2,1 --depth 2", "e1 g2"),
        (
            "merge english german --method two-step --documents en=en.tsv --documents de=de.tsv "
            "--topics topics.jsonl --language en --dictionary de=words.tsv",
            "e1 g2 g1",
        ),
    ],
)
def test_command_prints_its_run(arguments, expected):
    assert get_document_order(run_ranking_command(*arguments.split())) == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (f"{SEARCH} --documents de.tsv", "de.tsv:1: document g1 occurs twice"),
        (f"{SEARCH} --language Elvish", "not a known language"),
        (f"{SEARCH} --dictionary lost.tsv", "lost.tsv: cannot be opened"),
        (f"{SEARCH} --identify", "--identify needs --per-language"),
        (f"{SEARCH} --gram-size 3", "only for the units ngrams"),
        (f"{SEARCH} --visual 3", "No document has a readable picture"),
        ("merge german --method logistic", "needs --qrels"),
        ("merge german --method logistic --qrels qrels --training german", "cross-validation"),
        ("merge german --method raw --weights 2", "Only z-score uses weights"),
        ("merge german --method z-score --weights two", "--weights"),
        ("fuse german --method text-image", "two runs"),
    ],
)
def test_invalid_arguments_exit_2_with_message(arguments, message):
    result = invoke_cli(*arguments.split())
    assert (result.exit_code, result.stdout) == (2, "") and message in result.stderr


def test_large_files_are_counted_before_anything_is_indexed(monkeypatch):
    monkeypatch.setenv("POOLHOUSE_MAX_INDEXED_DOCUMENTS", "3")
    monkeypatch.setattr(search_input, "PRECOUNT_THRESHOLD_BYTES", 10)
    # Indexing would stop earlier, at the repeated id.
    result = invoke_cli(*SEARCH.split(), "--documents", "de.tsv")
    assert result.exit_code == 2 and "more than 3 documents" in result.stderr


@pytest.mark.parametrize(
    "arguments", [SEARCH, "merge german --method raw", "fuse german --method rrf"]
)
def test_commands_import_neither_django_nor_the_extras(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "poolhouse", *arguments.split()]
    result = subprocess.run(
        command, env=build_environment(), capture_output=True, text=True, check=True
    )
    imported = {line.split()[-1] for line in result.stderr.splitlines()}
    assert "polars" in imported and not imported & {"django", "pandas", "PIL", "wn", "py3langid"}


def run_search_command(documents, topics, language, *options):
    files = ["--documents", documents, "--topics", topics]
    return run_ranking_command("search", *files, "--language", language, *options)


def compute_map(qrels, ranking):
    return evaluate(qrels, ranking, "AP").mean["AP"]


def test_okapi_reaches_its_reference_on_vaswani():
    data = require_shared_path("data/vaswani")
    ranking = run_search_command(data / "documents.trec.gz", data / "topics.trec", "en")
    assert compute_map(data / "qrels.txt", ranking) >= 0.28


@pytest.mark.parametrize("language", ["de", "ru", "ar", "hi", "zh"])
def test_default_settings_reach_reference_map_for_each_xquad_language(language):
    data = require_shared_path("data/xquad")
    files = data / f"documents/{language}.jsonl.gz", data / f"topics/{language}.xml"
    is_in_language = pl.col("document").str.starts_with(f"XQ{language.upper()}")
    qrels = read_qrels(data / "qrels.txt").judgments.filter(is_in_language)
    assert compute_map(qrels, run_search_command(*files, language)) >= 0.85


@pytest.mark.parametrize(("method", "published"), [("raw", 0.8474), ("max", 0.9101)])
def test_merging_xquad_gives_its_reference_figures(method, published):
    data = require_shared_path("data/xquad")
    lists = [data / f"lists/{language}.txt.gz" for language in LANGUAGES]
    merged = run_ranking_command("merge", *lists, "--method", method, "--depth", 100)
    assert compute_map(data / "qrels.txt", merged) == pytest.approx(published, abs=5e-5)


def test_visual_search_beats_text_search_and_random_order():
    documents = require_shared_path("data/images/documents.jsonl")
    Path("fruit.tsv").write_text("1\tapple\n")
    text, visual = (
        run_search_command(documents, "fruit.tsv", "en", *o) for o in ([], ["--visual", 5])
    )
    fruit = pl.read_ndjson(documents).filter(pl.col("category").str.contains("fruit"))["id"]
    qrels = {"1": dict.fromkeys(fruit, 1)}
    # A random order would have an AP near the share of fruit.
    assert compute_map(qrels, visual) > max(compute_map(qrels, text), 1.3 * len(fruit) / 135)
