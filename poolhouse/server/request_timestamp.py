"""Recording the time at which a request's last byte arrived.

Waitress reads a complete request before it waits for a free thread. Under load, that wait and
Django's parsing of a large body must not make an upload miss its deadline.
"""

from datetime import datetime
from typing import Any

from django.utils import timezone
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.task import WSGITask

from runs.http.arrival_time import ARRIVAL_TIME_KEY


class TimestampedRequestParser(HTTPRequestParser):
    received_at: datetime

    def received(self, data: bytes) -> int:
        self.received_at = timezone.now()
        return super().received(data)


class TimestampedWSGITask(WSGITask):
    def get_environment(self) -> dict[str, Any]:
        environment = super().get_environment()
        environment[ARRIVAL_TIME_KEY] = self.request.received_at
        return environment

    def build_response_header(self) -> bytes:
        # During a shutdown, tell the client not to send another request on this connection.
        if not self.channel.server.accepting and len(self.channel.requests) == 1:
            self.set_close_on_finish()
        return super().build_response_header()


class TimestampingChannel(HTTPChannel):
    parser_class = TimestampedRequestParser
    task_class = TimestampedWSGITask
