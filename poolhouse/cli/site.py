"""Site start-up and error handling shared by the commands that work on a site.

Those commands import models with `lazy import`, and must first use them inside `enter_site`, after
Django is set up.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click
from django.core.exceptions import ImproperlyConfigured, ValidationError
from django.db import OperationalError

from campaign.common.transient_errors import StorageUnavailable, is_transient_error
from poolhouse.cli import CommandInputError
from poolhouse.cli.garbage_collection import freeze_new_objects
from poolhouse.server.startup import open_site
lazy from campaign.jobs.inline_watchdog import watch_inline_jobs

SUPPORTED_PLATFORMS = ("linux",)


@contextmanager
def enter_site() -> Iterator[None]:
    """Open the site, and convert configuration, validation and transient errors to click's."""
    if sys.platform not in SUPPORTED_PLATFORMS:
        click.echo(
            f"Warning: a Poolhouse site is supported on Linux only, and is untested on "
            f"{sys.platform}. Run a real campaign on Linux, or in WSL 2 or a container.",
            err=True,
        )
    try:
        with freeze_new_objects():
            open_site()
    except ImproperlyConfigured as error:
        raise CommandInputError(str(error)) from error
    except StorageUnavailable as error:
        raise click.ClickException(f"{error}\nCheck POOLHOUSE_S3_URL and its keys.") from error
    except (OperationalError, OSError) as error:
        raise click.ClickException(
            f"The site's data cannot be opened: {error}\nCheck POOLHOUSE_HOME and DATABASE_URL."
        ) from error
    try:
        with watch_inline_jobs():
            yield
    except ValidationError as error:
        raise CommandInputError(" ".join(error.messages)) from error
    except Exception as error:
        if is_transient_error(error):
            raise click.ClickException(f"{error}\nRun it again once that is fixed.") from error
        raise
