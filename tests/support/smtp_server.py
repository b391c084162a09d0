"""A real SMTP server on loopback, whose replies a test can script."""

import asyncio
import email.policy
import threading
from collections import defaultdict
from contextlib import contextmanager

from aiosmtpd.controller import Controller

from tests.support.servers import find_free_port

DISCONNECT = "disconnect"


class ScriptedRelay:
    """`replies[command, address]` lists the replies to give before the relay starts accepting."""

    def __init__(self, port):
        self.port = port
        self.replies = defaultdict(list)
        self.messages = []
        self.recipients = []
        # While `data_gate` is clear, the relay does not reply to a message.
        self.data_received, self.data_gate = threading.Event(), threading.Event()
        self.data_gate.set()

    def pop_reply(self, command, address, server):
        replies = self.replies[command, address]
        reply = replies.pop(0) if replies else None
        if reply == DISCONNECT:
            server.transport.abort()
        return reply

    async def handle_RCPT(self, server, session, envelope, address, options):
        if reply := self.pop_reply("RCPT", address, server):
            return reply
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.data_received.set()
        while not self.data_gate.is_set():
            await asyncio.sleep(0.01)
        if reply := self.pop_reply("DATA", envelope.rcpt_tos[0], server):
            return reply
        self.messages.append(
            email.message_from_bytes(envelope.content, policy=email.policy.default)
        )
        self.recipients += envelope.rcpt_tos
        return "250 OK"


@contextmanager
def run_smtp_server(port=None, **options):
    relay = ScriptedRelay(port or find_free_port())
    controller = Controller(
        relay, hostname="127.0.0.1", port=relay.port, server_hostname="relay.test", **options
    )
    controller.start()
    try:
        yield relay
    finally:
        relay.data_gate.set()
        controller.stop()
