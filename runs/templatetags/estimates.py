"""Template filters for estimated scores."""

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString

from runs.leaderboards.statistics import RowStatistics

register = template.Library()


@register.filter
def format_estimate_cells(row_statistics: RowStatistics, by_estimate: bool) -> SafeString:
    """Return a row's `<td>` cells under `estimate_headings.html`."""
    return format_html(
        '<td class="number"><i>{}</i></td><td class="number muted small"><i>{}</i></td>'
        '<td class="number muted"><i>{}</i></td>',
        *row_statistics.get_estimate_texts(by_estimate),
    )
