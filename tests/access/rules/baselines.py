"""Baselines, fused runs and searches."""

from assessments.search.searcher import TopicSearcher
from campaign.jobs import run_pending_jobs
from runs.baselines.fusion import request_fusion
from runs.models import Run
from tests.access.matrix import MANAGERS, OVERSEERS, AccessRule, get_task_args

ASSIGNEE = {"assessor"}
SEARCHES = ("language=en&q=restricted", "language=en&q=wording&page=2")


def populate_fixture(campaign_fixture):
    organizer = campaign_fixture.users["organizer"]
    input_runs = Run.objects.filter(
        task=campaign_fixture.task, name__in=["own-run", "rival-run"]
    ).active()
    request_fusion(
        campaign_fixture.task, runs=[run.pk for run in input_runs], method="rrf", actor=organizer
    )
    TopicSearcher.for_author(organizer, campaign_fixture.topic, "en").search("")
    run_pending_jobs()
    campaign_fixture.fused = Run.objects.get(origin="fused")


def get_fused_run_args(campaign_fixture):
    return [*get_task_args(campaign_fixture), campaign_fixture.fused.pk]


def get_topic_args(campaign_fixture):
    return campaign_fixture.topic.url_args


def get_assignment_args(campaign_fixture):
    return [campaign_fixture.campaign.slug, campaign_fixture.assignment.pk]


RULES = {
    "baselines": AccessRule(get_task_args, get=OVERSEERS, post=OVERSEERS),
    "fuse": AccessRule(get_task_args, get=OVERSEERS, post=OVERSEERS),
    "merge": AccessRule(get_task_args, get=OVERSEERS, post=OVERSEERS),
    "run-parts": AccessRule(get_fused_run_args, get=OVERSEERS),
    "topic-search": AccessRule(get_topic_args, get=MANAGERS, queries=SEARCHES),
    "judging-search": AccessRule(get_assignment_args, get=ASSIGNEE, queries=SEARCHES),
    "judging-search-add": AccessRule(get_assignment_args, post=ASSIGNEE),
    # The fixture's documents have no images. tests/assessments/test_search.py has some that do.
    "topic-search-image": AccessRule(get_topic_args, queries=("document=DOCID-1",)),
    "judging-search-image": AccessRule(get_assignment_args, queries=("document=DOCID-1",)),
    "api:made-run-list": AccessRule(get_task_args, get=OVERSEERS, queries=("origin=fused",)),
    "api:made-run-detail": AccessRule(get_fused_run_args, get=OVERSEERS),
    "api:made-run-comparison": AccessRule(get_fused_run_args, get=OVERSEERS),
    "api:made-run-baselines": AccessRule(get_task_args, post=OVERSEERS),
    "api:made-run-fusions": AccessRule(get_task_args, post=OVERSEERS),
    "api:topic-search": AccessRule(get_topic_args, get=MANAGERS, queries=SEARCHES),
    "api:my-assignment-search": AccessRule(
        get_assignment_args, get=ASSIGNEE, post=ASSIGNEE, queries=SEARCHES
    ),
}
