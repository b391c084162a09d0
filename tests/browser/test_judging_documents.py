"""Each kind of document on the judging screen, with keys and with touch."""

from playwright.sync_api import expect

from assessments.models import Judgment
from tests.browser.judging_page import (
    assert_document_shown,
    assert_save_state,
    grade_documents,
    open_judging_screen,
    press_keys,
)
from tests.support.assignments import add_example_image, get_stored_grades, make_assignment_fixture

WEB_PAGE = """<title>Hives</title><link rel=stylesheet href="/outside.css">
<style>body { background: url(/outside.png) }</style><script src="/outside.js"></script>
<h1 id="reader" style="position: fixed">Bees</h1><img src="/outside.png" onerror="alert(1)">
<iframe src="/outside"></iframe><video poster="/outside.png"></video>
<p><a href="/outside" data-command="flag">A link</a></p><table><tr><td>A cell</table>"""
LONG_TEXT = "".join(f"Line {number} of a very long report.\n" for number in range(9000)) + "Bees!"
TABLET = {"viewport": {"width": 820, "height": 1180}, "has_touch": True, "is_mobile": True}


def test_each_document_type_renders_without_external_requests(page_factory, accessibility_scanner):
    records = [
        {"html": WEB_PAGE},
        {"title": "Bee <b>book</b>", "author": "A. Keeper", "year": 1999},
        {"text": "يموت النحل بسبب المبيدات.", "language": "ar"},
        {"text": "The bees were humming.", "audio": "sound.wav"},
        {"text": LONG_TEXT},
    ]
    assignment_fixture = make_assignment_fixture(records, absent=["https://example.org/bees"])
    assignment_fixture.topic.texts.create(language="ar", title="نحل")
    page = page_factory(assignment_fixture.assessor)
    requested_urls = []
    page.on("request", lambda request: requested_urls.append(request.url))
    page.goto(assignment_fixture.url)
    pane = page.locator("#reader")
    expect(pane.locator("td")).to_have_text("A cell")
    grade_documents(page, d1=0)
    expect(pane.locator("h2")).to_have_text("Bee <b>book</b>")
    expect(pane.locator("dd")).to_have_text(["A. Keeper", "1999"])
    for theme in ("light", "dark"):
        page.emulate_media(color_scheme=theme)
        assert not accessibility_scanner(page)
    grade_documents(page, d2=1)
    expect(pane.locator("mark")).to_have_text("النحل")
    expect(pane.locator(".document-text")).to_have_css("direction", "rtl")
    grade_documents(page, d3=1)
    press_keys(page, "a")
    expect(pane.locator("audio")).to_have_js_property("paused", False)
    expect(pane.locator("audio")).to_have_js_property("duration", 5)
    grade_documents(page, d4=1)
    expect(pane.locator("mark")).to_have_count(1)
    assert pane.locator(".document-text").text_content().strip() == LONG_TEXT
    press_keys(page, "n")
    expect(pane.locator("mark")).to_be_in_viewport()
    grade_documents(page, d5=2)
    expect(pane.get_by_role("link")).to_have_attribute("href", "https://example.org/bees")
    press_keys(page, "r")
    assert not accessibility_scanner(page)
    assert not [url for url in requested_urls if "outside" in url]


def test_images_are_judged_in_a_grid_and_by_touch(page_factory, accessibility_scanner):
    assignment_fixture = make_assignment_fixture(
        [{"text": f"Bee {number}", "image": "picture.png"} for number in range(14)]
    )
    add_example_image(assignment_fixture.topic)
    page = open_judging_screen(page_factory, assignment_fixture, **TABLET)
    for image in (".thumbnail", ".document-image"):
        expect(page.locator(image)).to_have_js_property("naturalWidth", 2)
    page.get_by_role("button", name="Partly relevant").tap()
    assert_document_shown(page, "d2")
    page.get_by_role("button", name="Grid").tap()
    expect(page.locator(".tile img")).to_have_count(12)
    for image in page.locator(".tile img").all():
        expect(image).to_have_js_property("naturalWidth", 2)
    assert not accessibility_scanner(page)
    assert page.evaluate("document.documentElement.scrollWidth") == 820

    page.locator("[data-tile=d3]").get_by_role("button", name="2 Relevant").tap()
    press_keys(page, "ArrowDown", "1")
    page.locator("[data-tile=d12]").get_by_role("button", name="2 Relevant").tap()
    page.get_by_role("button", name="The rest").tap()
    expect(page.locator(".tile")).to_have_count(2)
    assert_save_state(page)
    explicit_grades = {"d1": 1, "d3": 2, "d7": 1, "d12": 2}
    assert get_stored_grades() == {f"d{number}": 0 for number in range(1, 13)} | explicit_grades
    page.get_by_role("button", name="Undo").tap()
    expect(page.locator(".tile")).to_have_count(12)
    assert_save_state(page)
    assert get_stored_grades() == explicit_grades


def test_double_click_grades_once_and_selection_is_saved_as_passage(page_factory):
    page = open_judging_screen(page_factory, make_assignment_fixture())
    page.locator("#reader mark").dblclick()
    page.get_by_role("button", name="Passage").click()
    page.get_by_role("button", name="Comment").click()
    page.keyboard.type("Typed, and never saved with Enter")
    page.get_by_role("button", name="2 Relevant").dblclick()
    assert_document_shown(page, "d2")
    assert_save_state(page)
    stored_judgments = Judgment.objects.current().values_list("grade", "passage", "comment")
    assert stored_judgments.get() == (2, "Bees", "Typed, and never saved with Enter")


def test_document_gets_most_of_a_phone_screen_and_grade_button_is_not_left_shaded(page_factory):
    assignment_fixture = make_assignment_fixture()
    assignment_fixture.topic.texts.update(narrative="A long narrative. " * 60)
    page = open_judging_screen(page_factory, assignment_fixture, **TABLET)
    for width, height in [(720, 360), (375, 553)]:
        page.set_viewport_size({"width": width, "height": height})
        box = page.locator("#reader").bounding_box()
        assert box["width"] * box["height"] > width * height / 2
    buttons = page.locator(".judging-grades button")
    buttons.last.tap()
    assert_document_shown(page, "d2")
    backgrounds = buttons.evaluate_all("all => all.map(b => getComputedStyle(b).backgroundColor)")
    assert len(set(backgrounds)) == 1
    page.get_by_role("button", name="Menu").tap()
    page.get_by_role("button", name="Guidelines").tap()
    expect(page.locator("#guidelines")).to_be_visible()
