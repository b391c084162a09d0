"""`poolhouse restore`."""

from pathlib import Path

import click

from poolhouse.cli.site import enter_site
lazy from poolhouse.backups.restore import restore_backup


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def command(file: Path) -> None:
    """Fill an empty site from a backup, on SQLite or PostgreSQL."""
    with enter_site():
        manifest = restore_backup(file)
        click.echo(f"Restored {manifest.format_summary()}, as they were at {manifest.made_at}")
        if missing_files := manifest.missing_files:
            click.echo(
                f"Warning: lost before the backup was made: {', '.join(missing_files)}", err=True
            )
