"""Checks the documented production deployment: `python -m benchmarks.drills.deployment`."""

import json
import os
import ssl
import subprocess
import sys
import time
from collections.abc import Iterator
from datetime import timedelta
from itertools import cycle
from pathlib import Path
from unittest.mock import patch

import httpx2
import psycopg
lazy from django.core.files.base import ContentFile
lazy from django.core.files.storage import default_storage

from benchmarks.fault_injection.environment import TestDeployment, start_deployment
from tests.support.requirements import ROOT
from tests.support.servers import BackgroundProcess, SiteRunner, find_free_port, wait_until
lazy from benchmarks.fault_injection.fixtures import (
    LEADERBOARD_URL,
    OPEN_TASK_URL,
    create_campaign_fixture,
)
lazy from benchmarks.fault_injection.invariants import wait_for_jobs
lazy from benchmarks.fault_injection.load_generator import LoadGenerator, LoadResults
lazy from campaign.accounts.sign_in_links import Purpose, create_sign_in_link
lazy from campaign.models import User
lazy from campaign.storage import orphans
lazy from campaign.storage.files import get_referenced_files, save_file

Checks = Iterator[tuple[str, bool]]


def start_nginx(site: TestDeployment, port: int, upstreams: list[int]) -> Path:
    """Start nginx from deploy/nginx.conf with local ports and paths. Return the certificate."""
    key, certificate = site.directory / "privkey.pem", site.directory / "fullchain.pem"
    openssl_command = [
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-subj",
        "/CN=drill",
    ]
    openssl_command += [
        "-addext",
        "subjectAltName=IP:127.0.0.1",
        "-keyout",
        key,
        "-out",
        certificate,
    ]
    subprocess.run(openssl_command, check=True, capture_output=True)
    text = (ROOT / "deploy/nginx.conf").read_text()
    for old, new in {
        "server 127.0.0.1:8000": "; ".join(
            f"server 127.0.0.1:{upstream}" for upstream in upstreams
        ),
        "listen 80;": f"listen 127.0.0.1:{find_free_port()};",
        "listen 443": f"listen 127.0.0.1:{port}",
        "/etc/ssl/poolhouse": str(site.directory),
    }.items():
        text = text.replace(old, new)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temp_directives = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
    main_directives = "daemon off; master_process off; pid nginx.pid; error_log stderr; events {}"
    (site.directory / "nginx.conf").write_text(
        f"{main_directives} http {{ {temp_directives} {text} }}"
    )
    site.stack.enter_context(
        BackgroundProcess(["nginx", "-p", site.directory, "-c", "nginx.conf", "-e", "stderr"])
    )
    return certificate


def create_database(site: TestDeployment, name: str) -> str:
    with psycopg.connect(site.postgresql.url, autocommit=True) as connection:
        # An unprivileged role, as a managed database service would provide.
        connection.execute(f"CREATE USER {name}")
        connection.execute(f"CREATE DATABASE {name} OWNER {name}")
    return site.postgresql.url.removesuffix("postgres").replace("poolhouse@", f"{name}@") + name


def check_startup(site: TestDeployment) -> Checks:
    database = create_database(site, "fresh")
    machines = [SiteRunner(site.directory / f"m{n}", DATABASE_URL=database) for n in range(3)]
    servers = [
        site.stack.enter_context(machine.start("serve", "--port", "0")) for machine in machines
    ]
    yield (
        "three machines migrate one new database at once",
        all(server.wait_for_output("Poolhouse is at") for server in servers),
    )
    for server in servers:
        server.popen.terminate()
    for setting in ("POOLHOUSE_SECRET_KEY", "POOLHOUSE_S3_URL"):
        result = SiteRunner(site.directory / "odd", **{setting: ""}).run(
            "results", "clef", "earlier"
        )
        yield (
            f"a machine without {setting} is refused",
            result.returncode == 2 and setting in result.stderr,
        )


