from playwright.sync_api import expect

from assessments.models import Judgment
from tests.support import factories
from tests.support.judgments import (
    get_or_create_pool_item,
    get_track_url,
    import_test_judgments,
    make_graded_track,
    make_judgment,
)


def test_keyboard_adjudicates_disagreements_in_sequence(page_factory, accessibility_scanner):
    track = make_graded_track()
    for document in ("doc-a", "doc-b", "doc-c"):
        make_judgment(get_or_create_pool_item(track, "1", document), 0, comment="Off the subject.")
        make_judgment(
            get_or_create_pool_item(track, "1", document), 2, "second", passage="The very words."
        )
    page = page_factory(factories.make_user_with_role(track.campaign, "organizer"))

    def press_and_expect(key, expected_document):
        with page.expect_navigation():
            page.keyboard.press(key)
        expect(page.locator(".document")).to_have_attribute("data-document", expected_document)

    page.goto(get_track_url("quality", track))
    assert accessibility_scanner(page) == []
    page.get_by_role("link", name="Adjudicate: 3 of 3 open").click()
    with page.expect_navigation():
        page.get_by_role("link", name="Start deciding").click()
    page.keyboard.type("csee 2 and 0\n")
    press_and_expect("1", expected_document="doc-b")
    assert accessibility_scanner(page) == []
    press_and_expect("u", expected_document="doc-a")
    with page.expect_navigation():
        page.keyboard.down("2")
    # The key is still held over the next document.
    page.keyboard.down("2")
    page.keyboard.up("2")
    press_and_expect("s", expected_document="doc-c")
    decisions = Judgment.objects.filter(seat="adjudicator").order_by("pk")
    assert list(decisions.values_list("item__document", "grade", "comment")) == [
        ("doc-a", 1, "see 2 and 0"),
        ("doc-a", 2, ""),
    ]


def test_unfinished_topic_list_updates_with_selected_sources(page_factory, accessibility_scanner):
    track = make_graded_track()
    make_judgment(get_or_create_pool_item(track, "1", "a"), 1)
    get_or_create_pool_item(track, "2", "b")
    import_test_judgments(track, "2 0 b 1\n", "labeller", kind="model")
    page = page_factory(factories.make_user_with_role(track.campaign, "organizer"))
    page.goto(get_track_url("qrels-freeze", track))
    assert accessibility_scanner(page) == []
    page.get_by_label("labeller").check()
    expect(page.locator("#unfinished")).to_contain_text("no topic is left out")
    page.get_by_label("labeller").uncheck()
    expect(page.locator("#unfinished")).to_contain_text("1 topic is unfinished")
