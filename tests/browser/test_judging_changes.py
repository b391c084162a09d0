"""The judging screen stays correct while its assignment, topic or pool changes."""

import json
from uuid import uuid4

import pytest
from django.db import transaction
from playwright.sync_api import expect

from assessments.assignments.queries import compute_outbox_owner
from assessments.models import Assignment, Judgment, Pool, PoolItem
from assessments.pools.items import add_assignment_document
from campaign.topics.workflow import review_topic, save_topic_text
from tests.browser.judging_page import (
    assert_document_shown,
    assert_save_state,
    grade_documents,
    open_judging_screen,
    press_keys,
)
from tests.support import factories
from tests.support.assignments import (
    get_judging_url,
    get_stored_grades,
    make_assignment_fixture,
    reassign_seat,
)
from tests.support.qa import make_qa_fixture


def make_assignment_before_top_up():
    assignment_fixture = make_assignment_fixture(3)
    PoolItem.objects.filter(document="d3").delete()
    return assignment_fixture


@transaction.atomic
def top_up(assignment_fixture, document="d3"):
    add_assignment_document(
        Pool.objects.get_for_update(assignment_fixture.track, "test"),
        assignment_fixture.assignment,
        document,
    )


def test_top_up_documents_are_appended_without_reload(page_factory):
    assignment_fixture = make_assignment_before_top_up()
    page = open_judging_screen(page_factory, assignment_fixture)
    top_up(assignment_fixture)
    top_up(assignment_fixture, "no-text")
    grade_documents(page, d1=1, d2=0)
    expect(page.get_by_text("More documents have been added")).to_be_visible()
    expect(page.locator("#tally")).to_have_text("2 of 4 judged")
    grade_documents(
        page, **{item.document: 2 for item in PoolItem.objects.order_by("order", "pk")[2:]}
    )
    expect(page.get_by_text("Every document has a grade")).to_be_visible()
    assert_save_state(page)
    assert get_stored_grades() == {"d1": 1, "d2": 0, "d3": 2, "no-text": 2}


def test_done_is_refused_after_a_top_up_and_the_new_document_is_shown(page_factory):
    assignment_fixture = make_assignment_before_top_up()
    page = open_judging_screen(page_factory, assignment_fixture)
    with page.expect_response(f"**/my-assignments/{assignment_fixture.assignment.pk}/"):
        grade_documents(page, d1=1, d2=0)
    assert_save_state(page)
    with page.expect_response(f"**/my-assignments/{assignment_fixture.assignment.pk}/"):
        press_keys(page, "d")
    top_up(assignment_fixture)
    press_keys(page, "Enter")
    assert_document_shown(page, "d3")
    expect(page.get_by_role("dialog")).to_be_hidden()
    assert Assignment.objects.get().done_at is None
    with page.expect_navigation():
        press_keys(page, "2", "d", "Enter")
    assert Assignment.objects.get().done_at and get_stored_grades() == {"d1": 1, "d2": 0, "d3": 2}


def test_opening_done_dialog_after_top_up_shows_added_document(page_factory):
    assignment_fixture = make_assignment_before_top_up()
    page = open_judging_screen(page_factory, assignment_fixture)
    with page.expect_response(f"**/my-assignments/{assignment_fixture.assignment.pk}/"):
        grade_documents(page, d1=1, d2=0)
    assert_save_state(page)
    top_up(assignment_fixture)
    press_keys(page, "d")
    assert_document_shown(page, "d3")
    expect(page.get_by_role("dialog")).to_be_hidden()
    expect(page.get_by_text("More documents have been added")).to_be_visible()


def test_top_up_answers_are_added_to_answer_list(page_factory):
    campaign = factories.make_campaign()
    qa = make_qa_fixture(
        campaign, factories.make_team(campaign), factories.make_user_with_role(campaign, "assessor")
    )
    item = PoolItem.objects.first()
    page = page_factory(qa.assessor)
    page.goto(get_judging_url(qa.assignments[item.topic.identifier]))
    expect(page.locator("#reader")).to_be_focused()
    fields = {"topic": item.topic, "document": item.document, "language": item.language}
    PoolItem.objects.create(**fields, answer="a late answer", order=0)
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    page.locator("#answers button", has_text="a late answer").click()
    expect(page.locator(".document-answer strong")).to_have_text("a late answer")
    press_keys(page, "w")
    assert_save_state(page)
    assert Judgment.objects.graded().get().item.answer == "a late answer"


