"""Signing in through OpenID Connect, against a provider on loopback."""

import base64
import hashlib
import socket
import time
from dataclasses import replace

import jwt
import pytest
from allauth.socialaccount.models import SocialAccount, SocialToken
from django.contrib.auth import get_user
from django.contrib.sessions.models import Session

from campaign.accounts.sign_in_links import Purpose, create_sign_in_link
from campaign.accounts.users import issue_token
from campaign.models import AuditEvent, Invitation, Role, User
from campaign.teams.invitations import create_invitation
from tests.support.factories import create_client, make_campaign, make_user
from tests.support.oidc_server import parse_query, run_oidc_server

SITE_URL = "http://testserver"
PROVIDER_PATH = "/accounts/oidc/uni/"
DISCOVERY_PATH = "/.well-known/openid-configuration"
PASSWORD = "correct horse"


@pytest.fixture(scope="module")
def shared_server():
    with run_oidc_server() as server:
        yield server


@pytest.fixture
def server(shared_server, settings, db):
    shared_server.response_overrides.clear()
    settings.OIDC_PROVIDERS = {"uni": shared_server.register_client(SITE_URL)}
    shared_server.set_claims(
        "ada", name="Ada Lovelace", email="Ada@example.org", email_verified=True
    )
    return shared_server


def start_flow(client, action="sign-in", **fields):
    return client.post(f"{PROVIDER_PATH}{action}/", fields)["Refresh"].removeprefix("0; url=")


def run_flow(server, client, action="sign-in", subject="ada", **fields):
    callback_url = server.authorize(start_flow(client, action, **fields), sub=subject)
    return client.get(callback_url, follow=True)


def submit_sign_up(client, email="ada@example.org"):
    return client.post(f"{PROVIDER_PATH}sign-up/", {"name": "Ada", "email": email})


def make_connected_user(server, **fields):
    user = make_user("ada", **fields)
    SocialAccount.objects.create(user=user, provider=server.url, uid="ada")
    return user


def test_first_sign_in_creates_an_account_and_the_next_finds_it_by_subject(server, client):
    page = run_flow(server, client, next="/accounts/")
    assert page.context["form"].initial == {"name": "Ada Lovelace", "email": "Ada@example.org"}
    assert not User.objects.exists()
    assert submit_sign_up(client, "Ada@example.org").url == "/accounts/"
    user = get_user(client)
    assert (user.email, user.name, user.has_usable_password()) == ("ada@example.org", "Ada", False)
    assert set(AuditEvent.objects.values_list("action", flat=True)) == {
        "account.created",
        "account.provider_connected",
    }

    server.set_claims("ada", name="Countess", email="other@example.org")
    client.logout()
    assert run_flow(server, client, next="/accounts/").request["PATH_INFO"] == "/accounts/"
    assert (get_user(client), User.objects.get().email) == (user, "ada@example.org")
    assert not SocialToken.objects.exists()
    assert "id_token" not in str([session.get_decoded() for session in Session.objects.all()])


def test_code_is_bound_to_the_session_with_pkce(server, client):
    authorization_url = start_flow(client)
    client.get(server.authorize(authorization_url, sub="ada"))
    digest = hashlib.sha256(server.token_requests[-1]["code_verifier"].encode()).digest()
    query = parse_query(authorization_url)
    assert query["code_challenge"] == base64.urlsafe_b64encode(digest).decode().rstrip("=")
    assert set(query["scope"].split()) == {"openid", "profile", "email"}


def test_provider_like_orcid_gets_only_the_openid_scope_and_the_user_types_an_address(
    server, client, settings
):
    settings.OIDC_PROVIDERS = {
        "uni": server.register_client(SITE_URL, token_endpoint_auth_method="client_secret_post")
    }
    server.response_overrides |= {
        DISCOVERY_PATH: {
            "scopes_supported": ["openid"],
            "token_endpoint_auth_methods_supported": ["client_secret_post"],
        },
        "/userinfo": {"name": None, "given_name": "Josiah", "family_name": "Car\0berry"},
    }
    assert parse_query(start_flow(client))["scope"] == "openid"
    page = run_flow(server, client, subject="0000-0002-1825-0097")
    assert page.context["form"].initial == {"name": "Josiah Carberry", "email": ""}
    assert "email" in submit_sign_up(client, "").context["form"].errors
    submit_sign_up(client)
    assert "0000-0002-1825-0097" in client.get("/accounts/").text


def test_taken_address_is_never_linked_and_the_remedy_connects_the_provider(server, client):
    owner = make_user("ada", password=PASSWORD)
    page = run_flow(server, client, next="/accounts/tokens/new/")
    assert "An account with this e-mail address exists" in page.text
    assert "email" in submit_sign_up(client).context["form"].errors
    assert get_user(client).is_anonymous
    assert not SocialAccount.objects.exists()

    assert "Sign in with" not in client.get(page.context["connect_url"]).text
    credentials = {"login": owner.email, "password": PASSWORD}
    connect_url = client.post(page.context["connect_url"], credentials).url
    assert connect_url.startswith(f"{PROVIDER_PATH}connect/")
    page = run_flow(server, client, "connect", password=PASSWORD, **parse_query(connect_url))
    assert page.request["PATH_INFO"] == "/accounts/tokens/new/"
    client.logout()
    run_flow(server, client)
    assert get_user(client) == owner


