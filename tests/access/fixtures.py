"""A campaign with objects of every kind, advanced through its phases by the domain functions.

Each confidential object contains a unique marker string. SECRETS maps it to the permitted roles.
"""

from types import SimpleNamespace
from uuid import uuid4

from assessments.assignments.manual import create_assignment
from assessments.judgments.save import save_judgment
from assessments.models import PoolItem
from assessments.pools.build import build_pool
from assessments.qrels.versions import request_qrels_freeze
from campaign.documents.imports import import_documents
from campaign.jobs import run_pending_jobs
from campaign.models import Campaign, Job, QrelsVersion, Task, Track
from runs.models import Run
from runs.releases.publish import release_results
from runs.submissions.upload import submit_run
from tests.access.matrix import (
    CAMPAIGN_USERS,
    EVERYONE,
    MANAGERS,
    OVERSEERS,
    PHASES,
    RIVALS,
    TEAM,
    TRANSLATORS,
    allow_from_phase,
)
from tests.support import factories

DOCUMENTS = "".join(
    f'{{"id": "DOCID-{number}", "text": "restricted-wording {number}"}}\n' for number in range(1, 8)
)
# The team's run finds the one relevant document of topic 1 at rank 7: AP is (1/7 + 0) / 2.
OWN_RUN = "".join(f"1 Q0 DOCID-{8 - rank} {rank} {9 - rank}.625 own-tag\n" for rank in range(1, 8))
OWN_RUN += "2 Q0 DOCID-2 1 1 own-tag\n"
RIVAL_RUN = "1 Q0 DOCID-1 1 2 rival-tag\n2 Q0 DOCID-2 1 2 rival-tag\n"

SECRETS = {
    "secret-topic": allow_from_phase("open", CAMPAIGN_USERS, before=TRANSLATORS),
    "proposed-topic": MANAGERS,
    "restricted-wording": OVERSEERS | {"assessor"},
    "own-run": allow_from_phase("released", EVERYONE, before=OVERSEERS | TEAM),
    "rival-run": allow_from_phase("released", EVERYONE, before=OVERSEERS | RIVALS),
    "own-tag": OVERSEERS | TEAM,
    "8.625": OVERSEERS | TEAM,
    "0.0714": allow_from_phase("released", EVERYONE, before=OVERSEERS),
    "0 DOCID-1 1": allow_from_phase("released", EVERYONE, before=OVERSEERS),
    "assessor-remark": OVERSEERS | {"assessor"},
    "private-campaign": {"admin", "other_organizer"},
}


def build_campaign_fixture():
    """Create the campaign in its first phase, with runs and judgments, as if loaded from a file."""
    campaign_fixture = SimpleNamespace()
    campaign = campaign_fixture.campaign = factories.make_campaign(
        is_public=True, registration="approval"
    )
    track = campaign_fixture.track = factories.make_track(
        campaign, topics=(), topics_release_at=factories.get_time_from_now(1)
    )
    campaign_fixture.topic = factories.make_topic(track, "1", "secret-topic one")
    factories.make_topic(track, "2", "secret-topic two")
    campaign_fixture.proposal = factories.make_topic(track, "3", "proposed-topic", state="proposed")
    campaign_fixture.collection = factories.make_collection(campaign)
    campaign_fixture.task = factories.make_task(track, deadline=factories.get_time_from_now(2))
    campaign_fixture.team, campaign_fixture.rival_team = (
        factories.make_team(campaign),
        factories.make_team(campaign),
    )
    campaign_fixture.pending_team = factories.make_team(campaign, state="pending")
    add_users(campaign_fixture)
    organizer = campaign_fixture.users["organizer"]

    import_documents(
        campaign_fixture.collection,
        factories.make_uploaded_file("news.jsonl", DOCUMENTS),
        actor=organizer,
    )
    run_pending_jobs()
    campaign_fixture.comparison_job = import_documents(
        campaign_fixture.collection,
        factories.make_uploaded_file("corrected.jsonl", DOCUMENTS + "\n"),
        replace=True,
        actor=organizer,
    )
    run_pending_jobs()
    for team, name, text in [
        (campaign_fixture.team, "own-run", OWN_RUN),
        (campaign_fixture.rival_team, "rival-run", RIVAL_RUN),
    ]:
        details = {"name": name, "topic_language": "en"}
        upload = factories.make_uploaded_file(f"{name}.txt", text)
        submit_run(
            task=campaign_fixture.task,
            team=team,
            upload=upload,
            details=details,
            actor=organizer,
            exempt=True,
        )
    run_pending_jobs()
    campaign_fixture.run = Run.objects.get(name="own-run")
    campaign_fixture.submission = campaign_fixture.run.submission

    build_pool(track, depth=10, actor=organizer)
    run_pending_jobs()
    assessor = campaign_fixture.users["assessor"]
    for topic in track.topics.accepted().reverse():
        campaign_fixture.assignment = create_assignment(topic, "en", assessor, actor=organizer)
    for item in PoolItem.objects.order_by("-topic", "-document"):
        grade = int(item.document == "DOCID-1")
        campaign_fixture.item = item
        campaign_fixture.judgment = save_judgment(
            assessor=assessor, item=item, grade=grade, comment="assessor-remark", key=uuid4()
        )
    request_qrels_freeze(track, actor=organizer)
    run_pending_jobs()
    campaign_fixture.version = QrelsVersion.objects.get()
    campaign_fixture.job = Job.objects.filter(track=track).first()
    assert set(Job.objects.values_list("state", flat=True)) == {"done"}
    return campaign_fixture


