"""Classification: items, gold labels, and reports by class."""

from runs.leaderboards.queries import get_live_leaderboard
from runs.releases.publish import release_results
from tests.access.matrix import (
    CAMPAIGN_USERS,
    COMPETITORS,
    EVERYONE,
    ORGANIZERS,
    OVERSEERS,
    SIGNED_IN,
    AccessRule,
    allow_from_phase,
)
from tests.support import classification
from tests.support.factories import make_user_with_role

GOLD = {"item-canary": "cat", "i2": "dog"}
WITH_ITEMS = allow_from_phase("open", COMPETITORS, before=OVERSEERS)
WITH_QRELS = allow_from_phase("released", EVERYONE, before=OVERSEERS)
SECRETS = {
    "Text of item-canary": WITH_ITEMS,
    "item-canary\tcat": WITH_QRELS,
    # The column of gold labels in the imported file is never stored.
    '"class": "cat"': set(),
    '"class":"cat"': set(),
}


def populate_fixture(campaign_fixture):
    site = classification.make_label_site(campaign_fixture.campaign, team=campaign_fixture.team)
    site.track.topics_release_at = None
    site.track.save()
    classification.import_item_text(
        site, classification.format_item_file(GOLD), label_column="class"
    )
    classification.submit_labels(site, "labels", dict.fromkeys(GOLD, "dog"))
    classification.freeze_labels(site)
    for name in ("coordinator", "coordinator_on_rival"):
        make_user_with_role(
            site.campaign, "coordinator", campaign_fixture.users[name], track=site.track
        )
    site.key = get_live_leaderboard(site.task, "test").rows[0].key
    campaign_fixture.classification = site


def enter_phase(phase, campaign_fixture):
    if phase == "released":
        site = campaign_fixture.classification
        release_results(site.track, [site.task], audience="public", with_qrels=True, actor=None)


def get_label_track_args(campaign_fixture):
    return [*campaign_fixture.classification.track.url_args]


def get_label_task_args(campaign_fixture):
    return [*campaign_fixture.classification.task.url_args]


def get_report_args(campaign_fixture):
    return [*get_label_task_args(campaign_fixture), campaign_fixture.classification.key]


def get_release_report_args(campaign_fixture):
    return [*get_label_task_args(campaign_fixture), 1, campaign_fixture.classification.key]


TRAINING_QUERIES = ("split=training",)
RULES = {
    "items": AccessRule(get_label_track_args, get=OVERSEERS),
    "items-import": AccessRule(get_label_track_args, get=ORGANIZERS, post=ORGANIZERS),
    "labels-edit": AccessRule(get_label_track_args, get=OVERSEERS, post=OVERSEERS),
    "label-rename": AccessRule(get_label_track_args, get=OVERSEERS, post=OVERSEERS),
    "task-items": AccessRule(get_label_task_args, get=WITH_ITEMS, queries=TRAINING_QUERIES),
    "task-classes": AccessRule(get_report_args, get=WITH_QRELS),
    "release-classes": AccessRule(
        get_release_report_args, get=allow_from_phase("released", EVERYONE)
    ),
    "api:labels": AccessRule(get_label_track_args, get=SIGNED_IN, put=OVERSEERS),
    "api:label-sets": AccessRule(get_label_track_args, get=CAMPAIGN_USERS),
    "api:item-imports": AccessRule(get_label_track_args, post=ORGANIZERS),
    "api:task-items": AccessRule(get_label_task_args, get=WITH_ITEMS, queries=TRAINING_QUERIES),
    "api:task-classes": AccessRule(get_report_args, get=WITH_QRELS),
}
