"""The estimates of the rounds of adaptive judging."""

import polars as pl

from assessments.models import AdaptivePlan, RoundEstimate
from campaign.storage.files import save_table
from runs.models import Run
from tests.access.matrix import OVERSEERS, AccessRule, get_task_args, get_track_args

SECRETS = {"round-feature-model": OVERSEERS}


def populate_fixture(campaign_fixture):
    task = campaign_fixture.task
    candidates = pl.DataFrame(schema={"topic": pl.Int64, "document": pl.String})
    plan = AdaptivePlan.objects.filter(track=task.track, split="test").first()
    plan = plan or AdaptivePlan.objects.create(
        track=task.track,
        state=AdaptivePlan.State.COMPLETED,
        candidates=save_table("pools", candidates),
        budget=1,
    )
    run_ids = list(Run.objects.filter(task=task).values_list("pk", flat=True))
    RoundEstimate.objects.create(
        round=plan.rounds.create(number=plan.rounds.count() + 1, judged_count=1),
        task=task,
        measure="AP",
        relevance_level=1,
        pool_size=2,
        judged_count=1,
        expected_tau=0.5,
        half_width=0.25,
        run_order=run_ids,
        scores=[[0.5, 0.25, 0.75, None]] * len(run_ids),
        forecasts=[],
        model_sources=list(SECRETS),
    )


RULES = {
    "pool-estimates": AccessRule(get_track_args, get=OVERSEERS, queries=("split=training",)),
    "pool-order-plot": AccessRule(
        lambda campaign_fixture: [*get_track_args(campaign_fixture), "svg"], get=OVERSEERS
    ),
    "api:estimates": AccessRule(get_task_args, get=OVERSEERS),
}