def populate_fixture(campaign_fixture, rule_modules):
    """Call `populate_fixture` of each module in `rule_modules` that defines it."""
    for module in rule_modules:
        if hasattr(module, "populate_fixture"):
            module.populate_fixture(campaign_fixture)
    return campaign_fixture


def build_released_fixture(rule_modules):
    """Create the campaign, populate it from `rule_modules` and advance it to the last phase."""
    campaign_fixture = populate_fixture(build_campaign_fixture(), rule_modules)
    for phase in PHASES:
        enter_phase(phase, campaign_fixture)
        for module in rule_modules:
            if hasattr(module, "enter_phase"):
                module.enter_phase(phase, campaign_fixture)
    return campaign_fixture


def add_users(campaign_fixture):
    campaign, track = campaign_fixture.campaign, campaign_fixture.track
    other_track = factories.make_track(campaign, "other", topics=())
    other_campaign = factories.make_campaign("elsewhere", title="private-campaign")
    users = campaign_fixture.users = {
        "anonymous": None,
        "outsider": factories.make_user(),
        "admin": factories.make_user(is_admin=True),
        "organizer": factories.make_user_with_role(campaign, "organizer"),
        "other_organizer": factories.make_user_with_role(other_campaign, "organizer"),
        "coordinator": factories.make_user_with_role(campaign, "coordinator", track=track),
        "other_coordinator": factories.make_user_with_role(
            campaign, "coordinator", track=other_track
        ),
        "coordinator_on_rival": factories.make_user_with_role(campaign, "coordinator", track=track),
        "assessor": factories.make_user_with_role(campaign, "assessor"),
        "assessor_on_rival": factories.make_user_with_role(campaign, "assessor"),
        "translator": factories.make_user_with_role(campaign, "translator", languages=["de"]),
        "member": factories.make_member(campaign_fixture.team),
        "rival": factories.make_member(campaign_fixture.rival_team),
        "applicant": factories.make_member(campaign_fixture.pending_team),
    }
    for name in ("coordinator_on_rival", "assessor_on_rival"):
        factories.make_member(campaign_fixture.rival_team, users[name])
    assert set(users) == EVERYONE and Campaign.objects.count() == 2


def enter_phase(phase, campaign_fixture):
    """Advance the campaign from the preceding phase to `phase`."""
    if phase == "open":
        Track.objects.update(topics_release_at=factories.get_time_from_now(-2))
    elif phase == "embargo":
        Task.objects.update(deadline=factories.get_time_from_now(-1))
    elif phase == "released":
        organizer = campaign_fixture.users["organizer"]
        release_results(
            campaign_fixture.track,
            [campaign_fixture.task],
            audience="public",
            with_qrels=True,
            actor=organizer,
        )
