"""From an empty site to a public leaderboard, as organizer, participant and assessor."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.judging_page import assert_save_state
from tests.support.servers import SiteRunner
from tests.support.small_campaign import AP, FILES, P_LD_AT_10, PASSWORD, POOL_SIZE, RELEVANT


def follow_links(page, *links):
    for name in links:
        page.get_by_role("link", name=name, exact=True).first.click()
        page.wait_for_load_state()


def submit_form(page, button, fields=()):
    for label, value in dict(fields).items():
        field = page.get_by_label(label, exact=True)
        if value in FILES:
            field.set_input_files({"name": value, "mimeType": "text/plain", "buffer": FILES[value]})
        elif value is True:
            field.check()
        else:
            field.fill(value)
    page.get_by_role("button", name=button, exact=True).click()


@pytest.fixture
def server(chromium, tmp_path):
    with SiteRunner(tmp_path).run_server() as server:
        yield server


def create_campaign(page):
    follow_links(page, "New campaign")
    # The slug "lab" is derived from the title.
    submit_form(page, "Create campaign", {"Title": "Láb!", "Public": True})
    for code, documents in [("en", "en.jsonl"), ("de", "de.sgml")]:
        follow_links(page, "Collections", "New collection")
        submit_form(page, "Create collection", {"Short name": code, "Language": code})
        page.goto(f"/c/lab/collections/{code}/")
        follow_links(page, "Import documents")
        submit_form(page, "Import", {"Files": documents})
        follow_links(page, "Continue")
    follow_links(page, "Checklist", "Create a track")
    submit_form(
        page,
        "Create track",
        {"Title": "Ad hoc", "Short name": "adhoc", "Grade scale": "0 No\n1 Yes"},
    )
    for language, topics in [("English", "topics-en.trec"), ("German", "topics-de.tsv")]:
        follow_links(page, "Topics", "Upload topics")
        submit_form(page, "Upload", {"File": topics, "Language": language})
    follow_links(page, "Topics")
    page.on("dialog", lambda dialog: dialog.accept())
    submit_form(page, "Release now")
    follow_links(page, "Tasks", "New task")
    task = {"Title": "Multilingual", "Short name": "multi", "Topic languages": "de"}
    task |= {"en": True, "de": True, "Runs per team": "1", "Measures": "AP P_LD@10"}
    submit_form(page, "Create task", task)
    follow_links(page, "People", "New team")
    submit_form(page, "Create team", {"Name": "Stems"})


def invite_and_accept(organizer, invitee, invitation, name):
    follow_links(organizer, "People", invitation)
    submit_form(organizer, "Make invitation link", {"E-mail address": f"{name}@example.org"})
    invitee.goto(organizer.locator("#link").inner_text())
    submit_form(invitee, "Accept the invitation", {"Name": name, "Password": PASSWORD})
    expect(invitee.get_by_role("button", name="Sign out")).to_be_visible()
    invitee.goto("/")


def upload_run(page):
    follow_links(page, "Get the topics")
    with page.expect_download() as topics:
        page.get_by_role("button", name="Download").click()
    assert re.search("otters|Otter", topics.value.path().read_text())
    follow_links(page, "Poolhouse", "Upload a run")
    submit_form(page, "Submit the run", {"Run file": "bad.txt"})
    expect(page.locator(".problem.error")).to_contain_text("bad.txt:2 document FR-9")
    # The quota is one run, so this also shows that the rejected upload did not count.
    follow_links(page, "Upload")
    submit_form(page, "Submit the run", {"Run file": "good.txt.gz", "Name": "our-run"})
    follow_links(page, "Go to the run")


def judge_pool(page):
    judged_items = set()
    while len(judged_items) < POOL_SIZE:
        page.goto("/")
        follow_links(page, "Start")
        document = page.locator("#reader > article")
        topic = re.search(r"Topic (\d)", page.locator("body").inner_text())[1]
        for _ in range(int(re.search(r"0 of (\d) judged", page.locator("body").inner_text())[1])):
            for judged_id in (
                document_id for topic_id, document_id in judged_items if topic_id == topic
            ):
                expect(document).not_to_have_attribute("data-document", judged_id)
            item = topic, document.get_attribute("data-document")
            assert not re.search("our-run|Stems", page.content())
            page.keyboard.press(str(int(item in RELEVANT)))
            judged_items.add(item)
        assert_save_state(page)


def test_campaign_from_empty_site_to_public_leaderboard(
    server, browser_factory, accessibility_scanner
):
    organizer, member, assessor, visitor = (browser_factory(server.url) for _ in range(4))
    organizer.goto(server.wait_for_output(r"one-time link:\s+(\S+)\s")[1])
    account = {"Name": "O", "E-mail address": "o@example.org", "Password": PASSWORD}
    submit_form(organizer, "Create account", account)
    create_campaign(organizer)
    invite_and_accept(organizer, member, "Invite a member", "member")
    invite_and_accept(organizer, assessor, "Invite an assessor", "assessor")
    upload_run(member)

    follow_links(organizer, "Ad hoc", "Pool")
    submit_form(organizer, "Build the pool", {"Depth": "3"})
    follow_links(organizer, "Continue", "Assignments", "Assign automatically")
    submit_form(organizer, "Assign")
    expect(organizer.get_by_role("status").first).to_contain_text("3 assignments")
    judge_pool(assessor)

    follow_links(organizer, "Qrels", "Freeze a version")
    submit_form(organizer, "Freeze")
    follow_links(organizer, "Continue", "Tasks", "Multilingual")
    expected_scores = re.compile(f"our-run.*{AP:.4f}.*{P_LD_AT_10:.4f}", re.DOTALL)
    expect(organizer.locator("#leaderboard")).to_contain_text(expected_scores)
    for page in (member, visitor):
        page.goto("/c/lab/tasks/multi/")
        expect(page.get_by_text("have not been released")).to_be_visible()

    follow_links(organizer, "Ad hoc", "Releases")
    submit_form(organizer, "Review", {"The public": True})
    submit_form(organizer, "Release")
    expect(organizer.get_by_text("The results are released.")).to_be_visible()
    for page in (member, visitor):
        page.reload()
        expect(page.locator("#leaderboard")).to_contain_text(expected_scores)
    graph = visitor.locator("figure img").first
    graph.scroll_into_view_if_needed()
    expect(graph).to_have_js_property("complete", True)
    assert graph.evaluate("image => image.naturalWidth") > 0
    assert not accessibility_scanner(visitor)
