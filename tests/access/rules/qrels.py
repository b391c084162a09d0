"""Imported judgments, qrels versions, agreement and adjudication."""

from assessments.judgments.imports import import_judgments
from tests.access.matrix import OVERSEERS, AccessRule, get_track_args
from tests.access.rules.content import get_topic_args
from tests.support import factories

SECRETS = {"outside-source": OVERSEERS, "OUTSIDE-DOC": OVERSEERS}
ADJUDICATION_QUERIES = ("against=outside-source&state=all", "topic=1", "split=training")


def populate_fixture(campaign_fixture):
    file = factories.make_uploaded_file("labels.txt", "1 0 DOCID-1 0\n1 0 OUTSIDE-DOC 1\n")
    campaign_fixture.source, _, _ = import_judgments(
        campaign_fixture.track, file, name="outside-source", kind="model", actor=None
    )


def get_version_args(campaign_fixture):
    return [*get_track_args(campaign_fixture), campaign_fixture.version.number]


def get_source_args(campaign_fixture):
    return [*get_track_args(campaign_fixture), campaign_fixture.source.pk]


def get_item_args(campaign_fixture):
    return [*get_track_args(campaign_fixture), campaign_fixture.item.pk]


RULES = {
    "qrels": AccessRule(get_track_args, get=OVERSEERS),
    "qrels-freeze": AccessRule(
        get_track_args, get=OVERSEERS, post=OVERSEERS, queries=("ticked=1&sources=x",)
    ),
    "qrels-version": AccessRule(get_version_args, get=OVERSEERS),
    "qrels-download": AccessRule(get_version_args, get=OVERSEERS),
    "qrels-changes": AccessRule(get_version_args, get=OVERSEERS, queries=("topic=1",)),
    "judgment-import": AccessRule(get_track_args, get=OVERSEERS, post=OVERSEERS),
    "judgment-source": AccessRule(get_source_args, get=OVERSEERS),
    "judgment-source-download": AccessRule(get_source_args, get=OVERSEERS),
    "judgment-source-withdraw": AccessRule(get_source_args, post=OVERSEERS),
    "quality": AccessRule(get_track_args, get=OVERSEERS),
    "adjudication": AccessRule(get_track_args, get=OVERSEERS, queries=ADJUDICATION_QUERIES),
    "track-judgments": AccessRule(get_track_args, get=OVERSEERS, queries=("topic=1",)),
    "topic-judgments": AccessRule(get_topic_args, get=OVERSEERS, post=OVERSEERS),
    "api:topic-judgments": AccessRule(get_topic_args, get=OVERSEERS, post=OVERSEERS),
    "adjudicate": AccessRule(get_item_args, get=OVERSEERS, post=OVERSEERS),
    "api:qrels-version-list": AccessRule(get_track_args, get=OVERSEERS, post=OVERSEERS),
    "api:qrels-version-detail": AccessRule(get_version_args, get=OVERSEERS),
    "api:qrels-version-download": AccessRule(get_version_args, get=OVERSEERS),
    "api:qrels-version-changes": AccessRule(get_version_args, get=OVERSEERS),
    "api:qrels-version-changed-topics": AccessRule(get_version_args, get=OVERSEERS),
    "api:outdated-grades": AccessRule(get_track_args, get=OVERSEERS),
    "api:unfinished-topics": AccessRule(get_track_args, get=OVERSEERS, queries=("sources=x",)),
    "api:judgment-source-list": AccessRule(get_track_args, get=OVERSEERS, post=OVERSEERS),
    "api:judgment-source-detail": AccessRule(get_source_args, get=OVERSEERS, delete=OVERSEERS),
    "api:judgment-source-download": AccessRule(get_source_args, get=OVERSEERS),
    "api:quality": AccessRule(get_track_args, get=OVERSEERS),
    "api:quality-topics": AccessRule(
        lambda campaign_fixture: [*get_track_args(campaign_fixture), "seats"], get=OVERSEERS
    ),
    "api:disagreements": AccessRule(get_track_args, get=OVERSEERS, queries=("against=x",)),
    "api:disagreement": AccessRule(get_item_args, get=OVERSEERS, post=OVERSEERS),
}
