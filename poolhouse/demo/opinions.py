"""The demo's classification track: released, with one batch for its assessor to label."""

from collections.abc import Mapping

from django.utils import timezone

from assessments.assignments.manual import create_assignment
from campaign.models import Campaign, User
from poolhouse.campaign_file.loader import load_campaign_file
from poolhouse.demo.schedule import DATA_DIRECTORY, finish_track

BATCH_TO_LABEL = "test-001"


def add_opinions_track(campaign: Campaign, users_by_role: Mapping[str, User]) -> None:
    load_campaign_file(DATA_DIRECTORY / "opinions.toml")
    track = campaign.tracks.get(slug="opinions")
    track.training_release_at = timezone.now()
    finish_track(track, actor=users_by_role["Organizer"])
    batch = track.topics.get(identifier=BATCH_TO_LABEL)
    create_assignment(batch, "en", users_by_role["Assessor"], actor=None)
