from playwright.sync_api import expect

from campaign.documents.imports import import_documents
from campaign.jobs import run_pending_jobs
from tests.support import factories


def test_job_can_be_cancelled_during_polling_and_retried(page_factory):
    campaign = factories.make_campaign()
    file = factories.make_uploaded_file("news.tsv", "a\tan otter\n")
    job = import_documents(factories.make_collection(campaign), file, actor=None)
    page = page_factory(factories.make_user_with_role(campaign, "organizer"))
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(job.get_absolute_url())

    page.get_by_role("button", name="Cancel job").hover()
    page.mouse.down()
    for _ in range(2):
        page.wait_for_event("requestfinished")
    page.mouse.up()
    expect(page.locator("#job .badge")).to_have_text("Cancelled")

    page.get_by_role("button", name="Try again").click()
    expect(page.locator("#job .badge")).to_have_text("Waiting")
    run_pending_jobs()
    expect(page.locator("#job .badge")).to_have_text("Done")
    expect(page.get_by_role("button", name="Cancel job")).to_have_count(0)
