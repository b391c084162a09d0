"""A question answering track on XQuAD, from the upload to the leaderboard."""

import csv
from types import SimpleNamespace

from django.urls import reverse
from playwright.sync_api import expect

from assessments.models import Judgment
from campaign.documents.imports import import_documents
from campaign.jobs import run_pending_jobs
from campaign.models import Track
from campaign.topics.imports import import_topics
from campaign.tracks.updates import save_task, save_track
from poolhouse.track_types.qa.answer_keys import import_answer_keys
from tests.browser.judging_page import assert_save_state, press_keys
from tests.support import factories
from tests.support.qa import pool_and_assign
from tests.support.requirements import require_shared_path

QUESTIONS = ["101", "102", "103", "104", "105"]


def make_xquad_track(directory):
    campaign = factories.make_campaign()
    track = Track(campaign=campaign, slug="qa", title="QA", kind="qa")
    track.topics_release_at = factories.get_time_from_now(-1)
    save_track(track, actor=None)
    collection = factories.make_collection(campaign, "de", "de")
    import_documents(collection, directory / "documents/de.jsonl.gz", actor=None)
    run_pending_jobs()
    import_topics(track, directory / "topics/en.xml", actor=None)
    import_answer_keys(track, directory / "answers.tsv", actor=None)
    task = track.build_task(slug="en-de", title="English to German", topic_languages=["en"])
    task.only_topics = QUESTIONS
    save_task(task, [collection], actor=None)
    return SimpleNamespace(
        track=track, task=task, assessor=factories.make_user_with_role(campaign, "assessor")
    )


def test_qa_run_judged_by_keyboard_gets_expected_cws(page_factory, accessibility_scanner):
    directory = require_shared_path("data/xquad")
    qa = make_xquad_track(directory)
    campaign = qa.track.campaign
    with (directory / "answers.tsv").open(encoding="utf-8") as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        key_answers = [(row["document"], row["answer"]) for row in rows if row["language"] == "de"]
    # In order: right, wrong, right, inexact, and unsupported (another question's document).
    run_answers = [key_answers[0], (key_answers[1][0], "<b>Paris</b>"), key_answers[2]]
    run_answers += [
        (key_answers[3][0], f"wohl eher {key_answers[3][1]}"),
        (key_answers[0][0], key_answers[4][1]),
    ]
    lines = [
        f"F {question} sys1 {confidence} {document} {answer}\n"
        for question, confidence, (document, answer) in zip(
            QUESTIONS, [0.9, 0.8, 0.6, 0.4, 0.1], run_answers, strict=True
        )
    ]
    lines.append(f"F 101 sys1 0.2 {key_answers[0][0]} Informatik\n")

    page = page_factory(factories.make_member(factories.make_team(campaign)))
    page.goto(reverse("upload", args=qa.task.url_args))
    file = {"name": "run.txt", "mimeType": "text/plain", "buffer": "".join(lines).encode()}
    page.get_by_label("Run file").set_input_files(file)
    page.get_by_role("button", name="Submit the run").click()
    page.wait_for_url("**/uploads/*/")
    run_pending_jobs()
    pool_and_assign(qa)

    page = page_factory(qa.assessor)
    page.goto(reverse("judging", args=[campaign.slug, qa.assignments["101"].pk]))
    current_answer, answer_buttons = (
        page.locator(".document-answer strong"),
        page.locator("#answers button"),
    )
    expect(page.locator("#known")).to_have_text("Komplexitätstheorie")
    answer_buttons.filter(has_text="Komplexitätstheorie").click()
    expect(page.locator("mark.answer").first).to_have_text("Komplexitätstheorie")
    expect(page.locator("#suggestion")).to_have_text("Matches a known answer")
    assert not accessibility_scanner(page) and not Judgment.objects.exists()
    press_keys(page, "1", "u")
    expect(answer_buttons).to_contain_text(["Not judged", "Unsupported"])
    press_keys(page, "z")
    expect(current_answer).to_have_text("Komplexitätstheorie")
    press_keys(page, "r")
    expect(current_answer).to_have_text("Informatik")
    press_keys(page, "w")
    expect(answer_buttons).to_contain_text(["Wrong", "Right"])
    assert_save_state(page)
    for question, (_document, answer), key in zip(
        QUESTIONS[1:], run_answers[1:], "wrxu", strict=True
    ):
        page.goto(reverse("judging", args=[campaign.slug, qa.assignments[question].pk]))
        expect(current_answer).to_have_text(answer)
        press_keys(page, key)
        expect(page.locator("#progress")).to_have_js_property("value", 1)
        assert_save_state(page)

    page = page_factory(factories.make_user_with_role(campaign, "organizer"))
    page.goto(reverse("qrels-freeze", args=qa.track.url_args))
    page.get_by_role("button", name="Freeze").click()
    page.wait_for_url("**/jobs/*/")
    run_pending_jobs()
    page.goto(qa.task.get_absolute_url())
    score_cells = page.locator("#leaderboard tbody td")
    expect(score_cells).to_contain_text(["0.4000", "0.6133", "0.0400", "0.5404"])
    assert not accessibility_scanner(page)
    expect(page.get_by_alt_text("Accuracy against confidence rank")).to_be_attached()
