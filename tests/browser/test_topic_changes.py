"""The preview of a topic upload, and deleting one language, in Chromium."""

from django.urls import reverse
from playwright.sync_api import expect

from campaign.models import TopicText
from tests.support import factories


def test_topic_overwrite_is_applied_without_reselecting_file(page_factory, accessibility_scanner):
    track = factories.make_track(factories.make_campaign())
    track.topics.first().texts.create(language="de", title="Thema")
    page = page_factory(factories.make_user_with_role(track.campaign, "organizer"))
    page.goto(reverse("topics-upload", args=track.url_args))
    file = {"name": "t.tsv", "mimeType": "text/plain", "buffer": b"1\tOtters\n"}
    page.get_by_label("File", exact=True).set_input_files(file)
    page.get_by_label("Language").fill("en")
    page.get_by_role("button", name="Upload").click()
    expect(page.get_by_role("row", name="Topic 1 Otters")).to_be_visible()
    assert not accessibility_scanner(page)
    page.get_by_role("button", name="Apply these changes").click()
    expect(page.get_by_text("Reworded texts: 1.")).to_be_visible()

    page.get_by_role("link", name="Delete one language's texts").click()
    page.get_by_role("row", name="German").get_by_role("link").click()
    assert not accessibility_scanner(page)
    page.get_by_role("button", name="Delete for good").click()
    expect(page.get_by_text("Deleted texts: 1.")).to_be_visible()
    assert list(TopicText.objects.values_list("title", flat=True)) == ["Otters", "Topic 2"]