def test_connecting_needs_the_password_and_an_identity_that_no_other_account_has(server):
    owner = make_connected_user(server)
    user = make_user("bob", password=PASSWORD)
    client = create_client(user)
    assert "Refresh" not in client.post(f"{PROVIDER_PATH}connect/", {"password": "wrong"})
    page = run_flow(server, client, "connect", password=PASSWORD)
    assert "connected to another account" in page.text
    assert (get_user(client), SocialAccount.objects.get().user) == (user, owner)


def test_connection_is_dropped_if_the_session_ends_during_the_flow(server):
    user = make_user("bob")
    client = create_client(user)
    callback_url = server.authorize(start_flow(client, "connect"), sub="ada")
    User.objects.update(is_active=False)
    assert client.get(callback_url).url.startswith("/accounts/login/")
    assert not SocialAccount.objects.exists()


def test_last_way_to_sign_in_cannot_be_disconnected(server):
    user = make_connected_user(server)
    SocialAccount.objects.create(user=user, provider="https://retired.example", uid="1")
    client = create_client(user)
    connections = client.get("/api/v1/account/connections/").json()
    assert [(row["provider_name"], row["is_enabled"]) for row in connections] == [
        ("Example University", True),
        ("https://retired.example", False),
    ]
    enabled_url, retired_url = (f"/api/v1/account/connections/{row['id']}/" for row in connections)
    assert "Set a password first" in client.delete(enabled_url).text
    assert client.delete(retired_url).status_code == 204

    user.set_password(PASSWORD)
    user.save()
    create_client(user).post(f"/accounts/connections/{connections[0]['id']}/delete/")
    assert not SocialAccount.objects.exists()


def test_account_without_a_password_changes_credentials_only_after_a_recent_sign_in(server, client):
    user = make_connected_user(server)
    headers = {"Authorization": f"Token {issue_token(user, 'CI')[1]}"}
    for path, body in {"password": {"password": PASSWORD}, "email": {"email": "a@b.org"}}.items():
        response = client.post(f"/api/v1/account/{path}/", body, headers=headers)
        assert (response.status_code, "sign in again" in response.text) == (400, True)

    run_flow(server, client)
    session = client.session
    session["last_sign_in"] = [user.pk, time.time() - 601]
    session.save()
    passwords = {"password1": PASSWORD, "password2": PASSWORD}
    assert "sign in again" in client.post("/accounts/password/set/", passwords).text
    assert "sign in again" in client.post(f"{PROVIDER_PATH}connect/").text
    assert not User.objects.get().has_usable_password()

    client.logout()
    run_flow(server, client)
    client.post("/accounts/password/set/", passwords)
    assert User.objects.get().check_password(PASSWORD)


def test_password_reset_announces_and_disconnects_providers(server, client):
    link = create_sign_in_link(Purpose.RESET_PASSWORD, make_connected_user(server))
    assert "connect them again: Example University" in client.get(link).text
    client.post(link, {"password": PASSWORD})
    client.logout()
    run_flow(server, client)
    assert get_user(client).is_anonymous


def test_invitation_supplies_the_address_and_is_accepted_after_sign_up(server, client):
    invitation = Invitation(campaign=make_campaign(), kind="assessor", email="invited@example.org")
    link = create_invitation(invitation, actor=make_user(is_admin=True))
    assert f'name="next" value="{link}"' in client.get(link).text
    page = run_flow(server, client, next=link, email=invitation.email)
    assert page.context["form"].initial["email"] == "invited@example.org"
    assert submit_sign_up(client, "invited@example.org").url == link
    assert not Role.objects.exists()
    client.post(link)
    assert Role.objects.get().user == get_user(client)


def test_deactivated_account_is_not_signed_in(server, client):
    make_connected_user(server, is_active=False)
    assert run_flow(server, client).request["PATH_INFO"] == "/accounts/inactive/"
    assert "_auth_user_id" not in client.session


def test_next_url_on_another_host_is_ignored(server, client):
    make_connected_user(server)
    callback_url = server.authorize(start_flow(client, next="https://other.example/"), sub="ada")
    assert client.get(callback_url).url == "/"


def test_refused_consent_returns_to_the_sign_in_page_with_its_next_url(server, client):
    callback_url = server.authorize(start_flow(client, next="/accounts/"), action="deny")
    page = client.get(callback_url, follow=True)
    assert page.redirect_chain == [("/accounts/login/?next=%2Faccounts%2F", 302)]
    assert "declined at Example University" in page.text


@pytest.mark.parametrize("fault", ["wrong", "missing", "other browser", "replayed"])
def test_invalid_state_signs_nobody_in(server, client, fault):
    make_connected_user(server)
    callback_url = server.authorize(start_flow(client), sub="ada")
    if fault == "other browser":
        client = create_client(None)
    elif fault == "replayed":
        client.get(callback_url.replace("code=", "code=x"))
    else:
        callback_url = callback_url.replace("state=", "state=x" if fault == "wrong" else "other=")
    assert "has expired, or began in another browser" in client.get(callback_url, follow=True).text
    assert get_user(client).is_anonymous


