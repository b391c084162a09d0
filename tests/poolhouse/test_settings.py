"""Each setting either takes effect or is refused at start, with its name."""

import os
import runpy

import pytest
from django.core.exceptions import ImproperlyConfigured

from cranfield.diagnostics import InputError
from tests.support import factories
from tests.support.requirements import ROOT
from tests.support.servers import SiteRunner

PASSWORD = "hunter2"


@pytest.fixture
def load_settings(monkeypatch, tmp_path):
    """Return a function that evaluates settings.py with only the given variables."""

    def evaluate_settings(**variables):
        with monkeypatch.context() as patch:
            patch.setattr(os, "environ", {"POOLHOUSE_HOME": str(tmp_path), **variables})
            return runpy.run_path(str(ROOT / "poolhouse" / "settings.py"))

    return evaluate_settings


@pytest.mark.parametrize(
    "name, value",
    [
        ("DATABASE_URL", f"mysql://user:{PASSWORD}@127.0.0.1/poolhouse"),
        ("DATABASE_URL", f"postgress://user:{PASSWORD}@127.0.0.1/poolhouse"),
        ("DATABASE_URL", f"postgres://user:{PASSWORD}@127.0.0.1:port/poolhouse"),
        ("DATABASE_URL", "/var/lib/poolhouse.sqlite3"),
        ("DATABASE_URL", "sqlite://"),
        ("DATABASE_URL", "$POSTGRES_URL"),
        ("POOLHOUSE_SECRET_KEY", "$SECRET_KEY"),
        ("POOLHOUSE_SECRET_KEY", "${SECRET_KEY}"),
        ("POOLHOUSE_SECRET_KEY", "$other_variable"),
        ("POOLHOUSE_URL", "example.org"),
        ("POOLHOUSE_URL", "https://example.org/poolhouse"),
        ("POOLHOUSE_URL", "https://example.org:99999"),
        ("POOLHOUSE_URL", "https://bücher.example"),
        ("POOLHOUSE_TRUSTED_PROXY", "localhost"),
        ("POOLHOUSE_TRUSTED_PROXY", "127.0.0.1:8080"),
        ("POOLHOUSE_TRUSTED_PROXY", "10.0.0.0/33"),
        ("POOLHOUSE_EMAIL_URL", "dummymail://"),
        ("POOLHOUSE_EMAIL_URL", "smtp://"),
        ("POOLHOUSE_EMAIL_URL", "smtp://user@127.0.0.1"),
        ("POOLHOUSE_EMAIL_URL", "smtp://127.0.0.1?tls=true"),
        ("POOLHOUSE_EMAIL_URL", f"smtp://user:{PASSWORD}/@127.0.0.1"),
        ("POOLHOUSE_EMAIL_URL", f"smtps://user:{PASSWORD}@127.0.0.1:587"),
        ("POOLHOUSE_EMAIL_URL", f"smtp+tls://user:{PASSWORD}@127.0.0.1:465"),
        ("POOLHOUSE_EMAIL_FROM", "Poolhouse"),
        ("POOLHOUSE_EMAIL_FROM", "lab@"),
        ("POOLHOUSE_EMAIL_FROM", "a@example.org, b@example.org"),
        ("POOLHOUSE_HSTS_SECONDS", "-1"),
        ("POOLHOUSE_LEASE_SECONDS", "3"),
        ("POOLHOUSE_JOB_TIMEOUT_SECONDS", "0"),
        ("POOLHOUSE_UPLOADS_PER_MINUTE", "0"),
        ("POOLHOUSE_TOKEN_REQUESTS_PER_MINUTE", "1,200"),
        ("POOLHOUSE_MAX_UPLOAD_BYTES", "2G"),
        ("POOLHOUSE_CACHE_BYTES", "5.5"),
        ("POOLHOUSE_MAX_RUN_LINES", "0"),
        ("POOLHOUSE_MAX_ID_BYTES", "2049"),
        ("POOLHOUSE_LOG_LEVEL", "verbose"),
        ("POOLHOUSE_LOG_FORMAT", "text"),
        ("POOLHOUSE_S3_SECRET_KEY", PASSWORD),
    ],
)
def test_invalid_value_is_refused_by_name_and_without_its_password(load_settings, name, value):
    variables = {"POOLHOUSE_URL": "https://example.org", "other_variable": "x", name: value}
    with pytest.raises((ImproperlyConfigured, InputError), match=name) as exc_info:
        load_settings(**variables)
    assert PASSWORD not in str(exc_info.value)


@pytest.mark.parametrize(
    "name, expected_name",
    [
        ("POOLHOUSE_SECRETKEY", "POOLHOUSE_SECRET_KEY"),
        ("POOLHOUSE_MAIL_URL", "POOLHOUSE_EMAIL_URL"),
        ("POOLHOUSE_TRUSTED_PROXIES", "POOLHOUSE_TRUSTED_PROXY"),
        ("POOLHOUSE_MAX_RUN_LINE", "POOLHOUSE_MAX_RUN_LINES"),
        ("POOLHOUSE_DATABASE_URL", "DATABASE_URL"),
        ("poolhouse_url", "POOLHOUSE_URL"),
    ],
)
def test_misspelt_variable_is_refused_with_the_correct_name(load_settings, name, expected_name):
    with pytest.raises(ImproperlyConfigured, match=f"{name} is not .* to {expected_name},"):
        load_settings(**{name: "1"})


