from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from django.core.exceptions import ValidationError
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from campaign.mail.delivery import deliver_due_messages
from campaign.models import Campaign, Invitation, Role, Team, User
from campaign.teams.agreements import accept_agreement, set_agreement
from campaign.teams.invitations import accept_invitation, create_invitation
from campaign.teams.membership import end_role, grant_role
from tests.support import factories
from tests.support.factories import create_client

PASSWORD = "correct horse"


def get_campaign_url(name, *args):
    return reverse(name, args=["clef", *args])


@pytest.fixture
def campaign(db):
    return factories.make_campaign(is_public=True, registration="approval")


@pytest.fixture
def organizer(campaign):
    return factories.make_user_with_role(campaign, "organizer")


@pytest.fixture
def team(campaign):
    return factories.make_team(campaign, "Glasgow")


def post_invitation(actor, **fields):
    body = {"email": "ada@example.org", "kind": "assessor", **fields}
    return create_client(actor).post(get_campaign_url("api:invitation-list"), body, format="json")


def get_invitation_api_url(link):
    return reverse("api:invitation", args=[link.split("/")[-2]])


def delete_role(actor, user, kind="member"):
    role = Role.objects.get(user=user, kind=kind)
    return create_client(actor).delete(get_campaign_url("api:role-detail", role.pk))


def run_concurrently(action, items):
    def run_action(item):
        with suppress(ValidationError):
            action(item)
        connection.close()

    with ThreadPoolExecutor(len(items)) as pool:
        list(pool.map(run_action, items))


@pytest.mark.parametrize(
    ("registration", "states"), [("open", ["approved"]), ("approval", ["pending"]), ("closed", [])]
)
def test_registration_follows_the_campaigns_setting(campaign, registration, states):
    Campaign.objects.update(registration=registration)
    client = create_client(factories.make_user())
    client.post(get_campaign_url("api:team-register"), {"name": "Glasgow", "state": "approved"})
    client.post(get_campaign_url("team-register"), {"name": "A second quota"})
    assert [team.state for team in Team.objects.all()] == states


def test_approval_admits_team_and_notifies_organizer_and_applicant(organizer, settings, mailoutbox):
    settings.SENDS_MAIL = True
    applicant = factories.make_user()
    create_client(applicant).post(get_campaign_url("team-register"), {"name": "Glasgow"})
    assert not Campaign.objects.joined_by(applicant)
    create_client(organizer).post(get_campaign_url("team-approve", Team.objects.get().pk))
    assert Campaign.objects.joined_by(applicant)
    deliver_due_messages()
    assert [mail.to for mail in mailoutbox] == [[organizer.email], [applicant.email]]


def test_team_name_is_unique_ignoring_case(organizer, team):
    response = create_client(organizer).post(
        get_campaign_url("api:team-list"), {"name": " GLASGOW"}
    )
    assert "already has a team" in response.json()["name"][0]


def test_role_is_granted_to_accepting_user_regardless_of_email(organizer):
    address_owner, link_user = factories.make_user("ada"), factories.make_user()
    link = post_invitation(organizer, languages=["German", "en"]).json()["link"]
    create_client(link_user).get(link)
    assert not Role.objects.filter(kind="assessor")
    create_client(link_user).post(link)
    role = Role.objects.get(kind="assessor")
    assert (role.user, role.languages) == (link_user, ["de", "en"])
    assert create_client(address_owner).post(link).status_code == 404


def test_accepting_creates_the_account_and_signs_in(organizer, team):
    response = create_client(organizer).post(
        get_campaign_url("team-invite", team.pk), {"email": "ada@example.org"}
    )
    client = create_client(None)
    body = {"name": "Ada", "email": "other@example.org", "password": PASSWORD}
    client.post(response.context["link"], body)
    assert "other@example.org" in client.get(get_campaign_url("my-team")).text


def test_accepting_for_an_existing_account_needs_its_password_under_the_rate_limit(organizer):
    factories.make_user("ada", password=PASSWORD)
    link = get_invitation_api_url(post_invitation(organizer).json()["link"])
    status_codes = [
        create_client(None).post(link, {"password": "wrong"}).status_code for _ in range(6)
    ]
    assert status_codes == [400] * 5 + [429]
    assert Invitation.objects.unexpired().exists()