@pytest.mark.parametrize("accepts_connections", [False, True])
def test_unreachable_provider_is_reported_and_logged(
    server, client, settings, caplog, accepts_connections
):
    settings.SOCIALACCOUNT_REQUESTS_TIMEOUT = 0.05
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        if accepts_connections:
            listener.listen()
        issuer = f"http://127.0.0.1:{listener.getsockname()[1]}"
        settings.OIDC_PROVIDERS = {"uni": replace(settings.OIDC_PROVIDERS["uni"], issuer=issuer)}
        page = client.post(f"{PROVIDER_PATH}sign-in/", follow=True)
    assert "Example University is not answering" in page.text
    assert f"Sign-in through {issuer} failed" in caplog.text


def test_provider_that_stops_before_the_callback_is_reported(db, client, settings):
    with run_oidc_server() as server:
        settings.OIDC_PROVIDERS = {"uni": server.register_client(SITE_URL)}
        callback_url = server.authorize(start_flow(client), sub="ada")
    assert "is not answering" in client.get(callback_url, follow=True).text


def test_wrong_client_secret_is_logged_without_its_value(server, client, settings, caplog):
    provider = replace(settings.OIDC_PROVIDERS["uni"], client_secret="mistyped-secret")
    settings.OIDC_PROVIDERS = {"uni": provider}
    assert "did not confirm who you are" in run_flow(server, client).text
    assert "invalid_client" in caplog.text
    assert "mistyped-secret" not in caplog.text


@pytest.mark.parametrize(
    "path, overrides, expected_reason",
    [
        (DISCOVERY_PATH, {"issuer": "https://other.example"}, "another issuer"),
        (DISCOVERY_PATH, {"token_endpoint": None}, "token_endpoint must be"),
        ("/oauth2/token", {"id_token": None}, "no id_token"),
        ("/userinfo", {"sub": "bob"}, "differ in sub"),
    ],
)
def test_invalid_provider_response_signs_nobody_in(
    server, client, caplog, path, overrides, expected_reason
):
    make_connected_user(server)
    callback_url = server.authorize(start_flow(client), sub="ada")
    server.response_overrides[path] = overrides
    assert "did not confirm who you are" in client.get(callback_url, follow=True).text
    assert expected_reason in caplog.text
    assert get_user(client).is_anonymous


@pytest.mark.parametrize(
    "overrides", [{}, {"aud": "other"}, {"iss": "https://other.example"}, {"exp": 1}, {"sub": ""}]
)
def test_id_token_must_name_this_client_and_issuer_and_be_current(
    server, client, settings, overrides
):
    make_connected_user(server)
    claims = {
        "iss": server.url,
        "aud": settings.OIDC_PROVIDERS["uni"].client_id,
        "sub": "ada",
        "exp": int(time.time()) + 60,
        "jti": "1",
    }
    id_token = jwt.encode(claims | overrides, jwt.Key.load("k" * 32, "HS256"))
    server.response_overrides["/oauth2/token"] = {"id_token": id_token}
    run_flow(server, client)
    assert get_user(client).is_authenticated == (not overrides)


def test_connection_survives_disabling_and_renaming_but_not_a_new_issuer(server, client, settings):
    user = make_connected_user(server)
    settings.OIDC_PROVIDERS = {}
    assert client.post(f"{PROVIDER_PATH}sign-in/").status_code == 404
    assert "Sign in with" not in client.get("/accounts/login/").text
    assert "Turned off on this site" in create_client(user).get("/accounts/").text

    with run_oidc_server() as other_server:
        settings.OIDC_PROVIDERS = {"uni": other_server.register_client(SITE_URL)}
        run_flow(other_server, client)
    assert get_user(client).is_anonymous

    settings.OIDC_PROVIDERS = {"campus": server.register_client(SITE_URL, "campus")}
    response = client.post("/accounts/oidc/campus/sign-in/")
    client.get(server.authorize(response["Refresh"].removeprefix("0; url="), sub="ada"))
    assert get_user(client) == user


def test_pending_sign_up_expires(server, client):
    run_flow(server, client)
    session = client.session
    session["pending_provider_sign_up"]["expires_at"] = time.time() - 1
    session.save()
    assert submit_sign_up(client).url == "/accounts/login/"
    assert not User.objects.exists()


def test_sign_in_and_sign_up_count_toward_the_rate_limits(server, client, settings):
    settings.ACCOUNT_RATE_LIMITS = {"login": "1/m/ip", "signup": "1/m/ip"}
    run_flow(server, client)
    assert client.post(f"{PROVIDER_PATH}sign-in/").status_code == 429
    submit_sign_up(client, "")
    assert submit_sign_up(client).status_code == 429


def test_deleting_a_user_deletes_their_connections(server):
    make_connected_user(server).delete()
    assert not SocialAccount.objects.exists()
