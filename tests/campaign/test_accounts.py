import re
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse
from knox.models import AuthToken

from campaign.accounts.sign_in_links import Purpose, create_sign_in_link
from campaign.accounts.users import issue_token
from campaign.mail.delivery import deliver_due_messages
from campaign.models import MailBody, SignInLink, User
from tests.support import factories
from tests.support.factories import create_client

pytestmark = pytest.mark.django_db

PASSWORD = "correct horse"
ADA = {"name": "Ada", "email": "Ada@Example.org", "password": PASSWORD}


def get_account_email(client):
    return client.get(reverse("api:account")).json().get("email")


def create_token_client(secret):
    client = create_client(None)
    client.credentials(HTTP_AUTHORIZATION=f"Token {secret}")
    return client


def sign_in(password, email="ada@example.org"):
    client = create_client(None)
    client.post(reverse("account_login"), {"login": email, "password": password})
    return client


def request_reset_link(actor, user):
    return create_client(actor).post(reverse("api:reset-link"), {"email": user.email})


def run_link_command(*args):
    output = StringIO()
    call_command("sign_in_link", *args, stdout=output, stderr=StringIO())
    return output.getvalue().strip()


@pytest.fixture
def ada():
    return factories.make_user("ada", password=PASSWORD)


def test_sign_up_logs_in_and_email_is_unique_ignoring_case():
    client = create_client(None)
    client.post(reverse("account_signup"), {**ADA, "password1": PASSWORD})
    assert get_account_email(client) == "ada@example.org"
    assert User.objects.get().name == "Ada"
    duplicate_response = create_client(None).post(
        reverse("account_signup"), {**ADA, "password1": PASSWORD}
    )
    assert "has this address already" in duplicate_response.text
    assert "already" in create_client(None).post(reverse("api:sign-up"), ADA).json()["email"][0]
    assert get_account_email(sign_in(PASSWORD, "ADA@example.org")) == "ada@example.org"


def test_weak_password_is_rejected():
    response = create_client(None).post(reverse("api:sign-up"), {**ADA, "password": "password"})
    assert "too common" in response.json()["password"][0]
    assert not User.objects.exists()


def test_page_and_api_share_failed_login_rate_limit(ada):
    wrong_credentials = {"email": "ADA@example.org", "password": "wrong"}
    for _ in range(3):
        assert get_account_email(sign_in("wrong")) is None
    for _ in range(2):
        assert (
            create_client(None).post(reverse("api:sign-in"), wrong_credentials).status_code == 400
        )
    assert create_client(None).post(reverse("api:sign-in"), ADA).status_code == 429
    assert get_account_email(sign_in(PASSWORD)) is None


def test_token_is_shown_once_stored_hashed_and_revocable(ada):
    response = create_client(ada).post(reverse("token-new"), {"name": "laptop"})
    secret = response.context["secret"]
    assert get_account_email(create_token_client(secret)) == ada.email
    assert secret not in str(list(AuthToken.objects.values()))
    account = create_client(ada).get(reverse("account")).text
    assert "laptop" in account and secret not in account
    create_client(ada).post(reverse("token-revoke", args=[response.context["token"].pk]))
    assert get_account_email(create_token_client(secret)) is None


def test_api_sign_in_returns_revocable_token(ada):
    token_data = (
        create_token_client("stale").post(reverse("api:sign-in"), {**ADA, "name": "CI"}).json()
    )
    token_client = create_token_client(token_data["token"])
    assert [
        token["name"] for token in token_client.get(reverse("api:token-list")).json()["results"]
    ] == ["CI"]
    token_client.delete(reverse("api:token-detail", args=[token_data["id"]]))
    assert get_account_email(token_client) is None


def test_account_patch_updates_only_name(ada):
    create_client(ada).patch(reverse("api:account"), {"name": "A. L.", "is_admin": True})
    ada.refresh_from_db()
    assert (ada.name, ada.is_admin) == ("A. L.", False)


def test_changing_a_password_needs_the_old_one(ada):
    client, new_password = create_client(ada), "another phrase"
    assert client.post(reverse("api:password"), {"password": new_password}).status_code == 400
    client.post(reverse("api:password"), {"password": new_password, "old_password": PASSWORD})
    assert get_account_email(client) == get_account_email(sign_in(new_password)) == ada.email
    form_data = {"oldpassword": new_password, "password1": PASSWORD, "password2": PASSWORD}
    assert client.post(reverse("account_change_password"), form_data).url == reverse("account")
    assert get_account_email(sign_in(PASSWORD)) == ada.email


def test_sign_in_link_replaces_session_and_is_single_use(ada):
    client, link = create_client(factories.make_user()), create_sign_in_link(Purpose.SIGN_IN, ada)
    assert link.split("/")[-2] not in str(list(SignInLink.objects.values()))
    client.head(link)
    assert client.get(link).url == reverse("home")
    assert get_account_email(client) == ada.email
    assert create_client(None).get(link).status_code == 404


