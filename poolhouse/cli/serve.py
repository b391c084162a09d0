"""`poolhouse serve`."""

import os

import click
from django.conf import settings

from poolhouse.cli.site import enter_site
from poolhouse.config.public_url import LISTEN_HOST_VARIABLE
lazy from campaign.accounts.sign_in_links import create_sign_in_link
lazy from campaign.models import SignInLink, User
lazy from poolhouse.server.web import WebServer

# With 8 database connections each, more would exceed PostgreSQL's default limit beside a worker.
MAX_DEFAULT_PROCESS_COUNT = 8

port_option = click.option(
    "--port", default=8000, show_default=True, type=click.IntRange(0, 65535), help="0 for any."
)


def get_default_process_count() -> int:
    return min(os.process_cpu_count() or 1, MAX_DEFAULT_PROCESS_COUNT)


@click.command()
@click.option("--host", default="127.0.0.1", help="0.0.0.0 lets your network in, unencrypted.")
@port_option
@click.option("--threads", default=8, type=click.IntRange(1), help="Requests at once, per process.")
@click.option(
    "--processes",
    default=get_default_process_count,
    type=click.IntRange(1),
    help=f"Web processes. Default: one for each core, up to {MAX_DEFAULT_PROCESS_COUNT}.",
)
def command(host: str, port: int, threads: int, processes: int) -> None:
    """Serve the site whose data is in POOLHOUSE_HOME."""
    os.environ[LISTEN_HOST_VARIABLE] = host or "0.0.0.0"
    with enter_site():
        server = WebServer(host, port, threads)
        click.echo(f"The site's data is in {settings.HOME}", err=True)
        server.print_urls()
        if not User.objects.filter(is_admin=True).exists():
            link = create_sign_in_link(SignInLink.Purpose.FIRST_ORGANIZER)
            click.echo(
                f"Create the site administrator, with this one-time link:\n  {server.url}{link}"
            )
        server.run(processes)
