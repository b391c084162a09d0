"""`poolhouse load`."""

from importlib import import_module
from pathlib import Path
from typing import Any

import click
from django.conf import settings

from poolhouse.cli.garbage_collection import freeze_new_objects
from poolhouse.cli.site import enter_site
lazy from poolhouse.campaign_file.loader import load_campaign_file


@click.command()
@click.argument("file", metavar="CAMPAIGN.toml", type=click.Path(path_type=Path))
@click.option("--dry-run", is_flag=True, help="List the changes and store nothing.")
@click.option(
    "--use-file",
    metavar="KEY",
    multiple=True,
    help="Overwrite the site's value of KEY, or of the keys below it. `all` means every key.",
)
@click.option(
    "--keep-site",
    metavar="KEY",
    multiple=True,
    help="Resolve conflicts in KEY, or below it, for the site. `all` means every key.",
)
def command(
    file: Path, dry_run: bool, use_file: tuple[str, ...], keep_site: tuple[str, ...]
) -> None:
    """Create or update a campaign from its file, and score its runs.

    Only what the file changed since it was last loaded is applied. A value that was also changed
    on the site is a conflict, and nothing is stored until --use-file or --keep-site resolves it.
    """
    if conflicting_keys := set(use_file) & set(keep_site):
        raise click.UsageError(
            f"{min(conflicting_keys)} is given to both --use-file and --keep-site."
        )
    overrides: dict[str, Any] = dict.fromkeys(use_file, "file") | dict.fromkeys(keep_site, "site")
    with enter_site():
        with freeze_new_objects():
            import_module(settings.ROOT_URLCONF)  # Jobs store links, so loading needs it anyway.
        campaign = load_campaign_file(
            file,
            print_message=lambda line: click.echo(line, err=True),
            overrides=overrides,
            dry_run=dry_run,
        )
        if dry_run:
            click.echo("This was a dry run. Nothing was stored.", err=True)
            return
        tasks = ", ".join(campaign.tasks.values_list("slug", flat=True)) or "none"
        click.echo(f"Loaded {campaign.slug}. Its tasks: {tasks}", err=True)
        if not campaign.is_public:
            click.echo("It is private until an organizer opens it in its settings.", err=True)
