"""`poolhouse submit`, against a live server."""

import hashlib
import socket
import subprocess
import sys

import pytest
from click.testing import CliRunner

from poolhouse.cli import main
from poolhouse.cli.submit import command
from runs.models import Run, Submission
from tests.support import factories as make
from tests.support.requirements import build_environment
from tests.support.submissions import (
    INVALID_RUN,
    VALID_RUN,
    create_api_token,
    make_submission_fixture,
    run_worker_thread,
    update_instance,
)


@pytest.fixture
def site(transactional_db, live_server, tmp_path):
    site = make_submission_fixture()
    site.path, token = tmp_path / "run.txt", create_api_token(site.member)

    def submit(*options, text=VALID_RUN, token=token):
        site.path.write_text(text)
        arguments = [str(site.path), "--url", live_server.url, "--task", "clef/mono", *options]
        return CliRunner().invoke(main, ["submit", *arguments], env={"POOLHOUSE_TOKEN": token})

    site.submit = submit
    return site


def test_submit_uploads_waits_and_replaces(site):
    update_instance(site.task, quota=1, questions=["Which model?", "Which data?"])
    with run_worker_thread():
        dry = site.submit("--dry-run")
        assert dry.exit_code == 0 and "dry run" in dry.stdout and not Run.objects.exists()
        first = site.submit("--answer", "BM25", "--answer", "none", "--query-ms", "0")
        assert first.exit_code == 0 and first.stdout.startswith("bm25: The run is accepted.")
        assert hashlib.sha256(VALID_RUN.encode()).hexdigest() in first.stdout
        second = site.submit("--replace", "bm25", text="1 Q0 a 1 1 other\n")
    assert second.exit_code == 0 and "warning: topic 2 is missing" in second.stderr
    run = Run.objects.active().get()
    assert (run.name, run.lines, run.query_ms) == ("bm25", 1, 0)
    assert run.answers == {"Which model?": "BM25", "Which data?": "none"}


def test_bad_run_exits_2_with_file_and_line(site):
    with run_worker_thread():
        result = site.submit(text=INVALID_RUN)
    assert result.exit_code == 2 and "\nrun.txt:2: the score 'high'" in result.stderr


def test_rejected_submission_exits_2_with_remedy(site):
    make.make_member(make.make_team(site.campaign, "larks"), site.member)
    update_instance(site.task, deadline=make.get_time_from_now(-1))
    for result, expected_message in [
        (site.submit(token=""), "Set POOLHOUSE_TOKEN"),
        (site.submit(token="0" * 64), "does not accept the token"),
        (site.submit("--task", "clef/other"), "no such task"),
        (site.submit("--task", "mono"), "clef-2027/mono-de"),
        (site.submit("--url", "localhost"), "https://"),
        (site.submit(), "team: Say which team"),
        (site.submit("--team", "owls"), "deadline passed"),
        (site.submit("--team", "owls", "--baseline"), "baseline"),
        (site.submit("--replace", "best"), "no standing run named best"),
    ]:
        assert result.exit_code == 2 and expected_message in result.stderr, result.stderr


def test_timeout_or_unreachable_site_exits_1(site, monkeypatch):
    monkeypatch.setattr("poolhouse.client.connection.INITIAL_RETRY_SECONDS", 0)
    result = site.submit("--timeout", "0.1")
    assert result.exit_code == 1 and Submission.objects.get().get_absolute_url() in result.stderr
    with socket.socket() as unlistening_socket:
        unlistening_socket.bind(("127.0.0.1", 0))
        result = site.submit("--url", f"http://127.0.0.1:{unlistening_socket.getsockname()[1]}")
    assert result.exit_code == 1 and "No answer from" in result.stderr


def test_option_choices_equal_run_model_choices():
    options = {option.name: option for option in command.params}
    for name in ("topic_fields", "construction", "modality"):
        assert list(options[name].type.choices) == list(dict(Run._meta.get_field(name).choices))


def test_submit_imports_neither_django_nor_polars():
    code = "import sys, poolhouse.cli.submit; assert not {'django', 'polars'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], env=build_environment(), check=True)
