"""The campaign's page and the organizer's checklist."""

from datetime import UTC, datetime

import pytest

from poolhouse.campaign_file.loader import load_campaign_file
from poolhouse.demo.setup import DATA_DIRECTORY
from poolhouse.overview.checklist import build_track_phases, find_next_step
from poolhouse.overview.schedule import build_language_matrix, build_schedule, compute_task_counts
from runs.submissions.deadlines import set_deadline_extension
from tests.support import factories
from tests.support.judgments import get_or_create_pool_item, make_graded_track, make_judgment
from tests.support.submissions import make_submission_fixture, submit_and_validate, update_instance

pytestmark = pytest.mark.django_db


def test_checklist_advances_from_empty_campaign_to_runs():
    campaign = factories.make_campaign()

    def get_next_step_label():
        return find_next_step(campaign)[1].label

    assert get_next_step_label() == "Add a collection"
    factories.make_collection(campaign)
    assert get_next_step_label() == "Create a track"
    track = factories.make_track(campaign, topics=(), topics_release_at=None)
    assert get_next_step_label() == "Invite or approve teams"
    factories.make_team(campaign)
    assert get_next_step_label() == "Create a task"
    factories.make_task(track, topic_languages=["en", "de"])
    assert get_next_step_label() == "Add topics"
    topic = factories.make_topic(track, "1")
    assert get_next_step_label() == "Translate the topics"
    topic.texts.create(language="de", title="Thema")
    assert get_next_step_label() == "Release the topics, or set when"
    campaign.tracks.update(topics_release_at=factories.get_time_from_now(1))
    assert get_next_step_label() == "Wait for the runs"


def test_schedule_groups_tasks_with_equal_dates_by_track():
    first, second, third = (datetime(2030, month, 1, tzinfo=UTC) for month in (1, 2, 3))
    track = factories.make_track(factories.make_campaign(), topics_release_at=first)
    factories.make_task(track, "a", opens_at=first, deadline=third)
    factories.make_task(track, "b", opens_at=first, deadline=second)
    assert [
        (date.time.instant, date.label, date.titles) for date in build_schedule(track.campaign)
    ] == [
        (first, "Test topics", ["adhoc"]),
        (first, "Uploads open", ["adhoc"]),
        (second, "Runs due", ["b"]),
        (third, "Runs due", ["a"]),
    ]


def test_matrix_counts_runs_and_teams_by_topic_language():
    tasks = load_campaign_file(DATA_DIRECTORY / "campaign.toml").tasks.filter(
        slug__in=["mono-de", "bili-es"]
    )
    matrix = build_language_matrix(compute_task_counts(tasks, factories.make_user())[1])
    assert matrix.targets == [("de",), ("es",)]
    assert {
        source: [
            [(counts.task.slug, counts.run_count, len(counts.team_ids)) for counts in cell]
            for cell in cells
        ]
        for source, cells in matrix.rows
    } == {"de": [[("mono-de", 5, 4)], []], "en": [[], [("bili-es", 5, 4)]]}


def test_checklist_step_is_incomplete_during_extension(db):
    site = make_submission_fixture()
    submit_and_validate(site)
    update_instance(site.task, deadline=factories.get_time_from_now(-1))
    assert build_track_phases(site.track)["Before judging"][0].is_done
    set_deadline_extension(site.task, site.team, factories.get_time_from_now(1), actor=None)
    assert not build_track_phases(site.track)["Before judging"][0].is_done


def test_coordinator_home_page_links_only_own_track(db):
    campaign = factories.make_campaign()
    own_track, other_track = factories.make_track(campaign), factories.make_track(campaign, "qa")
    home = (
        factories.create_client(
            factories.make_user_with_role(campaign, "coordinator", track=own_track)
        )
        .get("/")
        .text
    )
    assert own_track.get_absolute_url() in home and other_track.get_absolute_url() not in home


def test_coordinator_gets_next_step_and_judged_seat_needs_no_assessor():
    track = make_graded_track()
    make_judgment(get_or_create_pool_item(track, "1", "a"), 1)
    get_or_create_pool_item(track, "2", "a")
    steps = {step.label: step for step in build_track_phases(track)["Before judging"]}
    assert steps["Assign topics to assessors"].note == "1 unassigned"
    coordinator = factories.make_user_with_role(track.campaign, "coordinator", track=track)
    client, url = factories.create_client(coordinator), "/c/clef/checklist/next/"
    assert url in client.get("/").text
    assert "Wait for the runs" in client.get(url).text
