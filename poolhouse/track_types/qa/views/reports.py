"""Pages and downloads of a question answering task: judged answers and the oracle combination."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.urls import path

from campaign.http.responses import build_download_response
from campaign.models import Topic
from campaign.views.base import paginate_rows, render_page
from cranfield.qa.answers import VERDICT_LABELS
from runs.views.judged_reports import build_report_decorator
lazy from poolhouse.track_types.qa.reports import QaReports, get_question_type_labels

PAGE_SIZE = 500
# The lambda defers the lazy import.
qa_report_view = build_report_decorator(lambda leaderboard: QaReports(leaderboard))


def _render_question_list(
    request: HttpRequest, template: str, reports: QaReports, rows: list[dict], **context: Any
) -> HttpResponse:
    page = paginate_rows(request, rows, PAGE_SIZE)
    types = dict(Topic.QuestionType.choices)
    leaderboard = reports.leaderboard
    return render_page(
        request,
        template,
        leaderboard.task,
        leaderboard=leaderboard,
        paged=page,
        type_labels_by_code=types,
        **context,
    )


@qa_report_view
def show_answer_report(request: HttpRequest, reports: QaReports, key: str) -> HttpResponse:
    row = reports.get_row_or_404(key)
    answers, texts = (
        reports.get_all_answers(row),
        reports.get_visible_question_texts(request.user, row.topic_language),
    )
    return _render_question_list(
        request,
        "track_types/qa/report.html",
        reports,
        answers.to_dicts(),
        row=row,
        question_texts=texts,
        verdict_labels=VERDICT_LABELS,
    )


@qa_report_view
def show_best_combination(request: HttpRequest, reports: QaReports) -> HttpResponse:
    return _render_question_list(
        request,
        "track_types/qa/combination.html",
        reports,
        reports.count_correct_runs().sort("runs", "topic").to_dicts(),
        question_texts=reports.get_visible_question_texts(request.user),
        combinations=reports.compute_combinations(),
        type_labels=get_question_type_labels(),
    )


@qa_report_view
def download_judged_run(request: HttpRequest, reports: QaReports, key: str) -> HttpResponse:
    return build_download_response(*reports.export_judged_run(reports.get_row_or_404(key)))


@qa_report_view
def download_questions(request: HttpRequest, reports: QaReports) -> HttpResponse:
    return build_download_response(
        *reports.export_questions_csv(reports.get_visible_question_texts(request.user))
    )


def build_url_patterns(name: str) -> list:
    return [
        path("answers/<str:key>/", show_answer_report, name=f"{name}-answers"),
        path("answers/<str:key>/judged.txt", download_judged_run, name=f"{name}-judged-run"),
        path("questions.csv", download_questions, name=f"{name}-questions"),
        path("combination/", show_best_combination, name=f"{name}-combination"),
    ]
