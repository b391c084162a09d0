"""Labelling by a language model."""

from assessments.models import Labelling
from campaign.models import Job
from tests.access.matrix import ORGANIZERS, OVERSEERS, AccessRule, get_track_args

SECRETS = {"secret-model": OVERSEERS, "SECRET-PROMPT": OVERSEERS, "SECRET-REPLY": OVERSEERS}


def populate_fixture(campaign_fixture):
    track = campaign_fixture.track
    job = Job.objects.create(
        campaign=track.campaign, track=track, title="secret-model", queue="labelling", state="done"
    )
    example = {"topic": "1", "document": "DOCID-1", "outcome": "graded", "grade": 1}
    counts = ["items", "cached_items", "textless_items", "shortened_items", "requests"]
    campaign_fixture.labelling = Labelling.objects.create(
        track=track,
        job=job,
        name="secret-model",
        trial_size=1,
        settings={"model": "secret-model", "prompt": "SECRET-PROMPT"},
        grades=track.grades,
        instructions="SECRET-PROMPT",
        estimate=dict.fromkeys([*counts, "prompt_tokens", "reply_tokens"], 1),
        examples=[example | {"detail": "SECRET-REPLY"}],
    )


def get_labelling_args(campaign_fixture):
    return [*get_track_args(campaign_fixture), campaign_fixture.labelling.pk]


RULES = {
    "labellings": AccessRule(get_track_args, get=OVERSEERS),
    "labelling-new": AccessRule(get_track_args, get=OVERSEERS, post=OVERSEERS, queries=("from=x",)),
    "labelling": AccessRule(get_labelling_args, get=OVERSEERS),
    "labelling-permissions": AccessRule(get_track_args, get=ORGANIZERS, post=ORGANIZERS),
    "api:labelling-list": AccessRule(get_track_args, get=OVERSEERS, post=OVERSEERS),
    "api:labelling-preview": AccessRule(get_track_args, post=OVERSEERS),
    "api:labelling-detail": AccessRule(get_labelling_args, get=OVERSEERS),
    "api:labelling-permissions": AccessRule(get_track_args, get=OVERSEERS, put=ORGANIZERS),
}
