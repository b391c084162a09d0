"""A top-up, a reassignment and freezing, on PostgreSQL with Redis and Celery workers."""

from concurrent.futures import ThreadPoolExecutor, wait
from uuid import uuid4

import pytest

from tests.cli.test_end_to_end import set_up_campaign
from tests.support.servers import SiteRunner, run_postgresql_server, run_redis_server, wait_until
from tests.support.small_campaign import AP, POOL_SIZE, RELEVANT

TRACK_PATH = "tracks/adhoc/"


def get_assignments(assessor):
    results = assessor.get("my-assignments/").json()["results"]
    return {(result["topic"], result["language"]): result for result in results}


def send_grade(assessor, assignment, document, grade, replaces=None):
    judgment = {"assignment": assignment["id"], "document": document, "grade": grade}
    judgment |= {"key": str(uuid4()), "replaces": replaces}
    return assessor.post("my-judgments/", judgments=[judgment])["results"][0]


def grade_remaining_items(assessor):
    for (topic, _language), assignment in get_assignments(assessor).items():
        for item in assessor.get(f"my-assignments/{assignment['id']}/items/").json()["results"]:
            if item["judgment"] is None:
                grade = int((topic, item["document"]) in RELEVANT)
                assert (
                    send_grade(assessor, assignment, item["document"], grade)["status"] == "saved"
                )


def freeze_and_score(organizer):
    """Return the new version's grades, and the run's AP on it."""
    organizer.wait_for_job(organizer.post(TRACK_PATH + "qrels-versions/"))
    wait_until(lambda: organizer.get("tasks/multi/leaderboard/").json()["is_complete"])
    [row] = organizer.get("tasks/multi/leaderboard/").json()["rows"]
    lines = map(str.split, organizer.get("tasks/multi/qrels/").text.splitlines())
    grades = {(topic, document): int(grade) for topic, _iteration, document, grade in lines}
    return grades, row["scores"]["AP"]


def change_running_campaign(organizer, member, first_assessor):
    second_assessor = organizer.invite("b@example.org", kind="assessor")
    submission = member.post("tasks/multi/submissions/", "good.txt.gz", name="mine")
    assert member.wait_for_verdict(submission)["state"] == "accepted"
    organizer.wait_for_job(organizer.post(TRACK_PATH + "pool/builds/", depth=1))
    organizer.post(TRACK_PATH + "assignments/automatic/", among=["a@example.org"])
    grade_remaining_items(first_assessor)
    # Topic 1 has its one relevant document at rank 1, and topic 2 has none yet.
    assert freeze_and_score(organizer) == ({("1", "EN-1"): 1, ("2", "EN-1"): 0}, 0.5)

    # Whether "done" arrives before, during or after the top-up, the assignment ends up open.
    former_assignment = get_assignments(first_assessor)["2", "en"]
    done_path = f"my-assignments/{former_assignment['id']}/done/"
    with ThreadPoolExecutor(1) as executor:
        top_up = executor.submit(
            organizer.wait_for_job, organizer.post(TRACK_PATH + "pool/builds/", depth=3)
        )
        while not wait([top_up], timeout=0.05).done:
            assert first_assessor.client.post(done_path).status_code in (200, 400)
        top_up.result()
    assert first_assessor.client.post(done_path).status_code == 400
    assert get_assignments(first_assessor)["2", "en"]["done_at"] is None

    for topic, language in [("2", "en"), ("1", "de")]:
        seat = {"topic": topic, "language": language, "assessor": "b@example.org"}
        organizer.post(TRACK_PATH + "assignments/", **seat)
    grade_remaining_items(second_assessor)
    # The former assignee's outbox arrives last, with a wrong grade and an undo.
    assert send_grade(first_assessor, former_assignment, "EN-2", 0)["status"] == "saved"
    [saved_judgment] = first_assessor.get("my-judgments/?topic=2&document=EN-1").json()["results"]
    assert (
        send_grade(first_assessor, former_assignment, "EN-1", None, saved_judgment["key"])["status"]
        == "refused"
    )
    grades, average_precision = freeze_and_score(organizer)
    assert len(grades) == POOL_SIZE
    assert {pair for pair, grade in grades.items() if grade} == RELEVANT
    assert average_precision == pytest.approx(AP)
    assert organizer.get(TRACK_PATH + "progress/").json()["judged"] == POOL_SIZE

    # After reassignment the first assessor's grade counts, so topic 2 has no relevant document.
    organizer.post(TRACK_PATH + "assignments/", topic="2", language="en", assessor="a@example.org")
    grades, average_precision = freeze_and_score(organizer)
    assert grades["2", "EN-2"] == 0
    assert average_precision == pytest.approx((1 + 2 / 3) / 2 / 2)


def test_top_up_reassignment_and_freezing_on_postgresql_with_workers(tmp_path):
    with run_postgresql_server() as database_url, run_redis_server() as redis_url:
        site = SiteRunner(tmp_path, DATABASE_URL=database_url, REDIS_URL=redis_url)
        with site.run_server() as server, site.start("worker"):
            change_running_campaign(*set_up_campaign(server))
