"""`poolhouse backup`."""

from pathlib import Path

import click
from django.conf import settings

from poolhouse.cli import CommandInputError
from poolhouse.cli.site import enter_site
lazy from campaign.models import Campaign, User
lazy from poolhouse.backups.create import create_backup


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def command(file: Path) -> None:
    """Save the whole site to a new FILE. The site can go on running."""
    with enter_site():
        # Fail, so that a cron job without the site's environment does not back up an empty site.
        if not (User.objects.exists() or Campaign.objects.exists()):
            raise CommandInputError(
                f"The site at {settings.HOME} is empty. Check POOLHOUSE_HOME and DATABASE_URL."
            )
        try:
            manifest = create_backup(file)
        except OSError as error:
            raise click.ClickException(f"{file} was not written: {error}") from error
        click.echo(f"Saved {manifest.format_summary()} to {file}")
        if missing_files := manifest.missing_files:
            raise click.ClickException(
                f"The site's storage has lost files, so the backup lacks them: "
                f"{', '.join(missing_files)}"
            )
