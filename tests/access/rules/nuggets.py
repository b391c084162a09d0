"""Generated answers: nuggets, their writers and their source documents."""

from cranfield.rag.nuggets import Nugget
from poolhouse.track_types.rag.models import NuggetBrief, StoredNugget
from poolhouse.track_types.rag.nugget_store import store_drafts
from tests.access.matrix import OVERSEERS, AccessRule
from tests.support.factories import make_user_with_role
from tests.support.nuggets import make_nugget_fixture

WRITERS = OVERSEERS | {"assessor"}
SECRETS = {"nugget-canary": WRITERS, "draft-canary": WRITERS, "other-topic-canary": OVERSEERS}


def populate_fixture(campaign_fixture):
    campaign, users = campaign_fixture.campaign, campaign_fixture.users
    nuggets = {"1": [Nugget("nugget-canary", "vital")], "2": [Nugget("other-topic-canary", "okay")]}
    site = campaign_fixture.nuggets = make_nugget_fixture(
        campaign, campaign_fixture.team, users["assessor"], "nugget-track", nuggets
    )
    store_drafts(site.track, {"1": [Nugget("draft-canary", "okay")]}, "drafter", actor=None)
    # A writer who has since joined a team.
    NuggetBrief.objects.create(topic=site.topic, writer=users["assessor_on_rival"])
    for name in ("coordinator", "coordinator_on_rival"):
        make_user_with_role(campaign, "coordinator", users[name], track=site.track)
    site.nugget = StoredNugget.objects.get(text="nugget-canary")


def get_track_args(campaign_fixture):
    return [*campaign_fixture.nuggets.track.url_args]


def get_topic_args(campaign_fixture):
    return [*campaign_fixture.nuggets.topic.url_args]


def get_nugget_args(campaign_fixture):
    return [*get_track_args(campaign_fixture), campaign_fixture.nuggets.nugget.pk]


RULES = {
    "nuggets": AccessRule(get_track_args, get=OVERSEERS),
    "nuggets-import": AccessRule(get_track_args, get=WRITERS, post=WRITERS),
    "nuggets-download": AccessRule(get_track_args, get=OVERSEERS),
    "nuggets-writers": AccessRule(get_track_args, get=OVERSEERS, post=OVERSEERS),
    "nuggets-documents": AccessRule(get_track_args, get=OVERSEERS, post=OVERSEERS),
    "nuggets-draft": AccessRule(get_track_args, get=OVERSEERS, post=OVERSEERS),
    "my-nuggets": AccessRule(get_track_args, get=WRITERS),
    "topic-nuggets": AccessRule(get_topic_args, get=WRITERS, post=WRITERS),
    "topic-nuggets-document": AccessRule(get_topic_args, get=WRITERS, queries=("document=V-1",)),
    "api:nugget-list": AccessRule(get_track_args, get=WRITERS, post=WRITERS, queries=("topic=2",)),
    "api:nugget-detail": AccessRule(get_nugget_args, get=WRITERS, patch=WRITERS, delete=WRITERS),
    "api:nugget-import": AccessRule(get_track_args, post=WRITERS),
    "api:nugget-topic-list": AccessRule(get_track_args, get=WRITERS),
    "api:nugget-topic-documents": AccessRule(get_topic_args, get=WRITERS),
    "api:nugget-file": AccessRule(get_track_args, get=OVERSEERS),
    "api:nugget-writers": AccessRule(get_track_args, post=OVERSEERS),
    "api:nugget-documents": AccessRule(get_track_args, post=OVERSEERS),
    "api:nugget-drafts": AccessRule(get_track_args, post=OVERSEERS),
}
