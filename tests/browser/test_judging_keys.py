"""The judging screen by keyboard."""

from playwright.sync_api import expect

from assessments.models import Assignment, Judgment
from campaign.models import Topic
from tests.browser.judging_page import (
    assert_document_shown,
    assert_save_state,
    grade_documents,
    open_judging_screen,
    press_keys,
)
from tests.support.assignments import get_stored_grades, make_assignment_fixture


def dispatch_key(page, key, code, **modifiers):
    """Dispatch a keydown event with the `key` and `code` that another keyboard layout reports."""
    event = {"key": key, "code": code, "bubbles": True, "cancelable": True, **modifiers}
    page.locator("#reader").dispatch_event("keydown", event)


def test_keys_grade_undo_skip_and_resume_until_the_topic_is_done(page_factory):
    assignment_fixture = make_assignment_fixture(4)
    page = open_judging_screen(page_factory, assignment_fixture)
    press_keys(page, "7")
    grade_documents(page, d1=2, d2=1)
    press_keys(page, "u")
    assert_document_shown(page, "d2")
    assert_save_state(page)
    assert get_stored_grades() == {"d1": 2}

    press_keys(page, "s")
    grade_documents(page, d3=0)
    assert_save_state(page)
    page.reload()
    assert_document_shown(page, "d2")
    press_keys(page, "ArrowLeft")
    expect(page.get_by_role("button", name="2 Relevant")).to_have_attribute("aria-pressed", "true")
    press_keys(page, "ArrowRight", "s")
    grade_documents(page, d4=1)
    assert_document_shown(page, "d2")
    press_keys(page, "d")
    expect(page.get_by_role("dialog")).to_contain_text("Documents without a grade: 1.")
    press_keys(page, "Escape", "0")
    expect(page.locator("#reader")).to_contain_text("Every document has a grade.")
    press_keys(page, "d", "Enter")
    expect(page.locator("tbody")).to_contain_text("Done")
    assert get_stored_grades() == {"d1": 2, "d2": 0, "d3": 0, "d4": 1}
    assert Assignment.objects.get().done_at


def test_shortcuts_support_other_layouts_and_ignore_repeats_and_text_input(page_factory):
    page = open_judging_screen(page_factory, make_assignment_fixture(9))
    dispatch_key(page, "&", "Digit1")  # AZERTY
    dispatch_key(page, "2", "Digit2", shiftKey=True)  # AZERTY with Shift
    dispatch_key(page, "٠", "Digit0")  # Arabic
    dispatch_key(page, "End", "Numpad1")
    assert_document_shown(page, "d5")
    dispatch_key(page, "г", "KeyU")  # Russian
    assert_document_shown(page, "d4")
    dispatch_key(
        page, "u", "KeyF"
    )  # Dvorak, where the character takes precedence over the position
    assert_document_shown(page, "d3")
    dispatch_key(page, "!", "Digit1", shiftKey=True)
    dispatch_key(page, "1", "Digit1", ctrlKey=True)
    assert_document_shown(page, "d3")

    for _ in range(5):
        page.keyboard.down("2")
    page.keyboard.up("2")
    assert_document_shown(page, "d4")

    press_keys(page, "c")
    page.keyboard.type("1 of us? fd2")
    press_keys(page, "Enter", "t")
    page.keyboard.type("flowers 1")
    press_keys(page, "Enter")
    expect(page.locator("mark.own")).to_have_text("flower")
    expect(page.locator("mark:not(.own)")).to_have_text("Bees")
    press_keys(page, "?")
    expect(page.get_by_role("dialog")).to_contain_text("Skip for later")
    press_keys(page, "1", "Escape", "f")
    assert_document_shown(page, "d4")
    assert_save_state(page)
    assert get_stored_grades() == {"d1": 1, "d2": 2, "d3": 2}
    judgment = Judgment.objects.current().get(item__document="d4")
    assert (judgment.comment, judgment.is_flagged) == ("1 of us? fd2", True)

    page.get_by_role("button", name="0 Not relevant").focus()
    for _ in range(5):
        page.keyboard.down("Enter")
    assert_document_shown(page, "d5")


