"""REDIS_URL and the sweep, against real Redis servers."""

import re
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from urllib.parse import quote

import pytest
import redis
from celery import Celery
from django.core.exceptions import ImproperlyConfigured
from kombu.exceptions import OperationalError

from campaign.models import Job
from poolhouse.config.broker import build_broker_settings
from tests.support import factories
from tests.support.live_site import make_live_site, queue_small_import, wait_for_job
from tests.support.requirements import require_program
from tests.support.servers import BackgroundProcess, SiteRunner, find_free_port, run_redis_server

PASSWORD = "a;b/c@d%"
SWEEP_THREE_TIMES = """
from poolhouse.server.startup import open_site
open_site()
from poolhouse.celery import sweep_queues
for _ in range(3):
    sweep_queues(["checks", "bulk"])
"""


@contextmanager
def start_redis(*options):
    command = [
        require_program("redis-server", "redis-server"),
        "--bind",
        "127.0.0.1",
        "--port",
        "0",
    ]
    with BackgroundProcess([*command, "--save", "", *map(str, options)]) as server:
        server.wait_for_output("(?i)ready to accept connections")
        yield


@pytest.fixture(scope="module")
def tls_server(tmp_path_factory):
    """Yield the port of a Redis server and its self-signed certificate, valid for 127.0.0.1."""
    directory, port = tmp_path_factory.mktemp("tls"), find_free_port()
    certificate, key = directory / "certificate.pem", directory / "key.pem"
    command = [
        require_program("openssl", "openssl"),
        "req",
        "-x509",
        "-nodes",
        "-newkey",
        "rsa:2048",
    ]
    command += ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*command, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    files = ["--tls-cert-file", certificate, "--tls-key-file", key]
    with start_redis("--tls-port", port, "--tls-auth-clients", "no", *files):
        yield port, certificate


def connect_to_broker(redis_url):
    with Celery(set_as_current=False, fixups=[]) as app:
        app.conf.update(build_broker_settings(redis_url))
        with app.connection_for_write() as broker:
            broker.ensure_connection(max_retries=0)
            return broker.default_channel.client.client_info()


def test_tls_refuses_an_untrusted_certificate(tls_server):
    port, _certificate = tls_server
    with pytest.raises(OperationalError, match="certificate verify failed: self.signed"):
        connect_to_broker(f"rediss://127.0.0.1:{port}/0")


def test_tls_refuses_a_trusted_certificate_for_another_host_name(tls_server):
    port, certificate = tls_server
    with pytest.raises(OperationalError, match="Hostname mismatch"):
        connect_to_broker(f"rediss://localhost:{port}/0?ssl_ca_certs={certificate}")


def test_worker_logs_untrusted_certificate(tls_server, transactional_db):
    site = make_live_site(REDIS_URL=f"rediss://127.0.0.1:{tls_server[0]}/0")
    with site.start("worker", "--queue", "bulk", "--processes", "1") as worker:
        worker.wait_for_output("Redis cannot be reached.*certificate verify failed")


def test_worker_runs_jobs_over_tls_and_ignores_celery_variables(
    tls_server, transactional_db, tmp_path
):
    port, certificate = tls_server
    job = queue_small_import(
        factories.make_collection(factories.make_campaign()), tmp_path / "a.tsv"
    )
    with run_redis_server() as other_url, closing(redis.Redis.from_url(other_url)) as other_server:
        names = ("BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL", "RESULT_BACKEND")
        site = make_live_site(
            REDIS_URL=f"rediss://127.0.0.1:{port}/0?ssl_ca_certs={certificate}",
            CELERY_CONFIG_MODULE="missing_module",
            CELERY_LOADER="missing_module:Loader",
            **{f"CELERY_{name}": other_url for name in names},
        )
        with site.start("worker", "--queue", "bulk", "--processes", "1"):
            wait_for_job(job, state="done")
        assert other_server.info()["total_connections_received"] == 1


def test_unix_socket_works_with_password_and_database():
    # pytest's directories are too long for a socket's path.
    with tempfile.TemporaryDirectory() as directory:
        path = f"{directory}/redis.sock"
        with start_redis("--unixsocket", path, "--requirepass", PASSWORD):
            url = f"unix://:{quote(PASSWORD, safe=';')}@{path}?db=3"
            assert connect_to_broker(url)["db"] == 3


@pytest.mark.parametrize(
    ("redis_url", "expected_message"),
    [
        ("amqp://:secret@127.0.0.1/0", "does not support amqp://"),
        ("secret", "without a scheme"),
        ("redis://:secret@127.0.0.1:port/0", "invalid host or port"),
        ("redis://:secret@/0", "names no host"),
        ("redis://:secret@127.0.0.1/jobs", "database must be a number"),
        ("redis://127.0.0.1/0?ssl_ca_certs=ca.pem", "unknown option 'ssl_ca_certs'"),
        ("rediss://127.0.0.1/0?ssl_check_hostname=false", "unknown option 'ssl_check_hostname'"),
        ("rediss://127.0.0.1/0?ssl_cert_reqs=none", "cannot turn certificate verification off"),
        ("rediss://127.0.0.1/0?ssl_ca_certs=missing.pem", "ssl_ca_certs=missing.pem"),
        ("unix://redis.sock", "absolute path"),
    ],
)
def test_invalid_redis_url_is_rejected(redis_url, expected_message):
    with pytest.raises(ImproperlyConfigured, match=re.escape(expected_message)) as exc_info:
        build_broker_settings(redis_url)
    assert "secret" not in str(exc_info.value)


def test_sentinel_is_refused_at_start(tmp_path):
    result = SiteRunner(tmp_path, REDIS_URL=f"sentinel://127.0.0.1:{find_free_port()}").run(
        "worker"
    )
    assert result.returncode == 2 and "does not support sentinel://" in result.stderr


def test_sweeps_leave_one_message_for_each_due_job(transactional_db):
    Job.objects.bulk_create(Job(queue=queue) for queue in ["checks"] * 2 + ["bulk"] * 150)
    with run_redis_server() as redis_url, closing(redis.Redis.from_url(redis_url)) as server:
        environment = make_live_site(REDIS_URL=redis_url).env
        subprocess.run([sys.executable, "-c", SWEEP_THREE_TIMES], env=environment, check=True)
        assert (server.llen("poolhouse:checks"), server.llen("poolhouse:bulk")) == (2, 100)
