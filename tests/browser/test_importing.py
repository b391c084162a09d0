"""Uploading documents from the browser."""

import json
import tarfile
from io import BytesIO

import pytest
from playwright.sync_api import expect

from campaign.jobs import run_pending_jobs
from tests.support import factories
from tests.support.media import PNG

IMAGE_PATH = "files/" + "é" * 70 + ".png"


@pytest.fixture
def import_page(page_factory):
    collection = factories.make_collection(factories.make_campaign())
    page = page_factory(factories.make_user_with_role(collection.campaign, "organizer"))
    page.goto("/c/clef/collections/news/import/")
    return page


def test_directory_upload_keeps_paths_and_retries_after_network_error(import_page, tmp_path):
    (tmp_path / "files").mkdir()
    (tmp_path / IMAGE_PATH).write_bytes(PNG)
    (tmp_path / "documents.jsonl").write_text(json.dumps({"id": "a", "image": IMAGE_PATH}))
    with import_page.expect_file_chooser() as file_chooser:
        import_page.get_by_role("button", name="Choose a folder").click()
    file_chooser.value.set_files(tmp_path)

    pending_routes = []
    import_page.route("**/import/", lambda route: pending_routes.append(route), times=1)
    with import_page.expect_request("**/import/"):
        import_page.get_by_role("button", name="Import").click()
    expect(import_page.get_by_role("progressbar", name="Upload")).to_be_visible()
    pending_routes[0].abort()
    expect(import_page.get_by_role("alert")).to_contain_text("No answer came back")

    import_page.get_by_role("button", name="Import").click()
    import_page.wait_for_url("**/jobs/*/")
    run_pending_jobs()
    media = import_page.request.get("/c/clef/collections/news/documents/image/?id=a")
    assert media.body() == PNG


def test_files_over_the_count_limit_are_sent_as_one_archive(import_page):
    # The sizes span the tar block size of 512 bytes.
    contents = {f"{number}.txt": b"x" * (460 + number) for number in range(101)}
    field = import_page.locator("[name=files]")
    field.set_input_files(
        [{"name": name, "mimeType": "", "buffer": content} for name, content in contents.items()]
    )
    archive_bytes = bytes(field.evaluate("async input => [...await input.files[0].bytes()]"))
    with tarfile.open(fileobj=BytesIO(archive_bytes)) as archive:
        assert {member.name: archive.extractfile(member).read() for member in archive} == contents


def test_server_error_page_is_displayed_after_upload(import_page):
    import_page.locator("[name=files]").set_input_files(
        {"name": "a", "mimeType": "", "buffer": b"a"}
    )
    import_page.route(
        "**/import/", lambda route: route.fulfill(status=503, body="<h1>Disk full</h1>")
    )
    import_page.get_by_role("button", name="Import").click()
    expect(import_page.get_by_role("heading", level=1)).to_have_text("Disk full")
