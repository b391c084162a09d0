"""Running waitress so that a shutdown answers every request that has begun to arrive.

Waitress's own `run` leaves the I/O loop at once, waits 5 s for the requests in progress, and
drops the queued ones.
"""

import logging
import socket
import time
from typing import Any

from waitress import wasyncore

from poolhouse.server.shutdown import POLL_SECONDS, Shutdown
from poolhouse.server.socket_poller import SocketPoller

# A client that has just connected, or just had a response, may be about to send a request.
IDLE_SECONDS = 0.5

logger = logging.getLogger(__name__)


def run_until_drained(server: Any, shutdown: Shutdown) -> None:
    """Serve until a shutdown is requested, then until all connections close or its deadline."""
    poller = SocketPoller(server._map)
    while not shutdown.is_requested:
        poller.poll(POLL_SECONDS)
    _stop_listening(server)
    while server.active_channels and not shutdown.is_overdue():
        poller.poll(POLL_SECONDS)
        for channel in list(server.active_channels.values()):
            if _is_idle(channel):
                channel.handle_close()
    if open_count := len(server.active_channels):
        logger.warning("Shutdown timed out, and closes %d open connections", open_count)


def _stop_listening(server: Any) -> None:
    # A connection in the kernel's backlog may already hold a whole request.
    for _ in range(server.adj.backlog):
        server.handle_accept()
    # Not server.close(), which also closes the trigger that request threads wake the loop with.
    wasyncore.dispatcher.close(server)


def _is_idle(channel: Any) -> bool:
    is_busy = channel.requests or channel.request is not None or channel.total_outbufs_len
    if is_busy or time.time() - channel.last_activity < IDLE_SECONDS:
        return False
    try:
        return not channel.socket.recv(1, socket.MSG_PEEK)
    except OSError:  # No data, or a reset connection.
        return True
