"""Mail delivery, against a real SMTP server."""

import re
import socket
import ssl
import zipfile
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import trustme
from aiosmtpd.smtp import AuthResult
from django.core.management import call_command
from django.db import connection
from django.urls import reverse
from django.utils import timezone

from campaign.jobs import run_pending_jobs
from campaign.mail.delivery import deliver_due_messages
from campaign.mail.outbox import enqueue_mail
from campaign.models import Invitation, Job, MailBody, MailDelivery
from campaign.teams import invitations
from poolhouse.backups.create import create_backup
from poolhouse.backups.restore import restore_backup
from poolhouse.config.mail import build_mailer_settings
from tests.support import factories
from tests.support.servers import find_free_port
from tests.support.smtp_server import DISCONNECT, run_smtp_server

pytestmark = pytest.mark.django_db
FIRST, SECOND, THIRD = ADDRESSES = ["a@example.org", "b@example.org", "c@example.org"]


@pytest.fixture
def configure_mail(settings):
    def configure(port, prefix="smtp://"):
        settings.SENDS_MAIL, settings.PUBLIC_URL = True, "https://clef.example.org"
        settings.MAILERS = {"default": build_mailer_settings(f"{prefix}127.0.0.1:{port}")}
        return port

    return configure


@pytest.fixture
def relay(configure_mail):
    with run_smtp_server() as relay:
        configure_mail(relay.port)
        yield relay


@pytest.fixture
def deliver_after(monkeypatch):
    """Return a function that advances the clock and then delivers what is due."""
    get_now = timezone.now
    offsets = []
    monkeypatch.setattr(timezone, "now", lambda: sum(offsets, get_now()))

    def deliver(**duration):
        offsets.append(timedelta(**duration))
        deliver_due_messages()

    return deliver


@pytest.fixture
def campaign():
    return factories.make_campaign()


@pytest.fixture
def organizer(campaign):
    return factories.create_client(factories.make_user_with_role(campaign, "organizer"))


def send_notifications(addresses=ADDRESSES, campaign=None):
    enqueue_mail(campaign, addresses, "Results", "Out now.")
    deliver_due_messages()


def invite_assessor(campaign, address):
    invitation = Invitation(campaign=campaign, kind="assessor", email=address)
    return invitation, invitations.create_invitation(invitation, actor=None)


def list_invitations(client, **filters):
    return client.get(reverse("api:invitation-list", args=["clef"]), filters).json()["results"]


def test_nothing_is_queued_with_no_mail_server():
    send_notifications()
    assert not MailDelivery.objects.exists()


def test_each_recipient_gets_one_intact_message_and_outbox_is_emptied(relay, deliver_after):
    body = "Résultats\n.\n" + "https://clef.example.org/" + "0123456789" * 12
    enqueue_mail(None, [factories.make_user("a"), FIRST, SECOND], f"Résultats\nBcc: {THIRD}", body)
    deliver_after(seconds=0)
    deliver_after(days=1)
    assert relay.recipients == [FIRST, SECOND]
    assert relay.messages[0]["Subject"] == f"[Poolhouse] Résultats Bcc: {THIRD}"
    assert relay.messages[0].get_content().splitlines() == body.splitlines()
    assert not MailDelivery.objects.exists() and not MailBody.objects.exists()


@pytest.mark.parametrize(
    "command, reply",
    [("RCPT", "450 Greylisted"), ("DATA", "451 Try later"), ("RCPT", DISCONNECT)],
)
def test_temporary_failure_delays_only_that_message(relay, deliver_after, command, reply):
    relay.replies[command, FIRST] = [reply, reply]
    send_notifications()
    assert relay.recipients == [SECOND, THIRD]
    deliver_after(seconds=5)
    assert relay.recipients == [SECOND, THIRD]
    deliver_after(seconds=10)
    deliver_after(days=1)
    assert relay.recipients == [SECOND, THIRD, FIRST]


@pytest.mark.parametrize(
    "command, reply, expected_state",
    [
        ("RCPT", "550 No such user", "failed"),
        ("DATA", "554 Rejected as spam", "failed"),
        ("DATA", DISCONNECT, "unconfirmed"),
    ],
)
def test_final_failure_ends_only_that_message(relay, deliver_after, command, reply, expected_state):
    relay.replies[command, FIRST] = [reply]
    send_notifications()
    deliver_after(days=1)
    assert relay.recipients == [SECOND, THIRD]
    assert MailDelivery.objects.get().state == expected_state
    assert not MailBody.objects.exists()


def test_null_character_is_replaced(relay):
    enqueue_mail(None, [FIRST], "Run a\0b", "Line a\0b")
    deliver_due_messages()
    assert relay.messages[0].get_content().strip() == "Line a\ufffdb"


