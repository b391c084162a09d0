"""Exporting released leaderboards as static HTML pages."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

from django.contrib.staticfiles import finders
from django.template.loader import render_to_string
from django.utils.translation import gettext as _

from campaign.models import Campaign
from poolhouse.exports.anonymity import AnonymityPolicy
from poolhouse.exports.writers import ExportFile
from runs.analysis.selection import AnalysisSelection
from runs.leaderboards.errors import ScoresUnavailable
from runs.leaderboards.exports import EXPORT_FORMATS, export_leaderboard
from runs.leaderboards.leaderboard import Leaderboard
from runs.leaderboards.pseudonyms import DisplayNames
from runs.leaderboards.queries import get_full_release_leaderboard, require_publishable
from runs.leaderboards.statistics import LeaderboardStatistics
from runs.models import Release
from runs.plots.registry import PLOTS, render_plot
from runs.plots.style import THEMES
from runs.releases.citation_formats import build_citation_files
from runs.releases.citations import build_campaign_citation, build_release_citation

# A release in which each team sees only its own results has no page that can be shared.
EXPORTED_AUDIENCES = (Release.Audience.PUBLIC, Release.Audience.PARTICIPANTS)


def export_static_pages(campaign: Campaign, *, with_names: bool = False) -> Iterator[ExportFile]:
    """Yield one self-contained directory per audience, so that the public one can be published."""
    anonymity = AnonymityPolicy(campaign, with_names=with_names)
    all_releases = Release.objects.filter(task__campaign=campaign).order_by("task", "-number")
    all_releases = all_releases.select_related("task__campaign", "task__track", "scoring__version")
    for audience in EXPORTED_AUDIENCES:
        visible_audiences = Release.get_audiences_including(audience)
        successors = {
            release: release.get_successors().filter(audience__in=visible_audiences).first()
            for release in all_releases.filter(audience=audience)
        }
        # A public successor is copied here too, so that no link leaves the directory.
        releases = [
            release
            for release in all_releases
            if release in successors or release in successors.values()
        ]
        if not releases:
            continue
        pages = [
            _get_page_context(release, successors.get(release), anonymity) for release in releases
        ]
        context = {"campaign": campaign, "pages": pages, "root": "", "is_static": True}
        yield f"{audience}/index.html", render_to_string("poolhouse/exports/index.html", context)
        yield f"{audience}/site.css", Path(str(finders.find("css/site.css"))).read_bytes()
        for name, text in build_citation_files(build_campaign_citation(campaign)):
            yield f"{audience}/{name}", text
        for release, page in zip(releases, pages, strict=True):
            for name, content in _export_release(release, page, anonymity):
                yield f"{audience}/{release.task.slug}/{release.number}/{name}", content


def _get_page_context(
    release: Release, successor: Release | None, anonymity: AnonymityPolicy
) -> dict[str, Any]:
    if anonymity.should_hide_names(release):
        # These may name the teams. The instance is not saved.
        release.note = release.retraction_reason = ""
    return {
        "campaign": release.task.campaign,
        "release": release,
        "is_superseded": release.get_successors().exists(),
        "successor": successor,
        "successor_url": successor and f"../{successor.number}/index.html",
        "is_static": True,
        "root": "../../",
    }


def _get_omission_notice(
    leaderboard: Leaderboard, release: Release, anonymity: AnonymityPolicy
) -> str:
    """Return why the page of `release` has no table, or an empty string if it has one."""
    try:
        require_publishable(leaderboard)
    except ScoresUnavailable as error:
        return error.message
    if anonymity.should_omit_table(release):
        return _("This anonymous table is left out, because a later release names its teams.")
    return ""


def _export_release(
    release: Release, context: dict[str, Any], anonymity: AnonymityPolicy
) -> Iterator[ExportFile]:
    leaderboard = get_full_release_leaderboard(release)
    if notice := _get_omission_notice(leaderboard, release, anonymity):
        yield (
            "index.html",
            render_to_string(
                "poolhouse/exports/release.html", context | {"omission_notice": notice}
            ),
        )
        return
    if anonymity.should_hide_names(release):
        leaderboard.names = DisplayNames.generate_pseudonyms(leaderboard.runs)
    anonymity.hide_reference_names(leaderboard)
    yield from build_citation_files(build_release_citation(release))
    statistics, file_names = LeaderboardStatistics(leaderboard), {}
    for suffix, export_format in EXPORT_FORMATS.items():
        content, file_names[export_format.label], _content_type = export_leaderboard(
            statistics, suffix
        )
        yield file_names[export_format.label], content
    selection = AnalysisSelection(leaderboard)
    may_plot = leaderboard.rows and (selection.has_rankings or release.with_qrels)
    plot_names = [leaderboard.task.track.type.main_plot, "language-precision"]
    plots = [
        PLOTS[name]
        for name in plot_names
        if name and may_plot and PLOTS[name].build_chart(selection)
    ]
    for plot, theme in product(plots, THEMES):
        yield f"{plot.name}-{theme}.svg", render_plot(plot.name, selection, theme, "svg")
        narrow_image = render_plot(plot.name, selection, theme, "svg", "narrow")
        yield f"{plot.name}-{theme}-narrow.svg", narrow_image
    context = context | {
        "leaderboard": leaderboard,
        "results": statistics,
        "file_names": file_names,
        "plots": plots,
    }
    yield "index.html", render_to_string("poolhouse/exports/release.html", context)
