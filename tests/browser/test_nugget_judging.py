"""Writing a nugget and judging generated answers by keyboard, also offline."""

from django.urls import reverse
from playwright.sync_api import expect

from assessments.models import Judgment
from poolhouse.track_types.rag.models import StoredNugget
from poolhouse.track_types.rag.nugget_edits import edit_nugget
from tests.browser.judging_page import assert_save_state, press_keys
from tests.support import factories
from tests.support.nuggets import CLIMB_NUGGET, HEIGHT_NUGGET, make_nugget_fixture


def test_assessor_adds_a_nugget_and_judges_offline(page_factory, accessibility_scanner):
    campaign = factories.make_campaign()
    assessor = factories.make_user_with_role(campaign, "assessor")
    site = make_nugget_fixture(campaign, factories.make_team(campaign), assessor)
    page = page_factory(assessor)
    page.goto(reverse("topic-nuggets", args=site.topic.url_args))
    page.get_by_label("New nugget").fill("<b>Windy</b>")
    press_keys(page, "Shift+Enter")
    expect(page.locator(".nugget-list li > p")).to_have_text(
        [HEIGHT_NUGGET, CLIMB_NUGGET, "<b>Windy</b>"]
    )
    expect(page.get_by_label("New nugget")).to_be_focused()
    assert StoredNugget.objects.last().importance == "okay" and not accessibility_scanner(page)

    with page.expect_response("**/pooled-displays/*") as prefetch:
        page.goto(reverse("judging", args=[campaign.slug, site.assignment.pk]))
    prefetch.value.finished()
    expect(page.locator("#answer-items li")).to_have_count(5)
    assert not accessibility_scanner(page)
    page.context.set_offline(True)
    statement = page.locator(".document-statement strong")
    for text, key in [(HEIGHT_NUGGET, "2"), (CLIMB_NUGGET, "1"), ("<b>Windy</b>", "0")]:
        expect(statement).to_have_text(text)
        press_keys(page, key)
    expect(page.get_by_text("<b>Windy</b>: No support")).to_be_visible()
    expect(page.locator("#reader .document-source")).to_have_text("V-1")
    assert_save_state(page, "3 pending")
    # The offline judgment of a nugget whose meaning changes meanwhile must not count for it.
    edit_nugget(StoredNugget.objects.last(), text="Stormy", confirm=0, actor=None)
    page.context.set_offline(False)
    expect(page.locator("#reworded")).to_be_visible()
    expect(page.get_by_text("<b>Windy</b>: your judgment")).to_be_visible()
    texts = dict(StoredNugget.objects.values_list("key", "text"))
    grades = {
        texts[key]: grade for key, grade in Judgment.objects.values_list("item__answer", "grade")
    }
    assert grades == {HEIGHT_NUGGET: 2, CLIMB_NUGGET: 1}
