"""Template tags for the sidebar and the tabs. They list only the links that the user may open."""

from dataclasses import dataclass
from typing import Any

from django import template
from django.urls import reverse
from django.utils.translation import gettext as _

from campaign.models import Campaign, Role, Team, Track
from campaign.models.permissions import get_user_permissions
from poolhouse.i18n.pages import LOCALIZED_PAGES

register = template.Library()


@dataclass
class NavigationLink:
    label: str
    url: str
    is_current: bool = False
    is_localized: bool = False


def build_navigation_links(
    path: str, url_args: tuple[str, ...], candidates: list[tuple[bool, str, str]]
) -> list[NavigationLink]:
    """Return a link for each (is_visible, URL name, label) in `candidates` that is visible.

    The link whose URL is the longest prefix of `path` is marked as current.
    """
    links = [
        NavigationLink(
            label, reverse(url_name, args=url_args), is_localized=url_name in LOCALIZED_PAGES
        )
        for is_visible, url_name, label in candidates
        if is_visible
    ]
    matching_links = [link for link in links if path.startswith(link.url)]
    if matching_links:
        max(matching_links, key=lambda link: len(link.url)).is_current = True
    return links


@register.inclusion_tag("layouts/sidebar.html", takes_context=True)
def render_campaign_sidebar(context: dict[str, Any]) -> dict[str, Any]:
    request, campaign, track = context["request"], context["campaign"], context.get("track")
    user = request.user
    is_organizer = campaign.is_organized_by(user)
    is_assessor = campaign.pk in get_user_permissions(user).get_joined_campaign_ids(
        Role.Kind.ASSESSOR
    )
    is_translator = campaign.pk in get_user_permissions(user).get_joined_campaign_ids(
        Role.Kind.TRANSLATOR
    )
    organizes_previous_edition = bool(
        is_organizer
        and campaign.previous_edition_id
        and get_user_permissions(user).is_organizer(campaign.previous_edition_id)
    )
    path = "" if track else request.path
    if request.resolver_match.url_name == "collection-new":
        path = reverse("collections", args=[campaign.slug])
    return {
        "campaign": campaign,
        "track": track,
        "tracks": campaign.tracks.all(),
        "links": build_navigation_links(
            path,
            (campaign.slug,),
            [
                (True, "campaign", _("Overview")),
                (
                    Team.objects.joined_by(user).filter(campaign=campaign).exists(),
                    "my-team",
                    _("My team"),
                ),
                (is_assessor, "my-judging", _("My judging")),
                (is_translator, "translations", _("Translations")),
                (True, "collections", _("Collections")),
                (is_organizer, "checklist", _("Checklist")),
                (is_organizer, "people", _("People")),
                (is_organizer, "exports", _("Export")),
                (organizes_previous_edition, "previous-edition", _("Previous edition")),
                (is_organizer, "campaign-copy", _("Next edition")),
                (is_organizer, "jobs", _("Jobs")),
                (is_organizer, "audit-log", _("Audit log")),
                (is_organizer, "campaign-settings", _("Settings")),
            ],
        ),
    }


@register.inclusion_tag("layouts/tabs.html", takes_context=True)
def render_track_tabs(context: dict[str, Any]) -> dict[str, Any]:
    request, track = context["request"], context["track"]
    is_overseer = track.is_overseen_by(request.user)
    candidates = [
        (True, "track", _("Tasks")),
        (has_campaign_role(request.user, track), "topics", _("Topics")),
        *((is_overseer, url_name, str(label)) for url_name, label in track.type.tabs),
        (is_overseer and track.type.has_ranked_runs, "id-mapping", _("Id mapping")),
        (is_overseer and not track.type.item_import_tab, "pool", _("Pool")),
        (is_overseer, "assignments", _("Assignments")),
        (is_overseer, "progress", _("Progress")),
        (is_overseer, "track-judgments", _("Judgments")),
        (is_overseer, "quality", _("Quality")),
        (is_overseer, "qrels", _("Qrels")),
        (is_overseer, "releases", _("Releases")),
        (track.is_coordinated_by(request.user), "track-settings", _("Settings")),
    ]
    links = build_navigation_links(request.path, track.url_args, candidates)
    if is_translator_only(request.user, track):
        # A translator's pages are below the URL of the Topics tab, which they cannot open.
        is_current = request.path.startswith(reverse("topics", args=track.url_args))
        links[0].is_current &= not is_current
        url = reverse("translations", args=[track.campaign.slug])
        links.append(NavigationLink(_("Translations"), url, is_current))
    return {"links": links}


@register.inclusion_tag("layouts/tabs.html", takes_context=True)
def render_task_tabs(context: dict[str, Any]) -> dict[str, Any]:
    request, task = context["request"], context["task"]
    is_overseer = task.track.is_overseen_by(request.user)
    is_participant = (
        Team.objects.joined_by(request.user).approved().filter(campaign=task.campaign).exists()
    )
    has_candidates_tab = task.track.type.has_ranked_runs and (
        is_overseer or (is_participant and bool(task.candidate_file))
    )
    candidates = [
        (True, "task", _("Leaderboard")),
        (is_overseer or is_participant, "runs", _("Runs")),
        (is_overseer or is_participant, "upload", _("Upload")),
        (has_candidates_tab, "candidates", _("Candidates")),
        (is_overseer, "provisional", _("Provisional")),
        (is_overseer, "qrels-comparisons", _("Compare qrels")),
        (is_overseer and task.track.type.has_ranked_runs, "baselines", _("Baselines")),
        (is_overseer, "extensions", _("Extensions")),
        (task.track.is_coordinated_by(request.user), "task-settings", _("Settings")),
    ]
    return {"links": build_navigation_links(request.path, task.url_args, candidates)}


def is_translator_only(user: Any, track: Track) -> bool:
    permissions = get_user_permissions(user)
    is_translator = track.campaign_id in permissions.get_joined_campaign_ids(Role.Kind.TRANSLATOR)
    return is_translator and not has_campaign_role(user, track)


def has_campaign_role(user: Any, track: Track) -> bool:
    return Campaign.objects.joined_by(user).filter(pk=track.campaign_id).exists()
