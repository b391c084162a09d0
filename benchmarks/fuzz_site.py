"""The API fuzzer's site: the access tests' campaign, with every request rolled back."""

import logging
import threading
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from django.core.signals import request_finished, request_started
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections, connection, transaction
from django.urls import reverse
from waitress import create_server

from campaign.jobs import run_pending_jobs
from tests.access.fixtures import build_campaign_fixture, enter_phase, populate_fixture
from tests.access.test_every_url import RULE_MODULES, RULES

ROOT = Path(__file__).parent.parent


class CrashCollector(logging.Handler):
    """Collects each logged exception's type, message and innermost frame in this repository."""

    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        if record.exc_info and (error := record.exc_info[1]):
            frames = traceback.extract_tb(error.__traceback__)
            project_frames = [
                frame for frame in frames if frame.filename.startswith(str(ROOT))
            ] or frames
            innermost = project_frames[-1]
            location = f"{innermost.filename.removeprefix(f'{ROOT}/')}:{innermost.lineno}"
            self.messages.append(f"{type(error).__name__} at {location}: {str(error)[:120]!r}")


def build_site() -> tuple[Any, list[str]]:
    """Return the campaign fixture, open for runs, and a valid URL for each API route."""
    site = populate_fixture(build_campaign_fixture(), RULE_MODULES.values())
    enter_phase("open", site)
    api_rules = {name: rule for name, rule in RULES.items() if name.startswith("api:")}
    return site, [reverse(name, args=rule.arguments(site)) for name, rule in api_rules.items()]


def start_server() -> str:
    """Serve on loopback and return the URL. Each request and its jobs are rolled back."""
    django_application = get_wsgi_application()
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)

    def application(environ: dict[str, Any], start_response: Callable[..., Any]) -> list[bytes]:
        with transaction.atomic():
            response = django_application(environ, start_response)
            body = b"".join(response)
            response.close()
            if environ["REQUEST_METHOD"] != "GET" and response.status_code < 300:
                run_pending_jobs()
                if connection.vendor == "postgresql":
                    connection.check_constraints()
            transaction.set_rollback(True)
        return [body]

    server = create_server(application, host="127.0.0.1", port=0, threads=1)
    threading.Thread(target=server.run, daemon=True).start()
    return f"http://127.0.0.1:{server.effective_port}"


def close_connections() -> None:
    """Close all database connections, which would block the scratch PostgreSQL's shutdown."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
                "WHERE datname = current_database() AND pid <> pg_backend_pid()"
            )
    connection.close()
