"""A question answering track small enough to score by hand."""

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
from campaign.topics.imports import import_topics
from campaign.tracks.updates import save_task, save_track
from cranfield.qa.answers import GRADE_BY_VERDICT
from runs.submissions.upload import submit_run
from tests.support import factories

DOCUMENTS = """{"id": "QD-1", "text": "Mont Ventoux, 1909 metres, was first climbed in 1336."}
{"id": "QD-2", "text": "Kleihues was a German architect."}
"""
QUESTIONS = """id,type,language,question,answer,pattern,no_answer
1,F,en,How tall is Mont Ventoux?,1909 metres | known-canary,1.?909|pattern-canary,
2,F,en,Which river is the longest?,Nile,,
3,D,en,Who is Kleihues?,,,yes
4,T,en,When was it first climbed?,1336,,
5,F,en,Who owns the moon?,NIL,,
"""
# The worked example: R, W, R, X, U in order of confidence.
WORKED_EXAMPLE_RUN = """F 1 w 0.9 QD-1 1909 metres
F 2 w 0.8 NIL
F 5 w 0.6 NIL
T 4 w 0.4 QD-1 climbed in 1336
D 3 w 0.1 QD-1 a German architect
"""
PLAIN_RUN = """F 1 p - QD-1 1336
F 1 p - QD-1 1909  metres
D 3 p - NIL
T 4 p - QD-1 1336
"""
VERDICTS = {
    ("1", "QD-1 1909 metres"): "R",
    ("1", "QD-1 1336"): "W",
    ("4", "QD-1 climbed in 1336"): "X",
    ("4", "QD-1 1336"): "R",
    ("3", "QD-1 a German architect"): "U",
    ("3", "QD-2 a German architect"): "R",
}


def make_qa_fixture(campaign, team, assessor, actor=None):
    """Create a QA track with two pooled runs, and assign each pooled question to `assessor`."""
    track = Track(campaign=campaign, slug="qa", title="QA", kind="qa")
    track.topics_release_at = factories.get_time_from_now(-1)
    save_track(track, actor=None)
    collection = factories.make_collection(campaign, "qa-news")
    import_documents(collection, factories.make_uploaded_file("qa.jsonl", DOCUMENTS), actor=None)
    run_pending_jobs()
    import_topics(track, factories.make_uploaded_file("questions.csv", QUESTIONS), actor=None)
    task = track.build_task(slug="qa-en", title="QA in English", topic_languages=["en"])
    save_task(task, [collection], actor=None)
    qa = SimpleNamespace(track=track, task=task, team=team, assessor=assessor, actor=actor)
    submit_answers(qa, "worked", WORKED_EXAMPLE_RUN)
    submit_answers(qa, "plain", PLAIN_RUN)
    pool_and_assign(qa)
    return qa


def submit_answers(qa, name, text, exempt=True):
    details = {"name": name, "topic_language": "en"}
    upload = factories.make_uploaded_file(f"{name}.txt", text)
    submission = submit_run(
        task=qa.task, team=qa.team, upload=upload, details=details, actor=qa.actor, exempt=exempt
    )
    run_pending_jobs()
    submission.refresh_from_db()
    return submission


def pool_and_assign(qa):
    build_pool(qa.track, actor=None)
    run_pending_jobs()
    pooled_topics = PoolItem.objects.filter(topic__track=qa.track).values("topic")
    qa.assignments = {
        topic.identifier: create_assignment(
            topic, qa.task.document_languages[0], qa.assessor, actor=None
        )
        for topic in qa.track.topics.filter(pk__in=pooled_topics)
    }


def judge_and_freeze(qa):
    for item in PoolItem.objects.filter(topic__track=qa.track, judgments=None):
        grade = GRADE_BY_VERDICT[VERDICTS[item.topic.identifier, item.name]]
        save_judgment(assessor=qa.assessor, item=item, grade=grade, key=uuid4())
    job = request_qrels_freeze(qa.track, actor=None)
    run_pending_jobs()
    job.refresh_from_db()
    return job