@pytest.mark.parametrize("has_smtputf8", [True, False])
def test_non_ascii_local_part_needs_smtputf8(configure_mail, has_smtputf8):
    with run_smtp_server(enable_SMTPUTF8=has_smtputf8) as relay:
        configure_mail(relay.port)
        send_notifications(["yılmaz@example.org", "not an address", "a@bücher.example"])
    assert relay.recipients == ["yılmaz@example.org"] * has_smtputf8 + ["a@xn--bcher-kva.example"]
    failures = dict(MailDelivery.objects.filter(state="failed").values_list("recipient", "error"))
    assert "Invalid address" in failures["not an address"]
    assert ("SMTPUTF8" in failures.get("yılmaz@example.org", "")) != has_smtputf8


def test_messages_wait_for_a_relay_that_is_down(configure_mail, deliver_after):
    port = configure_mail(find_free_port())
    send_notifications()
    for _ in range(47):
        deliver_after(hours=1)
    with run_smtp_server(port) as relay:
        deliver_after(minutes=15)
    assert sorted(relay.recipients) == ADDRESSES


def test_retry_delay_doubles_and_retries_end_after_48_hours(configure_mail, deliver_after):
    configure_mail(find_free_port())
    send_notifications([FIRST])
    for expected_seconds in [5, 10, 20, 40, 80, 160, 320, 640, 900, 900]:
        delay = MailDelivery.objects.get().next_attempt_at - timezone.now()
        assert expected_seconds - 5 < delay.total_seconds() <= expected_seconds
        deliver_after(seconds=expected_seconds)
    deliver_after(hours=48)
    delivery = MailDelivery.objects.get()
    assert delivery.state == "failed" and "Connection refused" in delivery.error
    assert not MailBody.objects.exists()


def test_unresponsive_relay_causes_one_timeout_for_all_messages(configure_mail, settings):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        configure_mail(listener.getsockname()[1])
        options = settings.MAILERS["default"]["OPTIONS"] | {"timeout": 0.1}
        settings.MAILERS = {"default": settings.MAILERS["default"] | {"OPTIONS": options}}
        send_notifications()
        listener.setblocking(False)
        listener.accept()[0].close()
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert list(MailDelivery.objects.values_list("state", "attempts")) == [("queued", 1)] * 3


@pytest.mark.parametrize("scheme", ["smtps", "smtp+ssl", "smtp+tls"])
def test_tls_verifies_the_relay_and_a_failed_login_is_retried(
    configure_mail, deliver_after, monkeypatch, tmp_path, scheme
):
    def authenticate(server, session, envelope, mechanism, credentials):
        return AuthResult(success=credentials == (b"me", b"$p@ss"), handled=False)

    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    options = {"ssl_context": context, "auth_require_tls": False}
    if scheme == "smtp+tls":
        options = {"tls_context": context, "require_starttls": True}
    with run_smtp_server(authenticator=authenticate, **options) as relay:
        configure_mail(relay.port, f"{scheme}://me:wrong@")
        send_notifications([FIRST])
        assert "certificate verify failed" in MailDelivery.objects.get().error
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        deliver_after(minutes=1)
        assert "535" in MailDelivery.objects.get().error
        configure_mail(relay.port, f"{scheme}://me:$p%40ss@")
        deliver_after(minutes=1)
    assert relay.recipients == [FIRST]


@pytest.mark.concurrency
@pytest.mark.django_db(transaction=True)
def test_concurrent_senders_send_each_message_once(relay):
    def deliver_in_thread():
        try:
            deliver_due_messages()
        finally:
            connection.close()

    addresses = [f"user{index:02}@example.org" for index in range(30)]
    enqueue_mail(None, addresses, "Results", "Out now.")
    with ThreadPoolExecutor() as executor:
        for future in [executor.submit(deliver_in_thread) for _ in range(4)]:
            future.result()
    assert sorted(relay.recipients) == addresses


def test_undelivered_invitation_is_listed_and_can_be_sent_again(relay, campaign, organizer, caplog):
    invitation, old_path = invite_assessor(campaign, FIRST)
    invite_assessor(campaign, SECOND)
    relay.replies["DATA", FIRST] = [f"554 <b>Blocked</b> URL {old_path}"]
    deliver_due_messages()
    page = organizer.get(reverse("people", args=["clef"])).text
    section = page.partition("Undelivered invitations")[2].partition("</table>")[0]
    assert FIRST in section and SECOND not in section
    assert "554 &lt;b&gt;Blocked" in section and "Send again" in section
    [invitation_data] = list_invitations(organizer, undelivered=True)
    assert (invitation_data["email"], invitation_data["delivery"]["state"]) == (FIRST, "failed")
    assert "554 <b>Blocked" in invitation_data["delivery"]["error"]
    assert [row["email"] for row in list_invitations(organizer, undelivered=False)] == [SECOND]
    stored = [list(model.objects.values()) for model in (MailDelivery, MailBody, Job)]
    assert old_path.split("/")[-2] not in f"{page} {invitation_data} {stored} {caplog.text}"

    renewed = organizer.post(reverse("api:invitation-renew", args=["clef", invitation.pk])).json()
    assert renewed["delivery"]["state"] == "queued"
    deliver_due_messages()
    assert relay.recipients == [SECOND, FIRST]
    assert renewed["link"] in relay.messages[1].get_content()
    assert [row["delivery"]["state"] for row in list_invitations(organizer)] == ["sent"] * 2
    assert "Undelivered" not in organizer.get(reverse("people", args=["clef"])).text


