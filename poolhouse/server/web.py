"""The web server."""

import socket
import sys
import threading
from contextlib import nullcontext
from importlib import import_module
from typing import Any

import click
import waitress
from django.conf import settings

from poolhouse.config.public_url import LOOPBACK_HOSTS
from poolhouse.server.application import CachingWSGIHandler
from poolhouse.server.draining import run_until_drained
from poolhouse.server.embedded_jobs import run_embedded_jobs
from poolhouse.server.precompute_process import run_precompute_process
from poolhouse.server.preload import preload_modules
from poolhouse.server.request_threads import start_request_threads
from poolhouse.server.request_timestamp import TimestampingChannel
from poolhouse.server.shutdown import Shutdown
from poolhouse.server.supervisor import ChildProcessGroup
from poolhouse.server.trusted_proxies import apply_proxy_headers
from poolhouse.server.wakeups import Wakeups

WILDCARD_HOSTS = ("0.0.0.0", "::")
# Each read is one step of the I/O loop, which at waitress's 8 KiB makes an upload costly.
RECEIVE_BUFFER_BYTES = 2**18
# After each query, a fast request waits up to this long for a slow one to release the GIL.
SWITCH_INTERVAL_SECONDS = 0.001


class WebServer:
    """Listens from construction on, so that the URLs that it prints already accept connections."""

    def __init__(self, host: str, port: int, threads: int = 8) -> None:
        import_module(settings.ROOT_URLCONF)  # Otherwise the first request would wait for it.
        self.host, self.threads = host, threads
        self.is_encrypted = settings.PUBLIC_URL.startswith("https://")
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            self.listening_socket = socket.create_server((host, port), family=family, backlog=1024)
        except OSError as error:
            raise click.ClickException(
                f"Cannot listen on {host}, port {port}: {error.strerror}. Try another --port."
            ) from error
        self.port = self.listening_socket.getsockname()[1]

    @property
    def url(self) -> str:
        host = "127.0.0.1" if self.host in WILDCARD_HOSTS else self.host
        return settings.PUBLIC_URL or f"http://{f'[{host}]' if ':' in host else host}:{self.port}"

    def print_urls(self) -> None:
        click.echo(f"Poolhouse is at {self.url}/")
        if self.host in WILDCARD_HOSTS and not settings.PUBLIC_URL:
            click.echo(
                f"Others on your network open http://{socket.gethostname()}:{self.port}/, "
                "or the same with this computer's IP address. Make invitations from there, "
                "so that their links work for them."
            )
        if self.host not in LOOPBACK_HOSTS and not self.is_encrypted:
            click.echo(
                "Warning: the connection is not encrypted. Anyone on this network can read "
                "passwords, runs and judgments as they pass. That may do for a classroom; "
                "a real campaign needs a TLS proxy.",
                err=True,
            )

    def run(self, processes: int = 1) -> None:
        if settings.REDIS_URL:
            click.echo("Jobs go to Redis: start `poolhouse worker` to run them.", err=True)
        shutdown, server_args = Shutdown(), (self.listening_socket, self.threads)
        jobs = nullcontext() if settings.REDIS_URL else run_embedded_jobs(shutdown)
        with jobs as wakeups, run_precompute_process() if settings.WARM_UP else nullcontext():
            if processes == 1:
                serve_requests(*server_args, shutdown)
                return
            children = ChildProcessGroup(processes, serve_in_child, *server_args, wakeups)
            try:
                children.supervise(shutdown)
            finally:
                # While any process has the socket open, new connections queue but are never
                # accepted.
                self.listening_socket.close()
                children.stop(shutdown)


def serve_in_child(listening_socket: socket.socket, threads: int, wakeups: Wakeups | None) -> None:
    shutdown = Shutdown()
    import_module(settings.ROOT_URLCONF)  # Otherwise the first request would wait for it.
    if wakeups:
        wakeups.connect()
    serve_requests(listening_socket, threads, shutdown)


def serve_requests(listening_socket: socket.socket, threads: int, shutdown: Shutdown) -> None:
    server = create_waitress_server(listening_socket, threads)
    if settings.WARM_UP:
        threading.Thread(target=preload_modules, daemon=True).start()
    sys.setswitchinterval(SWITCH_INTERVAL_SECONDS)
    run_until_drained(server, shutdown)


def create_waitress_server(listening_socket: socket.socket, threads: int) -> Any:
    server = waitress.create_server(
        apply_proxy_headers(CachingWSGIHandler(), settings.TRUSTED_PROXY_NETWORKS),
        clear_untrusted_proxy_headers=False,
        sockets=[listening_socket],
        threads=0,
        connection_limit=1000,
        asyncore_use_poll=True,
        recv_bytes=RECEIVE_BUFFER_BYTES,
        max_request_body_size=settings.MAX_UPLOAD_BYTES,
        url_scheme="https" if settings.SESSION_COOKIE_SECURE else "http",
        ident="Poolhouse",
    )
    start_request_threads(server.task_dispatcher, threads)
    server.channel_class = TimestampingChannel
    return server
