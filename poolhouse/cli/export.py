"""`poolhouse export`."""

from pathlib import Path

import click

from poolhouse.cli import CommandInputError
from poolhouse.cli.site import enter_site
lazy from campaign.models import Campaign
lazy from campaign.slugs import get_current_campaign_slug
lazy from poolhouse.exports.jobs import export_to_directory
lazy from runs.models import Export


@click.command()
@click.argument("campaign_slug", metavar="CAMPAIGN")
@click.argument("output_directory", metavar="FOLDER", type=click.Path(path_type=Path))
@click.option("--pages", is_flag=True, help="Write only the released leaderboards, as web pages.")
@click.option("--with-names", is_flag=True, help="Name the teams of anonymous tasks all the same.")
def command(campaign_slug: str, output_directory: Path, pages: bool, with_names: bool) -> None:
    """Write a campaign to a new or empty folder, as a test collection that `load` reads back."""
    with enter_site():
        campaign = Campaign.objects.filter(slug=get_current_campaign_slug(campaign_slug)).first()
        if campaign is None:
            known_slugs = ", ".join(Campaign.objects.values_list("slug", flat=True)) or "none"
            raise CommandInputError(
                f"There is no campaign {campaign_slug}. The site has: {known_slugs}"
            )
        try:
            file_count = export_to_directory(
                campaign,
                output_directory,
                kind=Export.Kind.PAGES if pages else Export.Kind.COLLECTION,
                with_names=with_names,
                print_message=lambda line: click.echo(line, err=True),
            )
        except OSError as error:
            raise CommandInputError(
                f"The export failed, and nothing of it was kept: {error}"
            ) from error
        click.echo(f"Wrote {file_count:,} files to {output_directory}", err=True)
