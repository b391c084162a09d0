"""No judgment is lost or duplicated by network, server, session or storage failures."""

import os

from django.contrib.sessions.models import Session
from django.db import connection
from playwright.sync_api import expect

from assessments.models import Assignment, Judgment, PoolItem
from assessments.qrels.versions import request_qrels_freeze
from campaign.jobs import run_pending_jobs
from campaign.models import QrelsVersion, Track
from tests.browser.judging_page import (
    JUDGMENT_URL_PATTERN,
    assert_document_shown,
    assert_save_state,
    grade_documents,
    open_judging_screen,
    press_keys,
)
from tests.support.assignments import get_stored_grades, make_assignment_fixture, reassign_seat
from tests.support.factories import make_user_with_role
from tests.support.servers import SiteRunner, find_free_port


def block_judgment_requests(page):
    page.route(JUDGMENT_URL_PATTERN, lambda route: route.abort())


def unblock_judgment_requests(page):
    page.unroute(JUDGMENT_URL_PATTERN)
    page.evaluate("dispatchEvent(new Event('online'))")


def sign_in(page, user):
    user.set_password("a long password")
    user.save()
    page.goto("/accounts/login/")
    page.get_by_label("E-mail address").fill(user.email)
    page.get_by_label("Password").fill("a long password")
    with page.expect_navigation():
        press_keys(page, "Enter")


def get_judgment_history():
    return list(Judgment.objects.order_by("pk").values_list("item__document", "grade"))


def test_offline_judgments_persist_across_reload_and_are_saved_in_order(page_factory):
    assignment_fixture = make_assignment_fixture()
    page = page_factory(assignment_fixture.assessor)
    # randomUUID is unavailable on plain HTTP, except on localhost.
    page.add_init_script("delete Crypto.prototype.randomUUID")
    page.goto(assignment_fixture.url)
    assert_document_shown(page, "d1")
    page.context.set_offline(True)
    grade_documents(page, d1=2, d2=1)
    press_keys(page, "u")
    grade_documents(page, d2=0)
    assert_save_state(page, "4 pending")
    expect(page.get_by_text("The server cannot be reached")).to_be_visible()

    page.context.route(JUDGMENT_URL_PATTERN, lambda route: route.abort())
    page.context.set_offline(False)
    page.reload()
    assert_document_shown(page, "d3")
    assert_save_state(page, "4 pending")
    page.context.unroute(JUDGMENT_URL_PATTERN)
    assert_save_state(page)
    assert get_judgment_history() == [("d1", 2), ("d2", 1), ("d2", None), ("d2", 0)]


def test_offline_completion_is_sent_after_judgments_unless_items_were_added(page_factory):
    assignment_fixture = make_assignment_fixture(2)
    page = open_judging_screen(page_factory, assignment_fixture)

    def mark_done_offline():
        page.context.set_offline(True)
        press_keys(page, "d", "Enter")
        expect(page.get_by_text("Topic 401 will be marked done")).to_be_visible()

    page.context.set_offline(True)
    grade_documents(page, d1=2, d2=1)
    mark_done_offline()
    added_item = PoolItem.objects.create(
        topic=assignment_fixture.topic, document="added", language="en", order=2
    )
    page.context.set_offline(False)
    expect(page.get_by_text("Topic 401 was not marked done")).to_be_visible()
    assert get_stored_grades() == {"d1": 2, "d2": 1} and not Assignment.objects.get().done_at
    # The timeout is shorter than the polling interval, so the rejection must trigger the fetch.
    expect(page.locator("#items-added")).to_be_visible(timeout=10_000)
    expect(page.get_by_role("link", name="Open the topic")).to_be_hidden()

    added_item.delete()
    page.reload()
    expect(page.locator("#reader")).to_be_focused()
    mark_done_offline()
    page.goto("about:blank")
    page.context.set_offline(False)
    page.goto("/c/clef/judging/")
    expect(page.locator("tbody .badge")).to_have_text("Done")


