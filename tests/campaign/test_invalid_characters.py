import json

import pytest
from django.conf import settings
from rest_framework.test import APIClient

from campaign.models import Invitation
from tests.support import factories
from tests.support.submissions import create_api_token

EXPECTED_ERRORS = ["Remove the null character, half of a surrogate pair or infinite number."]
INVITATIONS_URL = "/api/v1/campaigns/clef/invitations/"
INVITATION = {"email": "a@example.org", "kind": "coordinator"}


@pytest.fixture
def organizer(db):
    return factories.make_user_with_role(factories.make_campaign(), "organizer")


def post_json(user, text):
    return factories.create_client(user).post(
        INVITATIONS_URL, text, content_type="application/json"
    )


@pytest.mark.parametrize(
    ("json_member", "field"),
    [
        (r'"track": "a\u0000"', "track"),
        (r'"kind": "\ud800"', "kind"),
        (r'"languages": [{"a\u0000": 1}]', "languages"),
        ('"team": 1e400', "team"),
        (r'"\ud800": 1', "non_field_errors"),
    ],
)
def test_unstorable_json_value_is_rejected_with_field_error(organizer, json_member, field):
    response = post_json(organizer, f"{json.dumps(INVITATION)[:-1]}, {json_member}}}")
    assert (response.status_code, response.json()) == (400, {field: EXPECTED_ERRORS})
    assert not Invitation.objects.exists()


def test_a_backslash_before_u0000_is_text(organizer):
    body = INVITATION | {"kind": "organizer", "note": r"\u0000"}
    assert post_json(organizer, json.dumps(body)).status_code == 201


@pytest.mark.parametrize("url", [INVITATIONS_URL, "/api/v1/campaigns/clef/my-judgments/"])
@pytest.mark.parametrize("depth", [32, 33, 3_000, 100_000])
@pytest.mark.parametrize(("opening", "closing"), [("[", "]"), ('{"a":', "}")])
def test_json_deeper_than_32_levels_is_rejected(organizer, url, depth, opening, closing):
    factories.make_user_with_role(organizer.roles.get().campaign, "assessor", organizer)
    body = f'{{"judgments": {opening * (depth - 1)}1{closing * (depth - 1)}}}'
    response = factories.create_client(organizer).post(url, body, content_type="application/json")
    assert response.status_code in (200, 400)
    assert ("nested too deeply. Use at most 32 levels" in response.text) == (depth > 32)


@pytest.mark.parametrize("uses_token", [True, False])
@pytest.mark.parametrize("is_multipart", [True, False])
def test_null_character_in_form_is_rejected(organizer, uses_token, is_multipart):
    client = APIClient(enforce_csrf_checks=True)
    if uses_token:
        client.credentials(HTTP_AUTHORIZATION=f"Token {create_api_token(organizer)}")
    else:
        client.force_login(organizer)
        client.cookies[settings.CSRF_COOKIE_NAME] = "a" * 32
        client.credentials(HTTP_X_CSRFTOKEN="a" * 32)
    if is_multipart:
        response = client.post(INVITATIONS_URL, {"track": "a\0"}, format="multipart")
    else:
        form = "application/x-www-form-urlencoded"
        response = client.post(INVITATIONS_URL, "track=a%00", content_type=form)
    assert (response.status_code, response.json()) == (400, {"track": EXPECTED_ERRORS})


@pytest.mark.parametrize("url", ["/api/v1/campaigns/?a=%00", "/api/v1/%00/", "/?page=1%00"])
def test_null_character_in_url_is_rejected(client, url):
    assert client.get(url).status_code == 400
