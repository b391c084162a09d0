"""Home, campaigns, tracks, tasks and jobs."""

from tests.access.matrix import (
    CAMPAIGN_USERS,
    EVERYONE,
    MANAGERS,
    ORGANIZERS,
    OVERSEERS,
    TITLE_EDITORS,
    AccessRule,
    get_campaign_args,
    get_task_args,
    get_track_args,
)


def get_job_args(campaign_fixture):
    return [campaign_fixture.campaign.slug, campaign_fixture.job.pk]


RULES = {
    "home": AccessRule(get=EVERYONE),
    "interface-language": AccessRule(post=EVERYONE),
    "healthz": AccessRule(get=EVERYONE),
    "campaign-new": AccessRule(get={"admin"}, post={"admin"}),
    "campaign": AccessRule(get_campaign_args, get=EVERYONE),
    "checklist": AccessRule(get_campaign_args, get=ORGANIZERS),
    # A coordinator gets the steps of their own tracks only.
    "next-step": AccessRule(get_campaign_args, get=OVERSEERS | {"other_coordinator"}),
    "campaign-settings": AccessRule(get_campaign_args, get=ORGANIZERS, post=ORGANIZERS),
    "campaign-delete": AccessRule(get_campaign_args, get=ORGANIZERS, post=ORGANIZERS),
    "track-new": AccessRule(get_campaign_args, get=ORGANIZERS, post=ORGANIZERS),
    "track": AccessRule(get_track_args, get=EVERYONE),
    "track-settings": AccessRule(get_track_args, get=TITLE_EDITORS, post=TITLE_EDITORS),
    "track-delete": AccessRule(get_track_args, get=ORGANIZERS, post=ORGANIZERS),
    "task-new": AccessRule(get_track_args, get=MANAGERS, post=MANAGERS),
    "task-settings": AccessRule(get_task_args, get=TITLE_EDITORS, post=TITLE_EDITORS),
    "task-delete": AccessRule(get_task_args, get=ORGANIZERS, post=ORGANIZERS),
    "jobs": AccessRule(get_campaign_args, get=ORGANIZERS),
    "job": AccessRule(get_job_args, get=OVERSEERS),
    "job-retry": AccessRule(get_job_args, post=OVERSEERS),
    "api:campaign-list": AccessRule(get=EVERYONE, post={"admin"}, queries=("is_public=false",)),
    "api:campaign-detail": AccessRule(
        get_campaign_args, get=EVERYONE, patch=ORGANIZERS, delete=ORGANIZERS
    ),
    "api:track-list": AccessRule(get_campaign_args, get=EVERYONE, post=ORGANIZERS),
    "api:track-detail": AccessRule(
        get_track_args, get=EVERYONE, patch=TITLE_EDITORS, delete=ORGANIZERS
    ),
    "api:task-list": AccessRule(
        get_campaign_args, get=EVERYONE, post=MANAGERS | {"other_coordinator"}
    ),
    "api:task-detail": AccessRule(
        get_task_args, get=EVERYONE, patch=TITLE_EDITORS, delete=ORGANIZERS
    ),
    "job-cancel": AccessRule(get_job_args, post=OVERSEERS),
    "api:job-cancel": AccessRule(get_job_args, post=OVERSEERS),
    "api:queues": AccessRule(get_campaign_args, get=ORGANIZERS),
    "api:job-list": AccessRule(get_campaign_args, get=CAMPAIGN_USERS, queries=("state=done",)),
    "api:job-detail": AccessRule(get_job_args, get=OVERSEERS),
    "api:job-retry": AccessRule(get_job_args, post=OVERSEERS),
}