def test_unloaded_document_cannot_be_graded(page_factory):
    assignment_fixture = make_assignment_fixture(8)
    page = page_factory(assignment_fixture.assessor)
    page.route("**/pooled-displays/*", lambda route: route.abort())
    page.goto(assignment_fixture.url)
    grade_documents(page, d1=0, d2=0, d3=0, d4=0, d5=0)
    press_keys(page, "2", "2")
    expect(page.locator("#said")).to_contain_text("Not graded")
    page.unroute_all()
    grade_documents(page, d6=1)
    assert_save_state(page)
    assert get_stored_grades() == {"d1": 0, "d2": 0, "d3": 0, "d4": 0, "d5": 0, "d6": 1}


def test_passages_languages_and_review_work_by_keyboard(page_factory):
    assignment_fixture = make_assignment_fixture(
        [{"text": "Rain 🌧 fell. Bees died. Nobody knew why. Sun."}] * 4
    )
    assignment_fixture.topic.texts.create(language="de", title="Bienen und Pestizide")
    assignment_fixture.track.guidelines = "Read **all** of it."
    assignment_fixture.track.save()
    page = open_judging_screen(page_factory, assignment_fixture)
    press_keys(page, "l")
    expect(page.locator("#topic h2:visible")).to_have_text("Bienen und Pestizide")
    press_keys(page, "g")
    expect(page.get_by_role("dialog").locator("strong")).to_have_text("all")
    press_keys(page, "g", "p", "ArrowRight", "Shift+ArrowRight", "Enter")
    grade_documents(page, d1=2, d2=0, d3=2)
    assert_save_state(page)
    assert (
        Judgment.objects.graded().get(item__document="d1").passage == "Bees died. Nobody knew why."
    )

    press_keys(page, "r", "ArrowDown", "ArrowDown", "ArrowDown")
    expect(page.locator("#review-list code")).to_have_text(["d1", "d3"])
    press_keys(page, "Tab", "Enter")
    grade_documents(page, d1=1)
    assert_document_shown(page, "d3")
    assert_save_state(page)

    Topic.objects.update(revision=2)
    press_keys(page, "2")
    page.get_by_role("link", name="Load the new wording").press("Enter")
    expect(page.locator("#outdated")).to_contain_text("after you judged 3 of")
    page.get_by_role("button", name="Review them").press("Enter")
    grade_documents(page, d1=1)
    expect(page.locator("#outdated")).to_contain_text("after you judged 2 of")
    assert_save_state(page)
    revisions = Judgment.objects.graded().values_list("item__document", "topic_revision")
    assert dict(revisions) == {"d1": 2, "d2": 1, "d3": 1}


def test_done_button_shows_its_shortcut_and_busy_state(page_factory):
    page = open_judging_screen(page_factory, make_assignment_fixture())
    press_keys(page, "d")
    button = page.get_by_role("button", name="Enter Mark it done")
    expect(button).to_be_focused()
    page.route("**/done/", lambda route: None)
    with page.expect_request("**/done/") as request_info:
        press_keys(page, "Enter")
    assert request_info.value.method == "POST"
    expect(button).to_have_attribute("aria-busy", "true")


def test_arabic_screen_mirrors_arrows_and_uses_plural_forms(page_factory):
    page = open_judging_screen(page_factory, make_assignment_fixture(), locale="ar-EG")
    expect(page.locator("#topic")).to_have_css("direction", "rtl")
    expect(page.locator(".document-content")).to_have_css("direction", "ltr")
    press_keys(page, "ArrowLeft")
    assert_document_shown(page, "d2")
    page.route("**/my-judgments/", lambda route: route.abort())
    dispatch_key(page, "Process", "Digit1")  # A Chinese input method
    dispatch_key(page, "ب", "KeyF")
    assert_save_state(page, "تقييمان قيد الإرسال")
    page.unroute("**/my-judgments/")
    assert_save_state(page, "حُفظ الكل")
    assert get_stored_grades() == {"d2": 1}
    dispatch_key(page, "؟", "Slash", shiftKey=True)
    page.get_by_label("لغة الواجهة").select_option("Deutsch")
    expect(page.locator("#tally")).to_have_text("1 von 6 bewertet")
