"""The whole loop through the API of real processes: embedded, and on PostgreSQL with a worker."""

import re
import subprocess
import sys
from uuid import uuid4

import httpx2
import psycopg
import pytest
import redis

from tests.support.requirements import ROOT, build_environment
from tests.support.servers import SiteRunner, run_postgresql_server, run_redis_server, wait_until
from tests.support.small_campaign import AP, FILES, P_LD_AT_10, PASSWORD, POOL_SIZE, RELEVANT


class ApiClient:
    def __init__(self, url, token=None):
        self.url = url
        headers = {"Authorization": f"Token {token}"} if token else {}
        self.client = httpx2.Client(
            base_url=f"{url}/api/v1/campaigns/lab/", headers=headers, timeout=60, trust_env=False
        )

    def get(self, path):
        return self.client.get(path)

    def post(self, path, file=None, field="file", **body):
        upload = {"files": {field: (file, FILES[file])}, "data": body} if file else None
        response = self.client.post(path, **(upload or {"json": body}))
        assert response.is_success, response.text
        return response.content and response.json()

    def wait_for_job(self, jobs):
        (job,) = jobs if isinstance(jobs, list) else [jobs]
        wait_until(lambda: self.get(f"jobs/{job['id']}/").json()["finished_at"])
        assert self.get(f"jobs/{job['id']}/").json()["state"] == "done"

    def wait_for_verdict(self, submission):
        path = f"tasks/multi/submissions/{submission['id']}/"
        wait_until(lambda: self.get(path).json()["state"] != "checking")
        return self.get(path).json()

    def invite(self, email, **role):
        token = self.post("invitations/", email=email, **role)["link"].rstrip("/").split("/")[-1]
        url = f"{self.url}/api/v1/invitation/{token}/"
        return ApiClient(
            self.url, ApiClient(self.url).post(url, name=email, password=PASSWORD)["token"]
        )


def set_up_campaign(server):
    token = server.wait_for_output(r"one-time link:\s+\S+/([\w-]+)/\s")[1]
    api, account = f"{server.url}/api/v1", {"name": "O", "email": "o@example.org"}
    ApiClient(server.url).post(f"{api}/welcome/{token}/", **account, password=PASSWORD)
    first = ApiClient(server.url).post(f"{api}/sign-in/", **account, password=PASSWORD)
    organizer = ApiClient(server.url, first["token"])
    organizer.post(f"{api}/campaigns/", slug="lab", title="Lab", is_public=True)
    organizer.post("tracks/", slug="adhoc", title="Ad hoc", grades={"0": "No", "1": "Yes"})
    for language, documents, topics in [
        ("en", "en.jsonl", "topics-en.trec"),
        ("de", "de.sgml", "topics-de.tsv"),
    ]:
        organizer.post("collections/", slug=language, language=language)
        organizer.wait_for_job(
            organizer.post(f"collections/{language}/imports/", documents, "files")
        )
        organizer.post("tracks/adhoc/topics/import/", topics, language=language)
    task = {"topic_languages": ["de"], "collections": ["en", "de"], "quota": 1}
    organizer.post("tasks/", track="adhoc", slug="multi", title="Multi", **task)
    organizer.post("tracks/adhoc/topics/release/", split="test")
    team = organizer.post("teams/", name="Stems")["id"]
    member = organizer.invite("m@example.org", kind="member", team=team)
    return organizer, member, organizer.invite("a@example.org", kind="assessor")


def upload_runs(member):
    assert "Straßenbahnen" in member.get("tracks/adhoc/topics/download/?language=de").text
    bad = member.wait_for_verdict(member.post("tasks/multi/submissions/", "bad.txt"))
    problems = {problem["kind"]: problem for problem in bad["report"]["problems"]}
    assert bad["state"] == "rejected" and problems["unknown document"]["examples"][0]["line"] == 2
    return member.post("tasks/multi/submissions/", "good.txt.gz", name="mine")


