import csv
from io import StringIO

import pytest
from django.contrib.auth.models import AnonymousUser
from django.core.exceptions import PermissionDenied
from django.urls import reverse

from campaign.teams.agreements import (
    must_accept_agreement,
    require_accepted_agreement,
    set_agreement,
)
from tests.support import factories
from tests.support.factories import create_client
from tests.support.judgments import (
    create_qrels_version,
    get_or_create_pool_item,
    get_track_url,
    import_test_judgments,
)


def get_campaign_url(name):
    return reverse(name, args=["clef"])


@pytest.fixture
def campaign(db):
    campaign = factories.make_campaign(is_public=True)
    set_agreement(campaign, "For research.\nNo copies.", actor=None)
    return campaign


@pytest.fixture
def organizer(campaign):
    return create_client(factories.make_user_with_role(campaign, "organizer"))


@pytest.fixture
def member(campaign):
    user = factories.make_member(
        factories.make_team(campaign, "=Glasgow"), factories.make_user("ada")
    )
    create_client(user).post(get_campaign_url("agreement-accept"), {"version": 1})
    return user


def test_everyone_but_the_campaigns_organizers_has_to_accept(campaign):
    coordinator = factories.make_user_with_role(
        campaign, "coordinator", track=factories.make_track(campaign)
    )
    other_organizer = factories.make_user_with_role(factories.make_campaign("trec"), "organizer")
    for user in (coordinator, other_organizer, AnonymousUser()):
        with pytest.raises(PermissionDenied, match="/c/clef/agreement/"):
            require_accepted_agreement(user, campaign)
    assert not must_accept_agreement(factories.make_user_with_role(campaign, "organizer"), campaign)


def test_only_changed_nonempty_text_requires_new_acceptance(campaign, organizer, member):
    organizer.post(get_campaign_url("agreement-edit"), {"text": "For research.\r\nNo copies.\r\n"})
    assert not must_accept_agreement(member, campaign)
    organizer.patch(get_campaign_url("api:agreement"), {"text": "For teaching."})
    assert must_accept_agreement(member, campaign)
    organizer.post(get_campaign_url("agreement-edit"), {"text": " "})
    assert not must_accept_agreement(member, campaign)


def test_accepting_outdated_version_is_rejected(campaign, member):
    set_agreement(campaign, "For teaching.", actor=None)
    accept_url = get_campaign_url("api:agreement-accept")
    assert "has changed" in create_client(member).post(accept_url, {"version": 1}).text
    assert create_client(member).post(accept_url, {"version": 2}).json()["must_accept"] is False


def test_export_contains_accepted_text(campaign, organizer, member):
    set_agreement(campaign, "For teaching.", actor=None)
    [row] = csv.DictReader(StringIO(organizer.get(get_campaign_url("acceptances-export")).text))
    assert (row["email"], row["team"], row["version"]) == ("ada@example.org", "'=Glasgow", "1")
    assert row["text"] == "For research.\nNo copies."
    assert row["accepted_at"].endswith("+00:00")


@pytest.mark.parametrize(
    ("next_url", "expected_destination"),
    [("/c/clef/?a=1&b=2", "/c/clef/?a=1&b=2"), ("//example.org/", ""), ("javascript:x", "")],
)
def test_next_parameter_allows_only_local_urls(member, next_url, expected_destination):
    response = create_client(member).get(get_campaign_url("agreement"), {"next": next_url})
    assert response.context["destination"] == expected_destination


@pytest.mark.parametrize(
    ("name", "url_object"),
    [
        ("qrels-download", "version"),
        ("qrels-changes", "version"),
        ("api:qrels-version-download", "version"),
        ("api:qrels-version-changes", "version"),
        ("judgment-source-download", "source"),
        ("api:judgment-source-download", "source"),
        ("pool-file", None),
        ("api:pool-file", None),
        ("adjudicate", "item"),
    ],
)
def test_a_coordinator_accepts_before_getting_judgments_or_the_pool(campaign, name, url_object):
    track = factories.make_track(campaign)
    factories.make_task(track)
    keys = {
        "source": import_test_judgments(track, "1 0 a 1\n")[0].pk,
        "version": create_qrels_version(track).number,
    }
    keys["item"] = get_or_create_pool_item(track, "1", "a").pk
    download_url = get_track_url(name, track, *([keys[url_object]] if url_object else []))
    client = create_client(factories.make_user_with_role(campaign, "coordinator", track=track))
    response = client.get(download_url)
    assert response.status_code == 403 or response.url.startswith(get_campaign_url("agreement"))
    client.post(get_campaign_url("agreement-accept"), {"version": 1})
    assert client.get(download_url).status_code == 200


@pytest.mark.parametrize("path", ["/", "/c/clef/collections/", "/c/clef/collections/news/"])
def test_home_and_collection_pages_link_to_the_agreement(campaign, path):
    factories.make_collection(campaign)
    client = create_client(factories.make_member(factories.make_team(campaign)))
    agreement_url = get_campaign_url("agreement")
    assert f'href="{agreement_url}?next={path}">Read and accept' in client.get(path).text
    assert (
        client.post(f"{get_campaign_url('agreement-accept')}?next={path}", {"version": 1}).url
        == path
    )
    assert f'href="{agreement_url}">Data-use agreement' in client.get(path).text
    set_agreement(campaign, "Other terms.", actor=None)
    assert "Read and accept" in client.get(path).text
    set_agreement(campaign, "", actor=None)
    assert agreement_url not in client.get(path).text
