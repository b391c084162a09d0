"""The data directory and backup of each released version open without data loss and are usable."""

import gzip
import json
import tarfile

import httpx2
import pytest

from tests.compatibility.comparison import (
    PASSWORD,
    SNAPSHOT_DIRECTORY,
    parse_response_body,
    restrict_to_expected_keys,
)
from tests.support.servers import SiteRunner, wait_until

VERSIONS = sorted(path.parent.name for path in SNAPSHOT_DIRECTORY.glob("*/home.tar.xz"))
TRACK_URL, TASK_URL = "/api/v1/campaigns/clef/tracks/adhoc/", "/api/v1/campaigns/clef/tasks/mono/"


def extract_home(snapshot_directory, site, home):
    with tarfile.open(snapshot_directory / "home.tar.xz") as archive:
        archive.extractall(home, filter="data")


def restore_backup(snapshot_directory, site, home):
    result = site.run("restore", snapshot_directory / "backup.zip")
    assert result.returncode == 0, result.stderr


def test_first_release_has_snapshot():
    assert "0.1.0" in VERSIONS


@pytest.mark.parametrize("install_snapshot", [extract_home, restore_backup])
@pytest.mark.parametrize("version", VERSIONS)
def test_released_site_opens_without_data_loss(version, install_snapshot, tmp_path):
    expected = json.loads(
        gzip.decompress((SNAPSHOT_DIRECTORY / version / "expected.json.gz").read_bytes())
    )
    site = SiteRunner(tmp_path)
    install_snapshot(SNAPSHOT_DIRECTORY / version, site, tmp_path)
    headers = {"Authorization": f"Token {expected['token']}"}
    with (
        site.run_server() as server,
        httpx2.Client(base_url=server.url, headers=headers, trust_env=False, timeout=60) as api,
    ):
        for url, expected_body in expected["answers"].items():
            response = api.get(url)
            assert response.status_code == 200, url
            actual_body = parse_response_body(
                response.content, response.headers["Content-Type"], server.url
            )
            assert restrict_to_expected_keys(expected_body, actual_body) == expected_body, url

        credentials = {"email": expected["email"], "password": PASSWORD}
        assert api.post("/api/v1/sign-in/", json=credentials).is_success

        def get_rescored_leaderboard():
            leaderboard = api.get(f"{TASK_URL}leaderboard/").json()
            return leaderboard["qrels_version"] == 2 and leaderboard["is_complete"] and leaderboard

        assert api.post(f"{TRACK_URL}qrels-versions/", json={}).status_code == 202
        means = {
            row["run"]: row["scores"]["AP"] for row in wait_until(get_rescored_leaderboard)["rows"]
        }
        # Topic 1 has its relevant document at rank 7 of this run, and topic 2 has none.
        assert means["own-run"] == pytest.approx((1 / 7 + 0) / 2)
