"""A judged generated-answer track, small enough to score by hand. Its answers are model-written."""

import json
from types import SimpleNamespace

from assessments.judgments.imports import import_judgments
from assessments.qrels.versions import request_qrels_freeze
from campaign.documents.imports import import_documents
from campaign.jobs import run_pending_jobs
from campaign.models import Track
from campaign.tracks.updates import save_task, save_track
from cranfield.rag.nuggets import Nugget
from poolhouse.track_types.rag.nugget_store import store_nuggets
from runs.submissions.upload import submit_run
from tests.support import factories

DOCUMENTS = "".join(f'{{"id": "R-{number}", "text": "Text {number}"}}\n' for number in (1, 2, 3))
NUGGETS = {
    "1": [Nugget("Owls are nocturnal", "vital"), Nugget("missed-canary <b>", "okay")],
    "2": [Nugget("Foxes dig dens", "vital")],
    # No run answers this topic, so it is not scored.
    "3": [Nugget("Bats fly", "vital")],
}
HUNT, MICE, DIG = "Owls hunt at night.", "They eat sentence-canary <i>.", "Foxes dig."
# By run and topic: each sentence with its citations.
ANSWERS = {
    "partial": {"1": {HUNT: ["R-1", "R-2"], MICE: ["R-2"], "The end.": []}},
    "complete": {"1": {HUNT: ["R-1"]}, "2": {DIG: ["R-3"]}},
}
ASSIGNMENTS = {
    ("partial", "1"): ["support", "not_support"],
    ("complete", "1"): ["partial_support", "partial_support"],
    ("complete", "2"): ["support"],
}
SUPPORT = {
    (HUNT, "R-1"): "support",
    (HUNT, "R-2"): "not_support",
    (MICE, "R-2"): "not_support",
    (DIG, "R-3"): "partial_support",
}


def format_json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def format_run(answers):
    return format_json_lines(
        {
            "metadata": {"topic_id": topic},
            "responses": [{"text": text, "citations": ids} for text, ids in sentences.items()],
        }
        for topic, sentences in answers.items()
    )


def format_assignments():
    return format_json_lines(
        {
            "run_id": run,
            "qid": topic,
            "nuggets": [
                {"text": nugget.text, "importance": nugget.importance, "assignment": label}
                for nugget, label in zip(NUGGETS[topic], labels, strict=True)
            ],
            "sentences": [
                {
                    "text": text,
                    "citations": [{"document": id_, "support": SUPPORT[text, id_]} for id_ in ids],
                }
                for text, ids in ANSWERS[run][topic].items()
            ],
        }
        for (run, topic), labels in ASSIGNMENTS.items()
    )


def submit_answers(task, team, name, answers, actor=None):
    submission = submit_run(
        task=task,
        team=team,
        upload=factories.make_uploaded_file(f"{name}.jsonl", format_run(answers)),
        details={"name": name, "topic_language": "en"},
        actor=actor,
        exempt=actor is None,
    )
    run_pending_jobs()
    submission.refresh_from_db()
    return submission


def make_rag_fixture(campaign, team, rival_team):
    """Create a frozen track, with the run `partial` of `team` and `complete` of `rival_team`."""
    track = Track(campaign=campaign, slug="generated", title="Generated", kind="rag")
    track.topics_release_at = factories.get_time_from_now(-1)
    save_track(track, actor=None)
    collection = factories.make_collection(campaign, "animals")
    import_documents(collection, factories.make_uploaded_file("r.jsonl", DOCUMENTS), actor=None)
    run_pending_jobs()
    for topic, title in zip(NUGGETS, ["Owls", "Foxes", "Bats"], strict=True):
        factories.make_topic(track, topic, title)
    task = track.build_task(slug="generated-en", title="Generated answers", topic_languages=["en"])
    save_task(task, [collection], actor=None)
    store_nuggets(track, NUGGETS, actor=None)
    runs = {
        name: submit_answers(task, run_team, name, ANSWERS[name]).run
        for name, run_team in zip(ANSWERS, (team, rival_team), strict=True)
    }
    upload = factories.make_uploaded_file("assignments.jsonl", format_assignments())
    import_judgments(track, upload, name="labels", kind="model", actor=None)
    request_qrels_freeze(track, sources=["labels"], actor=None)
    run_pending_jobs()
    return SimpleNamespace(track=track, task=task, collection=collection, runs=runs)
