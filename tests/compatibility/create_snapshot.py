"""Create a snapshot of a small site: `python -m tests.compatibility.create_snapshot VERSION`.

Run it once for each release, and never edit its output. The site is the fixture of the access
tests, which has data for every feature. Modules that need Django are imported lazily, because
`open_site` must run first.
"""

import gzip
import json
import os
import sys
import tarfile
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

lazy from django.db import connection
lazy from django.test import Client
lazy from django.urls import reverse
lazy from django.utils import timezone

from poolhouse.server.startup import open_site
from tests.compatibility.comparison import PASSWORD, SNAPSHOT_DIRECTORY, parse_response_body
lazy from campaign.accounts.users import issue_token
lazy from campaign.jobs import run_pending_jobs
lazy from poolhouse.backups.create import create_backup
lazy from tests.access.fixtures import build_released_fixture
lazy from tests.access.test_every_url import RULE_MODULES, RULES

# These describe the program or its rendering, and not the data.
EXCLUDED_URL_NAMES = ("schema", "docs", "plot", "run-report-pdf", "queues", "judging-session")
EXCLUDED_URL_NAMES += ("pooled-display", "topic-search", "my-assignment-search")
PROSE_KEYS = {"notes", "explanation", "verdict"}


def keep_stable_values(current, later):
    """Return `current` without PROSE_KEYS and the scalar fields that differ in `later`."""
    if isinstance(current, dict):
        stable_keys = [
            key
            for key in current
            if isinstance(current[key], dict | list) or current[key] == later[key]
        ]
        return {
            key: keep_stable_values(current[key], later[key])
            for key in stable_keys
            if key not in PROSE_KEYS
        }
    if isinstance(current, list):
        return [keep_stable_values(*pair) for pair in zip(current, later, strict=True)]
    return current


def record_api_responses():
    site = build_released_fixture(RULE_MODULES.values())
    organizer = site.users["organizer"]
    organizer.set_password(PASSWORD)
    organizer.save()
    token = issue_token(organizer, "stored")[1]
    client = Client(headers={"host": "localhost", "authorization": f"Token {token}"})
    urls = [
        f"{reverse(name, args=rule.arguments(site))}?{query}".rstrip("?")
        for name, rule in RULES.items()
        if name.startswith("api:") and name.removeprefix("api:") not in EXCLUDED_URL_NAMES
        for query in ("", *rule.queries)
    ]

    def fetch_responses():
        responses = {url: client.get(url) for url in urls}
        return {
            url: parse_response_body(
                response.getvalue(), response["Content-Type"], "http://localhost"
            )
            for url, response in responses.items()
            if response.status_code == 200
        }

    fetch_responses()
    run_pending_jobs()
    current = fetch_responses()
    with mock.patch.object(timezone, "now", return_value=timezone.now() + timedelta(days=9000)):
        later = fetch_responses()
    stable_urls = [
        url for url in current if url in later and _has_same_shape(current[url], later[url])
    ]
    responses = {url: keep_stable_values(current[url], later[url]) for url in stable_urls}
    return {"email": organizer.email, "token": token, "answers": responses}


def _has_same_shape(current, later):
    try:
        return bool(keep_stable_values(current, later)) and (
            isinstance(current, dict | list) or current == later
        )
    except ValueError, LookupError, TypeError:
        return False


def main(version):
    (output_directory := SNAPSHOT_DIRECTORY / version).mkdir()
    with TemporaryDirectory() as home:
        os.environ.update(POOLHOUSE_HOME=home, DATABASE_URL="", REDIS_URL="")
        open_site()
        expected = json.dumps(record_api_responses(), indent=1)
        (output_directory / "expected.json.gz").write_bytes(gzip.compress(expected.encode()))
        create_backup(output_directory / "backup.zip")
        connection.cursor().execute("VACUUM")
        connection.close()
        with tarfile.open(output_directory / "home.tar.xz", "w:xz") as archive:
            for path in sorted(Path(home).iterdir()):
                if not path.name.endswith("-journal"):
                    archive.add(path, path.name)


if __name__ == "__main__":
    main(sys.argv[1])
