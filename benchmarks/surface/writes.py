"""Times every write endpoint with its jobs, and rolls it back."""

from functools import partial
from types import SimpleNamespace
from typing import Any

from django.db import transaction

from assessments.models import Judgment
from benchmarks.surface.bodies import build_bodies
from benchmarks.surface.files import CampaignFiles
from benchmarks.surface.operations import iterate_operations
from benchmarks.surface.timer import Measurement, Timer
from campaign.jobs import run_pending_jobs
from tests.access.test_every_url import is_access_denied
from tests.support.factories import create_client


def time_writes(
    fixtures: list[SimpleNamespace], files: CampaignFiles, timer: Timer, name_pattern: str
) -> None:
    large = fixtures[0]
    judgment = Judgment.objects.graded().get(assessor=large.assignment.assessor, item=large.item)
    for name, method, user, urls, has_get_method in iterate_operations(fixtures, name_pattern):
        # A page's form calls the same function as its API endpoint, so it is not timed.
        if method == "get" or (has_get_method and not name.startswith("api:")):
            continue
        client = create_client(user)
        client.defaults["HTTP_HOST"] = "localhost"
        for url in urls:
            body = build_bodies(large, files, judgment).get(name) or {}
            with transaction.atomic():
                timing, response = timer.measure_call(partial(_write, client, method, url, body))
                transaction.set_rollback(True)
            if not is_access_denied(response):
                break
        if body and method == "post" and response.status_code >= 400:
            raise SystemExit(f"{name} refused its body: {response.content[:300]!r}")
        kind = "write" if response.status_code < 400 else "refusal"
        timer.add_measurement(Measurement(kind, f"{method.upper()} {name}", timing))


def _write(client: Any, method: str, url: str, body: dict[str, Any]) -> Any:
    has_file = any(hasattr(value, "read") for value in body.values())
    response = getattr(client, method)(url, body, format="multipart" if has_file else "json")
    for _chunk in response.streaming_content if response.streaming else ():
        pass
    run_pending_jobs()
    return response