def test_unrelated_variable_is_reported_unless_kubernetes_defines_it(load_settings):
    names = ["DEBUG", "TOKEN", "PORT", "SERVICE_HOST", "WEB_PORT_8000_TCP_ADDR"]
    loaded_settings = load_settings(**{f"POOLHOUSE_{name}": "1" for name in names})
    assert loaded_settings["UNKNOWN_VARIABLES"] == ["POOLHOUSE_DEBUG"]


def test_every_documented_variable_is_known_and_may_be_empty(load_settings):
    rows = (ROOT / "docs" / "settings.md").read_text().splitlines()
    names = {row.split("`")[1] for row in rows if row.startswith("| `POOLHOUSE_")}
    loaded_settings = load_settings(**dict.fromkeys(names - {"POOLHOUSE_HOME"}, ""))
    assert names <= loaded_settings["env"].known_names
    assert loaded_settings["LEASE_SECONDS"] == 30


def test_secrets_that_start_with_a_dollar_sign_are_literal(load_settings):
    loaded_settings = load_settings(
        POOLHOUSE_SECRET_KEY="$k3y!x",
        POOLHOUSE_S3_URL="http://127.0.0.1/bucket",
        POOLHOUSE_S3_ACCESS_KEY="$access",
        POOLHOUSE_S3_SECRET_KEY="$$ecret/+",
    )
    assert (loaded_settings["SECRET_KEY"], loaded_settings["SECRET_KEY_IS_GENERATED"]) == (
        "$k3y!x",
        False,
    )
    options = loaded_settings["STORAGES"]["default"]["OPTIONS"]
    assert (options["access_key"], options["secret_key"]) == ("$access", "$$ecret/+")


@pytest.mark.parametrize("secret_key, expected_status", [("$k3y!x", 200), ("rotated", 302)])
def test_sessions_survive_only_if_generated_key_replaced_a_dollar_prefixed_key(
    db, load_settings, settings, secret_key, expected_status
):
    settings.SECRET_KEY = load_settings()["SECRET_KEY"]
    client = factories.create_client(factories.make_user())
    loaded_settings = load_settings(POOLHOUSE_SECRET_KEY=secret_key)
    settings.SECRET_KEY = loaded_settings["SECRET_KEY"]
    settings.SECRET_KEY_FALLBACKS = loaded_settings["SECRET_KEY_FALLBACKS"]
    assert client.get("/accounts/").status_code == expected_status


@pytest.mark.parametrize(
    "url, expected_host, expected_origin",
    [
        ("HTTPS://Lab.Example.org/", "lab.example.org", "https://lab.example.org"),
        ("http://[fd00::1]:8000", "[fd00::1]", "http://[fd00::1]:8000"),
    ],
)
def test_public_url_matches_browser_headers(load_settings, url, expected_host, expected_origin):
    loaded_settings = load_settings(POOLHOUSE_URL=url)
    assert expected_host in loaded_settings["ALLOWED_HOSTS"]
    assert loaded_settings["CSRF_TRUSTED_ORIGINS"] == [expected_origin]


def test_mail_server_needs_the_public_url(load_settings):
    with pytest.raises(ImproperlyConfigured, match="Set POOLHOUSE_URL"):
        load_settings(POOLHOUSE_EMAIL_URL="smtp://127.0.0.1")


@pytest.mark.parametrize("arguments", [["serve", "--port", "0"], ["worker"], ["manage", "check"]])
def test_command_exits_with_the_message_alone(tmp_path, arguments):
    result = SiteRunner(tmp_path, POOLHOUSE_LEASE_SECONDS="30s").run(*arguments)
    expected_error = "POOLHOUSE_LEASE_SECONDS must be an integer with no unit, got '30s'."
    assert (result.returncode, result.stderr) == (2, f"Error: {expected_error}\n")


def test_default_database_has_the_file_name_of_released_sites(load_settings, tmp_path):
    assert load_settings()["DATABASES"]["default"]["NAME"] == tmp_path / "poolhouse.sqlite3"


@pytest.mark.parametrize(
    "variables, allows_any_host",
    [
        ({}, False),
        ({"_POOLHOUSE_LISTEN_HOST": "::1"}, False),
        ({"_POOLHOUSE_LISTEN_HOST": "0.0.0.0"}, True),
        ({"_POOLHOUSE_LISTEN_HOST": "0.0.0.0", "POOLHOUSE_URL": "http://example.org"}, False),
    ],
)
def test_any_host_is_allowed_only_on_a_network_without_a_public_url(
    load_settings, variables, allows_any_host
):
    assert ("*" in load_settings(**variables)["ALLOWED_HOSTS"]) == allows_any_host
