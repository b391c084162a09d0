"""`poolhouse worker`."""

import click
from django.conf import settings

from poolhouse.cli import CommandInputError
from poolhouse.cli.site import enter_site
lazy from campaign.jobs.heartbeats import get_required_queues
lazy from campaign.models import Job
lazy from poolhouse.server.workers import run_workers


@click.command()
@click.option(
    "--queue", "queues", multiple=True, help="checks, scoring, bulk or labelling. Default: all."
)
@click.option(
    "--processes",
    "--threads",
    "process_count",
    default=2,
    type=click.IntRange(1),
    help="Jobs at once, per queue. Each has a process.",
)
def command(queues: tuple[str, ...], process_count: int) -> None:
    """Run the site's jobs, with Celery on the Redis at REDIS_URL."""
    with enter_site():
        if not settings.REDIS_URL:
            raise CommandInputError(
                "Set REDIS_URL. Without it, `poolhouse serve` runs the jobs itself."
            )
        if unknown := set(queues) - set(Job.Queue.values):
            raise CommandInputError(
                f"No queue is called {min(unknown)}: use {', '.join(Job.Queue.values)}."
            )
        selected_queues = list(queues or get_required_queues())
        click.echo(
            f"Working on the queues {', '.join(selected_queues)}. Stop with Ctrl-C.", err=True
        )
        run_workers(selected_queues, process_count)
