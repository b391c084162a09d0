"""The viewer's local time beside a deadline, and the zone menu of its field."""

from datetime import UTC, datetime

from playwright.sync_api import expect

from tests.support import factories


def test_choosing_zone_converts_saved_deadline_and_local_time_is_shown(page_factory):
    campaign, deadline = factories.make_campaign(), datetime(2030, 5, 2, 11, 59, tzinfo=UTC)
    task = factories.make_task(factories.make_track(campaign), deadline=deadline)
    organizer = factories.make_user_with_role(campaign, "organizer")
    page = page_factory(organizer, timezone_id="Asia/Kolkata")
    page.goto("/c/clef/tasks/mono/settings/")
    time_input, local_time = page.locator("[name=deadline_0]"), page.locator(".local-time")
    expect(local_time).to_have_text("That is 2 May, 17:29 your time.")
    page.select_option("[name=deadline_1]", "AoE")
    expect(time_input).to_have_value("2030-05-01T23:59")
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".stats")).to_contain_text("1 May 2030, 23:59 AoE")
    expect(local_time).to_have_text("2 May, 17:29 your time")
    task.refresh_from_db()
    assert task.deadline == deadline
    page.goto("/c/clef/tasks/mono/settings/")
    expect(local_time).to_be_visible()
    time_input.fill("2030-05-03T12:00")
    page.select_option("[name=deadline_1]", "Europe/Rome")
    expect(time_input).to_have_value("2030-05-03T12:00")
    expect(local_time).to_have_text("That is 3 May, 15:30 your time.")
