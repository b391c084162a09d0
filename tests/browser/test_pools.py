from django.urls import reverse
from playwright.sync_api import expect

from campaign.jobs import run_pending_jobs
from tests.support import factories
from tests.support.pools import (
    get_pool_items,
    make_assessor,
    make_bilingual_track,
    make_judgments,
    make_run,
)


def test_pool_preview_build_assignment_and_progress_polling(page_factory, accessibility_scanner):
    track = make_bilingual_track(pool_depth=1)
    make_run(track, {"1": "a b de1 c", "2": "x"})
    ann = make_assessor(track, "ann")
    page = page_factory(factories.make_user_with_role(track.campaign, "organizer"))
    page.clock.install()

    page.goto(reverse("pool", args=track.url_args))
    pool_size = page.locator("#preview .stats dd").nth(1)
    expect(pool_size).to_have_text("2")
    page.get_by_label("Depth", exact=True).fill("3")
    expect(pool_size).to_have_text("4")
    assert accessibility_scanner(page) == []
    page.get_by_role("button", name="Build the pool").click()
    page.wait_for_url("**/jobs/*/")
    run_pending_jobs()
    page.get_by_role("link", name="Continue").click()

    page.get_by_role("link", name="Assign topics").click()
    page.get_by_label("Tick all rows").check()
    page.get_by_label("Give the ticked rows to").select_option(label="ann")
    page.get_by_role("button", name="Assign", exact=True).click()
    expect(page.get_by_text("3 assignments made.")).to_be_visible()
    assert accessibility_scanner(page) == []

    page.get_by_role("link", name="Progress").click()
    expect(page.locator("#judged")).to_have_text("0 of 4")
    page.wait_for_load_state()
    make_judgments(ann, get_pool_items(), is_flagged=True, comment="Cut off")
    page.clock.fast_forward(5000)
    expect(page.locator("#judged")).to_have_text("3 of 4")
    assert accessibility_scanner(page) == []