@pytest.mark.parametrize("has_account", [True, False])
def test_api_acceptance_returns_token(organizer, has_account):
    if has_account:
        factories.make_user("ada", password=PASSWORD)
    link = get_invitation_api_url(
        post_invitation(organizer, kind="organizer", name="Ada").json()["link"]
    )
    token = create_client(None).post(link, {"password": PASSWORD}).json()["token"]
    response = create_client(None).get(
        get_campaign_url("api:audit-log"), HTTP_AUTHORIZATION=f"Token {token}"
    )
    assert response.status_code == 200


def test_only_the_newest_link_works_and_none_once_expired_or_revoked(organizer):
    first = post_invitation(organizer).json()
    assert "invited already" in post_invitation(organizer, email="ADA@example.org").text
    second = (
        create_client(organizer)
        .post(get_campaign_url("invitation-renew", first["id"]))
        .context["link"]
    )
    is_link_valid = lambda link: create_client(None).get(link).status_code == 200  # noqa: E731
    assert not is_link_valid(first["link"]) and is_link_valid(second)
    Invitation.objects.update(expires_at=factories.get_time_from_now(-1))
    assert not is_link_valid(second)
    third = (
        create_client(organizer)
        .post(get_campaign_url("api:invitation-renew", first["id"]))
        .json()["link"]
    )
    assert is_link_valid(third)
    create_client(organizer).post(get_campaign_url("invitation-revoke", first["id"]))
    assert not is_link_valid(third)


def test_an_invitation_is_mailed_with_the_link_that_is_shown(organizer, settings, mailoutbox):
    settings.SENDS_MAIL, settings.PUBLIC_URL = True, "https://clef.example.org"
    link = post_invitation(organizer).json()["link"]
    deliver_due_messages()
    assert link.startswith("https://clef.example.org/") and link in mailoutbox[0].body


@pytest.mark.parametrize(
    ("public_url", "expects_warning"), [("", True), ("http://192.0.2.7:8000", False)]
)
def test_localhost_invitation_link_shows_warning(organizer, settings, public_url, expects_warning):
    settings.PUBLIC_URL = public_url
    body = {"email": "ada@example.org"}
    response = create_client(organizer).post(
        get_campaign_url("invite", "assessor"), body, HTTP_HOST="localhost"
    )
    assert ("only on this computer" in response.text) == expects_warning


def test_a_member_invites_only_to_their_own_team(campaign, team):
    member, track = factories.make_member(team), factories.make_track(campaign)
    assert post_invitation(member, kind="organizer").status_code == 403
    assert post_invitation(member, kind="coordinator", track=track.slug).status_code == 403
    assert (
        post_invitation(member, kind="member", team=factories.make_team(campaign).pk).status_code
        == 400
    )
    assert post_invitation(member, kind="member").status_code == 400
    assert post_invitation(member, kind="member", team=team.pk).status_code == 201


def test_a_member_cannot_send_invitations_in_bulk(team, monkeypatch):
    monkeypatch.setattr("campaign.teams.invitations.MAX_INVITATIONS_PER_DAY", 2)
    member = factories.make_member(team)
    renew_url = get_campaign_url(
        "api:invitation-renew", post_invitation(member, kind="member", team=team.pk).json()["id"]
    )
    assert [create_client(member).post(renew_url).status_code for _ in range(2)] == [200, 400]


def test_a_removed_member_cannot_return_by_a_link_that_they_made(team):
    removed_member, remaining_member = factories.make_member(team), factories.make_member(team)
    link = post_invitation(removed_member, kind="member", team=team.pk).json()["link"]
    assert delete_role(remaining_member, removed_member).status_code == 204
    assert create_client(removed_member).post(link).status_code == 404
    assert "last member" in delete_role(remaining_member, remaining_member).text


