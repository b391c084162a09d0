"""Leaderboards, qrels, releases, provisional results and exports."""

from io import BytesIO

from campaign.storage.files import save_file
from runs.models import Export
from tests.access.matrix import (
    EVERYONE,
    ORGANIZERS,
    OVERSEERS,
    AccessRule,
    allow_from_phase,
    get_campaign_args,
    get_task_args,
    get_track_args,
)

RESULT_READERS = allow_from_phase("released", EVERYONE, before=OVERSEERS)
RELEASE_READERS = allow_from_phase("released", EVERYONE)
RETRACTORS = allow_from_phase("released", OVERSEERS)
LEADERBOARD_QUERIES = ("sort=RR", "split=training", "release=1")


def populate_fixture(campaign_fixture):
    file = save_file("exports", BytesIO(b"rival-tag"))
    campaign_fixture.export = Export.objects.create(
        campaign=campaign_fixture.campaign, file=file, size=9
    )


def get_first_release_args(campaign_fixture):
    return [*get_task_args(campaign_fixture), 1]


def get_export_args(campaign_fixture):
    return [campaign_fixture.campaign.slug, campaign_fixture.export.pk]


RULES = {
    "provisional": AccessRule(get_task_args, get=OVERSEERS, post=OVERSEERS),
    "api:provisional": AccessRule(get_task_args, get=OVERSEERS),
    "exports": AccessRule(get_campaign_args, get=ORGANIZERS, post=ORGANIZERS),
    "export-file": AccessRule(get_export_args, get=ORGANIZERS),
    "api:exports-list": AccessRule(get_campaign_args, get=ORGANIZERS, post=ORGANIZERS),
    "api:exports-detail": AccessRule(get_export_args, get=ORGANIZERS),
    "api:exports-file": AccessRule(get_export_args, get=ORGANIZERS),
    "task": AccessRule(get_task_args, get=EVERYONE, queries=LEADERBOARD_QUERIES),
    "task-table": AccessRule(
        lambda campaign_fixture: [*get_task_args(campaign_fixture), "xlsx"],
        get=RESULT_READERS,
        queries=LEADERBOARD_QUERIES,
    ),
    "task-qrels": AccessRule(get_task_args, get=RESULT_READERS, queries=LEADERBOARD_QUERIES),
    "release": AccessRule(get_first_release_args, get=RELEASE_READERS),
    "release-table": AccessRule(
        lambda campaign_fixture: [*get_task_args(campaign_fixture), 1, "tex"], get=RELEASE_READERS
    ),
    "release-qrels": AccessRule(get_first_release_args, get=RELEASE_READERS),
    "releases": AccessRule(get_track_args, get=OVERSEERS, post=OVERSEERS),
    "release-retract": AccessRule(get_first_release_args, get=RETRACTORS, post=RETRACTORS),
    "api:release-retract": AccessRule(get_first_release_args, post=RETRACTORS),
    "api:leaderboard": AccessRule(get_task_args, get=RESULT_READERS, queries=LEADERBOARD_QUERIES),
    "api:leaderboard-table": AccessRule(
        lambda campaign_fixture: [*get_task_args(campaign_fixture), "csv"], get=RESULT_READERS
    ),
    "api:task-qrels": AccessRule(get_task_args, get=RESULT_READERS, queries=LEADERBOARD_QUERIES),
    "api:releases": AccessRule(get_track_args, get=EVERYONE, post=OVERSEERS),
}
