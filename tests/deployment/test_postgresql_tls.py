"""TLS to PostgreSQL when the home directory is unreadable, as under systemd's ProtectHome=yes."""

import os
import subprocess
import sys
from pathlib import Path

import psycopg
import pytest
import trustme

from tests.support.requirements import ROOT, build_environment, require_program
from tests.support.servers import run_postgresql_process

PRINT_TLS_STATE = """
from django.db import connection
with connection.cursor() as cursor:
    cursor.execute("SELECT ssl, client_dn IS NOT NULL FROM pg_stat_ssl WHERE pid=pg_backend_pid()")
    print(*cursor.fetchone())
"""


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture(scope="module")
def database_url(authority):
    with run_postgresql_process("-F") as server:
        data_directory = Path(server.options["cwd"]) / "data"
        certificate = authority.issue_cert("127.0.0.1")
        for name, pem in [
            ("server.pem", certificate.private_key_and_cert_chain_pem),
            ("ca.pem", authority.cert_pem),
        ]:
            pem.write_to_path(data_directory / name)
            (data_directory / name).chmod(0o600)
            os.chown(data_directory / name, data_directory.stat().st_uid, -1)
        with psycopg.connect(server.url, autocommit=True) as connection:
            for setting in (
                "ssl_cert_file = 'server.pem'",
                "ssl_key_file = 'server.pem'",
                "ssl_ca_file = 'ca.pem'",
                "ssl = on",
            ):
                connection.execute(f"ALTER SYSTEM SET {setting}")
            connection.execute("SELECT pg_reload_conf()")
        server.wait_for_output('parameter "ssl" changed')
        yield server.url


@pytest.fixture
def unreadable_home(tmp_path):
    home = tmp_path / "home"
    home.mkdir(mode=0)
    yield home
    home.chmod(0o700)


def get_tls_state(database_url, home):
    """Return whether Poolhouse's connection has TLS, and whether it has a client certificate."""
    command = [sys.executable, "-c", PRINT_TLS_STATE]
    if os.geteuid() == 0:  # Drop the capabilities with which root ignores file permissions.
        setpriv = require_program("setpriv", "util-linux")
        command = [setpriv, "--bounding-set=-dac_override,-dac_read_search", *command]
    variables = build_environment(
        HOME=str(home),
        POOLHOUSE_HOME=str(home.with_name("data")),
        DATABASE_URL=database_url,
        DJANGO_SETTINGS_MODULE="poolhouse.settings",
    )
    result = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return [word == "True" for word in result.stdout.split()]


def write_client_certificate(authority, directory):
    directory.mkdir(parents=True)
    certificate = authority.issue_cert("poolhouse.example.org")
    certificate.cert_chain_pems[0].write_to_path(directory / "postgresql.crt")
    certificate.private_key_pem.write_to_path(directory / "postgresql.key")
    (directory / "postgresql.key").chmod(0o600)


@pytest.mark.parametrize("query", ["", "?sslmode=require"])
def test_connection_is_encrypted(database_url, unreadable_home, query):
    assert get_tls_state(database_url + query, unreadable_home) == [True, False]


def test_certificates_in_the_url_are_used(database_url, unreadable_home, authority, tmp_path):
    directory = tmp_path / "certificates"
    write_client_certificate(authority, directory)
    authority.cert_pem.write_to_path(directory / "root.crt")
    query = f"?sslmode=verify-full&sslrootcert={directory}/root.crt"
    query += f"&sslcert={directory}/postgresql.crt&sslkey={directory}/postgresql.key"
    assert get_tls_state(database_url + query, unreadable_home) == [True, True]


def test_certificate_in_a_readable_home_is_used(database_url, authority, tmp_path):
    write_client_certificate(authority, tmp_path / "home" / ".postgresql")
    assert get_tls_state(database_url, tmp_path / "home") == [True, True]


@pytest.mark.parametrize("unit", ["web", "worker", "backup"])
def test_unit_sets_home_to_its_state_directory(unit):
    lines = (ROOT / "deploy" / f"poolhouse-{unit}.service").read_text().splitlines()
    assert {"Environment=HOME=/var/lib/poolhouse", "StateDirectory=poolhouse"} <= set(lines)
