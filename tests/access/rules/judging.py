"""An assessor's own assignments, judgments and documents."""

from tests.access.matrix import (
    ASSESSORS,
    CAMPAIGN_USERS,
    OVERSEERS,
    SIGNED_IN,
    TRANSLATORS,
    AccessRule,
    allow_from_phase,
    get_campaign_args,
    get_track_args,
)
from tests.support.assignments import add_example_image

ASSIGNEE = {"assessor"}
# An assessor reads the topic that they are to judge, released or not.
SECRETS = {"secret-topic": allow_from_phase("open", CAMPAIGN_USERS, before=TRANSLATORS | ASSIGNEE)}
DOCUMENT_QUERIES = ("topic=1&document=DOCID-1&document=DOCID-2", "topic=2&document=DOCID-2&terms=x")


def populate_fixture(campaign_fixture):
    campaign_fixture.example_image = add_example_image(campaign_fixture.assignment.topic)


def get_assignment_args(campaign_fixture):
    return [campaign_fixture.campaign.slug, campaign_fixture.assignment.pk]


RULES = {
    "my-judging": AccessRule(get_campaign_args, get=ASSESSORS),
    "judging": AccessRule(get_assignment_args, get=ASSIGNEE),
    "judging-image": AccessRule(
        lambda campaign_fixture: [
            *get_assignment_args(campaign_fixture),
            campaign_fixture.example_image.pk,
        ],
        get=ASSIGNEE,
    ),
    # The fixture's documents have no media; see tests/assessments/test_own_assignments.py.
    "document-media": AccessRule(
        lambda campaign_fixture: [*get_track_args(campaign_fixture), "image"],
        queries=("document=DOCID-1",),
    ),
    "api:judgment-list": AccessRule(get_track_args, get=OVERSEERS, queries=("is_current=true",)),
    "api:judging-session": AccessRule(get=SIGNED_IN),
    "api:my-judgment-list": AccessRule(
        get_campaign_args, get=ASSESSORS, post=ASSESSORS, queries=("grade=1",)
    ),
    "api:my-assignment-list": AccessRule(
        get_campaign_args, get=ASSESSORS, queries=("topic=1", "is_done=false")
    ),
    "api:my-assignment-detail": AccessRule(get_assignment_args, get=ASSIGNEE),
    "api:my-assignment-items": AccessRule(get_assignment_args, get=ASSIGNEE),
    "api:my-assignment-done": AccessRule(get_assignment_args, post=ASSIGNEE, delete=ASSIGNEE),
    "api:pooled-document": AccessRule(
        get_track_args, get=OVERSEERS | ASSIGNEE, queries=DOCUMENT_QUERIES
    ),
    "api:pooled-display": AccessRule(
        get_track_args, get=OVERSEERS | ASSIGNEE, queries=DOCUMENT_QUERIES
    ),
}
