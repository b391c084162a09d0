"""Ids at the highest POOLHOUSE_MAX_ID_BYTES. The marker runs these on PostgreSQL too."""

import json
import random
import string
from uuid import uuid4

import pytest

from assessments.assignments.manual import create_assignment
from assessments.judgments.save import save_judgment
from assessments.models import PoolItem
from assessments.pools.build import build_pool
from assessments.qrels.versions import request_qrels_freeze
from campaign.documents.imports import import_documents
from campaign.jobs import run_pending_jobs
from campaign.topics.imports import import_topics
from cranfield.diagnostics import InputError
from cranfield.limits import Limits
from cranfield.qa.qrels import read_verdicts
from runs.submissions.upload import submit_run
from tests.support import factories

pytestmark = [pytest.mark.django_db, pytest.mark.concurrency]
ID_BYTES = 2048
LIMITS = Limits(id_bytes=ID_BYTES)


def make_text(length, seed, alphabet=string.ascii_letters + string.digits):
    """Return random text, because PostgreSQL compresses repetitive index entries."""
    return "".join(random.Random(seed).choices(alphabet, k=length))


def test_longest_ids_are_imported_pooled_judged_and_scored(settings):
    settings.LIMITS = LIMITS
    topic_id, document_id = make_text(ID_BYTES, 1), make_text(ID_BYTES, 2)
    campaign = factories.make_campaign()
    collection = factories.make_collection(campaign)
    documents = "".join(
        json.dumps({"id": name, "text": "Otters"}) + "\n" for name in (document_id, "other")
    )
    import_documents(collection, factories.make_uploaded_file("news.jsonl", documents), actor=None)
    run_pending_jobs()
    track = factories.make_track(campaign, topics=())
    import_topics(
        track,
        factories.make_uploaded_file("topics.tsv", f"{topic_id}\totters\n"),
        language="en",
        actor=None,
    )
    task = factories.make_task(track, collections=[collection])
    run = factories.make_uploaded_file(
        "run.txt", f"{topic_id} Q0 other 1 2 x\n{topic_id} Q0 {document_id} 2 1 x\n"
    )
    details = {"name": "run", "topic_language": "en"}
    team = factories.make_team(campaign)
    submit_run(task=task, team=team, upload=run, details=details, actor=None, exempt=True)
    run_pending_jobs()
    build_pool(track, actor=None)
    run_pending_jobs()
    assessor = factories.make_user_with_role(campaign, "assessor")
    create_assignment(track.topics.get(), "en", assessor, actor=None)
    for item in PoolItem.objects.all():
        save_judgment(
            assessor=assessor, item=item, grade=int(item.document == document_id), key=uuid4()
        )
    request_qrels_freeze(track, actor=None)
    run_pending_jobs()
    organizer = factories.create_client(factories.make_user_with_role(campaign, "organizer"))
    [row] = organizer.get("/api/v1/campaigns/clef/tasks/mono/leaderboard/").json()["rows"]
    assert row["scores"]["AP"] == 1 / 2


def test_longest_accepted_document_id_and_answer_fit_the_pool_index(tmp_path):
    document_id, path = make_text(ID_BYTES, 3), tmp_path / "judged.txt"
    # 138 characters of four bytes each bring the two to 2,600 bytes.
    answer = make_text(138, 4, [chr(0x20000 + index) for index in range(40_000)])
    path.write_text(f"R F 1 run - {document_id} {answer}\n")
    read_verdicts(path, limits=LIMITS)
    topic = factories.make_track(factories.make_campaign()).topics.first()
    PoolItem.objects.create(topic=topic, document=document_id, answer=answer, order=0)
    path.write_text(f"R F 1 run - {document_id} {answer}x\n")
    with pytest.raises(InputError, match="2,600 bytes"):
        read_verdicts(path, limits=LIMITS)