def test_link_is_invalid_for_other_purpose_or_after_expiry(ada):
    link = create_sign_in_link(Purpose.RESET_PASSWORD, ada)
    sign_in_url = reverse("link-sign-in", args=[link.split("/")[-2]])
    assert create_client(None).get(sign_in_url).status_code == 404
    assert create_client(None).get(link).status_code == 200
    SignInLink.objects.update(expires_at=factories.get_time_from_now(-1))
    assert create_client(None).get(link).status_code == 404


def test_user_signed_in_by_link_can_set_password():
    client = create_client(None)
    client.get(run_link_command("Ada@example.org", "--admin"))
    assert User.objects.get().is_admin
    client.post(reverse("account_set_password"), {"password1": PASSWORD, "password2": PASSWORD})
    assert get_account_email(sign_in(PASSWORD)) == "ada@example.org"


@pytest.mark.parametrize("arguments", [["nobody@example.org"], ["nonsense", "--admin"]])
def test_sign_in_link_command_creates_no_user_on_error(arguments):
    with pytest.raises(CommandError, match=arguments[0]):
        run_link_command(*arguments)
    assert not User.objects.exists()


def test_using_first_organizer_link_invalidates_the_others():
    first, second = (
        create_sign_in_link(Purpose.FIRST_ORGANIZER),
        create_sign_in_link(Purpose.FIRST_ORGANIZER),
    )
    client = create_client(None)
    assert "too short" in client.post(first, {**ADA, "password": "x"}).text
    client.post(first, ADA)
    assert client.get(reverse("api:account")).json()["is_admin"]
    assert create_client(None).post(second, {**ADA, "email": "b@example.org"}).status_code == 404
    assert User.objects.count() == 1


def test_the_first_organizer_link_promotes_an_account_only_with_its_password(ada):
    url = reverse(
        "api:first-organizer", args=[create_sign_in_link(Purpose.FIRST_ORGANIZER).split("/")[-2]]
    )
    assert create_client(None).post(url, {**ADA, "password": "not her own"}).status_code == 400
    assert create_client(None).post(url, ADA).json()["is_admin"]


def test_password_reset_without_mail_server_refers_to_organizer(ada):
    response = create_client(None).post(reverse("account_reset_password"), {"email": ada.email})
    assert "Ask an organizer" in response.text
    api_response = create_client(None).post(reverse("api:forgotten-password"), {"email": ada.email})
    assert api_response.status_code == 400
    assert not MailBody.objects.exists() and not SignInLink.objects.exists()


def test_reset_link_uses_public_url_and_revokes_sessions_and_tokens(ada, settings, mailoutbox):
    settings.SENDS_MAIL, settings.PUBLIC_URL = True, "https://clef.example.org"
    session, (_token, secret) = create_client(ada), issue_token(ada, "old")
    for email in (ada.email, "nobody@example.org"):
        response = create_client(None).post(reverse("account_reset_password"), {"email": email})
        assert response.url == reverse("account_login")
    deliver_due_messages()
    [mail] = mailoutbox
    link = re.search(r"https://clef\.example\.org(/\S+)", mail.body)[1]
    assert not MailBody.objects.exists()
    create_client(None).post(link, {"password": "another phrase"})
    assert get_account_email(sign_in("another phrase")) == ada.email
    assert (
        get_account_email(session) is None
        and get_account_email(create_token_client(secret)) is None
    )
    assert create_client(None).get(link).status_code == 404


def test_organizer_creates_reset_links_only_for_users_of_own_campaigns():
    campaign, other_campaign = factories.make_campaign(), factories.make_campaign("trec")
    organizer, admin = (
        factories.make_user_with_role(campaign, "organizer"),
        factories.make_user(is_admin=True),
    )
    assessor = factories.make_user_with_role(campaign, "assessor")
    shared_user = factories.make_member(factories.make_team(other_campaign, state="pending"))
    for user in (shared_user, admin):
        factories.make_user_with_role(campaign, "assessor", user)
    assert request_reset_link(organizer, assessor).status_code == 201
    for user in (shared_user, admin, factories.make_user()):
        assert request_reset_link(organizer, user).status_code == 400
        assert request_reset_link(admin, user).status_code == 201


def test_reset_link_is_invalid_after_user_gains_role_in_other_campaign():
    campaign = factories.make_campaign()
    organizer, assessor = (
        factories.make_user_with_role(campaign, "organizer"),
        factories.make_user_with_role(campaign, "assessor"),
    )
    link = request_reset_link(organizer, assessor).json()["link"]
    assert create_client(None).get(link).status_code == 200
    factories.make_user_with_role(factories.make_campaign("trec"), "organizer", assessor)
    assert create_client(None).post(link, {"password": PASSWORD}).status_code == 404
