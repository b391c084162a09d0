"""Uploads, receipts, runs, extensions, and the API's schema."""

from runs.models import Entry
from runs.submissions.deadlines import set_deadline_extension
from tests.access.matrix import (
    CAMPAIGN_USERS,
    COMPETITORS,
    EVERYONE,
    OVERSEERS,
    TEAM,
    AccessRule,
    allow_from_phase,
    get_campaign_args,
    get_task_args,
)
from tests.support import factories
from tests.support.submissions import submit_and_validate

SUBMITTERS = OVERSEERS | COMPETITORS
OWNERS = OVERSEERS | TEAM
# The fixture's runs were loaded while their topics were secret.
FILE_READERS = allow_from_phase("open", TEAM, before=OVERSEERS)
FILTERS = ("state=accepted", "state=standing", "team=absent", "is_late=false", "page_size=1")

SECRETS = {
    "rejected-document": allow_from_phase("open", TEAM, before=OVERSEERS),
    "own-method": OWNERS,
}


def populate_fixture(campaign_fixture):
    campaign_fixture.member = campaign_fixture.users["organizer"]
    details = {"description": "own-method"}
    submit_and_validate(
        campaign_fixture, "1 Q0 rejected-document 1 1 t\n", details=details, exempt=True
    )
    campaign_fixture.extension = set_deadline_extension(
        campaign_fixture.task,
        campaign_fixture.team,
        factories.get_time_from_now(3),
        actor=campaign_fixture.member,
    )
    # The extension must expire before the embargo phase, or it would block the release.
    Entry.objects.update(extended_to=factories.get_time_from_now(-5))


def get_run_args(campaign_fixture):
    return [*get_task_args(campaign_fixture), campaign_fixture.run.pk]


def get_submission_args(campaign_fixture):
    return [*get_task_args(campaign_fixture), campaign_fixture.submission.pk]


RULES = {
    "upload": AccessRule(get_task_args, get=SUBMITTERS, post=SUBMITTERS),
    "submission": AccessRule(get_submission_args, get=OWNERS),
    # The report names an unreleased topic, so it is withheld from the team.
    "submission-problems": AccessRule(get_submission_args, get=OWNERS - TEAM),
    "api:submission-problems": AccessRule(get_submission_args, get=OWNERS - TEAM),
    "runs": AccessRule(get_task_args, get=SUBMITTERS, queries=("page=2", "uploads=2")),
    "run": AccessRule(get_run_args, get=OWNERS),
    "run-original": AccessRule(get_run_args, get=FILE_READERS),
    "run-trec": AccessRule(get_run_args, get=FILE_READERS),
    "run-replace": AccessRule(get_run_args, get=OWNERS, post=OWNERS),
    "run-withdraw": AccessRule(get_run_args, post=OWNERS),
    "run-prioritize": AccessRule(get_run_args, post=OWNERS),
    "extensions": AccessRule(get_task_args, get=OVERSEERS, post=OVERSEERS),
    "extension-revoke": AccessRule(
        lambda campaign_fixture: [*get_task_args(campaign_fixture), campaign_fixture.team.pk],
        post=OVERSEERS,
    ),
    "api:submission-list": AccessRule(
        get_task_args, get=SUBMITTERS, post=SUBMITTERS, queries=FILTERS
    ),
    "api:submission-detail": AccessRule(get_submission_args, get=OWNERS),
    "api:run-list": AccessRule(get_task_args, get=SUBMITTERS, queries=FILTERS),
    "api:run-detail": AccessRule(get_run_args, get=OWNERS),
    "api:run-original": AccessRule(get_run_args, get=FILE_READERS),
    "api:run-trec": AccessRule(get_run_args, get=FILE_READERS),
    "api:run-withdraw": AccessRule(get_run_args, post=OWNERS),
    "api:run-prioritize": AccessRule(get_run_args, post=OWNERS),
    "api:entries": AccessRule(get_campaign_args, get=CAMPAIGN_USERS, queries=("task=mono",)),
    "api:extension-list": AccessRule(get_task_args, get=OVERSEERS, post=OVERSEERS),
    "api:extension-detail": AccessRule(
        lambda campaign_fixture: [*get_task_args(campaign_fixture), campaign_fixture.extension.pk],
        delete=OVERSEERS,
    ),
    "api:schema": AccessRule(get=EVERYONE),
    "api:docs": AccessRule(get=EVERYONE),
}
