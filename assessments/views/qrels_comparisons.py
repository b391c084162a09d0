"""Views that compare a task's leaderboard under two judgment sources or qrels versions."""

from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from assessments.quality.qrels_comparison import (
    QrelsComparison,
    get_comparison_jobs,
    list_side_specs,
    request_qrels_comparison,
)
from assessments.views.base import build_split_context
from campaign.http.responses import build_download_response
from campaign.models import Job, Split, Task
from campaign.views.base import (
    AuthenticatedHttpRequest,
    paginate_rows,
    render_page,
    require_form_methods,
)
from campaign.views.forms import build_form, handle_form

HISTORY_PAGE_SIZE = 20


class QrelsComparisonForm(forms.Form):
    first = forms.ChoiceField(label=_("First"))
    second = forms.ChoiceField(label=_("Second"))
    keep_unfinished = forms.BooleanField(
        label=_("Keep the assessors' unfinished topics"), required=False
    )

    def __init__(self, task: Task, split: str, **kwargs: Any) -> None:
        specs = list_side_specs(task.track, split)
        self.has_two_sides = len(specs) > 1
        defaults = dict(zip(("first", "second"), specs, strict=False))
        super().__init__(**kwargs | {"initial": defaults | kwargs["initial"]})
        for name in ("first", "second"):
            self.fields[name].choices = [(key, spec["label"]) for key, spec in specs.items()]  # type: ignore[attr-defined]


def get_overseen_task_or_404(
    request: AuthenticatedHttpRequest, campaign_slug: str, task_slug: str
) -> Task:
    return get_object_or_404(
        Task.objects.overseen_by(request.user).filter_by_slugs(campaign_slug, task_slug)
    )


def load_comparison_or_404(
    request: AuthenticatedHttpRequest, task: Task, job: Job
) -> QrelsComparison:
    try:
        return QrelsComparison(task, job, request.GET.get("measure", ""))
    except ValidationError as error:
        raise Http404 from error


@require_form_methods
def list_qrels_comparisons(
    request: AuthenticatedHttpRequest, campaign_slug: str, task_slug: str
) -> HttpResponse:
    task = get_overseen_task_or_404(request, campaign_slug, task_slug)
    split = Split.TRAINING if request.GET.get("split") == Split.TRAINING else Split.TEST
    jobs = get_comparison_jobs(task).filter(arguments__split=split).defer("result")

    def save_form(form: QrelsComparisonForm) -> str:
        job = request_qrels_comparison(task, split=split, actor=request.user, **form.cleaned_data)
        return job.link

    return handle_form(
        request,
        build_form(
            request, QrelsComparisonForm, task=task, split=split, initial=request.GET.dict()
        ),
        save_form,
        task,
        template="assessments/quality/qrels_comparisons.html",
        paged=paginate_rows(request, jobs.select_related("actor"), HISTORY_PAGE_SIZE),
        **build_split_context(task.track, split),
    )


@require_safe
def show_qrels_comparison(
    request: AuthenticatedHttpRequest, campaign_slug: str, task_slug: str, pk: int
) -> HttpResponse:
    task = get_overseen_task_or_404(request, campaign_slug, task_slug)
    job = get_object_or_404(get_comparison_jobs(task), pk=pk)
    comparison = load_comparison_or_404(request, task, job) if job.state == Job.State.DONE else None
    return render_page(
        request,
        "assessments/quality/qrels_comparison.html",
        task,
        job=job,
        comparison=comparison,
        paged=comparison and paginate_rows(request, comparison.rows),
    )


@require_safe
def download_qrels_comparison(
    request: AuthenticatedHttpRequest, campaign_slug: str, task_slug: str, pk: int
) -> HttpResponse:
    task = get_overseen_task_or_404(request, campaign_slug, task_slug)
    job = get_object_or_404(get_comparison_jobs(task), pk=pk)
    comparison = load_comparison_or_404(request, task, job)
    return build_download_response(
        comparison.format_csv(), comparison.file_name, "text/csv; charset=utf-8"
    )
