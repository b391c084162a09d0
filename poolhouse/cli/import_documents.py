"""`poolhouse import-documents`."""

import sys
import threading
from pathlib import Path
from typing import Any

import click
from django.db import connection
from rich.console import Console

from cranfield.diagnostics import Report
from poolhouse.cli import CommandInputError
from poolhouse.cli.file_options import encoding_option
from poolhouse.cli.site import enter_site
lazy from campaign.documents.imports import import_documents
lazy from campaign.documents.pending_replacements import confirm_replacement, discard_replacement
lazy from campaign.jobs.synchronous import run_jobs_to_completion
lazy from campaign.models import Collection

PROGRESS_INTERVAL_SECONDS = 1.0


@click.command()
@click.argument("campaign_slug", metavar="CAMPAIGN")
@click.argument("collection_slug", metavar="COLLECTION")
@click.argument("path", type=click.Path(path_type=Path))
@encoding_option
@click.option("--replace", is_flag=True, help="Replace stored documents that have the same ids.")
@click.option(
    "--remove-missing",
    is_flag=True,
    help="Replace them, and remove the other documents of their imports.",
)
@click.option("--yes", is_flag=True, help="Replace them without asking.")
def command(
    campaign_slug: str,
    collection_slug: str,
    path: Path,
    encoding: str | None,
    replace: bool,
    remove_missing: bool,
    yes: bool,
) -> None:
    """Import a file, archive or folder of documents into a collection."""
    with enter_site():
        collection = Collection.objects.filter_by_slugs(campaign_slug, collection_slug).first()
        if collection is None:
            known_slugs = ", ".join("/".join(other.url_args) for other in Collection.objects.all())
            raise CommandInputError(
                f"{campaign_slug} has no collection {collection_slug}. Create it on the campaign's "
                f"Collections page, or choose one of: {known_slugs or 'none yet'}."
            )
        job = import_documents(
            collection,
            path,
            encoding=encoding,
            replace=replace,
            remove_missing=remove_missing,
            actor=None,
        )
        if job is None:
            click.echo("The collection already has these documents.")
            return
        job = _run_import(job)
        for line in Report.from_dict(job.result["report"]).lines():
            click.echo(line, err=True)
        while job.result.get("is_pending"):
            replaced_names = ", ".join(job.result["replacement"]["replaced_imports"])
            click.echo(
                f"This replaces documents of {replaced_names}. {job.result['summary']}", err=True
            )
            if not (yes or (sys.stdin.isatty() and click.confirm("Replace them?", err=True))):
                discard_replacement(collection, job.pk)
                raise CommandInputError("Nothing changed. Add --yes to replace the documents.")
            job = _run_import(confirm_replacement(collection, job.pk, actor=None))
        click.echo(job.result["summary"])


def _run_import(job: Any) -> Any:
    finished = threading.Event()
    progress_thread = threading.Thread(target=_show_progress, args=(job, finished))
    progress_thread.start()
    try:
        return run_jobs_to_completion([job])[0]
    finally:
        finished.set()
        progress_thread.join()


def _show_progress(job: Any, finished: threading.Event) -> None:
    """Show progress until `finished` is set. Poll the job's row, since a worker may run it."""
    with Console(stderr=True).status("Reading documents") as status:
        while not finished.wait(PROGRESS_INTERVAL_SECONDS):
            job.refresh_from_db()
            status.update(f"{job.done:,} documents read")
    connection.close()
