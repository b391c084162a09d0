"""The demo's generated-answer track: released, with one topic left for its assessor to try."""

from collections.abc import Mapping

from assessments.assignments.manual import create_assignment
from assessments.pools.build import build_pool
from campaign.jobs.synchronous import run_jobs_to_completion
from campaign.models import Campaign, User
from poolhouse.campaign_file.loader import load_campaign_file
from poolhouse.demo.schedule import DATA_DIRECTORY, finish_track

TOPIC_TO_JUDGE = "101"


def add_reports_track(campaign: Campaign, users_by_role: Mapping[str, User]) -> None:
    load_campaign_file(DATA_DIRECTORY / "reports.toml")
    track = campaign.tracks.get(slug="reports")
    finish_track(track, actor=users_by_role["Organizer"])
    run_jobs_to_completion([build_pool(track, actor=None)])
    topic = track.topics.get(identifier=TOPIC_TO_JUDGE)
    create_assignment(topic, "en", users_by_role["Assessor"], actor=None)
