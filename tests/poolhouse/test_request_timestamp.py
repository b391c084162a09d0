"""The arrival time that the web server records for a request."""

import socket
from types import SimpleNamespace

from django.utils import timezone

from poolhouse.server.web import create_waitress_server
from runs.http.arrival_time import get_arrival_time


def test_arrival_time_is_recorded_at_last_byte_not_at_dispatch():
    listener = socket.create_server(("127.0.0.1", 0))
    server, pending_tasks, arrival_times = create_waitress_server(listener, threads=0), [], []

    def application(environ, start_response):
        arrival_times.append(get_arrival_time(SimpleNamespace(META=environ)))
        start_response("204 No Content", [])
        return []

    server.application, server.add_task = application, pending_tasks.append
    client_socket, server_socket = socket.socketpair()
    with client_socket, server_socket:
        channel = server.channel_class(server, server_socket, ("127.0.0.1", 0), server.adj, map={})
        channel.received(b"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\n\r\na")
        before = timezone.now()
        channel.received(b"b")
        after = timezone.now()
        pending_tasks[0].service()
    server.close()
    assert before <= arrival_times[0] <= after
