"""Nobody on a team can change how that team is scored."""

from importlib import import_module

import pytest
from django.apps import apps
from django.core.exceptions import ValidationError
from django.urls import reverse

from campaign.models import Campaign, Invitation, Role, Task, Team, Topic, Track
from campaign.teams.invitations import create_invitation
from campaign.teams.membership import end_role, grant_role
from campaign.tracks.updates import release_topics
from tests.support import factories
from tests.support.form_posts import read_form_values, submit_form

pytestmark = pytest.mark.django_db

TASK_URL = "/api/v1/campaigns/clef/tasks/mono/"
TRACK_URL = "/api/v1/campaigns/clef/tracks/adhoc/"
FUTURE = "2099-01-01T00:00:00Z"
TASK_CHANGES = {
    "slug": "renamed",
    "topic_languages": ["de"],
    "collections": ["other"],
    "only_topics": ["1"],
    "depth": 5,
    "measures": ["RR"],
    "relevance_level": 2,
    "drop_topics_without_relevant": True,
    "opens_at": "2020-01-01T00:00:00Z",
    "deadline": FUTURE,
    "quota": 1,
    "daily_quota": 1,
    "live_training_scores": True,
    "stays_open": True,
    "questions": ["Why?"],
}
TRACK_CHANGES = {
    "slug": "renamed",
    "kind": "qa",
    "grades": {"0": "Relevant", "1": "Not relevant"},
    "pool_depth": 5,
    "guidelines": "Prefer long documents.",
    "topics_release_at": FUTURE,
    "training_release_at": FUTURE,
}


@pytest.fixture
def task():
    campaign = factories.make_campaign(is_public=True, registration="open")
    track = factories.make_track(campaign, topics_release_at=None, guidelines="secret-guideline")
    task = factories.make_task(
        track, deadline=factories.get_time_from_now(-1), only_topics=["1", "2"]
    )
    factories.make_collection(campaign, "other")
    return task


@pytest.fixture
def campaign(task):
    return task.campaign


@pytest.fixture
def team(campaign):
    return factories.make_team(campaign)


@pytest.fixture
def organizer(campaign):
    return factories.make_user_with_role(campaign, "organizer")


def make_competing_coordinator(task, team):
    return factories.make_user_with_role(
        task.campaign, "coordinator", factories.make_member(team), track=task.track
    )


def make_team_link(team, inviter):
    invitation = Invitation(campaign=team.campaign, kind="member", team=team, email="a@example.org")
    return create_invitation(invitation, actor=inviter)


@pytest.mark.parametrize("state", Team.State.values)
def test_a_competing_coordinator_changes_only_titles(task, state):
    team = factories.make_team(task.campaign, state=state)
    client = factories.create_client(make_competing_coordinator(task, team))
    for url, changes in [(TASK_URL, TASK_CHANGES), (TRACK_URL, TRACK_CHANGES)]:
        for field, value in changes.items():
            response = client.patch(url, {field: value}, "json")
            assert response.status_code == 400, field
            assert "You are on a team" in response.json()[field][0]
        assert client.patch(url, {"title": "New"}, "json").json()["title"] == "New"


def test_settings_pages_show_competing_coordinator_only_title_field(task, team):
    client = factories.create_client(make_competing_coordinator(task, team))
    for name, url_args in [
        ("task-settings", task.url_args),
        ("track-settings", task.track.url_args),
    ]:
        page = client.get(reverse(name, args=url_args))
        assert set(read_form_values(page)) == {"csrfmiddlewaretoken", "shown", "title"}
        assert "You are on a team" in page.text and "secret-guideline" not in page.text
        assert submit_form(client, page, title="New", depth=1, pool_depth=1).status_code == 302
    assert Task.objects.values_list("title", "depth", "only_topics").get() == (
        "New",
        1000,
        ["1", "2"],
    )
    assert Track.objects.values_list("title", "pool_depth").get() == ("New", 100)
    assert "You are on a team" in client.get(task.track.get_absolute_url()).text


