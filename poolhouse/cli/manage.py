"""`poolhouse manage`."""

from contextlib import nullcontext
from importlib import import_module

import click
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line

from poolhouse.cli import CommandInputError
from poolhouse.cli.site import enter_site
from poolhouse.server.startup import select_settings_module


@click.command(context_settings={"ignore_unknown_options": True}, add_help_option=False)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def command(arguments: tuple[str, ...]) -> None:
    """Run one of Django's own commands on the site."""
    select_settings_module()
    try:
        import_module("poolhouse.settings")
    except ImproperlyConfigured as error:
        raise CommandInputError(str(error)) from error
    # Django's built-in commands, such as migrate and check, must see the unmigrated database.
    with enter_site() if arguments[:1] == ("sign_in_link",) else nullcontext():
        execute_from_command_line(["poolhouse manage", *arguments])
