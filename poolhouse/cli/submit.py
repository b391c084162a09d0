"""`poolhouse submit`: upload a run to a site, and wait for its verdict."""

import os
import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import IO, Any

import click
lazy from rich.console import Console
lazy from rich.progress import wrap_file

from poolhouse.cli import INPUT_ERROR_EXIT_CODE, CommandInputError
from poolhouse.client import Client, RequestRefusedError, SiteUnavailableError, Task

EXIT_CODES = {"accepted": 0, "rejected": INPUT_ERROR_EXIT_CODE, "failed": 1}


@click.command("submit")
@click.argument("run", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--url", required=True, help="The site's address.")
@click.option("--task", required=True, metavar="CAMPAIGN/TASK")
@click.option("--team", help="The team's name, if you have several.")
@click.option("--name", help="The run's name. By default its tag, or the file's name.")
@click.option("--topic-language", "--language", metavar="CODE", help="If the task has several.")
@click.option("--topic-fields", type=click.Choice(["T", "TD", "TDN"]))
@click.option("--construction", type=click.Choice(["automatic", "manual"]))
@click.option("--modality", type=click.Choice(["text", "visual", "audio", "mixed"]))
@click.option("--query-ms", type=click.FloatRange(0), metavar="MS", help="The time per query.")
@click.option("--description", help="How the run was made.")
@click.option("--code-url", metavar="URL", help="A link to the code.")
@click.option("--answer", "answers", multiple=True, help="One for each question, in their order.")
@click.option(
    "--baseline", "origin", flag_value="baseline", help="For organizers. It needs no --team."
)
@click.option("--replace", metavar="NAME", help="The run that this one replaces, if it passes.")
@click.option("--dry-run", is_flag=True, help="Only check the file. This uses no slot.")
@click.option(
    "--timeout",
    type=click.FloatRange(0),
    default=3600,
    show_default=True,
    metavar="SECONDS",
    help="How long to wait for the verdict.",
)
def command(
    run: Path, url: str, task: str, replace: str | None, timeout: float, **details: Any
) -> None:
    """Upload a run with the token in POOLHOUSE_TOKEN, wait, and print the report.

    Exits 2 if the run is refused, and 1 if there is no verdict.
    """
    try:
        with Client(url) as client:
            remote_task = Task(client.connection, task)
            submission = remote_task.upload_run(
                run, replace=replace, wrap_file=_add_progress_bar, **details
            )
            receipt_url = submission.receipt_url
            click.echo(f"The file has arrived. Its receipt is at {receipt_url}", err=True)
            submission = remote_task.wait_for_verdict(submission, timeout)
    except (RequestRefusedError, ValueError) as error:
        raise CommandInputError(str(error)) from error
    except SiteUnavailableError as error:
        raise click.ClickException(str(error)) from error
    for line in submission.report.lines():
        click.echo(line, err=True)
    click.echo(f"{submission.name}: {submission.verdict}")
    click.echo(f"Arrived: {submission.arrived_at}\nSHA-256: {submission.sha256}")
    sys.exit(EXIT_CODES[submission.state])


def _add_progress_bar(file: Any) -> AbstractContextManager[IO[bytes]]:
    if not sys.stderr.isatty():
        return nullcontext(file)
    size, console = os.fstat(file.fileno()).st_size, Console(stderr=True)
    return wrap_file(file, size, description="Uploading", console=console, transient=True)
