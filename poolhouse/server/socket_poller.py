"""One step of waitress's I/O loop, at a cost that does not grow with idle connections.

Waitress's own loop asks every connection what it waits for, twice for each request.
"""

import selectors
from typing import Any

from waitress import wasyncore
from waitress.channel import HTTPChannel


class SocketPoller:
    """Polls the dispatchers in `socket_map`, which waitress keys by file descriptor."""

    def __init__(self, socket_map: dict[int, Any]) -> None:
        self.socket_map, self.selector = socket_map, selectors.DefaultSelector()
        self.dispatchers: dict[int, Any] = {}
        # All but the idle connections, which wait for input and change only when they get some.
        self.active_descriptors: set[int] = set()

    def poll(self, timeout: float) -> None:
        for descriptor in list(self.active_descriptors):
            self._update_registration(descriptor)
        # Compare pairs, because a new connection may have the descriptor of a closed one.
        for descriptor, _dispatcher in self.socket_map.items() ^ self.dispatchers.items():
            self._update_registration(descriptor)
        for key, events in self.selector.select(timeout):
            self.active_descriptors.add(key.fd)
            if events & selectors.EVENT_READ and self.socket_map.get(key.fd) is key.data:
                wasyncore.read(key.data)
            if events & selectors.EVENT_WRITE and self.socket_map.get(key.fd) is key.data:
                wasyncore.write(key.data)

    def _update_registration(self, descriptor: int) -> None:
        dispatcher, events, is_active = self.socket_map.get(descriptor), 0, False
        if dispatcher is None:
            self.dispatchers.pop(descriptor, None)
        else:
            self.dispatchers[descriptor] = dispatcher
            # Read `requests` first: a request thread changes the connection until it is empty.
            is_active = not isinstance(dispatcher, HTTPChannel) or bool(dispatcher.requests)
            events = selectors.EVENT_READ if dispatcher.readable() else 0
            if dispatcher.writable() and not dispatcher.accepting:
                events |= selectors.EVENT_WRITE
            is_active |= events != selectors.EVENT_READ
        if is_active:
            self.active_descriptors.add(descriptor)
        else:
            self.active_descriptors.discard(descriptor)
        key = self.selector.get_map().get(descriptor)
        if key and key.events == events and key.data is dispatcher:
            return
        if key:
            self.selector.unregister(descriptor)
        if events:
            self.selector.register(descriptor, events, dispatcher)
