"""Uploading, translating and releasing topics in Chromium."""

from django.urls import reverse
from playwright.sync_api import expect

from campaign.models import TopicText
from tests.support import factories


def test_topics_are_uploaded_translated_and_released(page_factory, accessibility_scanner):
    track = factories.make_track(factories.make_campaign(), topics=(), topics_release_at=None)
    page = page_factory(factories.make_user_with_role(track.campaign, "organizer"))
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(reverse("topics-upload", args=track.url_args))
    file = {"name": "t.tsv", "mimeType": "text/plain", "buffer": b"051\tCats\n"}
    page.locator("#id_file").set_input_files(file)
    page.get_by_label("Language").fill("English")
    page.get_by_role("button", name="Upload").click()
    expect(page.get_by_text("Ids such as 051")).to_be_visible()
    # The form keeps the selected file.
    page.get_by_label("Leading zeros").select_option("true")
    page.get_by_role("button", name="Upload").click()
    expect(page.get_by_text("Teams cannot see the test topics yet")).to_be_visible()
    assert page.url.endswith(reverse("topics", args=track.url_args))
    assert not accessibility_scanner(page)

    page.get_by_role("link", name="51", exact=True).click()
    page.get_by_label("Another language").fill("Arabic")
    page.get_by_role("button", name="Translate").click()
    expect(page.get_by_label("Title")).to_have_attribute("dir", "rtl")
    assert not accessibility_scanner(page)
    page.get_by_label("Title").fill("قطط")
    page.get_by_role("button", name="Save as draft").click()
    expect(page.get_by_text("The text is saved")).to_be_visible()
    assert not accessibility_scanner(page)
    assert TopicText.objects.get(language="ar", topic__identifier="51").state == "draft"

    page.get_by_role("link", name="Topics").click()
    page.get_by_role("button", name="Release now").click()
    expect(page.get_by_text("Teams can see the test topics")).to_be_visible()
