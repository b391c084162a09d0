"""Generated answers: a run's judged answers, the scored nuggets, and cited documents."""

from runs.leaderboards.queries import get_live_leaderboard
from runs.releases.publish import release_results
from tests.access.matrix import EVERYONE, OVERSEERS, TEAM, AccessRule, allow_from_phase
from tests.support.factories import make_user_with_role
from tests.support.rag import make_rag_fixture

WITH_QRELS = allow_from_phase("released", EVERYONE, before=OVERSEERS)
SECRETS = {"missed-canary": WITH_QRELS, "sentence-canary": OVERSEERS | TEAM}


def populate_fixture(site):
    rag = site.rag_results = make_rag_fixture(site.campaign, site.team, site.rival_team)
    for name in ("coordinator", "coordinator_on_rival"):
        make_user_with_role(site.campaign, "coordinator", site.users[name], track=rag.track)
    rows = get_live_leaderboard(rag.task, "test").rows
    rag.key = next(row.key for row in rows if row.name == "partial")


def enter_phase(phase, site):
    if phase == "released":
        rag = site.rag_results
        release_results(rag.track, [rag.task], audience="public", with_qrels=True, actor=None)


def get_track_args(site):
    return [*site.rag_results.track.url_args]


def get_task_args(site):
    return [*site.rag_results.task.url_args]


def get_run_args(site):
    return [*get_task_args(site), site.rag_results.key]


def get_released_run_args(site):
    return [*get_task_args(site), 1, site.rag_results.key]


OWNERS = allow_from_phase("released", TEAM, before=OVERSEERS)
RELEASED_OWNERS = allow_from_phase("released", OVERSEERS | TEAM)
RULES = {
    "task-generated": AccessRule(get_run_args, get=OWNERS),
    "task-generated-file": AccessRule(get_run_args, get=OWNERS),
    "task-nuggets-file": AccessRule(get_task_args, get=WITH_QRELS),
    "release-generated": AccessRule(get_released_run_args, get=RELEASED_OWNERS),
    "release-generated-file": AccessRule(get_released_run_args, get=RELEASED_OWNERS),
    "release-nuggets-file": AccessRule(
        lambda site: [*get_task_args(site), 1], get=allow_from_phase("released", EVERYONE)
    ),
    "api:generated-answers": AccessRule(get_run_args, get=OWNERS),
    "api:generated-file": AccessRule(get_run_args, get=OWNERS),
    "api:task-nuggets": AccessRule(get_task_args, get=WITH_QRELS),
    "cited-documents": AccessRule(get_track_args, get=OVERSEERS, post=OVERSEERS),
    "cited-documents-file": AccessRule(get_track_args, get=OVERSEERS),
    "api:cited-documents": AccessRule(get_track_args, get=OVERSEERS, post=OVERSEERS),
}
