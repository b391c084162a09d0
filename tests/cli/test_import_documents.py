"""`poolhouse import-documents`."""

import pytest
from click.testing import CliRunner

from campaign.models import Collection
from poolhouse.cli import main
from tests.support import factories as make


@pytest.fixture
def run(transactional_db, tmp_path):
    make.make_collection(make.make_campaign())
    (tmp_path / "a.sgml").write_text("<DOC><DOCNO>a</DOCNO><TEXT>One</TEXT></DOC>\n")
    (tmp_path / "b.tsv").write_text("b\tTwo\nc\tThree\n")
    command = ["import-documents", "clef"]
    return lambda collection: CliRunner().invoke(main, [*command, collection, str(tmp_path)])


def test_directory_import_is_idempotent(run):
    assert run("news").stdout == "Imported 3 documents.\n"
    assert run("news").stdout == "The collection already has these documents.\n"
    assert Collection.objects.get().size == 3


def test_refusal_exits_2_with_the_file_and_line(run, tmp_path):
    (tmp_path / "c.tsv").write_text("d\tFour\na\tAgain\n")
    result = run("news")
    assert result.exit_code == 2 and f"{tmp_path}/c.tsv:2: document a is already" in result.stderr


def test_unknown_collection_error_lists_existing_ones(run):
    result = run("wire")
    assert result.exit_code == 2 and "clef/news" in result.stderr
