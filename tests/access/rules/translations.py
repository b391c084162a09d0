"""Translations, and the audit log's page of one event."""

from campaign.topics.workflow import save_topic_text
from tests.access.matrix import (
    CAMPAIGN_USERS,
    MANAGERS,
    ORGANIZERS,
    TITLE_EDITORS,
    TRANSLATORS,
    AccessRule,
    allow_from_phase,
    get_campaign_args,
    get_track_args,
)

SECRETS = {
    # As with the original, the topic's assignee reads it before the topics are released.
    "french-translation": allow_from_phase("open", CAMPAIGN_USERS, before=MANAGERS | {"assessor"}),
}
# A coordinator's page lists only the tracks that they manage.
PROGRESS_READERS = TRANSLATORS | TITLE_EDITORS | {"other_coordinator"}
DOWNLOAD_QUERIES = ("originals=true", "format=jsonl")
STATE_QUERIES = ("state=stale", "state=missing")


def populate_fixture(campaign_fixture):
    save_topic_text(
        campaign_fixture.topic,
        "fr",
        {"title": "french-translation"},
        version=0,
        original_version=1,
        actor=campaign_fixture.users["organizer"],
    )


def get_language_args(campaign_fixture):
    return [*get_track_args(campaign_fixture), "de"]


def get_event_args(campaign_fixture):
    return [campaign_fixture.campaign.slug, campaign_fixture.campaign.events.first().pk]


RULES = {
    "audit-event": AccessRule(get_event_args, get=ORGANIZERS),
    "translations": AccessRule(get_campaign_args, get=PROGRESS_READERS),
    "track-translations": AccessRule(get_language_args, get=TRANSLATORS, queries=STATE_QUERIES),
    "translations-confirm": AccessRule(get_language_args, post=TRANSLATORS),
    "translations-upload": AccessRule(get_language_args, get=TRANSLATORS, post=TRANSLATORS),
    "translations-download": AccessRule(
        get_language_args, get=TRANSLATORS, queries=DOWNLOAD_QUERIES
    ),
    "api:translations": AccessRule(get_campaign_args, get=PROGRESS_READERS),
    "api:track-translations": AccessRule(get_language_args, get=TRANSLATORS, queries=STATE_QUERIES),
    "api:translations-confirm": AccessRule(get_language_args, post=TRANSLATORS),
    "api:translations-import": AccessRule(get_language_args, post=TRANSLATORS),
    "api:translations-download": AccessRule(
        get_language_args, get=TRANSLATORS, queries=DOWNLOAD_QUERIES
    ),
}
