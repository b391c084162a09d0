"""The web server's I/O loop, on real sockets."""

import random
import socket
import threading
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import pytest

from poolhouse.server.socket_poller import SocketPoller
from poolhouse.server.web import create_waitress_server
from tests.support.servers import wait_until


def send_repeated_body(environ, start_response):
    body = environ["wsgi.input"].read() * int(environ["QUERY_STRING"])
    start_response("200 OK", [("Content-Length", str(len(body)))])
    return [body]


@pytest.fixture
def server():
    server = create_waitress_server(socket.create_server(("127.0.0.1", 0)), threads=2)
    server.application = send_repeated_body
    poller, stop_event = SocketPoller(server._map), threading.Event()

    def run_loop():
        while not stop_event.is_set():
            poller.poll(0.05)

    thread = threading.Thread(target=run_loop)
    thread.start()
    yield server
    stop_event.set()
    thread.join()
    server.task_dispatcher.shutdown()
    for channel in list(server.active_channels.values()):
        channel.handle_close()
    server.close()


def connect(server):
    return closing(HTTPConnection("127.0.0.1", int(server.effective_port), timeout=30))


def test_every_request_is_answered_as_connections_idle_close_and_reopen(server):
    rng = random.Random(1)
    with ExitStack() as stack:
        connections = [stack.enter_context(connect(server)) for _ in range(6)]
        for _ in range(40):
            expected_bodies = {}
            for connection in rng.sample(connections, 3):
                # The largest response exceeds the socket's buffer, so the loop must send the rest.
                body, count = rng.randbytes(rng.choice([1, 500])), rng.choice([0, 1, 1, 10_000])
                headers = {"Connection": rng.choice(["close", "keep-alive"])}
                connection.request("POST", f"/?{count}", body, headers)
                expected_bodies[connection] = body * count
            for connection, expected_body in expected_bodies.items():
                assert connection.getresponse().read() == expected_body
            rng.choice(connections).close()
    wait_until(lambda: not server.active_channels, 30)


def test_descriptor_of_an_expired_connection_serves_a_new_one(server):
    with socket.create_connection(("127.0.0.1", int(server.effective_port)), 30) as idle_socket:
        [channel] = wait_until(lambda: list(server.active_channels.values()))
        channel.last_activity = server.next_channel_cleanup = 0
        assert idle_socket.recv(1) == b""
        with connect(server) as connection:
            connection.request("POST", "/?2", b"a")
            assert connection.getresponse().read() == b"aa"
