"""Running sites with a mail server and a proxy, all on loopback."""

import sqlite3
from contextlib import ExitStack, closing

import httpx2
import pytest

from tests.support.servers import SiteRunner, find_free_port, run_redis_server, wait_until
from tests.support.smtp_server import run_smtp_server

FIRST_EMAIL, SECOND_EMAIL = "a@example.org", "b@example.org"
ACCOUNT = {"name": "O", "email": "o@example.org", "password": "a long enough phrase"}


def make_site(home, smtp_port, **variables):
    """Return a site that sends mail, and the arguments with which to start its server."""
    port = find_free_port()
    site = SiteRunner(
        home,
        POOLHOUSE_URL=f"http://127.0.0.1:{port}",
        POOLHOUSE_EMAIL_URL=f"smtp://127.0.0.1:{smtp_port}",
        **variables,
    )
    return site, ["--port", str(port)]


def create_campaign(server):
    """Return an API client of the campaign's organizer."""
    token = server.wait_for_output(r"one-time link:\s+\S+/([\w-]+)/\s")[1]
    api = httpx2.Client(base_url=f"{server.url}/api/v1/", timeout=60, trust_env=False)
    api.post(f"welcome/{token}/", json=ACCOUNT).raise_for_status()
    api.headers["Authorization"] = f"Token {api.post('sign-in/', json=ACCOUNT).json()['token']}"
    api.post("campaigns/", json={"slug": "lab", "title": "Lab"}).raise_for_status()
    api.base_url = f"{server.url}/api/v1/campaigns/lab/"
    return api


def invite_assessor(api, email):
    api.post("invitations/", json={"email": email, "kind": "assessor"}).raise_for_status()


def get_deliveries(api):
    return [row["delivery"] for row in api.get("invitations/").json()["results"]]


def get_delivery_states(api):
    return [delivery["state"] for delivery in get_deliveries(api)]


@pytest.mark.parametrize("has_worker", [False, True])
def test_mail_is_retried_after_outage_and_stalled_relay_delays_no_job(tmp_path, has_worker):
    smtp_port = find_free_port()
    with ExitStack() as stack:
        redis_url = stack.enter_context(run_redis_server()) if has_worker else ""
        site, arguments = make_site(tmp_path, smtp_port, REDIS_URL=redis_url)
        api = create_campaign(stack.enter_context(site.run_server(*arguments)))
        if has_worker:
            stack.enter_context(site.start("worker", "--queue", "bulk"))
        invite_assessor(api, FIRST_EMAIL)
        wait_until(lambda: get_deliveries(api)[0]["error"])
        relay = stack.enter_context(run_smtp_server(smtp_port))
        relay.data_gate.clear()
        wait_until(relay.data_received.is_set)

        api.post("collections/", json={"slug": "news", "language": "en"}).raise_for_status()
        files = {"files": ("news.jsonl", b'{"id": "1", "text": "Otters eat fish."}\n')}
        api.post("collections/news/imports/", files=files).raise_for_status()
        wait_until(lambda: api.get("jobs/?state=done").json()["results"])
        assert get_delivery_states(api) == ["sending"]
        relay.data_gate.set()
        wait_until(lambda: get_delivery_states(api) == ["sent"])
        assert relay.recipients == [FIRST_EMAIL]


def test_message_of_a_killed_process_is_not_sent_again(tmp_path):
    with run_smtp_server() as relay:
        site, arguments = make_site(tmp_path, relay.port)
        relay.data_gate.clear()
        with site.run_server(*arguments) as server:
            api = create_campaign(server)
            invite_assessor(api, FIRST_EMAIL)
            invite_assessor(api, SECOND_EMAIL)
            wait_until(relay.data_received.is_set)
            server.popen.kill()
        relay.data_gate.set()
        with closing(sqlite3.connect(tmp_path / "poolhouse.sqlite3")) as database, database:
            database.execute("UPDATE campaign_maildelivery SET due_at = created_at")
        with site.run_server(*arguments):
            wait_until(lambda: get_delivery_states(api) == ["unconfirmed", "sent"])
    assert relay.recipients.count(FIRST_EMAIL) <= 1 and relay.recipients.count(SECOND_EMAIL) == 1


def test_forwarded_address_is_trusted_only_from_the_listed_proxies(tmp_path):
    site = SiteRunner(
        tmp_path, POOLHOUSE_TRUSTED_PROXY="127.0.0.4/30, 127.0.0.9", POOLHOUSE_LOG_FORMAT="json"
    )
    with site.run_server() as server:
        for index in (5, 8, 9):
            transport = httpx2.HTTPTransport(local_address=f"127.0.0.{index}")
            with httpx2.Client(transport=transport, trust_env=False) as client:
                client.get(server.url, headers={"X-Forwarded-For": f"192.0.2.{index}"})
        wait_until(lambda: server.output.count('"client"') == 3)
        for expected_client in ("192.0.2.5", "127.0.0.8", "192.0.2.9"):
            assert f'"client": "{expected_client}"' in server.output
