"""Marking subtopics on the judging screen."""

from playwright.sync_api import expect

from assessments.models import Judgment
from tests.support.assignments import get_judging_url, make_assignment_fixture


def test_subtopics_are_marked_by_keyboard_while_offline(page_factory):
    fixture = make_assignment_fixture()
    fixture.track.tasks.update(measures=["alpha_nDCG@10"])
    fixture.topic.texts.update(extra={"subtopic": ["<b>Hives</b>", "Bans", "Pollen"]})
    page = page_factory(fixture.assessor)
    page.goto(get_judging_url(fixture.assignment))
    expect(page.get_by_text("Bees visit flower 1.")).to_be_visible()
    expect(page.locator("#topic").get_by_text("<b>Hives</b>")).to_have_count(1)
    page.context.set_offline(True)
    for key in ["e", "q", "w", "w", "2", "w", "u", "0", "ArrowLeft", "ArrowLeft"]:
        page.keyboard.press(key)
    expect(page.locator("#verdict")).to_contain_text("Subtopics: 1, 3")
    page.context.set_offline(False)
    expect(page.locator("#save-state")).to_have_class("badge good")
    page.reload()
    expect(page.get_by_text("Bees visit flower 3.")).to_be_visible()
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("ArrowLeft")
    expect(page.get_by_text("Bees visit flower 1.")).to_be_visible()
    marked_buttons = page.locator("[data-subtopic][aria-pressed=true]")
    expect(marked_buttons).to_have_count(2)
    marked_buttons.last.click()
    expect(page.locator("#save-state")).to_have_class("badge good")
    judgments = Judgment.objects.current().order_by("item__document")
    assert list(judgments.values_list("grade", "subtopics")) == [(2, ["1"]), (0, [])]