def judge_and_release(organizer, member, assessor):
    organizer.wait_for_job(organizer.post("tracks/adhoc/pool/builds/", depth=3))
    organizer.post("tracks/adhoc/assignments/automatic/")
    judgments = [
        {
            "assignment": assignment["id"],
            "document": item["document"],
            "key": str(uuid4()),
            "grade": int((assignment["topic"], item["document"]) in RELEVANT),
        }
        for assignment in assessor.get("my-assignments/").json()["results"]
        for item in assessor.get(f"my-assignments/{assignment['id']}/items/").json()["results"]
    ]
    assert len(judgments) == POOL_SIZE
    assessor.post("my-judgments/", judgments=judgments)
    organizer.wait_for_job(organizer.post("tracks/adhoc/qrels-versions/"))
    wait_until(lambda: organizer.get("tasks/multi/leaderboard/").json()["is_complete"])

    public = ApiClient(organizer.url)
    for path in ("tasks/multi/leaderboard/", "tasks/multi/qrels/"):
        assert member.get(path).status_code == public.get(path).status_code == 404
    organizer.post("tracks/adhoc/releases/", audience="public", with_qrels=True)
    (row,) = public.get("tasks/multi/leaderboard/").json()["rows"]
    assert (row["run"], row["team"]) == ("mine", "Stems")
    assert [row["scores"]["AP"], row["scores"]["P_LD@10"]] == pytest.approx([AP, P_LD_AT_10])
    assert len(member.get("tasks/multi/qrels/").text.splitlines()) == POOL_SIZE


def test_campaign_workflow_runs_embedded(tmp_path):
    with SiteRunner(tmp_path, POOLHOUSE_WARM_UP="on").run_server() as server:
        assert httpx2.get(f"{server.url}/healthz", trust_env=False).status_code == 200
        organizer, member, assessor = set_up_campaign(server)
        assert member.wait_for_verdict(upload_runs(member))["state"] == "accepted"
        judge_and_release(organizer, member, assessor)
    assert (tmp_path / "secret-key").stat().st_mode & 0o777 == 0o600


def test_campaign_workflow_runs_on_postgresql_and_worker_recovers_lost_job(tmp_path):
    with run_postgresql_server() as database, run_redis_server() as broker:
        site = SiteRunner(tmp_path, DATABASE_URL=database, REDIS_URL=broker)
        with site.run_server() as server:
            with site.start("worker"):
                organizer, member, assessor = set_up_campaign(server)
                member.wait_for_verdict(member.post("tasks/multi/submissions/", "bad.txt"))
            # With no worker the job waits, its message is lost, and the next worker finds it.
            submission = member.post("tasks/multi/submissions/", "good.txt.gz", name="mine")
            messages = redis.Redis.from_url(broker)
            assert messages.llen("poolhouse:checks") >= 1
            messages.flushall()
            assert (
                member.get(f"tasks/multi/submissions/{submission['id']}/").json()["state"]
                == "checking"
            )
            with site.start("worker"):
                assert member.wait_for_verdict(submission)["state"] == "accepted"
                judge_and_release(organizer, member, assessor)
    assert not (tmp_path / "poolhouse.sqlite3").exists()


def test_concurrency_tests_pass_on_postgresql():
    with run_postgresql_server() as database:
        paths = [
            path
            for path in sorted((ROOT / "tests").rglob("test_*.py"))
            if re.search(r"mark\.concurrency", path.read_text())
        ]
        command = [sys.executable, "-m", "pytest", "-q", "-m", "concurrency", *paths]
        env = build_environment(TEST_DATABASE_URL=database, DJANGO_SETTINGS_MODULE="tests.settings")
        result = subprocess.run([*command, "--reuse-db"], cwd=ROOT, env=env, capture_output=True)
        assert result.returncode == 0, result.stdout.decode()
        with psycopg.connect(database) as connection:
            databases = connection.execute("SELECT datname FROM pg_database").fetchall()
    assert [name for (name,) in databases if name.startswith("test_")]


def test_non_localhost_bind_warns_of_no_encryption(tmp_path):
    # Not 127.0.0.1, and so taken for a network, yet still this machine's loopback.
    with SiteRunner(tmp_path).run_server("--host", "127.0.0.2") as server:
        server.wait_for_output("not encrypted")
        response = httpx2.get(server.url, headers={"Host": "laptop.local"}, trust_env=False)
        assert response.status_code == 200
