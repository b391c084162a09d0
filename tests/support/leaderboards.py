"""Helpers that create runs, qrels and releases for leaderboard and export tests."""

from assessments.judgments.imports import import_judgments
from assessments.qrels.versions import request_qrels_freeze
from campaign.jobs import run_pending_jobs
from runs.releases.publish import release_results
from runs.submissions.upload import submit_run
from tests.support import factories

QRELS = "1 0 a 1\n1 0 b 2\n1 0 c 0\n2 0 d 1\n"
PERFECT_RUN = {"1": "b a", "2": "d"}
# AP: topic 1 has (1/2 + 2/3) / 2, and topic 2 is missing.
POOR_RUN = {"1": "c a b"}
POOR_RUN_AP = 7 / 24


def add_run(task, name, lists, team=None, details=None, **options):
    lines = [
        f"{topic} Q0 {document} {rank} {-rank} tag\n"
        for topic, documents in lists.items()
        for rank, document in enumerate(documents.split(), start=1)
    ]
    team = team or factories.make_team(task.campaign)
    details = {"name": name, "topic_language": "en"} | (details or {})
    options.setdefault("exempt", True)
    submit_run(
        task=task,
        team=team,
        upload=factories.make_uploaded_file("r", "".join(lines)),
        details=details,
        actor=None,
        **options,
    )
    run_pending_jobs()
    return team


def import_and_freeze_qrels(track, qrels, split="test"):
    import_judgments(
        track, factories.make_uploaded_file("qrels", qrels), name="lab", split=split, actor=None
    )
    request_qrels_freeze(track, split=split, actor=None)
    run_pending_jobs()


def release_tasks(task, *other_tasks, **options):
    options.setdefault("audience", "public")
    releases = release_results(task.track, [task, *other_tasks], actor=None, **options)
    task.refresh_from_db()
    return releases[0]
