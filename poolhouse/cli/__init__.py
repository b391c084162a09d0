"""The `poolhouse` command. A subcommand's module is imported on demand, for a fast start."""

from importlib import import_module
from typing import Any

import click

from cranfield.diagnostics import InputError
from poolhouse.cli.garbage_collection import freeze_new_objects

# Maps each subcommand to the module of this package that defines it as `command`.
COMMANDS = {
    "demo": "demo",
    "serve": "serve",
    "worker": "worker",
    "load": "load",
    "results": "results",
    "export": "export",
    "import-documents": "import_documents",
    "backup": "backup",
    "restore": "restore",
    "manage": "manage",
    "submit": "submit",
    "eval": "evaluate",
    "eval-qa": "eval_qa",
    "eval-labels": "eval_labels",
    "eval-nuggets": "eval_nuggets",
    "measures": "measures",
    "check": "check",
    "convert": "convert",
    "pool": "pool",
    "select": "select_items",
    "estimate": "estimate",
    "simulate": "simulate",
    "label": "label",
    "agreement": "agreement",
    "compare": "compare",
    "search": "search",
    "merge": "merge",
    "fuse": "fuse",
}
INPUT_ERROR_EXIT_CODE = 2


class CommandInputError(click.ClickException):
    exit_code = INPUT_ERROR_EXIT_CODE


class LazyCommandGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        with freeze_new_objects():
            return import_module(f"{__name__}.{COMMANDS[cmd_name]}").command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            click.echo(str(error), err=True)
            ctx.exit(INPUT_ERROR_EXIT_CODE)


@click.group(cls=LazyCommandGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="poolhouse")
def main() -> None:
    """Run information retrieval evaluation campaigns, and score runs from files."""
