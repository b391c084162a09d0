"""Question answering: known answers, verdicts, and which questions have no answer."""

from runs.leaderboards.queries import get_live_leaderboard
from runs.releases.publish import release_results
from tests.access.matrix import EVERYONE, OVERSEERS, TEAM, AccessRule, allow_from_phase
from tests.support.factories import make_user_with_role
from tests.support.qa import judge_and_freeze, make_qa_fixture

ASSIGNED = OVERSEERS | {"assessor"}
WITH_QRELS = allow_from_phase("released", EVERYONE, before=OVERSEERS)
SECRETS = {
    "known-canary": ASSIGNED,
    "pattern-canary": ASSIGNED,
    # How pages, files and the API say that a question has no answer.
    ">No answer<": allow_from_phase("released", EVERYONE, before=ASSIGNED),
    '"has_none":true': allow_from_phase("released", EVERYONE, before=ASSIGNED),
    '"no_answer":{"en"': OVERSEERS,
    ",no_answer": WITH_QRELS,
    "qrels - NIL": WITH_QRELS,
}


def populate_fixture(campaign_fixture):
    qa = campaign_fixture.qa = make_qa_fixture(
        campaign_fixture.campaign, campaign_fixture.team, campaign_fixture.users["assessor"]
    )
    judge_and_freeze(qa)
    for name in ("coordinator", "coordinator_on_rival"):
        make_user_with_role(
            campaign_fixture.campaign, "coordinator", campaign_fixture.users[name], track=qa.track
        )
    qa.key = get_live_leaderboard(qa.task, "test").rows[0].key


def enter_phase(phase, campaign_fixture):
    if phase == "released":
        release_results(
            campaign_fixture.qa.track,
            [campaign_fixture.qa.task],
            audience="public",
            with_qrels=True,
            actor=None,
        )


def get_qa_track_args(campaign_fixture):
    return [*campaign_fixture.qa.track.url_args]


def get_qa_task_args(campaign_fixture):
    return [*campaign_fixture.qa.task.url_args]


def get_question_args(campaign_fixture):
    return [*campaign_fixture.qa.track.topics.first().url_args]


def get_run_args(campaign_fixture):
    return [*get_qa_task_args(campaign_fixture), campaign_fixture.qa.key]


def get_assignment_args(campaign_fixture):
    return [campaign_fixture.campaign.slug, campaign_fixture.qa.assignments["1"].pk]


OWNERS = allow_from_phase("released", TEAM, before=OVERSEERS)
RELEASED, RELEASED_OWNERS = (
    allow_from_phase("released", EVERYONE),
    allow_from_phase("released", OVERSEERS | TEAM),
)
RULES = {
    "answers": AccessRule(get_qa_track_args, get=OVERSEERS),
    "answers-import": AccessRule(get_qa_track_args, get=OVERSEERS, post=OVERSEERS),
    "answers-download": AccessRule(get_qa_track_args, get=OVERSEERS),
    "answers-edit": AccessRule(get_question_args, get=OVERSEERS, post=OVERSEERS),
    "api:answers-list": AccessRule(get_qa_track_args, get=OVERSEERS),
    "api:answers-detail": AccessRule(get_question_args, get=OVERSEERS, patch=OVERSEERS),
    "api:answers-import": AccessRule(get_qa_track_args, post=OVERSEERS),
    "api:nils": AccessRule(get_qa_track_args, get=OVERSEERS),
    "api:my-assignment-known": AccessRule(get_assignment_args, get={"assessor"}),
    "api:judged-answers": AccessRule(get_run_args, get=OWNERS),
    "api:judged-run": AccessRule(get_run_args, get=OWNERS),
    "api:task-questions": AccessRule(get_qa_task_args, get=WITH_QRELS),
    "api:task-combination": AccessRule(get_qa_task_args, get=WITH_QRELS),
    "task-answers": AccessRule(get_run_args, get=OWNERS),
    "task-judged-run": AccessRule(get_run_args, get=OWNERS),
    "task-questions": AccessRule(get_qa_task_args, get=WITH_QRELS),
    "task-combination": AccessRule(get_qa_task_args, get=WITH_QRELS),
    "release-answers": AccessRule(
        lambda campaign_fixture: [*get_qa_task_args(campaign_fixture), 1, campaign_fixture.qa.key],
        get=RELEASED_OWNERS,
    ),
    "release-judged-run": AccessRule(
        lambda campaign_fixture: [*get_qa_task_args(campaign_fixture), 1, campaign_fixture.qa.key],
        get=RELEASED_OWNERS,
    ),
    "release-questions": AccessRule(
        lambda campaign_fixture: [*get_qa_task_args(campaign_fixture), 1], get=RELEASED
    ),
    "release-combination": AccessRule(
        lambda campaign_fixture: [*get_qa_task_args(campaign_fixture), 1], get=RELEASED
    ),
}