def test_team_member_sees_the_state_but_not_the_reason(relay, campaign):
    team = factories.make_team(campaign)
    member = factories.create_client(factories.make_member(team))
    relay.replies["RCPT", FIRST] = ["550 internal-host says no"]
    member.post(reverse("team-invite", args=["clef", team.pk]), {"email": FIRST})
    deliver_due_messages()
    page = member.get(reverse("my-team", args=["clef"])).text
    assert "Not delivered" in page and "internal-host" not in page
    [invitation_data] = list_invitations(member)
    assert (invitation_data["delivery"]["state"], invitation_data["delivery"]["error"]) == (
        "failed",
        None,
    )


def test_roster_invitations_are_tracked(relay, organizer):
    relay.replies["RCPT", SECOND] = ["452 Mailbox full"]
    roster = factories.make_uploaded_file(
        "roster.csv", "email,team\n" + "".join(f"{address},Lab\n" for address in ADDRESSES)
    )
    organizer.post(reverse("api:roster", args=["clef"]), {"file": roster})
    deliver_due_messages()
    [invitation_data] = list_invitations(organizer, undelivered=True)
    assert invitation_data["email"] == SECOND and invitation_data["delivery"]["next_attempt_at"]


def test_undelivered_notification_is_listed_for_30_days(relay, campaign, organizer, deliver_after):
    relay.replies["RCPT", FIRST] = ["550 No such user"]
    send_notifications([FIRST], campaign)
    assert "550 No such user" in organizer.get(reverse("people", args=["clef"])).text
    deliver_after(days=31)
    send_notifications([SECOND], campaign)
    assert not MailDelivery.objects.exists()


def test_invalidated_link_is_not_mailed(relay, campaign):
    renewed, revoked, accepted, expired = (
        invite_assessor(campaign, f"user{index}@example.org")[0] for index in range(4)
    )
    new_path = invitations.renew_invitation(renewed, actor=None)
    invitations.revoke_invitation(revoked, actor=None)
    invitations.accept_invitation(accepted, factories.make_user())
    Invitation.objects.filter(pk=expired.pk).update(expires_at=timezone.now())
    deliver_due_messages()
    [message] = relay.messages
    assert new_path in message.get_content()


def test_job_of_version_0_1_0_resumes_after_its_last_message(relay, campaign, organizer, settings):
    settings.SENDS_MAIL = False
    _, path = invite_assessor(campaign, THIRD)
    settings.SENDS_MAIL = True
    messages = [[address, "Invitation", f"https://clef.example.org{path}"] for address in ADDRESSES]
    Job.objects.create(
        campaign=campaign,
        handler="mail.send",
        queue="bulk",
        arguments={"letters": messages},
        done=1,
    )
    run_pending_jobs()
    deliver_due_messages()
    assert relay.recipients == [SECOND, THIRD]
    assert list(Job.objects.values_list("state", "arguments")) == [("done", {})]
    assert list_invitations(organizer)[0]["delivery"]["state"] == "sent"


def test_password_reset_link_is_retried(relay, deliver_after, client):
    factories.make_user("a")
    relay.replies["RCPT", FIRST] = ["450 Greylisted"]
    client.post(reverse("account_reset_password"), {"email": FIRST})
    deliver_after(seconds=0)
    deliver_after(minutes=5)
    link = re.search(r"https://\S+", relay.messages[0].get_content())[0]
    assert client.get(link.removeprefix("https://clef.example.org")).status_code == 200


def test_allauth_mail_goes_through_the_outbox(relay, settings):
    settings.ACCOUNT_EMAIL_NOTIFICATIONS = True
    user = factories.make_user("a")
    user.set_password("an old phrase")
    user.save()
    user.emailaddress_set.create(email=FIRST, primary=True)
    passwords = {"oldpassword": "an old phrase"}
    passwords |= dict.fromkeys(["password1", "password2"], "a new phrase")
    factories.create_client(user).post(reverse("account_change_password"), passwords)
    assert relay.recipients == []
    deliver_due_messages()
    assert [message["Subject"] for message in relay.messages] == ["[Poolhouse] Password Changed"]


@pytest.mark.django_db(transaction=True)
def test_backup_has_no_link_and_its_restore_sends_nothing_twice(relay, campaign, tmp_path):
    _, path = invite_assessor(campaign, FIRST)
    create_backup(tmp_path / "backup.zip")
    with zipfile.ZipFile(tmp_path / "backup.zip") as archive:
        assert not any(path.encode() in archive.read(name) for name in archive.namelist())
    deliver_due_messages()
    call_command("flush", interactive=False)
    restore_backup(tmp_path / "backup.zip")
    deliver_due_messages()
    assert relay.recipients == [FIRST]
    assert Invitation.objects.filter_undelivered().get().delivery.state == "unconfirmed"
