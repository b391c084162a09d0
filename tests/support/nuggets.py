"""A generated-answer track small enough to count by hand. Its answers are model-written."""

import json
from types import SimpleNamespace
from uuid import uuid4

from assessments.assignments.manual import create_assignment
from assessments.judgments.save import save_judgment
from assessments.models import PoolItem
from assessments.pools.build import build_pool
from assessments.qrels.versions import request_qrels_freeze
from campaign.documents.imports import import_documents
from campaign.jobs import run_pending_jobs
from campaign.models import Track
from campaign.tracks.updates import save_task, save_track
from cranfield.rag.nuggets import Nugget
from poolhouse.track_types.rag.nugget_store import store_nuggets
from runs.models import Score
from runs.submissions.upload import submit_run
from tests.support import factories

DOCUMENTS = """{"id": "V-1", "text": "Mont Ventoux is 1909 metres tall."}
{"id": "V-2", "text": "Petrarch climbed it in 1336."}
"""
TALL, CLIMBED, WINDY = "It is 1909 metres tall.", "Petrarch climbed it.", "It is windy."
HEIGHT_NUGGET, CLIMB_NUGGET = "1909 metres", "Petrarch"
NUGGETS = {"1": [Nugget(HEIGHT_NUGGET, "vital"), Nugget(CLIMB_NUGGET, "okay")]}
# By run: each sentence with its citations. Only a sentence's first citation is judged.
ANSWERS = {
    "alpha": [(TALL, ["V-1", "V-2"]), (CLIMBED, ["V-2"])],
    # The same answer, with other whitespace.
    "clone": [(TALL.replace(" ", "  "), ["V-1"]), (CLIMBED, ["V-2"])],
    "beta": [(TALL, ["V-1"]), (WINDY, ["V-2"]), ("That is all.", [])],
}


def finish_job(job):
    run_pending_jobs()
    job.refresh_from_db()
    assert job.state == "done", job.error
    return job


def make_nugget_fixture(campaign, team, assessor, slug="answers", nuggets=NUGGETS):
    """Create a track whose topic 1 has the pooled ANSWERS, and assign it to `assessor`."""
    track = Track(campaign=campaign, slug=slug, title="Answers", kind="rag")
    track.topics_release_at = factories.get_time_from_now(-1)
    save_track(track, actor=None)
    collection = factories.make_collection(campaign, f"{slug}-texts")
    import_documents(collection, factories.make_uploaded_file("v.jsonl", DOCUMENTS), actor=None)
    run_pending_jobs()
    topic = factories.make_topic(track, "1", "Mont Ventoux")
    factories.make_topic(track, "2", "Rivers")
    task = track.build_task(slug=f"{slug}-en", title="Answers", topic_languages=["en"], quota=9)
    save_task(task, [collection], actor=None)
    site = SimpleNamespace(track=track, task=task, topic=topic, team=team, assessor=assessor)
    store_nuggets(track, nuggets, actor=None)
    for name, sentences in ANSWERS.items():
        submit_answer(site, name, sentences)
    finish_job(build_pool(track, actor=None))
    site.assignment = create_assignment(topic, "en", assessor, actor=None)
    return site


def submit_answer(site, name, sentences):
    answer = [{"text": text, "citations": citations} for text, citations in sentences]
    line = {"metadata": {"run_id": name, "topic_id": "1"}, "responses": answer}
    submission = submit_run(
        task=site.task,
        team=site.team,
        upload=factories.make_uploaded_file(f"{name}.jsonl", json.dumps(line)),
        details={"name": name, "topic_language": "en"},
        actor=None,
        exempt=True,
    )
    run_pending_jobs()
    submission.refresh_from_db()
    return submission.run


def grade_by_substring(statement, text):
    """Simulate an assessor: full support if `text` has a statement's last two words, else none."""
    return 2 if " ".join(statement.rstrip(".").split()[-2:]) in text else 0


def judge_open_items(site, assessor=None, get_grade=grade_by_substring):
    """Grade what the assessor's list still asks for, from the API's texts. Return the count."""
    assessor = assessor or site.assessor
    client, campaign = factories.create_client(assessor), site.track.campaign
    root = f"/api/v1/campaigns/{campaign.slug}"
    [assignment] = client.get(f"{root}/my-assignments/?track={site.track.slug}").json()["results"]
    rows = client.get(f"{root}/my-assignments/{assignment['id']}/items/").json()["results"]
    open_rows = [row for row in rows if row["judgment"] is None]
    for row in open_rows:
        query = {"topic": "1", "document": f"{row['document']} {row['answer']}"}
        [document] = client.get(f"{root}/tracks/{site.track.slug}/pooled-documents/", query).json()
        item = PoolItem.objects.get(
            topic=site.topic, document=row["document"], answer=row["answer"]
        )
        grade = get_grade(document["statement"], document["text"])
        save_judgment(assessor=assessor, item=item, grade=grade, key=uuid4())
    return len(open_rows)


def freeze_version(site, **options):
    finish_job(request_qrels_freeze(site.track, actor=None, **options))
    return site.track.qrels_versions.first()


def get_scores(version, measure):
    scores = Score.objects.filter(scoring__version=version).select_related("run")
    return {score.run.name: score.means[measure] for score in scores}
