"""Classification tracks in a browser: from an empty track to a release, and offline labelling."""

import json
import zipfile
from io import BytesIO

from django.urls import reverse
from PIL import Image
from playwright.sync_api import expect

from assessments.assignments.manual import create_assignment
from assessments.qrels.exports import export_qrels_version
from campaign.jobs import run_pending_jobs
from tests.browser.judging_page import assert_save_state
from tests.support import classification, factories
from tests.support.requirements import require_shared_path


def click_and_run_jobs(page, name):
    with page.expect_response(lambda response: response.request.method == "POST"):
        page.get_by_role("button", name=name, exact=True).click()
    run_pending_jobs()


def decode_pixels(content):
    return Image.open(BytesIO(content)).convert("RGBA").tobytes()


def wait_for_item(page, number):
    """Wait until the item at position `number` is displayed, and return its id."""
    expect(page.locator("#place")).to_contain_text(f"Item {number} of")
    page.wait_for_function("() => document.querySelector('#reader img')?.complete ?? true")
    return page.locator("#reader article").get_attribute("data-document")


def test_image_annotation_goes_from_an_empty_track_to_a_release(
    page_factory, accessibility_scanner, tmp_path
):
    directory = require_shared_path("data/images")
    records = list(map(json.loads, (directory / "documents.jsonl").read_text().splitlines()))[::12]
    categories = sorted({record["category"] for record in records})
    category_by_image = {
        decode_pixels((directory / record["image"]).read_bytes()): record["category"]
        for record in records
    }
    with zipfile.ZipFile(tmp_path / "items.zip", "w") as archive:
        archive.writestr("items.jsonl", "\n".join(map(json.dumps, records)))
        for record in records:
            archive.write(directory / record["image"], record["image"])
    campaign = factories.make_campaign()
    organizer = page_factory(factories.make_user_with_role(campaign, "organizer"))
    assessor_user = factories.make_user_with_role(campaign, "assessor", languages=["en"])

    organizer.goto(reverse("track-new", args=[campaign.slug]))
    organizer.get_by_label("Title").fill("Annotation")
    organizer.get_by_label("Short name").fill("annotation")
    organizer.get_by_label("Kind").select_option("classification")
    click_and_run_jobs(organizer, "Create track")
    organizer.get_by_role("link", name="Items and labels").click()
    organizer.get_by_role("link", name="Edit labels").click()
    organizer.get_by_label("Labels").fill("\n".join(categories))
    click_and_run_jobs(organizer, "Save")
    organizer.get_by_role("link", name="Import items").click()
    organizer.get_by_label("Files").set_input_files(tmp_path / "items.zip")
    organizer.get_by_label("Columns that teams receive").fill("image")
    organizer.get_by_label("Replace the ids").check()
    click_and_run_jobs(organizer, "Import")
    track = campaign.tracks.get()
    organizer.goto(reverse("task-new", args=track.url_args))
    organizer.get_by_label("Title").fill("Categories")
    organizer.get_by_label("Short name").fill("categories")
    organizer.get_by_label("Topic languages").fill("en")
    organizer.locator("[name=collections]").check()
    click_and_run_jobs(organizer, "Create task")
    task = track.tasks.get()
    organizer.goto(reverse("topics", args=track.url_args))
    organizer.on("dialog", lambda dialog: dialog.accept())
    click_and_run_jobs(organizer, "Release now")

    member = page_factory(factories.make_member(factories.make_team(campaign)))
    member.goto(reverse("upload", args=task.url_args))
    with member.expect_download() as download:
        member.get_by_role("link", name="Test items").click()
    with zipfile.ZipFile(download.value.path()) as archive:
        item_text = archive.read("items.jsonl").decode()
        items = map(json.loads, item_text.splitlines())
        gold = {
            item["id"]: category_by_image[decode_pixels(archive.read(item["image"]))]
            for item in items
        }
    assert not [word for name in categories for word in name.split("/") if word in item_text]
    run = dict(list(gold.items())[1:])
    (tmp_path / "run.tsv").write_text(classification.format_label_table(run))
    member.locator("input[type=file]").first.set_input_files(tmp_path / "run.tsv")
    click_and_run_jobs(member, "Submit the run")

    assignment = create_assignment(track.topics.get(), "en", assessor_user, actor=None)
    assessor = page_factory(assessor_user)
    assessor.goto(reverse("judging", args=[campaign.slug, assignment.pk]))
    expect(assessor.locator("#label-list button")).to_have_count(len(categories))
    assert accessibility_scanner(assessor) == []
    for number in range(1, len(gold) + 1):
        assessor.keyboard.press(str(categories.index(gold[wait_for_item(assessor, number)]) + 1))
    assert_save_state(assessor, "All saved")

    organizer.goto(reverse("qrels-freeze", args=track.url_args))
    click_and_run_jobs(organizer, "Freeze")
    organizer.goto(reverse("releases", args=track.url_args))
    organizer.get_by_label("The public").check()
    organizer.get_by_role("button", name="Review").click()
    click_and_run_jobs(organizer, "Release")
    member.goto(task.get_absolute_url())
    expect(member.locator("#leaderboard tbody")).to_contain_text(f"{len(run) / len(gold):.4f}")
    member.locator("#class-reports a").click()
    expect(member.locator("#confusion")).to_contain_text("Missing")
    assert accessibility_scanner(member) == []


def test_many_labels_are_searched_and_saved_offline(page_factory):
    labels = [f"class {number}" for number in range(1, 56)] + ["Crâne", "crane fly"]
    site = classification.make_label_site(labels=labels, multi_label=True)
    classification.import_item_text(site, classification.format_item_file(dict.fromkeys("abc", "")))
    user = factories.make_user_with_role(site.campaign, "assessor", languages=["en"])
    assignment = create_assignment(site.track.topics.get(), "en", user, actor=None)
    page = page_factory(user)
    page.goto(reverse("judging", args=[site.campaign.slug, assignment.pk]))
    expect(page.locator("#label-list button")).to_have_count(57)
    page.context.set_offline(True)

    first_id = wait_for_item(page, 1)
    page.keyboard.type("2/crane\n")
    expect(page.locator("#label-draft")).to_have_text("Not saved yet: class 2; Crâne")
    # The second Enter must not label the next item.
    page.keyboard.type("\n\n")
    second_id = wait_for_item(page, 2)
    page.keyboard.press("Escape")
    page.keyboard.type("x")
    third_id = wait_for_item(page, 3)
    page.keyboard.type("1\nu0bz\n")
    assert_save_state(page, "5 pending")
    page.context.set_offline(False)
    assert_save_state(page, "All saved")

    page.reload()
    expect(page.locator("#label-list button")).to_have_count(57)
    page.keyboard.press("ArrowLeft")
    third_labels = ["class 10", "class 11", "class 22"]
    expect(page.locator("#label-list [aria-pressed=true] bdi")).to_have_text(third_labels)
    expect(page.locator("#label-list kbd")).to_have_text(list("1234567890BEIJKMOQVWYZ"))
    classification.freeze_labels(site)
    expected = {first_id: ["class 2", "Crâne"], second_id: [], third_id: third_labels}
    content = export_qrels_version(site.track.qrels_versions.get())[0].decode()
    assert content == classification.format_label_table(dict(sorted(expected.items())))
