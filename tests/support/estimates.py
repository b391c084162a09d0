"""A small, partly judged adaptive pool for tests of estimates."""

import polars as pl

from assessments.adaptive.round_estimates import build_round_estimate, save_round_estimates
from assessments.judgments.snapshot import load_snapshot
from assessments.models import AdaptivePlan, PoolBuild
from assessments.pools.task_pools import load_task_pools
from assessments.qrels.aggregation import aggregate_grades, select_sources
from campaign.storage.files import save_table
from cranfield.measures import parse_measures
from runs.models import Run
from tests.support import factories
from tests.support.judgments import GRADE_SCALE, get_or_create_pool_item, make_judgment
from tests.support.leaderboards import add_run

RANKINGS = {
    "best": {"1": "a b c d", "2": "e f g"},
    "middle": {"1": "a d c b", "2": "g f e"},
    "worst": {"1": "d c b a", "2": "g e f"},
}
CANDIDATES = {"1": "abcd", "2": "efg"}
# Every run's first document is judged, so P@1 is known exactly.
GRADES = {("1", "a"): 2, ("1", "d"): 0, ("2", "e"): 1, ("2", "g"): 0}
REMAINING_GRADES = {("1", "b"): 1, ("1", "c"): 0, ("2", "f"): 0}
EXPECTED_PRECISION = {"best": 1.0, "middle": 0.5, "worst": 0.0}


def make_adaptive_task(grades=GRADES, **task_fields):
    """Create a task with RANKINGS and a plan. Document b of topic 1 is issued but unjudged."""
    track = factories.make_track(factories.make_campaign(is_public=True), grades=GRADE_SCALE)
    task = factories.make_task(track, **{"measures": ["AP", "P@1", "Rprec"], **task_fields})
    for name, rankings in RANKINGS.items():
        add_run(task, name, rankings)
    rows = [
        (topic.pk, document)
        for topic in track.topics.all()
        for document in CANDIDATES[topic.identifier]
    ]
    candidates = pl.DataFrame(rows, {"topic": pl.Int64, "document": pl.String}, orient="row")
    AdaptivePlan.objects.create(track=track, candidates=save_table("pools", candidates), budget=5)
    run_ids = list(Run.objects.filter(task=task).values_list("pk", flat=True))
    PoolBuild.objects.create(
        track=track, strategy={"depth": 4}, runs=run_ids, added=len(rows), is_deferred=True
    )
    get_or_create_pool_item(track, "1", "b")
    judge_documents(track, grades)
    return task


def store_round_estimates(track):
    """Store a round with the AP estimates from the track's current judgments."""
    plan = AdaptivePlan.objects.get(track=track)
    grades = aggregate_grades(
        load_snapshot(track, "test"), select_sources(track, "test"), "primary"
    )
    estimates = []
    for task_pool in load_task_pools(plan, grades):
        posterior = task_pool.fit_posterior()
        estimates.append(build_round_estimate(task_pool, posterior, parse_measures(["AP"])[0], []))
    adaptive_round = plan.rounds.create(number=plan.rounds.count() + 1, judged_count=grades.height)
    save_round_estimates(adaptive_round, estimates)


def judge_documents(track, grades, assessor=None):
    assessor = assessor or factories.make_user()
    for (topic, document), grade in grades.items():
        make_judgment(get_or_create_pool_item(track, topic, document), grade, assessor=assessor)
