"""A task's leaderboard under two judgment sources or qrels versions."""

from assessments.quality.qrels_comparison import request_qrels_comparison
from campaign.jobs import run_pending_jobs
from tests.access.matrix import OVERSEERS, AccessRule, get_task_args


def populate_fixture(campaign_fixture):
    campaign_fixture.qrels_comparison = request_qrels_comparison(
        campaign_fixture.task, first="version:1", second="source:outside-source", actor=None
    )
    run_pending_jobs()


def get_comparison_args(campaign_fixture):
    return [*get_task_args(campaign_fixture), campaign_fixture.qrels_comparison.pk]


RULES = {
    "qrels-comparisons": AccessRule(get_task_args, get=OVERSEERS, post=OVERSEERS),
    "qrels-comparison": AccessRule(get_comparison_args, get=OVERSEERS),
    "qrels-comparison-table": AccessRule(get_comparison_args, get=OVERSEERS),
    "api:qrels-comparison-list": AccessRule(get_task_args, get=OVERSEERS, post=OVERSEERS),
    "api:qrels-comparison-detail": AccessRule(get_comparison_args, get=OVERSEERS),
    "api:qrels-comparison-table": AccessRule(get_comparison_args, get=OVERSEERS),
}
