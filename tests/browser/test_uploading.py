"""The upload form and the API's docs, in a browser."""

from playwright.sync_api import expect

from campaign.jobs import run_pending_jobs
from runs.models import Run
from tests.support.submissions import (
    INVALID_RUN,
    VALID_RUN,
    make_submission_fixture,
    submit_and_validate,
)

UPLOAD_URL = "/c/clef/tasks/mono/upload/"
DROP_FILE_SCRIPT = """text => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], "dropped.txt"));
  const drop = new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true });
  document.querySelector(".dropzone").dispatchEvent(drop);
}"""


def test_dropped_file_is_kept_after_form_error_and_receipt_updates(
    page_factory, accessibility_scanner
):
    submission_fixture = make_submission_fixture()
    submit_and_validate(submission_fixture, details={"name": "taken"})
    page = page_factory(submission_fixture.member)
    page.goto(UPLOAD_URL)
    page.evaluate(DROP_FILE_SCRIPT, INVALID_RUN)
    page.get_by_label("Name", exact=True).fill("taken")
    page.get_by_role("button", name="Submit the run").click()
    expect(page.get_by_role("alert")).to_contain_text("already has a run named")
    assert not accessibility_scanner(page)
    page.get_by_role("button", name="Dry run").click()
    page.wait_for_url("**/uploads/*/")
    expect(page.locator("#receipt h2")).to_have_text("Dry run of taken Being checked")
    run_pending_jobs()
    expect(page.locator(".problem")).to_contain_text("dropped.txt:2")


def test_upload_form_works_without_javascript(page_factory):
    page = page_factory(make_submission_fixture().member, java_script_enabled=False)
    page.goto(UPLOAD_URL)
    file = {"name": "run.txt", "mimeType": "text/plain", "buffer": VALID_RUN.encode()}
    page.get_by_label("Run file").set_input_files(file)
    page.get_by_role("button", name="Submit the run").click()
    page.wait_for_url("**/uploads/*/")
    run_pending_jobs()
    assert Run.objects.get().name == "bm25"


def test_api_docs_load_only_local_assets_and_execute_requests(page_factory, live_server):
    submission_fixture = make_submission_fixture()
    run = submit_and_validate(submission_fixture).run
    page, requested_urls = page_factory(submission_fixture.member), []
    page.on("request", lambda request: requested_urls.append(request.url))
    page.goto("/api/v1/docs/#/runs/tasks_runs_withdraw_create")
    page.get_by_role("button", name="Try it out").click()
    for name, value in {"campaign": "clef", "task": "mono", "id": str(run.pk)}.items():
        page.get_by_placeholder(name, exact=True).fill(value)
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"withdrawn"')
    assert all(url.startswith((live_server.url, "data:")) for url in requested_urls)
