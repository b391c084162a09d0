"""Views of run reports, run comparisons and per-topic rankings."""

from typing import Any

from django.core.paginator import Page
from django.http import Http404, HttpRequest, HttpResponse
from django.utils.text import slugify

from campaign.http.responses import build_download_response
from campaign.views.base import paginate_rows
from runs.analysis.rankings import (
    TopicRanking,
    get_topic_or_404,
    get_topic_ranking,
    get_topic_titles,
)
from runs.analysis.run_comparison import RunComparison
from runs.analysis.run_reports import RunReport
from runs.analysis.selection import AnalysisSelection
from runs.analysis.significance import TEST_NAMES
from runs.plots.run_report import render_run_report_pdf
from runs.views.analysis_base import analysis_view, render_analysis_page

PAGE_SIZE = 100


def _build_topic_context(
    request: HttpRequest, selection: AnalysisSelection, topics: list
) -> dict[str, Any]:
    page = paginate_rows(request, topics)
    titles = get_topic_titles(
        selection, [topic_scores.topic for topic_scores in page], request.user
    )
    rows = [(topic_scores, *titles.get(topic_scores.topic, ("", ""))) for topic_scores in page]
    return {"paged": page, "topic_rows": rows, "has_titles": bool(titles)}


@analysis_view
def list_run_reports(request: HttpRequest, selection: AnalysisSelection) -> HttpResponse:
    selection.require_rankings()
    return render_analysis_page(request, "runs/analysis/reports.html", selection)


@analysis_view
def show_run_report(request: HttpRequest, selection: AnalysisSelection, key: str) -> HttpResponse:
    report = RunReport(selection, key)
    return render_analysis_page(
        request,
        "runs/analysis/report.html",
        report.selection,
        report=report,
        **_build_topic_context(request, selection, report.topics),
    )


@analysis_view
def download_run_report(
    request: HttpRequest, selection: AnalysisSelection, key: str
) -> HttpResponse:
    report = RunReport(selection, key)
    name = slugify(f"{selection.leaderboard.task.slug} {report.row.name.replace('.', '-')}", True)
    return build_download_response(render_run_report_pdf(report), f"{name}.pdf", "application/pdf")


@analysis_view
def show_run_comparison(request: HttpRequest, selection: AnalysisSelection) -> HttpResponse:
    comparison = RunComparison(selection)
    return render_analysis_page(
        request,
        "runs/analysis/compare.html",
        comparison.selection,
        comparison=comparison,
        p_values=[(TEST_NAMES[test], p) for test, p in comparison.p.items()],
        ranking_rows=[
            row for row in (comparison.a, comparison.b) if selection.has_rankings and row.shows_run
        ],
        **_build_topic_context(request, selection, comparison.topics),
    )


@analysis_view
def show_topic_rankings(request: HttpRequest, selection: AnalysisSelection) -> HttpResponse:
    rows = selection.selected_rows or [row for row in selection.rows if row.shows_run][:1]
    if len(rows) not in (1, 2):
        raise Http404
    topic = get_topic_or_404(selection, request.GET.get("topic"))
    rankings = [get_topic_ranking(selection, row, topic, request.user) for row in rows]
    page = paginate_rows(
        request, range(max(ranking.documents.height for ranking in rankings)), PAGE_SIZE
    )
    labels = dict(selection.leaderboard.task.track.grade_scale)
    return render_analysis_page(
        request,
        "runs/analysis/rankings.html",
        selection,
        topic=topic,
        topic_title=get_topic_titles(selection, [topic], request.user).get(topic),
        paged=page,
        relevance_level=selection.scoring.settings["relevance_level"],
        is_pair=len(rankings) == 2,
        columns=[
            (
                ranking,
                _build_ranking_rows(ranking, other, page, labels),
                ranking.missed.head(PAGE_SIZE).rows(),
            )
            for ranking, other in zip(rankings, reversed(rankings), strict=True)
        ],
    )


def _build_ranking_rows(
    ranking: TopicRanking, other: TopicRanking, page: Page, labels: dict[int, str]
) -> list[dict]:
    other_ranks = other.documents.select("document", other_rank="rank")
    page_documents = ranking.documents.slice((page.number - 1) * PAGE_SIZE, PAGE_SIZE)
    rows = page_documents.join(
        other_ranks, on="document", how="left", maintain_order="left"
    ).to_dicts()
    return [row | {"label": labels.get(row["grade"], "")} for row in rows]
