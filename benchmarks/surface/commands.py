"""Times every command as a process. `load` is timed while the campaign is built."""

import os
import re
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

from benchmarks.speed.harness import POOLHOUSE_COMMAND, REPOSITORY_ROOT
from benchmarks.surface.files import CampaignFiles
from benchmarks.surface.timer import Timer
from campaign.accounts.users import issue_token
from poolhouse.cli import COMMANDS
from tests.support.servers import BackgroundProcess, run_redis_server

SEPARATELY_TIMED_COMMANDS = {"load", "submit", "serve", "demo", "worker"}


def time_commands(
    large: SimpleNamespace, files: CampaignFiles, timer: Timer, name_pattern: str
) -> None:
    def time_command(name: str, *arguments: Any, **settings: str) -> None:
        command = [*POOLHOUSE_COMMAND, name.split()[0], *arguments]
        options: dict[str, Any] = {
            "cwd": REPOSITORY_ROOT,
            "env": os.environ | settings,
            "check": True,
        }
        if re.search(name_pattern, name):
            output_options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            timer.time_call(
                "command", name, lambda: subprocess.run(command, **options, **output_options)
            )

    def start_process(
        *arguments: str, until: str, **settings: str
    ) -> tuple[BackgroundProcess, Any]:
        process = BackgroundProcess(
            [*POOLHOUSE_COMMAND, *arguments], cwd=REPOSITORY_ROOT, env=os.environ | settings
        )
        name = f"{arguments[0]}, until ready"
        return process, timer.time_call("command", name, lambda: process.wait_for_output(until))

    qrels, runs, documents = files.qrels, files.runs, files / "news.jsonl"
    input_options = ["--documents", documents, "--topics", files / "topics.tsv"]
    with TemporaryDirectory() as directory:
        backup, restore_settings = (
            Path(directory, "backup"),
            {"POOLHOUSE_HOME": f"{directory}/restored"},
        )
        arguments_by_command: dict[str, list[Any]] = {
            "eval": [qrels, *runs],
            "eval-qa": [files / "judged-run.txt", "--questions", files / "questions.txt"],
            "measures": [],
            "check": [runs[0], *input_options],
            "convert topics": ["topics", files / "topics.tsv"],
            "convert documents": ["documents", documents],
            "convert qrels": ["qrels", qrels],
            "pool": ["--depth", "100", *runs],
            "select": [qrels, *runs, "--depth", "100", "--count", "500"],
            "estimate": [qrels, *runs, "--depth", "100"],
            "simulate": [qrels, *runs, "--depth", "100", "--budget", "5"],
            "label": [*input_options, "--pool", qrels, "--model", "model", "--dry-run"],
            "agreement": [qrels, files / "labels.txt"],
            "compare": [qrels, *runs, "--test", "randomization", "--against-first"],
            "search": [*input_options, "--language", "en"],
            "merge": [*runs[:10], "--method", "z-score"],
            "fuse": [*runs, "--method", "rrf"],
            "manage": ["check"],
            "results": large.task.url_args,
            "export": [large.campaign.slug, Path(directory, "export")],
            "backup": [backup],
            "restore": [backup],
            "import-documents": [large.campaign.slug, "spare", documents],
        }
        if (
            missing := COMMANDS.keys()
            - {name.split()[0] for name in arguments_by_command}
            - SEPARATELY_TIMED_COMMANDS
        ):
            raise SystemExit(f"No timing is set up for {', '.join(missing)}.")
        spare_collection, _ = large.campaign.collections.get_or_create(slug="spare", language="en")
        for name, arguments in arguments_by_command.items():
            time_command(name, *arguments, **(restore_settings if name == "restore" else {}))
        spare_collection.delete()
    if not re.search(name_pattern, "serve submit demo worker"):
        return
    server, ready_match = start_process("serve", "--port", "0", until=r"Poolhouse is at (\S+)/")
    with server:
        _, token = issue_token(large.users["organizer"], "benchmark")
        task_options = [
            "--url",
            ready_match[1],
            "--task",
            "/".join(large.task.url_args),
            "--dry-run",
        ]
        time_command(
            "submit", runs[0], *task_options, "--team", large.team.name, POOLHOUSE_TOKEN=token
        )
    with start_process("demo", "--port", "0", until="Ctrl-C")[0]:
        pass
    with (
        run_redis_server() as redis,
        start_process("worker", until="(?i)ready|running", REDIS_URL=redis)[0],
    ):
        pass
