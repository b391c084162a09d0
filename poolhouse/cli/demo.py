"""`poolhouse demo`."""

import gc
import os
from tempfile import TemporaryDirectory

import click

from poolhouse.cli.serve import port_option
from poolhouse.cli.site import enter_site
lazy from campaign.accounts.sign_in_links import create_sign_in_link
lazy from campaign.models import SignInLink
lazy from poolhouse.demo.background import complete_demo
lazy from poolhouse.demo.setup import build_demo
lazy from poolhouse.server.web import WebServer

# These variables are unset, so that the demo cannot use a real site's data or settings.
SITE_VARIABLE_PREFIXES = ("DATABASE_URL", "REDIS_URL", "POOLHOUSE_")


@click.command()
@port_option
def command(port: int) -> None:
    """Serve a small ready-made campaign. It starts afresh each time."""
    for name in [name for name in os.environ if name.startswith(SITE_VARIABLE_PREFIXES)]:
        del os.environ[name]
    with TemporaryDirectory(prefix="poolhouse-demo-", ignore_cleanup_errors=True) as home:
        os.environ["POOLHOUSE_HOME"] = home
        # Migrations allocate many small objects, and garbage collection would slow start-up.
        gc.disable()
        with enter_site():
            server = WebServer("127.0.0.1", port)
            users_by_role = build_demo()
            gc.enable()
            server.print_urls()
            click.echo(
                "Each link signs you in once. Use a private window to be two people at once."
            )
            for role, user in users_by_role.items():
                link = create_sign_in_link(SignInLink.Purpose.SIGN_IN, user)
                click.echo(f"  {role + ':':<13}{server.url}{link}")
            click.echo("Stop with Ctrl-C. The demo's data goes with it.")
            with complete_demo(users_by_role):
                server.run()