def test_only_organizer_removes_coordinator_from_team(campaign, organizer):
    track = factories.make_track(campaign)
    coordinator = factories.make_user_with_role(campaign, "coordinator", track=track)
    grant_role(campaign, coordinator, "member", team=factories.make_team(campaign), actor=organizer)
    teammate = factories.make_member(Team.objects.get())
    assert "Also a coordinator" in create_client(organizer).get(get_campaign_url("people")).text
    sentence = f"{coordinator} as a coordinator of the track “adhoc” is also on a team"
    assert sentence in create_client(organizer).get(get_campaign_url("audit-log")).text
    for actor in (coordinator, teammate):
        assert "only an organizer" in delete_role(actor, coordinator).text
    assert not track.is_overseen_by(coordinator)
    delete_role(organizer, coordinator)
    assert track.is_overseen_by(coordinator)


def test_assessor_on_team_is_reported(campaign, organizer, team):
    campaign.members_may_assess = True
    campaign.save()
    grant_role(campaign, factories.make_member(team), "assessor", actor=organizer)
    assert "On the team Glasgow" in create_client(organizer).get(get_campaign_url("people")).text
    assert campaign.events.get(action="role.overlapped").details == {"teams": ["Glasgow"]}


def test_role_update_cannot_change_user_or_kind(campaign, organizer, team):
    role = grant_role(campaign, factories.make_user(), "assessor", languages=["de"], actor=None)
    client = create_client(organizer)
    assert (
        "Klingonese"
        in client.post(get_campaign_url("role", role.pk), {"languages": "Klingonese"}).text
    )
    client.post(get_campaign_url("role", role.pk), {"languages": "French, de"})
    client.patch(
        get_campaign_url("api:role-detail", role.pk), {"kind": "organizer", "user": organizer.pk}
    )
    assert (
        client.patch(get_campaign_url("api:role-detail", role.pk), {"team": team.pk}).status_code
        == 400
    )
    stored = Role.objects.get(pk=role.pk)
    assert (stored.user, stored.kind, stored.languages) == (role.user, "assessor", ["fr", "de"])


def test_granting_a_role_again_changes_nothing(campaign):
    user = factories.make_user()
    for languages in (["German"], ["de"], []):
        grant_role(campaign, user, "assessor", languages=languages, actor=None)
    assert (Role.objects.get().languages, campaign.events.count()) == (["de"], 1)


def test_concurrent_removal_keeps_last_organizer(transactional_db):
    campaign = factories.make_campaign()
    roles = [grant_role(campaign, factories.make_user(), "organizer", actor=None) for _ in range(4)]
    run_concurrently(lambda role: end_role(role, actor=role.user), roles)
    assert Role.objects.count() == 1


def test_concurrent_acceptance_creates_one_user_and_one_role(transactional_db):
    invitation = Invitation(
        campaign=factories.make_campaign(), kind="assessor", email="a@example.org"
    )
    create_invitation(invitation, actor=None)
    unsaved_users = [User(email=f"{n}@example.org", name="N", password="!") for n in range(4)]
    run_concurrently(lambda user: accept_invitation(invitation, user), unsaved_users)
    assert (Role.objects.count(), User.objects.count()) == (1, 1)


@pytest.mark.parametrize(
    "name",
    "people my-team acceptances audit-log api:team-list api:role-list api:invitation-list "  # noqa: SIM905
    "api:acceptances api:audit-log".split(),
)
def test_lists_make_a_constant_number_of_queries(campaign, organizer, team, name):
    set_agreement(campaign, "For research.", actor=organizer)
    campaign.members_may_assess = True
    campaign.save()
    client, track = (
        create_client(factories.make_member(team, organizer)),
        factories.make_track(campaign),
    )
    counts = []
    for size in (1, 4):
        for _ in range(size):
            user = factories.make_member(factories.make_team(campaign), factories.make_member(team))
            accept_agreement(campaign, 1, actor=user)
            grant_role(campaign, user, "assessor", actor=user)
            grant_role(campaign, user, "coordinator", track=track, actor=user)
            post_invitation(organizer, email=user.email, kind="member", team=team.pk)
            post_invitation(organizer, email=user.email, kind="coordinator", track=track.slug)
        with CaptureQueriesContext(connection) as queries:
            assert client.get(get_campaign_url(name)).status_code == 200
        counts.append(len(queries))
    assert counts[0] == counts[1]
