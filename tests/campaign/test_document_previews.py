"""Previews of document files before import."""

import pytest
from click.testing import CliRunner
from django.urls import reverse

from campaign.models import DocumentUpload, Job
from poolhouse.cli.check import command as check
from tests.support import factories


@pytest.fixture
def preview(db):
    campaign = factories.make_campaign()
    factories.make_collection(campaign, id_prefix="n-")
    client = factories.create_client(factories.make_user_with_role(campaign, "organizer"))

    def post_preview(name, *texts):
        files = [
            factories.make_uploaded_file(f"{index}.txt", text) for index, text in enumerate(texts)
        ]
        return client.post(reverse(name, args=["clef", "news"]), {"files": files}, "multipart")

    return post_preview


def test_a_preview_reads_the_first_documents_and_stores_nothing(preview):
    texts = ["a\tan otter\nb\ta heron\n", "".join(f"d{n}\tan eel\n" for n in range(9))]
    documents = preview("api:document-preview", *texts).json()
    assert [document["id"] for document in documents] == ["n-a", "n-b", "n-d0", "n-d1", "n-d2"]
    assert "a heron" in preview("document-preview", texts[0]).text
    assert not Job.objects.exists() and not DocumentUpload.objects.exists()


@pytest.mark.parametrize("name", ["document-preview", "api:document-preview"])
def test_preview_reports_invalid_file(preview, name):
    assert "DOC" in preview(name, "<topics><top>1</top></topics>").text
    assert "empty" in preview(name, "").text


def test_check_command_accepts_id_list(tmp_path):
    (tmp_path / "ids").write_text("a\nb\n")
    (tmp_path / "run").write_text("1 Q0 a 1 2 x\n1 Q0 c 2 1 x\n")
    result = CliRunner().invoke(
        check, [str(tmp_path / "run"), "--documents", str(tmp_path / "ids")]
    )
    assert result.exit_code == 2
    assert "document c" in result.output and "document a" not in result.output
