"""The pool, its assignments, and the progress of judging."""

from uuid import uuid4

from assessments.judgments.save import save_judgment
from assessments.models import Judgment, PoolItem
from tests.access.matrix import OVERSEERS, AccessRule, get_track_args

SECRETS = {"flag-remark": OVERSEERS | {"assessor"}}
SPLITS = ("split=training",)
STRATEGY = ("depth=5&order=shuffled&weighting=rank",)


def populate_fixture(campaign_fixture):
    assessor = campaign_fixture.users["assessor"]
    item = PoolItem.objects.get(topic=campaign_fixture.topic, document="DOCID-6")
    previous = Judgment.objects.current().get(item=item, assessor=assessor)
    flag = {"is_flagged": True, "comment": "flag-remark"}
    save_judgment(
        assessor=assessor, item=item, grade=previous.grade, key=uuid4(), replaces=previous, **flag
    )


def build_read_rule(queries=SPLITS):
    return AccessRule(get_track_args, get=OVERSEERS, queries=queries)


def build_read_write_rule(arguments=get_track_args):
    return AccessRule(arguments, get=OVERSEERS, post=OVERSEERS, queries=SPLITS)


RULES = {
    "pool": build_read_write_rule(),
    "pool-preview": build_read_rule(STRATEGY),
    "pool-file": build_read_rule(),
    "pool-budget": AccessRule(get_track_args, get=OVERSEERS, post=OVERSEERS),
    "pool-settings": AccessRule(get_track_args, get=OVERSEERS, post=OVERSEERS),
    "pool-stop": AccessRule(get_track_args, get=OVERSEERS, post=OVERSEERS),
    "pool-resume": AccessRule(get_track_args, post=OVERSEERS),
    "pool-complete": AccessRule(get_track_args, get=OVERSEERS, post=OVERSEERS),
    "api:adaptive": AccessRule(get_track_args, get=OVERSEERS, post=OVERSEERS, patch=OVERSEERS),
    "api:adaptive-budget": AccessRule(get_track_args, post=OVERSEERS),
    "api:adaptive-stop": AccessRule(get_track_args, post=OVERSEERS),
    "api:adaptive-resume": AccessRule(get_track_args, post=OVERSEERS),
    "api:adaptive-complete": AccessRule(get_track_args, get=OVERSEERS, post=OVERSEERS),
    "api:adaptive-rounds": build_read_rule(),
    "assignments": build_read_write_rule(),
    "assignments-automatic": build_read_write_rule(),
    "assignments-hand-over": build_read_write_rule(
        lambda campaign_fixture: [
            *get_track_args(campaign_fixture),
            campaign_fixture.users["assessor"].pk,
        ]
    ),
    "assignments-twice": AccessRule(get_track_args, post=OVERSEERS),
    "progress": build_read_rule(),
    "progress-flags": build_read_rule(),
    "progress-hours": build_read_rule(()),
    "api:pool": AccessRule(get_track_args, get=OVERSEERS, patch=OVERSEERS),
    "api:pool-preview": AccessRule(get_track_args, post=OVERSEERS),
    "api:pool-builds": build_read_write_rule(),
    "api:pool-items": build_read_rule(("topic=1",)),
    "api:pool-file": build_read_rule(),
    "api:track-assignments": build_read_write_rule(),
    "api:track-assignment": AccessRule(
        lambda campaign_fixture: [
            *get_track_args(campaign_fixture),
            campaign_fixture.assignment.pk,
        ],
        get=OVERSEERS,
        delete=OVERSEERS,
    ),
    "api:assignments-automatic": AccessRule(get_track_args, post=OVERSEERS),
    "api:assignments-seats": build_read_rule(("needs_assessor=true",)),
    "api:assignments-assessors": build_read_rule(),
    "api:progress": build_read_rule(),
    "api:progress-topics": build_read_rule(("to_review=false",)),
    "api:progress-flags": build_read_rule(("topic=1",)),
    "api:progress-hours": build_read_rule(()),
}
