"""Plain text and JSON log formatters. Both redact one-time links."""

import json
import logging
import re
from datetime import UTC, datetime

# Django and waitress log the URL of a failed request.
ONE_TIME_LINK = re.compile(r"(/(?:sign-in|welcome|new-password|invitation)/)[\w-]+")


def _redact_links(text: str) -> str:
    return ONE_TIME_LINK.sub(r"\1...", text)


class PlainLogFormatter(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")

    def format(self, record: logging.LogRecord) -> str:
        return _redact_links(super().format(record))


class JsonLogFormatter(logging.Formatter):
    """Formats a record as one line of JSON. The items of its `log_fields` become top-level keys."""

    def format(self, record: logging.LogRecord) -> str:
        log_fields = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat("T", "milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "process": record.process,
            "message": record.getMessage(),
            **getattr(record, "log_fields", {}),
        }
        if record.exc_info:
            log_fields["traceback"] = self.formatException(record.exc_info)
        return _redact_links(json.dumps(log_fields, default=str))