def test_undo_after_a_reassignment_erases_no_saved_grade(page_factory):
    assignment_fixture = make_assignment_fixture()
    page = open_judging_screen(page_factory, assignment_fixture)
    grade_documents(page, d1=2, d2=1)
    assert_save_state(page)
    reassign_seat(assignment_fixture)
    press_keys(page, "u")
    expect(page.locator(".outbox-problem")).to_contain_text("its saved grade stays")
    press_keys(page, "u")
    expect(page.locator("#tally")).to_have_text("2 of 6 judged")
    assert get_stored_grades() == {"d1": 2, "d2": 1}


def test_rejected_topic_disables_grading(page_factory):
    assignment_fixture = make_assignment_fixture()
    page = open_judging_screen(page_factory, assignment_fixture)
    review_topic(assignment_fixture.topic, decision="rejected", actor=None)
    grade_documents(page, d1=2)
    expect(page.locator(".outbox-problem")).to_contain_text("no longer accepted")
    expect(page.locator("#reassigned")).to_be_visible()
    assert get_stored_grades() == {}


@pytest.mark.parametrize("uses_mouse", [False, True])
def test_grade_saves_active_sentence_selection_as_passage(page_factory, uses_mouse):
    page = open_judging_screen(
        page_factory, make_assignment_fixture([{"text": "Rain fell. Bees died. Sun."}] * 2)
    )
    press_keys(page, "p", "ArrowRight")
    if uses_mouse:
        page.locator("[data-grade='2']").click()
    else:
        press_keys(page, "2")
    grade_documents(page, d2=0)
    assert_save_state(page)
    stored_judgments = Judgment.objects.current().order_by("pk").values_list("grade", "passage")
    assert list(stored_judgments) == [(2, "Bees died."), (0, "")]


def test_translation_edit_marks_only_grades_in_that_language_for_review(page_factory):
    assignment_fixture = make_assignment_fixture()
    assignment_fixture.topic.texts.create(language="de", title="Bienen")
    page = open_judging_screen(page_factory, assignment_fixture)
    grade_documents(page, d1=2, d2=0)
    save_topic_text(
        assignment_fixture.topic,
        "de",
        {"title": "Hummeln"},
        version=1,
        original_version=1,
        actor=None,
    )
    with page.expect_response("**/items/*"):
        grade_documents(page, d3=1)
    expect(page.locator("#reworded")).to_be_hidden()
    press_keys(page, "l")
    grade_documents(page, d4=1)
    page.get_by_role("link", name="Load the new wording").click()
    expect(page.locator("#outdated")).to_contain_text("after you judged 1 of")
    page.get_by_role("button", name="Review them").click()
    assert_document_shown(page, "d4")


def test_an_outbox_entry_of_version_0_1_0_is_sent(page_factory):
    assignment_fixture = make_assignment_fixture()
    page = open_judging_screen(page_factory, assignment_fixture)
    judgment = {
        "assignment": assignment_fixture.assignment.pk,
        "document": "d1",
        "key": str(uuid4()),
    }
    judgment |= {"replaces": None, "grade": 2, "comment": "", "passage": "", "is_flagged": False}
    judgment |= {"topic_revision": 1, "seconds": 4}
    url = "/api/v1/campaigns/clef/my-judgments/"
    entry = json.dumps({"url": url, "topic": "401", "order": 1, "judgment": judgment})
    storage_key = (
        f"poolhouse.outbox.1.{compute_outbox_owner(assignment_fixture.assessor)}.{judgment['key']}"
    )
    page.evaluate("([name, entry]) => localStorage.setItem(name, entry)", [storage_key, entry])
    page.reload()
    assert_save_state(page)
    assert list(Judgment.objects.values_list("grade", "topic_language")) == [(2, "en")]
