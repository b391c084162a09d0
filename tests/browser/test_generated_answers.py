"""A generated-answer track on XQuAD, from its creation to a team's released report.

The answers and nuggets are model-written, and the assessor is simulated.
"""

from django.urls import reverse
from playwright.sync_api import expect

from assessments.models import Assignment
from campaign.documents.imports import import_documents
from campaign.jobs import run_pending_jobs
from cranfield.rag.keys import compute_answer_key, compute_key
from cranfield.rag.nuggets import Nugget, write_nuggets
from tests.browser.judging_page import assert_save_state
from tests.browser.test_end_to_end import follow_links, submit_form
from tests.support import factories
from tests.support.rag import format_run
from tests.support.requirements import require_shared_path

FIELD = "That is computational complexity theory."
HYMN = "Luther answered the executions with a hymn that calls for a new song."
TUNE = "He composed its tune himself in 1875."
# By topic: each nugget with its importance and grade, each sentence with its citations and grade.
NUGGETS = {
    "101": [("The branch is complexity theory", "vital", 2)],
    "102": [("The hymn's German title", "vital", 1), ("It was translated into English", "okay", 0)],
}
SENTENCES = {
    "101": [(FIELD, ["XQEN-024"], 2)],
    "102": [(HYMN, ["XQEN-163"], 2), (TUNE, ["XQEN-163"], 0), ("It is still sung.", [], None)],
}
# nugget_vital_strict, nugget_all, support_precision and support_recall.
EXPECTED_SCORES = [1 / 2, (1 + 0.5 / 2) / 2, (1 + 1 / 2) / 2, (1 + 1 / 3) / 2]


def choose_file(page, label, content):
    file = {"name": "file.jsonl", "mimeType": "text/plain", "buffer": content}
    page.get_by_label(label, exact=True).set_input_files(file)


def finish_job(page, url_pattern="**/jobs/*/"):
    page.wait_for_url(url_pattern)
    run_pending_jobs()
    page.reload()


def create_track(page, campaign, directory):
    page.goto(reverse("track-new", args=[campaign.slug]))
    page.get_by_label("Kind").select_option(label="Generated answers")
    submit_form(page, "Create track", {"Title": "Reports", "Short name": "reports"})
    follow_links(page, "Topics", "Upload topics")
    page.get_by_label("File", exact=True).set_input_files(directory / "topics/en.xml")
    submit_form(page, "Upload")
    follow_links(page, "Topics")
    page.on("dialog", lambda dialog: dialog.accept())
    submit_form(page, "Release now")
    follow_links(page, "Tasks", "New task")
    fields = {"Title": "English", "Short name": "english", "Topic languages": "en", "en": True}
    fields |= {"Only these topics": "101 102", "Words per answer": "30"}
    submit_form(page, "Create task", fields)
    follow_links(page, "Reports", "Nuggets", "Import")
    topics = {topic: [Nugget(*row[:2]) for row in rows] for topic, rows in NUGGETS.items()}
    choose_file(page, "File", write_nuggets(topics))
    submit_form(page, "Import")


def upload_answers(page, task, answers):
    page.goto(reverse("upload", args=task.url_args))
    choose_file(page, "Run file", format_run(answers).encode())
    submit_form(page, "Submit the run", {"Name": "model-written"})
    finish_job(page, "**/uploads/*/")


def judge_topic(page, assignment):
    topic = assignment.topic.identifier
    answer_key = compute_answer_key(text for text, _citations, _grade in SENTENCES[topic])
    grades = {
        f"answer:{answer_key} {compute_key(text)}": grade for text, _weight, grade in NUGGETS[topic]
    }
    grades |= {
        f"{ids[0]} {compute_key(text)}": grade for text, ids, grade in SENTENCES[topic] if ids
    }
    page.goto(reverse("judging", args=[assignment.topic.track.campaign.slug, assignment.pk]))
    for name, grade in grades.items():
        expect(page.locator("#answer-items [aria-current=true]")).to_have_attribute(
            "data-tile", name
        )
        expect(page.locator("#reader > article")).to_have_attribute(
            "data-document", name.split()[0]
        )
        assert "model-written" not in page.content()
        page.keyboard.press(str(grade))
    assert_save_state(page)


def test_track_from_creation_to_released_report(page_factory, accessibility_scanner):
    directory, campaign = require_shared_path("data/xquad"), factories.make_campaign()
    collection = factories.make_collection(campaign, "en")
    import_documents(collection, directory / "documents/en.jsonl.gz", actor=None)
    run_pending_jobs()
    organizer = page_factory(factories.make_user_with_role(campaign, "organizer"))
    member = page_factory(factories.make_member(factories.make_team(campaign)))
    assessor = page_factory(factories.make_user_with_role(campaign, "assessor", languages=["en"]))
    create_track(organizer, campaign, directory)

    task = campaign.tasks.get()
    upload_answers(member, task, {"101": {FIELD * 9: ["XQEN-0"]}})
    expect(member.locator(".problem.error")).to_contain_text(["XQEN-0", "than the 30 allowed"])
    upload_answers(
        member, task, {topic: dict(row[:2] for row in rows) for topic, rows in SENTENCES.items()}
    )

    follow_links(organizer, "Pool")
    submit_form(organizer, "Build the pool")
    finish_job(organizer)
    follow_links(organizer, "Continue", "Assignments", "Assign automatically")
    submit_form(organizer, "Assign")
    expect(organizer.get_by_role("status").first).to_contain_text("2 assignments")
    for assignment in Assignment.objects.all():
        judge_topic(assessor, assignment)

    follow_links(organizer, "Qrels", "Freeze a version")
    submit_form(organizer, "Freeze")
    finish_job(organizer)
    follow_links(organizer, "Continue", "Releases")
    submit_form(organizer, "Review", {"All participants": True, "Release the qrels too": True})
    submit_form(organizer, "Release")
    expect(organizer.get_by_text("The results are released.")).to_be_visible()

    member.goto(task.get_absolute_url())
    expected_texts = [f"{score:.4f}" for score in EXPECTED_SCORES]
    expect(member.locator("#leaderboard tbody td")).to_contain_text(expected_texts)
    member.locator("#answer-reports a").click()
    expect(member.locator(".nuggets tr", has_text="Missed")).to_contain_text("translated into")
    expect(member.locator(".sentences tr", has_text="Unsupported")).to_contain_text(TUNE)
    assert not accessibility_scanner(member)
