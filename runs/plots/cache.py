"""The cache of rendered charts. The chart's data is the key, so an image is never stale."""

from typing import cast

from campaign.common.memoization import call_cached
from runs.plots.style import Chart
lazy from runs.plots import rendering


def get_chart_image(
    chart: Chart, note: str, theme: str, file_format: str, layout: str = "wide"
) -> bytes:
    return cast(bytes, call_cached(rendering.render_chart, chart, note, theme, file_format, layout))


def get_pdf_document(pages: list[Chart], title: str) -> bytes:
    return cast(bytes, call_cached(rendering.render_pages, pages, title))
