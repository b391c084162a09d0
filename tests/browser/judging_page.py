"""Helpers that operate the judging screen and assert its state."""

from playwright.sync_api import expect

JUDGMENT_URL_PATTERN = "**/my-judgments/"
expect.set_options(timeout=20_000)


def open_judging_screen(page_factory, assignment_fixture, **kwargs):
    page = page_factory(assignment_fixture.assessor, **kwargs)
    page.goto(assignment_fixture.url)
    expect(page.locator("#reader")).to_be_focused()
    return page


def assert_document_shown(page, document):
    expect(page.locator("#reader > article")).to_have_attribute("data-document", document)


def assert_save_state(page, expected_text="All saved"):
    expect(page.locator("#save-state")).to_have_text(expected_text)


def press_keys(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def grade_documents(page, **grades):
    """For each document id in `grades`, wait until it is displayed and press its grade's key."""
    for document, grade in grades.items():
        assert_document_shown(page, document)
        press_keys(page, str(grade))
