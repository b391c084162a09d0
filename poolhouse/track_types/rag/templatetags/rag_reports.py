"""Template tags for the scores and reports of generated answers."""

from typing import Any

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext_lazy as _

from campaign.models import Split
from runs.models import Run
lazy from runs.leaderboards.queries import get_leaderboard_or_none

register = template.Library()

# The CSS class and the text, by label in an assignments file.
BADGES = {
    "support": ("good", _("Supported")),
    "partial_support": ("warn", _("Partly supported")),
    "not_support": ("bad", _("Unsupported")),
    "unjudged": ("", _("Unjudged")),
    "missed": ("bad", _("Missed")),
}


@register.filter
def format_support(label: str) -> SafeString:
    return format_html('<span class="badge {}">{}</span>', *BADGES[label])


@register.filter
def format_assignment(label: str) -> SafeString:
    return format_support("missed" if label == "not_support" else label)


@register.filter
def sort_missed_first(nuggets: list[dict[str, str]]) -> list[dict[str, str]]:
    """Order `nuggets` by their assignment, and the vital ones first within each."""
    order = ["not_support", "partial_support", "unjudged", "support"]
    return sorted(
        nuggets,
        key=lambda nugget: (order.index(nugget["assignment"]), nugget["importance"] != "vital"),
    )


@register.simple_tag(takes_context=True)
def get_run_scores(context: dict[str, Any], run: Run) -> list[tuple[Any, ...]]:
    """Return (split, leaderboard, row) for each split in which the user may see the scores."""
    user = context["request"].user
    return [
        (split, leaderboard, row)
        for split in Split
        if (leaderboard := get_leaderboard_or_none(run.task, user, split))
        for row in leaderboard.rows
        if row.run == run
    ]