def check_reverse_proxy(site: TestDeployment, fixture) -> Checks:
    port, ports = find_free_port(), [find_free_port(), find_free_port()]
    url = f"https://127.0.0.1:{port}"
    with patch.dict(os.environ, POOLHOUSE_URL=url, POOLHOUSE_TRUSTED_PROXY="127.0.0.1"):
        web_servers = [
            site.start("serve", "--port", str(web_port), machine=f"web{web_port}")
            for web_port in ports
        ]
        deploy_check = SiteRunner(site.home).run("manage", "check", "--deploy")
    yield "check --deploy finds nothing", "no issues (0 silenced)" in deploy_check.stdout
    ssl_context = ssl.create_default_context(cafile=start_nginx(site, port, ports))
    for web_server in web_servers:
        web_server.wait_for_output("Poolhouse is at")
    browser = httpx2.Client(base_url=url, verify=ssl_context, trust_env=False, timeout=60)
    headers = browser.get(LEADERBOARD_URL).raise_for_status().headers
    policy = headers["Content-Security-Policy"]
    yield (
        "HSTS, and no inline script",
        "Strict-Transport-Security" in headers and "unsafe" not in policy,
    )
    link = create_sign_in_link(Purpose.SIGN_IN, User.objects.first())
    cookies = browser.get(link).headers.get_list("Set-Cookie")
    yield (
        "signing in sets only secure cookies",
        bool(cookies) and all("Secure" in cookie for cookie in cookies),
    )
    yield (
        "both servers accept the session",
        all(browser.get("/api/v1/account/").is_success for _ in web_servers),
    )
    browser.headers["Authorization"] = f"Token {fixture.team_tokens[0]}"
    content = fixture.files[0].read_bytes()
    receipt_url = browser.post(f"{OPEN_TASK_URL}submissions/", files={"file": content}).headers[
        "Location"
    ]
    wait_until(lambda: browser.get(receipt_url).json()["state"] != "checking")
    yield (
        "another machine's worker accepts an upload",
        browser.get(receipt_url).json()["state"] == "accepted",
    )
    logs = [web_server.output for web_server in web_servers]
    log_entries = [
        [json.loads(line) for line in log.splitlines() if line[:1] == "{"] for log in logs
    ]
    yield (
        "each server logs its requests as JSON",
        all(any("status" in entry for entry in entries) for entries in log_entries),
    )
    secrets = fixture.team_tokens[0], link.split("/")[-2]
    yield (
        "no log has the link or the token",
        not any(secret in log for secret in secrets for log in logs),
    )
    site.kill(web_servers[0])
    yield (
        "the site stays up after one server is killed",
        all(browser.get("/healthz").is_success for _ in range(4)),
    )
    site.kill(web_servers[1])


def check_backup(site: TestDeployment, fixture) -> Checks:
    load, files = (
        LoadGenerator(site.port, fixture, 300, results := LoadResults()),
        cycle(fixture.files),
    )
    load.start_user(
        load.run_team,
        fixture.team_tokens[1],
        [(second, next(files)) for second in range(0, 300, 2)],
    )
    for assessor_session in fixture.assessor_sessions:
        load.start_user(load.run_assessor, assessor_session, 0, 0.5)
    wait_until(lambda: results.uploads)
    earlier_keys, backup = set(results.judgments), site.directory / "site.zip"
    backup_result = SiteRunner(site.home).run("backup", backup)
    load.stop()
    yield "a backup succeeds under load", backup_result.returncode == 0 and not results.errors
    refused_restore = SiteRunner(site.home).run("restore", backup)
    yield (
        "restore refuses the running site",
        refused_restore.returncode == 2 and "has data" in refused_restore.stderr,
    )
    database = create_database(site, "restored")
    restored_site = SiteRunner(site.directory / "copy", DATABASE_URL=database, POOLHOUSE_S3_URL="")
    restore_result = restored_site.run("restore", backup)
    with psycopg.connect(database) as connection:
        keys = {key for (key,) in connection.execute("SELECT key::text FROM assessments_judgment")}
    yield (
        "the backup restores, with all earlier judgments",
        restore_result.returncode == 0 and keys > earlier_keys,
    )


def check_orphan_cleanup(site: TestDeployment) -> Checks:
    wait_for_jobs()
    orphaned_file = save_file("rankings", ContentFile(b"left by a killed worker"))
    foreign_file = default_storage.save("rankings/another-database", ContentFile(b"theirs"))
    yield "a recent orphaned file stays in the bucket", orphans.delete_orphaned_files() == []
    time.sleep(2)
    with patch.object(orphans, "ORPHAN_GRACE_PERIOD", timedelta(0)):
        deleted = orphans.delete_orphaned_files()
    others_exist = all(map(default_storage.exists, [foreign_file, *get_referenced_files()]))
    yield "only the expired orphaned file is deleted", orphaned_file in deleted and others_exist


def main() -> None:
    with start_deployment("production") as site:
        fixture = create_campaign_fixture(site.directory, runs=3, teams=2, assessors=4, depth=100)
        site.start_site()
        failure_count = 0
        for checks in (
            check_startup(site),
            check_reverse_proxy(site, fixture),
            check_backup(site, fixture),
            check_orphan_cleanup(site),
        ):
            for description, passed in checks:
                print(f"{'held' if passed else 'BROKEN':<8}{description}", flush=True)
                failure_count += not passed
    sys.exit(bool(failure_count))


if __name__ == "__main__":
    main()