def test_a_competing_coordinator_neither_reads_nor_moves_secret_topics(task, team):
    coordinator = make_competing_coordinator(task, team)
    client, topic = factories.create_client(coordinator), Topic.objects.first()
    assert client.get(f"{TRACK_URL}topics/").json()["results"] == []
    assert "only_topics" not in client.get(TASK_URL).json()
    assert "guidelines" not in client.get(TRACK_URL).json()
    error_bodies = [
        client.patch(TASK_URL, {"only_topics": [identifier]}, "json").text for identifier in "19"
    ]
    assert error_bodies[0] == error_bodies[1]
    assert client.patch(f"{TRACK_URL}topics/{topic.pk}/", {"split": "training"}).status_code == 404
    with pytest.raises(ValidationError, match="You are on a team"):
        release_topics(task.track, "test", actor=coordinator)


def test_coordinating_one_track_creates_no_task_while_on_a_team(task, team):
    client = factories.create_client(make_competing_coordinator(task, team))
    body = {"slug": "x", "title": "X", "track": "adhoc", "topic_languages": ["en"]}
    response = client.post(
        "/api/v1/campaigns/clef/tasks/", body | {"collections": ["news"]}, "json"
    )
    assert response.status_code == 404 and Task.objects.count() == 1


@pytest.mark.parametrize("has_ended", [False, True])
@pytest.mark.parametrize("kind", ["coordinator", "assessor"])
def test_staff_cannot_join_team_without_organizer(task, team, organizer, kind, has_ended):
    user, track = factories.make_user(), task.track if kind == "coordinator" else None
    role = grant_role(task.campaign, user, kind, track=track, actor=organizer)
    if has_ended:
        end_role(role, actor=organizer)
    client = factories.create_client(user)

    registration = client.post("/api/v1/campaigns/clef/teams/register/", {"name": "Mine"})
    acceptance = client.post(make_team_link(team, factories.make_member(team)), follow=True)

    assert "Only an organizer" in registration.text and "Only an organizer" in acceptance.text
    assert not Team.objects.joined_by(user).exists()


def test_an_organizers_invitation_puts_a_coordinator_on_a_team(task, team, organizer):
    coordinator = factories.make_user_with_role(task.campaign, "coordinator", track=task.track)
    factories.create_client(coordinator).post(make_team_link(team, organizer))
    assert list(Team.objects.joined_by(coordinator)) == [team]
    assert not task.track.is_managed_by(coordinator)


def test_members_assess_only_where_the_campaign_allows_it(campaign, team, organizer):
    student, assessor = (
        factories.make_member(team),
        factories.make_user_with_role(campaign, "assessor"),
    )
    with pytest.raises(ValidationError, match="both an assessor and a team member"):
        grant_role(campaign, student, "assessor", actor=organizer)
    with pytest.raises(ValidationError, match="both an assessor and a team member"):
        grant_role(campaign, assessor, "member", team=team, actor=organizer)
    assert student.roles.count() == assessor.roles.count() == 1

    client, url = factories.create_client(organizer), "/api/v1/campaigns/clef/"
    assert client.patch(url, {"members_may_assess": True}, "json").status_code == 200
    grant_role(campaign, student, "assessor", actor=organizer)
    assert (
        factories.create_client(assessor).post(f"{url}teams/register/", {"name": "B"}).status_code
        == 201
    )
    response = client.patch(url, {"members_may_assess": False}, "json")
    assert student.name in response.json()["members_may_assess"][0]


def test_organizer_may_have_every_role_and_overlap_is_reported(campaign, team, organizer):
    grant_role(campaign, organizer, "member", team=team, actor=organizer)
    assert "as an organizer" in campaign.events.get(action="role.overlapped").subject
    assert "Also an organizer" in factories.create_client(organizer).get("/c/clef/people/").text
    grant_role(campaign, organizer, "assessor", actor=organizer)
    other_organizer = factories.make_user_with_role(campaign, "organizer")
    with pytest.raises(ValidationError, match="both an assessor and a team member"):
        end_role(Role.objects.get(user=organizer, kind="organizer"), actor=other_organizer)


def test_migration_sets_members_may_assess_where_roles_overlap(campaign, team):
    factories.make_user_with_role(campaign, "assessor", factories.make_member(team))
    factories.make_user_with_role(
        factories.make_campaign("other"), "assessor", factories.make_member(team)
    )
    migration = import_module("campaign.migrations.0006_recover_former_slugs")
    migration.allow_existing_assessing_members(apps, None)
    assert list(Campaign.objects.filter(members_may_assess=True)) == [campaign]