def test_offline_language_switch_and_completion_before_a_reassignment(page_factory):
    assignment_fixture = make_assignment_fixture(2)
    page = open_judging_screen(page_factory, assignment_fixture)
    page.context.set_offline(True)
    grade_documents(page, d1=2)
    press_keys(page, "?")
    page.get_by_label("Interface language").select_option("fr")
    expect(page.get_by_text("The language cannot be changed")).to_be_visible()
    expect(page.get_by_label("Interface language")).to_have_value("en")
    press_keys(page, "Escape", "d", "Enter")
    expect(page.get_by_text("Topic 401 will be marked done")).to_be_visible()

    reassign_seat(assignment_fixture)
    page.context.set_offline(False)
    expect(page.locator("#reassigned")).to_be_visible()
    expect(page.locator("[data-completions] .notice")).to_have_count(0)
    assert get_stored_grades() == {"d1": 2}

    press_keys(page, "?")
    page.get_by_label("Interface language").select_option("fr")
    expect(page.locator("html")).to_have_attribute("lang", "fr")


def test_lost_response_and_proxy_errors_save_each_judgment_once(page_factory):
    page = open_judging_screen(page_factory, make_assignment_fixture())

    def drop_response(route):
        route.fetch()
        route.abort("connectionreset")

    faults = [
        drop_response,
        lambda route: route.fulfill(status=502, body="<h1>Bad gateway</h1>"),
        lambda route: route.fulfill(status=200, body="<h1>Sign in to the hotel's network</h1>"),
    ]
    page.route(
        JUDGMENT_URL_PATTERN, lambda route: faults.pop(0)(route) if faults else route.continue_()
    )
    grade_documents(page, d1=2, d2=1)
    expect(page.get_by_text("The server cannot be reached")).to_be_visible()
    assert_save_state(page)
    assert not faults
    assert get_judgment_history() == [("d1", 2), ("d2", 1)]


def test_pending_judgments_are_saved_after_server_restart(page_factory, settings):
    assignment_fixture = make_assignment_fixture()
    database_url_prefix = os.environ["DATABASE_URL"].rpartition("/")[0] or "sqlite://"
    site = SiteRunner(
        settings.HOME, DATABASE_URL=f"{database_url_prefix}/{connection.settings_dict['NAME']}"
    )
    port = str(find_free_port())
    page = page_factory(assignment_fixture.assessor)
    with site.run_server("--port", port) as server:
        page.goto(f"http://localhost:{port}{assignment_fixture.url}")
        grade_documents(page, d1=2)
        assert_save_state(page)
        server.popen.kill()
    grade_documents(page, d2=1, d3=0)
    assert_save_state(page, "2 pending")
    with site.run_server("--port", port) as server:
        assert_save_state(page)
    assert get_judgment_history() == [("d1", 2), ("d2", 1), ("d3", 0)]


def test_pending_judgments_are_sent_only_in_their_owners_session(page_factory):
    assignment_fixture = make_assignment_fixture()
    page = open_judging_screen(page_factory, assignment_fixture)
    Session.objects.all().delete()
    grade_documents(page, d1=2)
    expect(page.get_by_role("link", name="Sign in again")).to_be_visible()

    other_tab = page.context.new_page()
    sign_in(other_tab, make_user_with_role(assignment_fixture.campaign, "assessor"))
    request_methods = []
    page.context.on("request", lambda request: request_methods.append(request.method))
    other_tab.goto("/c/clef/judging/")
    grade_documents(page, d2=1)
    expect(page.get_by_text("Someone else is now signed in")).to_be_visible()
    assert_save_state(page, "2 pending")
    assert "POST" not in request_methods

    Session.objects.all().delete()
    sign_in(other_tab, assignment_fixture.assessor)
    other_tab.close()
    grade_documents(page, d3=0)
    assert_save_state(page)
    assert (
        get_stored_grades(assessor=assignment_fixture.assessor)
        == get_stored_grades()
        == {"d1": 2, "d2": 1, "d3": 0}
    )


def test_rejected_judgment_stays_visible_and_does_not_block_others(page_factory):
    page = open_judging_screen(page_factory, make_assignment_fixture())
    block_judgment_requests(page)
    grade_documents(page, d1=1, d2=1, d3=2)
    press_keys(page, "ArrowLeft", "ArrowLeft")
    grade_documents(page, d2=0)
    Track.objects.update(grades={"0": "No", "2": "Yes"})
    unblock_judgment_requests(page)
    assert_save_state(page, "1 not saved")
    assert get_stored_grades() == {"d2": 0, "d3": 2}
    page.reload()
    expect(page.locator(".outbox-problem")).to_contain_text(
        "d1: your judgment (Partly relevant) was not"
    )
    grade_documents(page, d1=2)
    assert_save_state(page)
    assert get_stored_grades() == {"d1": 2, "d2": 0, "d3": 2}


