"""`poolhouse results`."""

import click

from poolhouse.cli import CommandInputError
from poolhouse.cli.site import enter_site
lazy from campaign.models import Task
lazy from runs.leaderboards.errors import QrelsNotFrozen
lazy from runs.leaderboards.exports import format_leaderboard_tsv
lazy from runs.leaderboards.queries import wait_for_leaderboard


@click.command()
@click.argument("campaign_slug", metavar="CAMPAIGN")
@click.argument("task_slug", metavar="TASK")
@click.option("--split", type=click.Choice(["test", "training"]), default="test", show_default=True)
@click.option(
    "--estimates",
    "with_estimates",
    is_flag=True,
    help="Add the estimated full-pool scores that an adaptively judged version pins.",
)
def command(campaign_slug: str, task_slug: str, split: str, with_estimates: bool) -> None:
    """Print a task's leaderboard as TSV, best first, on the newest qrels version."""
    with enter_site():
        task = Task.objects.filter_by_slugs(campaign_slug, task_slug).first()
        if task is None:
            known_slugs = (
                ", ".join(" ".join(other.url_args) for other in Task.objects.all()) or "none"
            )
            raise CommandInputError(
                f"There is no task {task_slug} in a campaign {campaign_slug}. "
                f"The site has: {known_slugs}"
            )
        if (leaderboard := wait_for_leaderboard(task, split)) is None:
            raise CommandInputError(QrelsNotFrozen(split).message)
        if leaderboard.scoring and not leaderboard.scoring.topics:
            raise CommandInputError(
                f"{leaderboard.empty_reason} Judge them, and freeze a new version."
            )
        if leaderboard.empty_reason:
            click.echo(leaderboard.empty_reason, err=True)
        if leaderboard.scoring and (model_names := leaderboard.scoring.version.model_sources):
            click.echo(
                f"These scores rest on labels by a model: {', '.join(model_names)}", err=True
            )
        if leaderboard.sample_note:
            click.echo(leaderboard.sample_note, err=True)
        estimates = leaderboard.estimates if with_estimates else None
        if estimates:
            click.echo(" ".join(estimates.notes), err=True)
        elif with_estimates:
            raise CommandInputError(
                f"The newest qrels version pins no estimates for the settings of {task_slug}. "
                "Freeze a version from adaptive judging, or omit --estimates."
            )
        elif leaderboard.scoring and leaderboard.scoring.version.is_adaptive:
            click.echo("Only part of the pool was judged. --estimates adds estimates.", err=True)
        click.echo(format_leaderboard_tsv(leaderboard, estimates), nl=False)
