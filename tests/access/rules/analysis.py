"""Plots and reports, below a task, below a release and in the API."""

from tests.access.matrix import (
    COMPETITORS,
    OVERSEERS,
    TEAM,
    AccessRule,
    allow_from_phase,
    get_task_args,
)
from tests.access.rules.results import RELEASE_READERS, RESULT_READERS


def get_run_key_args(campaign_fixture):
    return [f"r{campaign_fixture.run.pk}"]


def build_rule(readers, prefix=(), suffix=lambda campaign_fixture: [], queries=()):
    return AccessRule(
        lambda campaign_fixture: [
            *get_task_args(campaign_fixture),
            *prefix,
            *suffix(campaign_fixture),
        ],
        get=readers,
        queries=queries,
    )


RULES = {
    "api:plot": build_rule(RESULT_READERS),
    "api:run-report": build_rule(RESULT_READERS, suffix=get_run_key_args),
    "api:run-report-pdf": build_rule(RESULT_READERS, suffix=get_run_key_args),
    "api:run-report-ranking": build_rule(
        allow_from_phase("released", TEAM, before=OVERSEERS), suffix=get_run_key_args
    ),
    "api:compare": build_rule(RESULT_READERS),
    "api:significance": build_rule(RESULT_READERS, queries=("release=1",)),
    "api:reusability": build_rule(OVERSEERS),
}
for name, prefix, readers, overseers in [
    ("task", [], RESULT_READERS, OVERSEERS),
    ("release", [1], RELEASE_READERS, allow_from_phase("released", OVERSEERS)),
]:
    # Without a run parameter, the page shows the rankings of the user's best run.
    owners = {phase: readers[phase] & (OVERSEERS | COMPETITORS) for phase in readers}
    RULES |= {
        f"{name}-graph": build_rule(
            readers, prefix, lambda campaign_fixture: ["recall-precision", "svg"]
        ),
        f"{name}-plots": build_rule(readers, prefix),
        f"{name}-reports": build_rule(readers, prefix),
        f"{name}-report": build_rule(readers, prefix, get_run_key_args),
        f"{name}-report-pdf": build_rule(readers, prefix, get_run_key_args),
        f"{name}-compare": build_rule(readers, prefix),
        f"{name}-rankings": build_rule(owners, prefix),
        f"{name}-significance": build_rule(readers, prefix),
        f"{name}-significance-file": build_rule(readers, prefix),
        f"{name}-reusability": build_rule(overseers, prefix),
    }
