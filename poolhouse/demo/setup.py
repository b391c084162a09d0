"""Setting up the demo: finished and released tracks, and one ready for adaptive judging."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection

from assessments.assignments.manual import create_assignment
from assessments.pools.build import build_pool
from campaign.jobs.synchronous import run_jobs_to_completion
from campaign.models import Campaign, Role, User
from campaign.models.teams import RoleKind
from campaign.storage.files import SyncedStorage
from campaign.teams.membership import grant_role
from campaign.tracks.updates import save_campaign
from poolhouse.campaign_file.loader import load_campaign_file
from poolhouse.demo.schedule import DATA_DIRECTORY, set_track_dates
from runs.models import Release
from runs.releases.publish import release_results

RANKING_TRACK_SLUG, QA_TRACK_SLUG, ADAPTIVE_TRACK_SLUG = "news", "answers", "science"
VISITING_ASSESSOR_NAME = "Demo assessor"
# Not a model account, because the grades of one do not train the relevance model.
SIMULATED_ASSESSOR_NAME = "Simulated assessor"
# The visitor can try the judging screen on these questions.
QUESTIONS_TO_JUDGE = ["0001", "0008"]
# The visitor starts on English topics and documents.
LANGUAGES = ["en", "de", "es", "ar"]


@contextmanager
def _suspend_syncing() -> Iterator[None]:
    """Skip fsync during the block. The demo's data does not outlive its process."""
    SyncedStorage.is_durable = False
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA synchronous=OFF")
    try:
        yield
    finally:
        SyncedStorage.is_durable = True
        connection.close()


@_suspend_syncing()
def build_demo() -> dict[str, User]:
    """Create the demo campaign with its first three tracks. Return a user by each role's label."""
    campaign = load_campaign_file(DATA_DIRECTORY / "campaign.toml")
    campaign.is_public, campaign.registration = True, Campaign.Registration.OPEN
    save_campaign(campaign, actor=None)
    users_by_role = {
        "Organizer": _create_user(campaign, "Demo organizer", Role.Kind.ORGANIZER, is_admin=True),
        "Participant": _create_user(campaign, "Demo participant", Role.Kind.MEMBER),
        "Assessor": _create_user(campaign, VISITING_ASSESSOR_NAME, Role.Kind.ASSESSOR),
    }
    grant_role(
        campaign, users_by_role["Assessor"], Role.Kind.ASSESSOR, languages=LANGUAGES, actor=None
    )
    tracks = {track.slug: track for track in campaign.tracks.all()}
    finished_tracks = tracks[RANKING_TRACK_SLUG], tracks[QA_TRACK_SLUG]
    # Saving a task checks it against every release, so set all dates first.
    set_track_dates(tracks[ADAPTIVE_TRACK_SLUG], release_days=-20, deadline_days=10)
    for finished_track in finished_tracks:
        set_track_dates(finished_track, release_days=-60, deadline_days=-30)
    for finished_track in finished_tracks:
        release_results(
            finished_track,
            list(finished_track.tasks.all()),
            audience=Release.Audience.PUBLIC,
            with_qrels=True,
            actor=users_by_role["Organizer"],
        )
    _create_user(campaign, SIMULATED_ASSESSOR_NAME, Role.Kind.ASSESSOR)
    run_jobs_to_completion([build_pool(tracks[QA_TRACK_SLUG], actor=None)])
    for question in tracks[QA_TRACK_SLUG].topics.filter(identifier__in=QUESTIONS_TO_JUDGE):
        create_assignment(question, "en", users_by_role["Assessor"], actor=None)
    return users_by_role


def _create_user(campaign: Campaign, name: str, kind: RoleKind, is_admin: bool = False) -> User:
    email = f"{name.lower().replace(' ', '-')}@example.org"
    user = User.objects.create_user(email, name=name, is_admin=is_admin)
    team = campaign.teams.first() if kind == Role.Kind.MEMBER else None
    grant_role(campaign, user, kind, team=team, actor=None)
    return user
