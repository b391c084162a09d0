"""After SIGTERM, the server completes requests that are in progress, queued or partially sent."""

import socket
import time
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from django.db import transaction
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart
from django.urls import reverse

from runs.models import Submission
from runs.submissions.deadlines import lock_task
from tests.support import factories
from tests.support.live_site import make_live_site
from tests.support.servers import wait_until
from tests.support.submissions import VALID_RUN, create_api_token, make_submission_fixture

WAITRESS_SHUTDOWN_SECONDS = 5
UPLOAD_COUNT = 5


def is_refusing_connections(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) != 0


@pytest.mark.parametrize("process_count", [1, 2])
def test_sigterm_loses_no_upload(transactional_db, process_count):
    site = make_submission_fixture(quota=UPLOAD_COUNT)
    path = reverse("api:submission-list", args=["clef", site.task.slug])
    body = encode_multipart(BOUNDARY, {"file": factories.make_uploaded_file("run.txt", VALID_RUN)})
    headers = {
        "Authorization": f"Token {create_api_token(site.member)}",
        "Content-Type": MULTIPART_CONTENT,
        "Content-Length": str(len(body)),
    }
    options = ("--threads", "1", "--processes", str(process_count))
    with make_live_site().run_server(*options) as server:
        port = urlsplit(server.url).port
        idle_client, *clients = (
            HTTPConnection("127.0.0.1", port, timeout=60) for _ in range(UPLOAD_COUNT + 1)
        )
        idle_client.request("GET", "/healthz")
        idle_client.getresponse().read()
        # The task's lock blocks the uploads in progress, and the others queue behind them.
        with transaction.atomic():
            lock_task(site.task)
            for client in clients[:-1]:
                client.request("POST", path, body, headers)
            clients[-1].request("POST", path, body[:-10], headers)
            server.popen.terminate()
            time.sleep(WAITRESS_SHUTDOWN_SECONDS + 1)
            wait_until(lambda: is_refusing_connections(port), 10)
            clients[-1].send(body[-10:])
        for client in clients:
            with closing(client):
                response = client.getresponse()
                assert (response.status, response.headers["Connection"]) == (202, "close")
        assert server.popen.wait(30) == 0
        assert "timed out" not in server.output and "Traceback" not in server.output
        idle_client.close()
    assert Submission.objects.count() == UPLOAD_COUNT