def test_stale_judgment_requires_conflict_resolution(page_factory):
    assignment_fixture = make_assignment_fixture()
    laptop, tablet = (
        open_judging_screen(page_factory, assignment_fixture),
        open_judging_screen(page_factory, assignment_fixture),
    )
    block_judgment_requests(laptop)
    grade_documents(laptop, d1=0, d2=0, d3=1, d4=1)
    grade_documents(tablet, d1=2, d2=2, d3=1)
    assert_save_state(tablet)
    unblock_judgment_requests(laptop)
    assert_save_state(laptop, "2 not saved")
    assert get_stored_grades() == {"d1": 2, "d2": 2, "d3": 1, "d4": 1}
    first_notice = laptop.locator(".outbox-problem").first
    expect(first_notice).to_contain_text("there: Relevant. Not saved from here: Not relevant.")
    first_notice.get_by_role("button", name="Use the one from here").click()
    laptop.get_by_role("button", name="Keep the saved one").click()
    assert_save_state(laptop)
    assert get_stored_grades() == {"d1": 0, "d2": 2, "d3": 1, "d4": 1}


def test_two_tabs_share_one_outbox(page_factory):
    assignment_fixture = make_assignment_fixture()
    first_tab = open_judging_screen(page_factory, assignment_fixture)
    second_tab = first_tab.context.new_page()
    second_tab.goto(assignment_fixture.url)
    for tab in (first_tab, second_tab):
        block_judgment_requests(tab)
    grade_documents(first_tab, d1=2, d2=2)
    assert_save_state(second_tab, "2 pending")
    grade_documents(second_tab, d1=1, d3=0)
    assert_save_state(first_tab, "4 pending")
    for tab in (first_tab, second_tab):
        unblock_judgment_requests(tab)
    for tab in (first_tab, second_tab):
        assert_save_state(tab)
    grade_documents(first_tab, d3=1)
    assert_save_state(first_tab)
    assert get_judgment_history() == [("d1", 2), ("d2", 2), ("d1", 1), ("d3", 0), ("d3", 1)]


def test_pending_judgments_are_saved_after_a_freeze_and_a_reassignment(page_factory):
    assignment_fixture = make_assignment_fixture()
    page = open_judging_screen(page_factory, assignment_fixture)
    grade_documents(page, d1=2)
    assert_save_state(page)
    page.context.route(JUDGMENT_URL_PATTERN, lambda route: route.abort())
    grade_documents(page, d2=1, d3=0)
    request_qrels_freeze(assignment_fixture.track, keep_unfinished=True, actor=None)
    run_pending_jobs()
    assert QrelsVersion.objects.exists()
    reassign_seat(assignment_fixture)
    page.reload()
    expect(page.get_by_text("no longer assigned to you")).to_be_visible()
    expect(page.get_by_text("2 pending")).to_be_visible()
    page.context.unroute(JUDGMENT_URL_PATTERN)
    expect(page.get_by_text("are now saved")).to_be_visible()
    assert get_stored_grades(seat="primary") == {"d1": 2, "d2": 1, "d3": 0}


def test_saving_and_reassignment_notice_work_without_local_storage(page_factory):
    assignment_fixture = make_assignment_fixture()
    page = page_factory(assignment_fixture.assessor)
    page.add_init_script("Storage.prototype.setItem = () => { throw new Error('full') }")
    page.goto(assignment_fixture.url)
    block_judgment_requests(page)
    grade_documents(page, d1=2)
    expect(page.get_by_text("Keep this page open")).to_be_visible()
    reassign_seat(assignment_fixture)
    unblock_judgment_requests(page)
    expect(page.get_by_text("no longer assigned to you")).to_be_visible()
    press_keys(page, "1")
    assert_save_state(page)
    assert get_stored_grades() == {"d1": 2}
