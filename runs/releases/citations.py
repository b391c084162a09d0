"""What to cite for a campaign's test collection, or for one release of its results."""

from dataclasses import dataclass, replace
from datetime import date
from urllib.parse import urlsplit

from django.conf import settings
from django.utils.translation import gettext as _

from campaign.common.errors import NotFoundError
from campaign.common.time_zones import get_time_zone
from campaign.mail.outbox import build_absolute_url
from campaign.models import Campaign, RequestUser, Task
from campaign.tracks.citation_fields import AuthorName, parse_author
from runs.models import Release

LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True)
class Citation:
    # The BibTeX key, made of slugs.
    key: str
    title: str
    authors: list[AuthorName]
    year: int
    license: str
    doi: str
    url: str
    # For a release: its task, number and qrels version.
    version: str = ""
    release_date: date | None = None


def _build_citable_url(path: str) -> str:
    """Return the absolute URL, or an empty string if only this machine could open it."""
    host = urlsplit(settings.PUBLIC_URL).hostname
    return build_absolute_url(path) if host and host not in LOOPBACK_HOSTS else ""


def build_campaign_citation(campaign: Campaign) -> Citation:
    default_author = AuthorName(_("The organizers of %s") % campaign.title)
    return Citation(
        key=campaign.slug,
        title=campaign.title,
        authors=list(map(parse_author, campaign.authors)) or [default_author],
        year=campaign.year or campaign.created_at.year,
        license=campaign.license,
        doi=campaign.doi,
        url=_build_citable_url(campaign.get_absolute_url()),
    )


def build_release_citation(release: Release) -> Citation:
    task, qrels_version = release.task, release.scoring.version
    version = f"{release}, {qrels_version}"
    if model_names := qrels_version.model_sources:
        version += " " + _("(model-labelled: %s)") % ", ".join(model_names)
    return replace(
        build_campaign_citation(task.campaign),
        key=f"{task.campaign.slug}:{task.slug}:{release.number}",
        url=_build_citable_url(release.get_absolute_url()),
        version=version,
        release_date=release.created_at.astimezone(get_time_zone(task.campaign.time_zone)).date(),
    )


def find_citation(
    user: RequestUser, campaign_slug: str, task_slug: str = "", number: int | None = None
) -> Citation:
    """Return the citation of a campaign, or with `task_slug` that of its release `number`.

    Raises NotFoundError if `user` may not see it, or if the release is retracted.
    """
    if task_slug:
        assert number is not None
        tasks = Task.objects.filter_by_slugs(campaign_slug, task_slug)
        releases = Release.objects.visible_to(user).active().filter(task__in=tasks, number=number)
        if release := releases.select_related("task__campaign", "scoring__version").first():
            return build_release_citation(release)
    elif campaign := Campaign.objects.visible_to(user).filter(slug=campaign_slug).first():
        return build_campaign_citation(campaign)
    raise NotFoundError
